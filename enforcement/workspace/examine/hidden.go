package examine

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// addGapsForHiddenTests records a gap where a failure kept the tests beside the changed code from
// running. An old failure must not excuse that.
func (e *examination) addGapsForHiddenTests(s *suite) {
	for _, folder := range e.changedFolders(s.command.Dir) {
		inFolder := filterTests(s.checkoutRun.Report.Tests, func(test testresults.Test) bool {
			return test.Path == folder || namesFile(test) && path.Dir(test.Path) == folder
		})
		isCutShort := func(test testresults.Test) bool {
			return test.Runner == "go" && (test.Status == testresults.NotBuilt || test.Status == testresults.Failed && goPanic().MatchString(test.Message))
		}
		if slices.ContainsFunc(inFolder, isCutShort) || len(inFolder) == 0 && e.hasTestsIn(folder) && s.reportsFolders() {
			e.addGap(true, "%s stops at a failure before it has run all the tests in the folder %q, whose code changed.", s.observed.Label, folder)
		}
	}
}

// withHiddenOldTests is the base's run, with the tests added that a panic or a failed build kept from running there.
// They run once the new code has removed that failure, and an edit to them must not go unseen.
func (e *examination) withHiddenOldTests(s *suite) *run {
	base := s.normalize(s.base())
	if s.exitOnly || base.passed() || !e.analysis.CodeChanged || !e.mayEditHiddenTests(s) {
		return base
	}
	e.reportProgress("Running the base's tests on the new code, since not all of them ran on the base")
	onNewCode := s.run(e.trees.oldTests, nil)
	if onNewCode.Doubt != "" {
		e.addGap(true, "The base's version of the edited tests could not be run: %s.", onNewCode.Doubt)
		return base
	}
	uncovered := filterTests(onNewCode.Report.Tests, func(test testresults.Test) bool { return base.test(test.ID).Status == "" })
	whole := &run{Report: testresults.Report{Tests: slices.Concat(base.Report.Tests, uncovered)}}
	e.compareNeverRun(s, filterTests(s.current.Report.Tests, func(test testresults.Test) bool { return whole.test(test.ID).Status == "" }))
	return whole
}

// mayEditHiddenTests reports whether the change could affect a test that has no result on the base.
func (e *examination) mayEditHiddenTests(s *suite) bool {
	base := s.base()
	editsOne := slices.ContainsFunc(e.analysis.Tests, func(change source.TestChange) bool {
		return change.Old != nil && len(declaredIn(base, []*source.Declaration{change.Old})) == 0
	})
	runsOne := slices.ContainsFunc(s.current.Report.Tests, func(test testresults.Test) bool {
		return base.test(test.ID).Status == "" && e.changeOf(test) == nil
	})
	return editsOne || len(e.analysis.Harness) > 0 || len(e.analysis.Setup) > 0 && runsOne
}

// compareNeverRun compares the text of the edited tests whose base version runs on neither the base
// nor the new code.
func (e *examination) compareNeverRun(s *suite, tests []testresults.Test) {
	edited := filterTests(tests, func(test testresults.Test) bool {
		change := e.changeOf(test)
		return change != nil && change.Old != nil && change.Old.Name == test.Name && !test.Case
	})
	if len(edited) == 0 {
		return
	}
	control := s.run(e.trees.changed, edited)
	for _, test := range edited {
		switch {
		case test.Status == testresults.Passed && control.test(test.ID).Status != testresults.Passed:
			e.addGap(true, "%s does not run in Lockstep's copy of the project, so its edit could not be examined.", test.ID)
		case test.Status == testresults.Skipped:
			e.addGap(true, "%s was edited and is skipped, and its base version does not build, so its edit could not be examined.", test.ID)
		case len(e.changeOf(test).Lost) > 0:
			e.observation.Rewritten.Add(e.edited(test, ""))
		}
	}
}

var (
	goPanic      = lazyregexp.New(`(?m)^\s*(panic|fatal error): `)
	testFileName = lazyregexp.New(`(_test|\.test|\.spec)\.\w+$|^test_.*\.py$`)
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
		if path.Dir(name) == folder && testFileName().MatchString(path.Base(name)) {
			return true
		}
	}
	return false
}

// reportsFolders reports whether every result says in which folder its test is.
func (s *suite) reportsFolders() bool {
	return !slices.ContainsFunc(s.checkoutRun.Report.Tests, func(test testresults.Test) bool { return test.Path == "" || test.Runner == "cargo" })
}
