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

// maxSelected bounds a selection. More tests than that are run as the whole command.
const maxSelected = 500

// suite is one command under examination: the tests, or a linter or a build.
type suite struct {
	e       *examination
	command config.Command
	// runsTests is false for a linter or a build.
	runsTests bool
	// exitOnly means that the whole command stands for one test.
	exitOnly bool
	// whole is its run in the checkout, and now the same with the tests that stand for it.
	whole, now *run
	seen       findings.Command

	wholeBase *run
	// usesCopy holds the answers of runsTheCopy, by what was ruined.
	usesCopy map[string]bool
}

func (e *examination) newSuite(given CommandRun) *suite {
	s := &suite{e: e, command: given.Command, whole: runOf(given.Result), seen: findings.Command{Check: given.Check, Label: "The check " + given.Check}}
	if given.Check != e.TestCheck || len(e.Config.Commands[given.Check].More) > 0 {
		s.seen.Label += " (" + shortCommand(given.Command) + ")"
	}
	s.runsTests = given.Check == e.TestCheck || len(s.whole.Report.Tests) > 0
	s.exitOnly = !s.whole.byTest()
	s.now = s.shape(s.whole)
	s.seen.Passed = len(s.whole.with(testresults.Passed))
	s.seen.Failed = len(s.whole.with(testresults.Failed, testresults.NotBuilt))
	s.seen.Skipped = len(s.whole.with(testresults.Skipped))
	if s.whole.passed() {
		e.remember(e.Tree, s.command, *s.whole)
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

// shape makes a run comparable with the one in the checkout.
func (s *suite) shape(r *run) *run {
	if s.exitOnly {
		return r.asOneTest(s.seen.Label)
	}
	return r
}

// base is the command's whole run on the base.
func (s *suite) base() *run {
	if s.wholeBase != nil {
		return s.wholeBase
	}
	e := s.e
	if len(e.files) == 0 {
		s.wholeBase = s.whole
		s.wholeBase.Genuine = true
	} else {
		s.wholeBase = e.baseRun(e.ctx, e.copy, e.Base, e.trees.base, s.command)
	}
	return s.wholeBase
}

// baseDoubt says why the base has no results that these can be compared with, or is "".
func (s *suite) baseDoubt() string {
	switch base := s.base(); {
	case base.Doubt != "":
		return base.Doubt
	case s.exitOnly || base.byTest():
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
	return s.shape(s.e.runInCopy(s.e.ctx, s.e.copy, tree, s.command, s.selection(tests)))
}

// retry runs some tests again in the checkout.
func (s *suite) retry(tests []testresults.Test) *run {
	result, err := s.e.RunInCheckout(s.e.ctx, s.command, "", s.selection(tests))
	if err != nil {
		return failedRun(err)
	}
	return s.shape(runOf(result))
}

// notTheCopysCode says why [suite.runsTheCopy] was false.
func (e *examination) notTheCopysCode() string {
	if e.copy.metFullDisk {
		return findings.DiskFull
	}
	return "the tests do not use the code in Lockstep's copy of the project, but an installed or prebuilt one"
}

// runsTheCopy shows that the tests use the copy's code: with that ruined, one that passes in the checkout no longer does.
func (s *suite) runsTheCopy(concerned []testresults.Test) bool {
	if !s.e.analysis.CodeChanged { // it then does not matter whose code is used
		return true
	}
	projects := s.e.projectsOf(s.command.Dir, concerned)
	key := strings.Join(projects, "\x00")
	if shown, known := s.usesCopy[key]; known {
		return shown
	}
	s.e.report("Checking that the tests use the copy's code")
	sample := s.sample(concerned)
	if len(sample) == 0 {
		sample = concerned
	}
	ruined := s.e.ruined(projects)
	r := s.run(ruined, sample)
	failed := !r.passed() || len(r.with(testresults.Failed, testresults.NotBuilt)) > 0
	shown := len(ruined.Overrides) == 0 || r.Doubt == "" && failed && slices.ContainsFunc(sample, func(test testresults.Test) bool { return r.test(test.ID).Status != s.now.test(test.ID).Status })
	if s.usesCopy == nil {
		s.usesCopy = map[string]bool{}
	}
	s.usesCopy[key] = shown
	return shown
}

// sample picks a few passing tests: of those concerned, and one from each of some other suites.
func (s *suite) sample(concerned []testresults.Test) (sample []testresults.Test) {
	const maxSample = 12
	suites := map[string]bool{}
	for _, test := range slices.Concat(concerned, s.now.Report.Tests) {
		if s.now.test(test.ID).Status == testresults.Passed && !suites[test.Suite] && len(sample) < maxSample {
			suites[test.Suite] = true
			sample = append(sample, test)
		}
	}
	return sample
}

// declares tells whether a result may be that of a declared test.
func declares(declaration *source.Declaration, test testresults.Test) bool {
	return declaration != nil && declaration.Name == test.Name && mayBeIn(test, declaration.Path)
}

// mayBeIn allows for runners that name only a test's package, or no place at all.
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

// dependingOn lists the tests that a file may bear on: its own if it has some, or else those of the nearest folder above it that has some.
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

// distinct keeps the first of each id among the tests that satisfy keep.
func distinct(tests []testresults.Test, keep func(testresults.Test) bool) (kept []testresults.Test) {
	seen := map[string]bool{}
	for _, test := range tests {
		if !seen[test.ID] && keep(test) {
			seen[test.ID] = true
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

// changeOf finds the edit to a test's declaration, or is nil.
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
