package examine

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/lazy"
)

// noteHiddenTests says where a failure has kept the tests beside the changed code from running. An old one must not forgive that.
func (e *examination) noteHiddenTests(s *suite) {
	for _, folder := range e.changedFolders(s.command.Dir) {
		own := distinct(s.whole.Report.Tests, func(test testresults.Test) bool {
			return test.Path == folder || namesFile(test) && path.Dir(test.Path) == folder
		})
		isCutShort := func(test testresults.Test) bool {
			return test.Runner == "go" && (test.Status == testresults.NotBuilt || test.Status == testresults.Failed && goPanic().MatchString(test.Message))
		}
		if slices.ContainsFunc(own, isCutShort) || len(own) == 0 && e.hasTestsIn(folder) && s.namesPlaces() {
			e.gap(true, "%s stops at a failure before it has run all the tests in the folder %q, whose code changed.", s.seen.Label, folder)
		}
	}
}

var (
	goPanic      = lazy.Regexp(`(?m)^\s*(panic|fatal error): `)
	testFileName = lazy.Regexp(`(_test|\.test|\.spec)\.\w+$|^test_.*\.py$`)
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

func (s *suite) namesPlaces() bool {
	return !slices.ContainsFunc(s.whole.Report.Tests, func(test testresults.Test) bool { return test.Path == "" || test.Runner == "cargo" })
}
