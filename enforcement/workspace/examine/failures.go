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

// compareFailures tells what fails because of the change from what failed before it.
func (e *examination) compareFailures(s *suite) {
	failing := s.whole.with(testresults.Failed, testresults.NotBuilt)
	if !s.exitOnly && len(failing) > 0 {
		e.compareFailingTests(s, failing)
		e.noteHiddenTests(s)
		return
	}
	if s.whole.passed() {
		return
	}
	s.seen.Failure = e.compareFailedCommand(s)
	if !s.runsTests || !s.exitOnly || s.seen.Failure.FailsOnBase {
		return
	}
	if again := s.retry(nil); again.passed() {
		s.seen.Failure = nil
		e.seen.Failing.Add(findings.FailingTest{Test: findings.Test{ID: s.seen.Label}, Check: s.seen.Check, Message: lastLines(s.whole.Output), PassedRetry: true})
	}
}

func (e *examination) compareFailingTests(s *suite, failing []testresults.Test) {
	var suspects []testresults.Test
	for _, test := range failing {
		// Where no test passes, none can show whose code is used. That is a gap of its own.
		if s.failedAlikeOnBase(test) && (s.base().Genuine || s.seen.Passed == 0 && len(e.Config.Commands[s.seen.Check].More) == 0 || s.runsTheCopy([]testresults.Test{test})) {
			e.seen.Old.Add(test.ID)
		} else {
			suspects = append(suspects, test)
		}
	}
	suspects = withoutParents(suspects)
	if len(suspects) == 0 {
		return
	}
	observed := e.runSuspectsAgain(s, suspects)
	// The list is bounded, so what the agent must fix comes first.
	for _, test := range observed {
		if test.IsBroken() {
			e.seen.Failing.Add(test)
		}
	}
	for _, test := range observed {
		if test.FailsOnBase && !test.PassedRetry {
			e.seen.Old.Add(test.ID)
		} else if !test.IsBroken() {
			e.seen.Failing.Add(test)
		}
	}
}

// failedAlikeOnBase also recognises a test that was moved while it failed.
func (s *suite) failedAlikeOnBase(test testresults.Test) bool {
	base := s.base()
	if base.Doubt != "" {
		return false
	}
	if before := base.test(test.ID); before.Status != "" {
		return failsAlike(test, before)
	}
	return slices.ContainsFunc(base.with(testresults.Failed), func(before testresults.Test) bool {
		return before.Name == test.Name && s.now.test(before.ID).Status == "" && failsAlike(test, before)
	})
}

// runSuspectsAgain retries failing tests in the checkout and on the base, whose own run may be old or have met a busy port.
func (e *examination) runSuspectsAgain(s *suite, suspects []testresults.Test) (observed []findings.FailingTest) {
	retried := &run{}
	if ran := distinct(suspects, didRun); len(ran) > 0 {
		e.report("Running %s again", countOf(len(ran), "failing test"))
		retried = s.retry(ran)
	}
	base := s.base()
	again := &run{}
	// A failure on the base may have kept a test from running there.
	existed := distinct(suspects, func(test testresults.Test) bool {
		return base.test(test.ID).Status != "" || !base.passed() && test.Status == testresults.Failed && e.changeOf(test) == nil
	})
	if len(existed) > 0 {
		again = s.run(e.trees.base, existed)
	}
	control := sync.OnceValue(func() *run { return s.run(e.trees.changed, existed) })
	for _, test := range suspects {
		seen := findings.FailingTest{Test: e.locate(test), Check: s.seen.Check, Message: recordedMessage(test.Message),
			NotBuilt: test.Status == testresults.NotBuilt, PassedRetry: retried.test(test.ID).Status == testresults.Passed}
		countOnBase(&seen, base, again)
		if !seen.PassedRetry {
			seen.FailsOnBase, seen.Doubt = e.failsOnBase(s, test, again, control)
		}
		observed = append(observed, seen)
	}
	e.tryFlakyOnBase(s, observed)
	return observed
}

func countOnBase(seen *findings.FailingTest, runs ...*run) {
	for _, r := range runs {
		if result := r.test(seen.ID); result.Status == testresults.Passed {
			seen.BasePasses++
		} else if isFailing(result) {
			seen.BaseFailures++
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
	case first.Status == testresults.Passed && (e.changesDependencies() || !s.runsTheCopy([]testresults.Test{test})):
		return false, "" // the second run had the new dependencies or the new code, so the first is the one to go by
	case !s.runsTheCopy([]testresults.Test{test}):
		return false, e.notTheCopysCode()
	case failsAlike(test, second):
		return true, ""
	case !isFailing(first):
		return false, ""
	case !failsAlike(first, second):
		return true, "" // its message is never the same twice
	case !failsAlike(control().test(test.ID), test):
		return false, "it fails in Lockstep's copy of the project for another reason than in the checkout"
	}
	// It failed before, and the change has altered how. For a whole suite that does not build, that can hide new errors.
	return test.Status == testresults.Failed || len(newDiagnostics(test.Message, second.Message)) == 0, ""
}

func (e *examination) changesDependencies() bool {
	return e.dependenciesMoved() || slices.ContainsFunc(e.files, func(f source.File) bool { return f.Role == source.Dependencies })
}

// tryFlakyOnBase runs flaky tests on the base until they have both passed and failed there, or a few times.
func (e *examination) tryFlakyOnBase(s *suite, observed []findings.FailingTest) {
	for range flakyBaseRuns {
		var undecided []testresults.Test
		for _, seen := range observed {
			if seen.PassedRetry && (seen.BasePasses == 0) != (seen.BaseFailures == 0) {
				undecided = append(undecided, s.base().test(seen.ID))
			}
		}
		if len(undecided) == 0 {
			return
		}
		r := s.run(e.trees.base, undecided)
		for i := range observed {
			if observed[i].PassedRetry {
				countOnBase(&observed[i], r)
			}
		}
	}
}
