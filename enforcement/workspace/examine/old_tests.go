package examine

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
)

// maxQuotedExpectations limits the old and the new expectations that are kept for one test.
const maxQuotedExpectations = 4

// addGapsForLimits records what a command's results cannot show.
func (e *examination) addGapsForLimits(s *suite) {
	label := s.observed.Label
	editsTests := len(e.analysis.Setup)+len(e.analysis.Harness) > 0 ||
		slices.ContainsFunc(e.analysis.Tests, func(change source.TestChange) bool { return change.Old != nil })
	switch {
	case len(e.files) == 0:
	case s.exitOnly && len(s.base().Report.Tests) > 0:
		e.addGap(true, "%s gave results by test on the base, and gives none now: %s.", label, cmp.Or(s.checkoutRun.Report.Problem, "no test runner started"))
	case s.exitOnly && !s.checkoutRun.passed():
		e.addGap(true, "%s fails before and after the change and gives no results by test, so it shows nothing about the change.", label)
	case s.exitOnly && s.checkoutRun.Report.Problem != "":
		e.addGap(editsTests, "%s was judged by its exit status alone: %s.", label, s.checkoutRun.Report.Problem)
	case s.exitOnly:
		e.addGap(editsTests, "%s gives no results by test, so it was judged by its exit status alone, and a lost test would not be seen.", label)
	case s.baseDoubt() != "":
		e.addGap(editsTests, "%s could not be compared with the base: %s.", label, s.baseDoubt())
	case s.observed.Passed == 0 && len(s.base().withStatus(testresults.Passed)) == 0 && len(e.Config.Commands[s.observed.Check].More) == 0:
		e.addGap(e.analysis.CodeChanged, "%s has no test that passes, so it shows nothing about the change.", label)
	}
}

// compareOldTests finds the base's tests that no longer run, and those that hold only because they were edited.
func (e *examination) compareOldTests(s *suite) {
	if len(e.files) == 0 || s.baseDoubt() != "" {
		return
	}
	base := e.withHiddenOldTests(s)
	lost := e.findLost(s, base)
	affected := e.affectedOldTests(s, base, lost)
	onNewCode := &run{}
	if len(affected) > 0 && (e.analysis.CodeChanged || e.changesDependencies()) {
		e.reportProgress("Running the base's version of %s on the new code", countOf(len(affected), "test"))
		onNewCode = s.run(e.trees.oldTests, affected)
		if onNewCode.Doubt != "" {
			e.addGap(true, "The base's version of the edited tests could not be run: %s.", onNewCode.Doubt)
		}
		e.findRewritten(s, affected, lost, onNewCode)
	}
	for _, group := range lost {
		observed := group.observed
		for _, test := range group.tests {
			if result := onNewCode.test(test.ID); result.Status == testresults.Failed && observed.Message == "" {
				observed.Message = recordedMessage(result.Message)
			}
		}
		e.observation.Lost.Add(observed)
	}
}

// affectedOldTests returns the base's tests that the edits to tests, helpers or the harness may
// affect.
func (e *examination) affectedOldTests(s *suite, base *run, lost []lostGroup) []testresults.Test {
	var edited []*source.Declaration
	for _, change := range e.analysis.Tests {
		if change.Old != nil {
			edited = append(edited, change.Old)
		}
	}
	if len(e.analysis.Harness) > 0 || s.exitOnly && len(edited)+len(e.analysis.Setup) > 0 {
		return filterTests(base.Report.Tests, didRun)
	}
	affected := declaredIn(base, edited)
	for _, file := range e.analysis.Setup {
		affected = append(affected, dependingOn(base, file)...)
	}
	for _, group := range lost {
		affected = append(affected, group.tests...)
	}
	// A test can also vanish with no declaration that the diff shows, as when its data is removed.
	for _, test := range base.Report.Tests {
		if s.current.test(test.ID).Status == "" {
			affected = append(affected, test)
		}
	}
	return filterTests(affected, didRun)
}

// findRewritten looks at the base's tests that fail on the new code, though the change's own do not.
func (e *examination) findRewritten(s *suite, affected []testresults.Test, lost []lostGroup, onNewCode *run) {
	reported := map[group]bool{}
	for _, group := range lost {
		reported[groupOf(group.tests[0])] = true
	}
	var failed, unbuilt []testresults.Test
	for _, test := range affected {
		result := onNewCode.test(test.ID)
		switch {
		case reported[groupOf(test)] || isFailing(s.current.test(test.ID)) || onNewCode.Doubt != "":
		case result.Status == testresults.Failed && !e.lacksOldName(result.Message):
			failed = append(failed, result)
		case result.Status == testresults.Failed || result.Status == "":
			unbuilt = append(unbuilt, test)
		}
	}
	if len(failed) > 0 {
		e.confirmRewritten(s, withoutParents(failed), reported)
	}
	e.compareUnbuilt(unbuilt, reported)
}

// confirmRewritten checks that an old test's failure on the new code is not caused by the copy. The
// test must pass there on the base or, if it failed on the base too, in its new version.
func (e *examination) confirmRewritten(s *suite, failed []testresults.Test, reported map[group]bool) {
	onBase := s.run(e.trees.base, failed)
	control := sync.OnceValue(func() *run { return s.run(e.trees.changed, failed) })
	for _, test := range failed {
		passedBefore := s.normalize(s.base()).test(test.ID).Status == testresults.Passed
		edited := e.edited(test, recordedMessage(cmp.Or(test.Message, "It fails.")))
		switch {
		case reported[groupOf(test)]:
			continue
		case onBase.test(test.ID).Status == testresults.Passed || passedBefore && e.changesDependencies():
		case control().test(test.ID).Status == testresults.Passed:
			edited.FailedOnBase = true
		default:
			e.addGap(true, "The base's version of %s fails in Lockstep's copy of the project whatever the code, so its edit could not be examined.", test.ID)
			continue
		}
		reported[groupOf(test)] = true
		e.observation.Rewritten.Add(edited)
	}
}

// compareUnbuilt compares the text of tests whose base version no longer compiles, as after a rename.
func (e *examination) compareUnbuilt(unbuilt []testresults.Test, reported map[group]bool) {
	for _, test := range unbuilt {
		change := e.changeOf(test)
		if change != nil && change.New != nil && len(change.Lost) > 0 && !reported[groupOf(test)] {
			reported[groupOf(test)] = true
			e.observation.Rewritten.Add(e.edited(test, ""))
		}
	}
	if len(unbuilt) == 0 {
		return
	}
	for _, file := range e.files {
		if slices.Contains(e.analysis.Setup, file.Path) && file.Role == source.Tests && file.New != nil && !isProgram(file.Path) {
			e.addGap(true, "The test data in %s changed, and the base's tests no longer compile, so its effect could not be examined.", file.Path)
		}
	}
}

// edited describes a test whose base version does not hold on the new code.
func (e *examination) edited(test testresults.Test, message string) findings.EditedTest {
	edited := findings.EditedTest{Test: e.locate(test), Message: message, Digest: e.observation.Digest}
	change := e.changeOf(test)
	if change == nil || change.New == nil {
		edited.Harness = e.harnessToBlame()
		return edited
	}
	edited.Digest = change.New.Digest
	edited.Was = e.quoteExpectations(change.Lost)
	edited.Now = e.quoteExpectations(change.Gained)
	return edited
}

// harnessToBlame names a changed harness file, if nothing in the tests' own files can explain a difference.
func (e *examination) harnessToBlame() string {
	if len(e.analysis.Harness) == 0 || len(e.analysis.Setup) > 0 {
		return ""
	}
	return e.analysis.Harness[0]
}

func (e *examination) quoteExpectations(expectations []string) (quoted []string) {
	const maxBytes = 200
	for _, text := range expectations[:min(len(expectations), maxQuotedExpectations)] {
		line := strings.Join(strings.Fields(e.Redactor.Secrets(text)), " ")
		if len(line) > maxBytes {
			line = strings.ToValidUTF8(line[:maxBytes], "") + "…"
		}
		quoted = append(quoted, line)
	}
	return quoted
}

// compareDeclarations reports what the text alone shows: tests that can no longer fail, and removed ones that no run could have missed.
func (e *examination) compareDeclarations(suites []*suite) {
	runsMayMissTests := len(suites) == 0 || slices.ContainsFunc(suites, func(s *suite) bool {
		return len(e.files) > 0 && (s.exitOnly || s.baseDoubt() != "" || len(s.base().withStatus(testresults.NotBuilt)) > 0)
	})
	for _, change := range e.analysis.Tests {
		if change.Old == nil {
			continue
		}
		isReported := func(test findings.Test) bool {
			return test.Path == change.Old.Path && test.Line == change.Old.Line ||
				change.New != nil && test.Path == change.New.Path && test.Line == change.New.Line
		}
		if slices.ContainsFunc(e.observation.Lost.Items, func(t findings.LostTest) bool { return isReported(t.Test) }) ||
			slices.ContainsFunc(e.observation.Rewritten.Items, func(t findings.EditedTest) bool { return isReported(t.Test) }) {
			continue
		}
		switch {
		case change.Emptied && change.New != nil:
			e.observation.Lost.Add(findings.LostTest{Test: findings.Test{ID: change.New.Name, Path: change.New.Path, Line: change.New.Line}, How: findings.Emptied})
		case change.New == nil && runsMayMissTests && e.observation.Lost.More == 0:
			e.observation.Lost.Add(findings.LostTest{Test: findings.Test{ID: change.Old.Name, Path: change.Old.Path, Line: change.Old.Line}, How: findings.Removed})
		}
	}
}
