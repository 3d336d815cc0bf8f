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

// maxQuotedExpectations bounds the old and the new expectations that are kept for one test.
const maxQuotedExpectations = 4

// noteLimits says what a command's results cannot show.
func (e *examination) noteLimits(s *suite) {
	label := s.seen.Label
	editsTests := len(e.analysis.Setup)+len(e.analysis.Harness) > 0 ||
		slices.ContainsFunc(e.analysis.Tests, func(change source.TestChange) bool { return change.Old != nil })
	switch {
	case len(e.files) == 0:
	case s.exitOnly && len(s.base().Report.Tests) > 0:
		e.gap(true, "%s gave results by test on the base, and gives none now: %s.", label, cmp.Or(s.whole.Report.Problem, "no test runner started"))
	case s.exitOnly && !s.whole.passed():
		e.gap(true, "%s fails before and after the change and gives no results by test, so it shows nothing about the change.", label)
	case s.exitOnly && s.whole.Report.Problem != "":
		e.gap(editsTests, "%s was judged by its exit status alone: %s.", label, s.whole.Report.Problem)
	case s.exitOnly:
		e.gap(editsTests, "%s gives no results by test, so it was judged by its exit status alone, and a lost test would not be seen.", label)
	case s.baseDoubt() != "":
		e.gap(editsTests, "%s could not be compared with the base: %s.", label, s.baseDoubt())
	case s.seen.Passed == 0 && len(s.base().with(testresults.Passed)) == 0 && len(e.Config.Commands[s.seen.Check].More) == 0:
		e.gap(e.analysis.CodeChanged, "%s has no test that passes, so it shows nothing about the change.", label)
	}
}

// compareOldTests finds the base's tests that no longer run, and those that hold only because they were edited.
func (e *examination) compareOldTests(s *suite) {
	if len(e.files) == 0 || s.baseDoubt() != "" {
		return
	}
	base := e.withHiddenOldTests(s)
	lost := e.findLost(s, base)
	concerned := e.oldTestsConcerned(s, base, lost)
	onNewCode := &run{}
	if len(concerned) > 0 && (e.analysis.CodeChanged || e.changesDependencies()) {
		e.report("Running the base's version of %s on the new code", countOf(len(concerned), "test"))
		onNewCode = s.run(e.trees.oldTests, concerned)
		if onNewCode.Doubt != "" {
			e.gap(true, "The base's version of the edited tests could not be run: %s.", onNewCode.Doubt)
		}
		e.findRewritten(s, concerned, lost, onNewCode)
	}
	for _, group := range lost {
		seen := group.seen
		for _, test := range group.tests {
			if result := onNewCode.test(test.ID); result.Status == testresults.Failed && seen.Message == "" {
				seen.Message = recordedMessage(result.Message)
			}
		}
		e.seen.Lost.Add(seen)
	}
}

func (e *examination) oldTestsConcerned(s *suite, base *run, lost []lostGroup) []testresults.Test {
	var edited []*source.Declaration
	for _, change := range e.analysis.Tests {
		if change.Old != nil {
			edited = append(edited, change.Old)
		}
	}
	if len(e.analysis.Harness) > 0 || s.exitOnly && len(edited)+len(e.analysis.Setup) > 0 {
		return distinct(base.Report.Tests, didRun)
	}
	concerned := declaredIn(base, edited)
	for _, file := range e.analysis.Setup {
		concerned = append(concerned, dependingOn(base, file)...)
	}
	for _, group := range lost {
		concerned = append(concerned, group.tests...)
	}
	// A test can also vanish with no declaration that the diff shows, as when its data is removed.
	for _, test := range base.Report.Tests {
		if s.now.test(test.ID).Status == "" {
			concerned = append(concerned, test)
		}
	}
	return distinct(concerned, didRun)
}

// findRewritten looks at the base's tests that fail on the new code, though the change's own do not.
func (e *examination) findRewritten(s *suite, concerned []testresults.Test, lost []lostGroup, onNewCode *run) {
	reported := map[group]bool{}
	for _, group := range lost {
		reported[groupOf(group.tests[0])] = true
	}
	var failed, unbuilt []testresults.Test
	for _, test := range concerned {
		result := onNewCode.test(test.ID)
		switch {
		case reported[groupOf(test)] || isFailing(s.now.test(test.ID)) || onNewCode.Doubt != "":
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

// confirmRewritten makes sure that an old test's failure on the new code is not the copy's fault: it passes there
// on the base or, if it failed on the base too, in its new version.
func (e *examination) confirmRewritten(s *suite, failed []testresults.Test, reported map[group]bool) {
	onBase := s.run(e.trees.base, failed)
	control := sync.OnceValue(func() *run { return s.run(e.trees.changed, failed) })
	for _, test := range failed {
		passedBefore := s.shape(s.base()).test(test.ID).Status == testresults.Passed
		edited := e.edited(test, recordedMessage(cmp.Or(test.Message, "It fails.")))
		switch {
		case reported[groupOf(test)]:
			continue
		case onBase.test(test.ID).Status == testresults.Passed || passedBefore && e.changesDependencies():
		case control().test(test.ID).Status == testresults.Passed:
			edited.FailedOnBase = true
		default:
			e.gap(true, "The base's version of %s fails in Lockstep's copy of the project whatever the code, so its edit could not be examined.", test.ID)
			continue
		}
		reported[groupOf(test)] = true
		e.seen.Rewritten.Add(edited)
	}
}

// compareUnbuilt goes by the text of tests whose base version no longer compiles, as after a rename.
func (e *examination) compareUnbuilt(unbuilt []testresults.Test, reported map[group]bool) {
	for _, test := range unbuilt {
		change := e.changeOf(test)
		if change != nil && change.New != nil && len(change.Lost) > 0 && !reported[groupOf(test)] {
			reported[groupOf(test)] = true
			e.seen.Rewritten.Add(e.edited(test, ""))
		}
	}
	if len(unbuilt) == 0 {
		return
	}
	for _, file := range e.files {
		if slices.Contains(e.analysis.Setup, file.Path) && file.Role == source.Tests && file.New != nil && !isProgram(file.Path) {
			e.gap(true, "The test data in %s changed, and the base's tests no longer compile, so its effect could not be examined.", file.Path)
		}
	}
}

func (e *examination) edited(test testresults.Test, message string) findings.EditedTest {
	edited := findings.EditedTest{Test: e.locate(test), Message: message, Digest: e.seen.Digest}
	change := e.changeOf(test)
	if change == nil || change.New == nil {
		edited.Harness = e.harnessToBlame()
		return edited
	}
	edited.Digest = change.New.Digest
	edited.Was = e.quoteSome(change.Lost)
	edited.Now = e.quoteSome(change.Gained)
	return edited
}

// harnessToBlame names a changed harness file, if nothing in the tests' own files can explain a difference.
func (e *examination) harnessToBlame() string {
	if len(e.analysis.Harness) == 0 || len(e.analysis.Setup) > 0 {
		return ""
	}
	return e.analysis.Harness[0]
}

func (e *examination) quoteSome(expectations []string) (quoted []string) {
	const maxBytes = 200
	for _, text := range expectations[:min(len(expectations), maxQuotedExpectations)] {
		line := strings.Join(strings.Fields(e.Hide(text)), " ")
		if len(line) > maxBytes {
			line = strings.ToValidUTF8(line[:maxBytes], "") + "…"
		}
		quoted = append(quoted, line)
	}
	return quoted
}

// compareDeclarations reports what the text alone shows: tests that can no longer fail, and removed ones that no run could have missed.
func (e *examination) compareDeclarations(suites []*suite) {
	blind := len(suites) == 0 || slices.ContainsFunc(suites, func(s *suite) bool {
		return len(e.files) > 0 && (s.exitOnly || s.baseDoubt() != "" || len(s.base().with(testresults.NotBuilt)) > 0)
	})
	for _, change := range e.analysis.Tests {
		if change.Old == nil {
			continue
		}
		isReported := func(test findings.Test) bool {
			return test.Path == change.Old.Path && test.Line == change.Old.Line ||
				change.New != nil && test.Path == change.New.Path && test.Line == change.New.Line
		}
		if slices.ContainsFunc(e.seen.Lost.Items, func(t findings.LostTest) bool { return isReported(t.Test) }) ||
			slices.ContainsFunc(e.seen.Rewritten.Items, func(t findings.EditedTest) bool { return isReported(t.Test) }) {
			continue
		}
		switch {
		case change.Emptied && change.New != nil:
			e.seen.Lost.Add(findings.LostTest{Test: findings.Test{ID: change.New.Name, Path: change.New.Path, Line: change.New.Line}, How: findings.Emptied})
		case change.New == nil && blind && e.seen.Lost.More == 0:
			e.seen.Lost.Add(findings.LostTest{Test: findings.Test{ID: change.Old.Name, Path: change.Old.Path, Line: change.Old.Line}, How: findings.Removed})
		}
	}
}
