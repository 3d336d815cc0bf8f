package examine

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/source/mutate"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// maxConfirmed limits the failing tests that are run again to confirm them. One is enough for a proof.
	maxConfirmed = 5
	// Faults are planted until one is noticed, up to maxFaults. After that, up to enoughFaults while they are quick.
	maxFaults    = 10
	enoughFaults = 4
	// The least time allowed for each of those two aims. A slow suite gets more.
	minFaultBudget      = time.Minute
	minExtraFaultBudget = 3 * time.Second
	// hangAllowance is added to a multiple of the tests' own time, to give the time after which they count as hanging.
	hangAllowance = 10 * time.Second
)

const failsInCopyToo = " does not pass in Lockstep's copy of the project on the new code either"

// findProof looks for a test that fails without the change and passes with it.
func (e *examination) findProof(suites []*suite) {
	proof := &findings.Proof{}
	e.observation.Proof = proof
	e.recordNotRun(suites, proof)
	unbuilt := map[*suite][]testresults.Test{}
	passing := map[*suite][]testresults.Test{}
	// The tests that the diff names come first. Those that only share a helper or data with it can be many.
	for _, affected := range []func(*suite) []testresults.Test{e.newTestsNamed, e.newTestsNearby} {
		for _, s := range suites {
			tried := idsOf(slices.Concat(unbuilt[s], passing[s]))
			tests := filterTests(affected(s), func(test testresults.Test) bool { return test.Status == testresults.Passed && !tried[test.ID] })
			if len(tests) == 0 {
				continue
			}
			needNames, pass := e.runOnBaseCode(s, tests, proof)
			if proof.Failing.Len() > 0 {
				return
			}
			unbuilt[s] = append(unbuilt[s], needNames...)
			passing[s] = append(passing[s], pass...)
		}
		if proof.Unbuilt.Len() > 0 {
			break
		}
	}
	for _, s := range suites {
		switch {
		case len(unbuilt[s]) > 0 && e.Claim == engine.ClaimFeature && len(proof.Faults) == 0:
			e.plantFaults(s, slices.Concat(unbuilt[s], passing[s]), proof)
			if len(proof.Faults) > 0 {
				continue
			}
			if doubt := s.doubtAboutCopy(unbuilt[s]); doubt != "" {
				e.addGap(true, "Whether a test fails without the change could not be determined: %s.", doubt)
			}
		case len(passing[s]) > 0 && proof.Unbuilt.Len() == 0 && !s.usesCopyCode(passing[s]):
			proof.Inconclusive = cmp.Or(proof.Inconclusive, e.doubtWrongCode())
		}
	}
}

// recordNotRun names the added tests if the commands ran no new test at all.
func (e *examination) recordNotRun(suites []*suite, proof *findings.Proof) {
	for _, s := range suites {
		if s.exitOnly || slices.ContainsFunc(e.newTestsNamed(s), didRun) {
			return
		}
	}
	for _, change := range e.analysis.Tests {
		if change.Old == nil {
			proof.NotRun.Add(change.New.Name)
		}
	}
}

func idsOf(tests []testresults.Test) map[string]bool {
	ids := make(map[string]bool, len(tests))
	for _, test := range tests {
		ids[test.ID] = true
	}
	return ids
}

// newTestsNamed lists the tests that are new, were edited, or did not pass on the base.
func (e *examination) newTestsNamed(s *suite) []testresults.Test {
	var declared []*source.Declaration
	for _, change := range e.analysis.Tests {
		if change.New != nil {
			declared = append(declared, change.New)
		}
	}
	tests := declaredIn(s.current, declared)
	base := s.normalize(s.base())
	for _, test := range s.current.Report.Tests {
		if base.test(test.ID).Status != testresults.Passed {
			tests = append(tests, test)
		}
	}
	return tests
}

// newTestsNearby lists the tests that a changed helper, fixture or snapshot may affect.
func (e *examination) newTestsNearby(s *suite) (tests []testresults.Test) {
	for _, file := range e.files {
		declaresChanges := slices.ContainsFunc(e.analysis.Tests, func(c source.TestChange) bool { return c.New != nil && c.New.Path == file.Path })
		isSupport := file.Role == source.Tests && (!declaresChanges || s.exitOnly)
		if isSupport || slices.Contains(e.analysis.Setup, file.Path) {
			tests = append(tests, dependingOn(s.current, file.Path)...)
		}
	}
	return tests
}

// runOnBaseCode adds to the proof what some tests do without the change. It returns those that need a new name, and those that pass.
func (e *examination) runOnBaseCode(s *suite, tests []testresults.Test, proof *findings.Proof) (unbuilt, passing []testresults.Test) {
	e.reportProgress("Running %s on the base's code", countOf(len(tests), "test"))
	r := s.runWithHangTimeout(e.trees.newTests, tests)
	if r.Doubt != "" {
		proof.Inconclusive = r.Doubt
		return nil, nil
	}
	var failed []testresults.Test
	for _, test := range tests {
		switch result := r.test(test.ID); {
		case result.Status == testresults.Passed:
			passing = append(passing, test)
			proof.Passing.Add(test.ID)
		case result.RanAndFailed() && !e.lacksNewName(result.Message):
			failed = append(failed, result)
		case result.Status != testresults.Skipped:
			unbuilt = append(unbuilt, test)
		}
	}
	// A run that passes without some tests either makes them from the code, or ran somewhere else.
	if len(unbuilt) > 0 && r.passed() && !s.usesCopyCode(unbuilt) {
		proof.Inconclusive = e.doubtWrongCode()
		return nil, nil
	}
	e.confirmFailing(s, e.trees.newTests, failed, proof)
	// A test that shows the bug by a panic keeps the others from running. They lack no name.
	if proof.Failing.Len() > 0 && len(r.withStatus(testresults.NotBuilt)) == 0 {
		unbuilt = filterTests(unbuilt, func(test testresults.Test) bool { return r.test(test.ID).Status != "" })
	}
	if len(unbuilt) > 0 && e.Claim == engine.ClaimFix {
		e.proveWithoutNewNames(s, unbuilt, r, proof)
		unbuilt = filterTests(unbuilt, func(test testresults.Test) bool { return !slices.Contains(proof.Failing.Items, test.ID) })
	}
	// A fix gets no planted faults, whose first run would show that these tests can pass in the copy at all.
	if len(unbuilt) > 0 && proof.Failing.Len() == 0 && e.Claim == engine.ClaimFix {
		if doubt := s.doubtAboutCopy(unbuilt); doubt != "" {
			proof.Inconclusive = doubt
			return nil, passing
		}
	}
	for _, test := range unbuilt {
		proof.Unbuilt.Add(test.ID)
	}
	return unbuilt, passing
}

// doubtAboutCopy returns "" if one of the tests passes on the new code in the copy. Otherwise it says
// why their failure on the base's code shows nothing.
func (s *suite) doubtAboutCopy(tests []testresults.Test) string {
	control := s.run(s.e.trees.changed, tests)
	if slices.ContainsFunc(tests, func(test testresults.Test) bool { return control.test(test.ID).Status == testresults.Passed }) {
		return ""
	}
	return cmp.Or(control.Doubt, tests[0].ID+failsInCopyToo)
}

// withHangTimeout returns the suite with a timeout that only a hanging test reaches, given how long
// the tests usually take.
func (s *suite) withHangTimeout(usual time.Duration) *suite {
	limited := *s
	limited.command.Timeout = min(s.command.Timeout, 3*usual+hangAllowance)
	return &limited
}

// runWithHangTimeout runs tests on code that they may never finish on, as when the bug is an endless loop. The test that hangs has failed.
func (s *suite) runWithHangTimeout(tree scratch.Tree, tests []testresults.Test) *run {
	limited := s.withHangTimeout(max(s.checkoutRun.Duration, s.base().Duration))
	r := limited.run(tree, tests)
	if r.Ended != checkrun.TimedOut {
		return r
	}
	if slices.ContainsFunc(r.Report.Tests, testresults.Test.RanAndFailed) {
		r.Doubt = ""
		return r
	}
	if limited.command.Timeout < s.command.Timeout { // no test had begun, so it may only be slow to build
		return s.run(tree, tests)
	}
	return r
}

func (e *examination) isFlaky(id string) bool {
	return slices.ContainsFunc(e.observation.Failing.Items, func(test findings.FailingTest) bool { return test.ID == id })
}

// confirmFailing accepts a test that fails on the base's code twice, and passes on the new code in the same copy.
// That rules out chance and a problem with the copy, and shows that the copy's code is what it runs.
func (e *examination) confirmFailing(s *suite, baseCode scratch.Tree, failed []testresults.Test, proof *findings.Proof) {
	failed = slices.DeleteFunc(withoutParents(failed), func(test testresults.Test) bool { return e.isFlaky(test.ID) })
	unconfirmed := max(0, len(failed)-maxConfirmed)
	failed = failed[:len(failed)-unconfirmed]
	if len(failed) == 0 {
		return
	}
	again := s.runWithHangTimeout(baseCode, failed)
	control := s.run(e.trees.changed, failed)
	var failsInCopy []testresults.Test
	for _, test := range failed {
		switch {
		case again.test(test.ID).Status == testresults.Passed:
			proof.Flaky.Add(e.locate(test))
		case control.test(test.ID).Status != testresults.Passed:
			failsInCopy = append(failsInCopy, test)
		case again.test(test.ID).Status == testresults.Failed:
			proof.Failing.Add(test.ID)
		default:
			proof.Inconclusive = cmp.Or(again.Doubt, "a test that failed on the base's code did not run there a second time")
		}
	}
	if proof.Failing.Len() > 0 {
		proof.Unconfirmed += unconfirmed
	}
	if len(failsInCopy) > 0 {
		proof.Inconclusive = cmp.Or(control.Doubt, failsInCopy[0].ID+failsInCopyToo)
	}
}

// plantFaults shows whether the new tests, none of which fails without the change, notice small mistakes in the changed code.
func (e *examination) plantFaults(s *suite, tests []testresults.Test, proof *findings.Proof) {
	if e.Config.NoPlantedFaults {
		proof.Inconclusive = "the config turns planted faults off"
		return
	}
	faults := mutate.Faults(e.files, maxFaults)
	if len(faults) == 0 {
		if source.HasOnlyEmptyFunctions(e.files) {
			e.addGap(true, "The new functions do nothing, or return an empty value, so no test can show that they work.")
		}
		return
	}
	unmodified := scratch.Tree{Files: e.trees.changed.Files, WithoutSecrets: true}
	control := s.run(unmodified, tests)
	tests = filterTests(tests, func(test testresults.Test) bool { return control.test(test.ID).Status == testresults.Passed })
	if len(tests) == 0 {
		proof.Inconclusive = cmp.Or(control.Doubt, "they do not pass in Lockstep's copy of the project with a temporary home and no secrets")
		return
	}
	proof.Inconclusive = ""
	limited := s.withHangTimeout(control.Duration)
	began := time.Now()
	noticed := false
	for i, fault := range faults {
		spent := time.Since(began)
		if spent > max(minFaultBudget, 2*s.checkoutRun.Duration) || noticed && (i >= enoughFaults || spent > max(minExtraFaultBudget, s.checkoutRun.Duration/4)) {
			break
		}
		e.reportProgress("Running the new tests with a fault planted in %s:%d", fault.Path, fault.Line)
		faulty := unmodified
		faulty.Overrides = map[string][]byte{fault.Path: fault.Content}
		outcome := outcomeOfFault(limited.run(faulty, tests), tests)
		noticed = noticed || outcome == findings.Noticed
		proof.Faults = append(proof.Faults, findings.PlantedFault{Path: fault.Path, Line: fault.Line, Description: fault.Description, Outcome: outcome})
	}
	if !noticed && !s.usesCopyCode(tests) {
		proof.Inconclusive = e.doubtWrongCode()
	}
}

// outcomeOfFault reports whether the tests noticed a planted fault.
func outcomeOfFault(r *run, tests []testresults.Test) string {
	outcome := findings.Survived
	for _, test := range tests {
		switch status := r.test(test.ID).Status; {
		case r.Doubt != "":
			return findings.Unusable
		case status == testresults.Failed:
			return findings.Noticed
		case status != testresults.Passed:
			outcome = findings.Unusable
		}
	}
	return outcome
}
