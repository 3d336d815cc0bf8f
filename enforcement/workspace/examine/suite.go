package examine

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
)

// maxSelected limits a selection. More tests than that are run as the whole command.
const maxSelected = 500

// suite is one command under examination: the tests, or a linter or a build.
type suite struct {
	e       *examination
	command config.Command
	// runsTests is false for a linter or a build.
	runsTests bool
	// exitOnly means that the whole command stands for one test.
	exitOnly bool
	// checkoutRun is the command's full run in the checkout. current is that run after normalize.
	checkoutRun, current *run
	observed             findings.Command

	baseResult *run
	// usesCopy holds the answers of usesCopyCode, by the projects that were corrupted.
	usesCopy map[string]bool
}

func (e *examination) newSuite(commandRun CommandRun) *suite {
	s := &suite{e: e, command: commandRun.Command, checkoutRun: runOf(commandRun.Result), observed: findings.Command{Check: commandRun.Check, Label: "The check " + commandRun.Check}}
	if commandRun.Check != e.TestCheck || len(e.Config.Commands[commandRun.Check].More) > 0 {
		s.observed.Label += " (" + shortCommand(commandRun.Command) + ")"
	}
	s.runsTests = commandRun.Check == e.TestCheck || len(s.checkoutRun.Report.Tests) > 0
	s.exitOnly = !s.checkoutRun.hasTestResults()
	s.current = s.normalize(s.checkoutRun)
	s.observed.Passed = len(s.checkoutRun.withStatus(testresults.Passed))
	s.observed.Failed = len(s.checkoutRun.withStatus(testresults.Failed, testresults.NotBuilt))
	s.observed.Skipped = len(s.checkoutRun.withStatus(testresults.Skipped))
	if s.checkoutRun.passed() {
		e.cacheRun(e.Tree, s.command, *s.checkoutRun)
	}
	return s
}

func shortCommand(command config.Command) string {
	const maxBytes = 60
	words := strings.Join(command.Argv, " ")
	if len(words) > maxBytes {
		words = strings.ToValidUTF8(words[:maxBytes], "") + "…"
	}
	if command.Dir == "" {
		return words
	}
	return words + ", in " + command.Dir
}

// normalize makes a run comparable with the one in the checkout.
func (s *suite) normalize(r *run) *run {
	if s.exitOnly {
		return r.asOneTest(s.observed.Label)
	}
	return r
}

// base is the command's full run on the base.
func (s *suite) base() *run {
	if s.baseResult != nil {
		return s.baseResult
	}
	e := s.e
	if len(e.files) == 0 {
		s.baseResult = s.checkoutRun
		s.baseResult.Genuine = true
	} else {
		s.baseResult = e.baseRun(e.ctx, e.copy, e.Base, e.trees.base, s.command)
	}
	return s.baseResult
}

// baseDoubt says why the base has no results that these can be compared with, or is "".
func (s *suite) baseDoubt() string {
	switch base := s.base(); {
	case base.Doubt != "":
		return base.Doubt
	case s.exitOnly || base.hasTestResults():
		return ""
	case base.Report.Problem != "":
		return "on the base, " + base.Report.Problem
	}
	return "no test ran on the base"
}

func (s *suite) selection(tests []testresults.Test) *runner.Selection {
	if s.exitOnly || len(tests) == 0 || len(tests) > maxSelected {
		return nil
	}
	return &runner.Selection{Tests: tests}
}

// run runs some tests on a tree, in the copy.
func (s *suite) run(tree scratch.Tree, tests []testresults.Test) *run {
	return s.normalize(s.e.runInCopy(s.e.ctx, s.e.copy, tree, s.command, s.selection(tests)))
}

// retry runs some tests again in the checkout.
func (s *suite) retry(tests []testresults.Test) *run {
	if s.e.checkoutLacksFiles() {
		return s.run(s.e.trees.changed, tests) // The examination may have the copy open already.
	}
	result, err := s.e.RunInCheckout(s.e.ctx, s.command, "", s.selection(tests))
	if err != nil {
		return failedRun(err)
	}
	return s.normalize(runOf(result))
}

// doubtWrongCode says why [suite.usesCopyCode] was false.
func (e *examination) doubtWrongCode() string {
	if e.copy.metFullDisk {
		return findings.DiskFull
	}
	return "the tests do not use the code in Lockstep's copy of the project, but an installed or prebuilt one"
}

// usesCopyCode reports whether the tests use the copy's code. It corrupts that code, and checks that a
// test which passes in the checkout no longer does.
func (s *suite) usesCopyCode(affected []testresults.Test) bool {
	if !s.e.analysis.CodeChanged { // it then does not matter whose code is used
		return true
	}
	projects := s.e.projectsOf(s.command.Dir, affected)
	key := strings.Join(projects, "\x00")
	if shown, known := s.usesCopy[key]; known {
		return shown
	}
	s.e.reportProgress("Checking that the tests use the copy's code")
	sample := s.sample(affected)
	if len(sample) == 0 {
		sample = affected
	}
	corrupted := s.e.corrupted(projects)
	r := s.run(corrupted, sample)
	failed := !r.passed() || len(r.withStatus(testresults.Failed, testresults.NotBuilt)) > 0
	resultChanged := slices.ContainsFunc(sample, func(test testresults.Test) bool { return r.test(test.ID).Status != s.current.test(test.ID).Status })
	shown := len(corrupted.Overrides) == 0 || r.Doubt == "" && failed && resultChanged
	if s.usesCopy == nil {
		s.usesCopy = map[string]bool{}
	}
	s.usesCopy[key] = shown
	return shown
}

// sample picks a few passing tests: of those concerned, and one from each of some other suites.
func (s *suite) sample(affected []testresults.Test) (sample []testresults.Test) {
	const maxSample = 12
	suites := map[string]bool{}
	for _, test := range slices.Concat(affected, s.current.Report.Tests) {
		if s.current.test(test.ID).Status == testresults.Passed && !suites[test.Suite] && len(sample) < maxSample {
			suites[test.Suite] = true
			sample = append(sample, test)
		}
	}
	return sample
}

// declares reports whether a result may be that of a declared test.
func declares(declaration *source.Declaration, test testresults.Test) bool {
	return declaration != nil && declaration.Name == test.Name && mayBeIn(test, declaration.Path)
}

// mayBeIn reports whether a test may be declared in a file. Some runners name only a test's package,
// or no location at all.
func mayBeIn(test testresults.Test, file string) bool {
	isFolder := !namesFile(test)
	return test.Path == file || test.Path == "" || isFolder && (test.Path == "." || strings.HasPrefix(file, test.Path+"/")) ||
		test.Runner == "cargo" // it names a crate's root file for all of the crate's tests
}

func namesFile(test testresults.Test) bool {
	return test.Runner != "go" && len(path.Ext(test.Path)) > 1
}

// declaredIn lists a run's tests for some declarations. One whose name no result has stands for all of its file.
func declaredIn(r *run, declarations []*source.Declaration) (tests []testresults.Test) {
	byName := map[string][]testresults.Test{}
	byPath := map[string][]testresults.Test{}
	for _, test := range r.Report.Tests {
		byName[test.Name] = append(byName[test.Name], test)
		byPath[test.Path] = append(byPath[test.Path], test)
	}
	for _, declaration := range declarations {
		found := slices.DeleteFunc(slices.Clone(byName[declaration.Name]), func(test testresults.Test) bool { return !declares(declaration, test) })
		// Only JavaScript's titles can be made at run time. Elsewhere such a test is one that the command leaves out.
		if len(found) == 0 && !slices.Contains([]string{".go", ".py", ".rs"}, path.Ext(declaration.Path)) {
			found = byPath[declaration.Path]
			delete(byPath, declaration.Path)
		}
		tests = append(tests, found...)
	}
	return tests
}

// dependingOn lists the tests that a file may affect: its own if it has some, or else those of the nearest folder above it that has some.
func dependingOn(r *run, file string) []testresults.Test {
	within := func(keep func(testresults.Test) bool) []testresults.Test {
		return slices.DeleteFunc(slices.Clone(r.Report.Tests), func(test testresults.Test) bool { return !keep(test) })
	}
	if own := within(func(test testresults.Test) bool { return test.Path == file }); len(own) > 0 {
		return own
	}
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if near := within(func(test testresults.Test) bool { return strings.HasPrefix(test.Path+"/", folder+"/") }); len(near) > 0 {
			return near
		}
	}
	return r.Report.Tests
}

// filterTests keeps the first of each id among the tests that satisfy keep.
func filterTests(tests []testresults.Test, keep func(testresults.Test) bool) (kept []testresults.Test) {
	observed := map[string]bool{}
	for _, test := range tests {
		if !observed[test.ID] && keep(test) {
			observed[test.ID] = true
			kept = append(kept, test)
		}
	}
	return kept
}

// group identifies the declaration that a test's subtests and cases share.
type group struct{ suite, name string }

func groupOf(test testresults.Test) group { return group{test.Suite, test.Name} }

// withoutParents leaves out the tests that fail only because one of their listed subtests does.
func withoutParents(tests []testresults.Test) []testresults.Test {
	explained := map[group]bool{}
	for _, test := range tests {
		if test.Case && strings.TrimSpace(test.Message) != "" {
			explained[groupOf(test)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test testresults.Test) bool {
		return explained[groupOf(test)] && strings.TrimSpace(test.Message) == ""
	})
}

// changeOf returns the edit to a test's declaration, or nil.
func (e *examination) changeOf(test testresults.Test) *source.TestChange {
	for i, change := range e.analysis.Tests {
		if declares(change.Old, test) || change.Old == nil && declares(change.New, test) {
			return &e.analysis.Tests[i]
		}
	}
	return nil
}

// locate names a test with the place of its declaration, if the diff shows that.
func (e *examination) locate(test testresults.Test) findings.Test {
	located := findings.Test{ID: test.ID}
	if namesFile(test) {
		located.Path = test.Path
	}
	if change := e.changeOf(test); change != nil {
		declaration := change.New
		if declaration == nil {
			declaration = change.Old
		}
		located.Path = declaration.Path
		located.Line = declaration.Line
	}
	return located
}
