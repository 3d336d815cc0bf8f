package examine

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
)

// flakyBaseRuns is how often a flaky test is run on the base, to see whether it is flaky there too.
const flakyBaseRuns = 4

// compareFailures separates what fails because of the change from what failed before it.
func (e *examination) compareFailures(s *suite) {
	failing := s.checkoutRun.withStatus(testresults.Failed, testresults.NotBuilt)
	if !s.exitOnly && len(failing) > 0 {
		e.compareFailingTests(s, failing)
		e.addGapsForHiddenTests(s)
		return
	}
	if s.checkoutRun.passed() {
		return
	}
	s.observed.Failure = e.compareFailedCommand(s)
	if !s.runsTests || !s.exitOnly || s.observed.Failure.FailsOnBase {
		return
	}
	if again := s.retry(nil); again.passed() {
		s.observed.Failure = nil
		e.observation.Failing.Add(findings.FailingTest{Test: findings.Test{ID: s.observed.Label}, Check: s.observed.Check, Message: lastLines(s.checkoutRun.Output), PassedRetry: true})
	}
}

func (e *examination) compareFailingTests(s *suite, failing []testresults.Test) {
	var unexplained []testresults.Test
	for _, test := range failing {
		// If no test passes, none can show which code is used. That is reported as a gap of its own.
		noTestPasses := s.observed.Passed == 0 && len(e.Config.Commands[s.observed.Check].More) == 0
		if s.failedSameWayOnBase(test) && (s.base().Genuine || noTestPasses || s.usesCopyCode([]testresults.Test{test})) {
			e.observation.Old.Add(test.ID)
		} else {
			unexplained = append(unexplained, test)
		}
	}
	unexplained = withoutParents(unexplained)
	if len(unexplained) == 0 {
		return
	}
	observed := e.rerunFailingTests(s, unexplained)
	// The list is bounded, so what the agent must fix comes first.
	for _, test := range observed {
		if test.IsBroken() {
			e.observation.Failing.Add(test)
		}
	}
	for _, test := range observed {
		if test.FailsOnBase && !test.PassedRetry {
			e.observation.Old.Add(test.ID)
		} else if !test.IsBroken() {
			e.observation.Failing.Add(test)
		}
	}
}

// failedSameWayOnBase reports whether a test failed on the base with the same message. It also
// recognises a test that was moved while it failed.
func (s *suite) failedSameWayOnBase(test testresults.Test) bool {
	base := s.base()
	if base.Doubt != "" {
		return false
	}
	if before := base.test(test.ID); before.Status != "" {
		return failsSameWay(test, before)
	}
	return slices.ContainsFunc(base.withStatus(testresults.Failed), func(before testresults.Test) bool {
		return before.Name == test.Name && s.current.test(before.ID).Status == "" && failsSameWay(test, before)
	})
}

// rerunFailingTests runs failing tests again, in the checkout and on the base. The base's first run
// may be old, or may have met a busy port.
func (e *examination) rerunFailingTests(s *suite, unexplained []testresults.Test) (failing []findings.FailingTest) {
	retried := &run{}
	if ran := filterTests(unexplained, didRun); len(ran) > 0 {
		e.reportProgress("Running %s again", countOf(len(ran), "failing test"))
		retried = s.retry(ran)
	}
	base := s.base()
	again := &run{}
	// A failure on the base may have kept a test from running there.
	existed := filterTests(unexplained, func(test testresults.Test) bool {
		return base.test(test.ID).Status != "" || !base.passed() && test.Status == testresults.Failed && e.changeOf(test) == nil
	})
	if len(existed) > 0 {
		again = s.run(e.trees.base, existed)
	}
	control := sync.OnceValue(func() *run { return s.run(e.trees.changed, existed) })
	for _, test := range unexplained {
		observed := findings.FailingTest{Test: e.locate(test), Check: s.observed.Check, Message: recordedMessage(test.Message),
			NotBuilt: test.Status == testresults.NotBuilt, PassedRetry: retried.test(test.ID).Status == testresults.Passed}
		countOnBase(&observed, base, again)
		if !observed.PassedRetry {
			observed.FailsOnBase, observed.Inconclusive = e.failsOnBase(s, test, again, control)
		}
		failing = append(failing, observed)
	}
	e.tryFlakyOnBase(s, failing)
	return failing
}

// countOnBase adds a test's results in some runs on the base to its counts.
func countOnBase(observed *findings.FailingTest, runs ...*run) {
	for _, r := range runs {
		if result := r.test(observed.ID); result.Status == testresults.Passed {
			observed.BasePasses++
		} else if isFailing(result) {
			observed.BaseFailures++
		}
	}
}

// failsOnBase decides whether a failure is old, given the test's second run on the base and its run on the new code in the copy.
func (e *examination) failsOnBase(s *suite, test testresults.Test, again *run, control func() *run) (old bool, doubt string) {
	first := s.base().test(test.ID)
	second := again.test(test.ID)
	change := e.changeOf(test)
	isNew := change != nil && change.Old == nil
	switch {
	case s.baseDoubt() != "" && first.Status != testresults.Passed && !isNew:
		return false, s.baseDoubt()
	case !isFailing(second):
		if isFailing(first) && second.Status == "" {
			return false, "it could not be run on the base again"
		}
		return false, ""
	case first.Status == testresults.Passed && (e.changesDependencies() || !s.usesCopyCode([]testresults.Test{test})):
		return false, "" // the second run had the new dependencies or the new code, so only the first counts
	case !s.usesCopyCode([]testresults.Test{test}):
		return false, e.doubtWrongCode()
	case failsSameWay(test, second):
		return true, ""
	case !isFailing(first):
		return false, ""
	case !failsSameWay(first, second):
		return true, "" // its message is never the same twice
	case !failsSameWay(control().test(test.ID), test):
		return false, "it fails in Lockstep's copy of the project for another reason than in the checkout"
	}
	// It failed before, and the change has altered how. For a whole suite that does not build, that can hide new errors.
	return test.Status == testresults.Failed || len(newDiagnostics(test.Message, second.Message)) == 0, ""
}

func (e *examination) changesDependencies() bool {
	return e.dependenciesChanged() || slices.ContainsFunc(e.files, func(f source.File) bool { return f.Role == source.Dependencies })
}

// tryFlakyOnBase runs flaky tests on the base until they have both passed and failed there, or a few times.
func (e *examination) tryFlakyOnBase(s *suite, failing []findings.FailingTest) {
	for range flakyBaseRuns {
		var undecided []testresults.Test
		for _, observed := range failing {
			if observed.PassedRetry && (observed.BasePasses == 0) != (observed.BaseFailures == 0) {
				undecided = append(undecided, s.base().test(observed.ID))
			}
		}
		if len(undecided) == 0 {
			return
		}
		r := s.run(e.trees.base, undecided)
		for i := range failing {
			if failing[i].PassedRetry {
				countOnBase(&failing[i], r)
			}
		}
	}
}
