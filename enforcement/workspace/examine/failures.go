package examine

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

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
		if s.failedAlikeOnBase(test) && (s.base().Genuine || s.runsTheCopy([]testresults.Test{test})) {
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

// noteHiddenTests says where a failure has kept the tests beside the changed code from running. An old one must not forgive that.
func (e *examination) noteHiddenTests(s *suite) {
	for _, folder := range e.changedFolders(s.command.Dir) {
		own := distinct(s.whole.Report.Tests, func(test testresults.Test) bool {
			return test.Path == folder || namesFile(test) && path.Dir(test.Path) == folder
		})
		isCutShort := func(test testresults.Test) bool {
			return test.Runner == "go" && (test.Status == testresults.NotBuilt || test.Status == testresults.Failed && goPanic.MatchString(test.Message))
		}
		if slices.ContainsFunc(own, isCutShort) || len(own) == 0 && e.hasTestsIn(folder) && s.namesPlaces() {
			e.gap(true, "%s stops at a failure before it has run all the tests in the folder %q, whose code changed.", s.seen.Label, folder)
		}
	}
}

var (
	goPanic      = regexp.MustCompile(`(?m)^\s*(panic|fatal error): `)
	testFileName = regexp.MustCompile(`(_test|\.test|\.spec)\.\w+$|^test_.*\.py$`)
)

// changedFolders lists those below a command's own that hold changed code.
func (e *examination) changedFolders(commandDir string) (folders []string) {
	for _, file := range e.files {
		isBelow := commandDir == "" || strings.HasPrefix(file.Path, commandDir+"/")
		if file.Role == source.Code && isProgram(file.Path) && isBelow && !slices.Contains(folders, path.Dir(file.Path)) {
			folders = append(folders, path.Dir(file.Path))
		}
	}
	return folders
}

func (e *examination) hasTestsIn(folder string) bool {
	for name := range e.trees.changed.Files {
		if path.Dir(name) == folder && testFileName.MatchString(path.Base(name)) {
			return true
		}
	}
	return false
}

func (s *suite) namesPlaces() bool {
	return !slices.ContainsFunc(s.whole.Report.Tests, func(test testresults.Test) bool { return test.Path == "" || test.Runner == "cargo" })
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
	control := lazily(func() *run { return s.run(e.trees.changed, existed) })
	for _, test := range suspects {
		seen := findings.FailingTest{Test: e.locate(test), Check: s.seen.Check, Message: clip(test.Message),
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

func lazily(get func() *run) func() *run {
	var got *run
	return func() *run {
		if got == nil {
			got = get()
		}
		return got
	}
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
		return false, notTheCopysCode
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

// compareFailedCommand compares the complaints of a command that failed as a whole with those that it has on the base.
func (e *examination) compareFailedCommand(s *suite) *findings.Failure {
	base := s.base()
	failure := &findings.Failure{FailsOnBase: !base.passed(), Doubt: base.Doubt}
	complaints := newDiagnostics(s.whole.Output, base.Output)
	// A test command's other lines differ whenever its tests do.
	readsAsLines := len(testresults.Diagnostics(s.whole.Output)) == 0 && !s.runsTests
	switch {
	case len(complaints) > 0:
	case base.passed() || failure.Doubt != "":
		complaints = []testresults.Diagnostic{{Text: lastLines(s.whole.Output)}}
	case readsAsLines:
		complaints = newLines(s.whole.Output, base.Output)
	}
	// A base that fails may have stopped early for want of something that the copy lacks.
	if failure.FailsOnBase && failure.Doubt == "" && len(complaints) > 0 {
		control := e.runInCopy(e.ctx, e.copy, e.trees.changed, s.command, nil)
		failure.Doubt = control.Doubt
		if failure.Doubt == "" && len(newLines(control.Output, base.Output))+len(newDiagnostics(control.Output, base.Output)) == 0 {
			failure.Doubt = "it fails in Lockstep's copy of the project for another reason than in the checkout"
		}
	}
	// A command such as "format && lint" can stop early on the base, so that fixing its first complaints uncovers old ones.
	old := testresults.Diagnostics(base.Output)
	allFixed := len(old) > 0 && len(beyond(old, testresults.Diagnostics(s.whole.Output))) == len(old)
	if allFixed && len(complaints) > 0 && !slices.ContainsFunc(complaints, e.isAboutChangedFile) {
		failure.Doubt = cmp.Or(failure.Doubt, "on the base it stopped at other complaints, and these are about files that did not change")
	}
	for _, complaint := range complaints {
		complaint.Text = clip(complaint.Text)
		complaint.Key = digestOf(complaint.Path, complaint.Key)
		failure.New.Add(complaint)
	}
	return failure
}

// newDiagnostics lists the complaints in an output beyond those in an earlier one.
func newDiagnostics(output, earlier string) []testresults.Diagnostic {
	now := testresults.Diagnostics(output)
	before := testresults.Diagnostics(earlier)
	// One that has only moved to another file is not new.
	added := beyond(now, before)
	fixed := beyond(before, now)
	return beyond(withoutPlaces(added), withoutPlaces(fixed))
}

func withoutPlaces(diagnostics []testresults.Diagnostic) []testresults.Diagnostic {
	for i, diagnostic := range diagnostics {
		// A tool that only lists files says nothing but their names.
		if diagnostic.Line > 0 {
			diagnostics[i].Key = strings.ReplaceAll(diagnostic.Key, diagnostic.Path, "")
		}
	}
	return diagnostics
}

func (e *examination) isAboutChangedFile(complaint testresults.Diagnostic) bool {
	return complaint.Path != "" && slices.ContainsFunc(e.files, func(f source.File) bool {
		return f.Role != source.Harness && f.Role != source.Dependencies && strings.HasSuffix("/"+f.Path, "/"+complaint.Path)
	})
}

// newLines is newDiagnostics for a tool whose complaints are not recognised.
func newLines(output, earlier string) []testresults.Diagnostic {
	linesOf := func(text string) (lines []testresults.Diagnostic) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" {
				lines = append(lines, testresults.Diagnostic{Text: line, Key: testresults.Fingerprint(line)})
			}
		}
		return lines
	}
	return beyond(linesOf(output), linesOf(earlier))
}

func beyond(now, earlier []testresults.Diagnostic) (added []testresults.Diagnostic) {
	known := map[string]int{}
	for _, diagnostic := range earlier {
		known[diagnostic.Key]++
	}
	for _, diagnostic := range now {
		if known[diagnostic.Key] > 0 {
			known[diagnostic.Key]--
		} else {
			added = append(added, diagnostic)
		}
	}
	return added
}

// compareHarness runs a linter or a build with the base's settings on the new code, to see what the new settings hide.
func (e *examination) compareHarness(s *suite) {
	if s.runsTests || len(e.analysis.Harness) == 0 || !e.analysis.CodeChanged {
		return
	}
	e.report("Running the check %s with the base's settings", s.seen.Check)
	strict := e.runInCopy(e.ctx, e.copy, e.trees.oldHarness, s.command, nil)
	if strict.passed() || strict.Doubt != "" || s.base().Doubt != "" {
		return
	}
	// Only a complaint about a changed file is the change's. The old tool may also be gone, or miss a file that moved.
	for _, complaint := range newDiagnostics(strict.Output, s.base().Output+"\n"+s.whole.Output) {
		if e.isAboutChangedFile(complaint) {
			complaint.Text = clip(complaint.Text)
			complaint.Key = digestOf(complaint.Path, complaint.Key)
			s.seen.Hidden.Add(complaint)
		}
	}
}
