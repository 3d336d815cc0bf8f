package runner

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/filekind"
)

// fileStates holds the state of some files before a run, so that those which the run writes can be distinguished from stale ones.
// Comparing states needs no clock, so a report that is dated in the future is still stale.
type fileStates map[string]fs.FileInfo

// findFiles returns the regular files in a folder that match a glob.
func findFiles(dir, glob string) fileStates {
	base, pattern := doublestar.SplitPattern(path.Clean(filepath.ToSlash(glob)))
	if !filepath.IsAbs(base) {
		base = filepath.Join(dir, base)
	}
	// A malformed glob matches nothing, which the caller reports.
	names, _ := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithNoFollow())
	states := fileStates{}
	for _, name := range names {
		file := filepath.Join(base, name)
		info, err := os.Stat(file)
		if err == nil && filekind.IsFile(info) {
			states[file] = info
		}
	}
	return states
}

// writtenSince lists the files that are new or have changed.
func (after fileStates) writtenSince(before fileStates) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(file string) bool {
		old := before[file]
		return old != nil && old.ModTime().Equal(after[file].ModTime()) && old.Size() == after[file].Size()
	})
}

// readResultFile reads JUnit XML or TAP.
func readResultFile(file string, roots testresults.Roots) testresults.Report {
	label := "the test report " + filepath.ToSlash(roots.Strip(file))
	return readReport(file, label, func(text io.Reader) testresults.Report {
		report := testresults.ReadFile(text, roots)
		if report.Problem != "" {
			report.Problem = label + " " + report.Problem
		}
		return report
	})
}

// readConfigured reads the files that a command's "results" names. Known holds the tests that were seen without them.
func (r *run) readConfigured(glob string, before fileStates, known testresults.Report) testresults.Report {
	after := findFiles(r.dir, glob)
	written := after.writtenSince(before)
	switch {
	case len(after) == 0:
		return testresults.Report{Problem: fmt.Sprintf("the command wrote no test report that matches %q; have it write JUnit XML or TAP there, or correct \"results\" in the config", glob)}
	case len(written) == 0:
		return testresults.Report{Problem: fmt.Sprintf("the test reports that match %q are stale, since this run did not write them; see whether the command stopped before its tests or took them from a cache", glob)}
	}
	knownNames := map[string]bool{}
	for _, test := range known.Tests {
		knownNames[test.Name] = true
	}
	var reports []testresults.Report
	for _, file := range written {
		report := readResultFile(file, r.roots)
		if repeatsKnownTests(report, knownNames) {
			continue
		}
		for i := range report.Tests {
			report.Tests[i].Path = r.locate(report.Tests[i].Path)
		}
		reports = append(reports, report)
	}
	return testresults.Concatenate(reports...)
}

// repeatsKnownTests reports whether a file is another account of tests that a hook has logged.
// Reporters put groups before a test's name, and subtests after it.
func repeatsKnownTests(report testresults.Report, knownNames map[string]bool) bool {
	repeated := 0
	for _, test := range report.Tests {
		name, _, _ := strings.Cut(test.Name, "/")
		for name != "" && !knownNames[name] {
			_, name, _ = strings.Cut(name, " ")
		}
		if name != "" {
			repeated++
		}
	}
	return repeated > len(report.Tests)*9/10
}

// locate returns the path from the workspace's root of a file that a report names, or "" if there is no such file.
func (r *run) locate(name string) string {
	if name == "" {
		return ""
	}
	if found, seen := r.located[name]; seen {
		return found
	}
	r.located[name] = ""
	for _, base := range []string{r.dir, r.top} {
		file := filepath.Join(base, name)
		info, err := os.Stat(file)
		if err == nil && filekind.IsFile(info) {
			r.located[name] = r.relative(file)
			break
		}
	}
	return r.located[name]
}

// readPytestFallback reads the JUnit report of a pytest that could not load the plugin, and names its tests as the plugin does.
func (r *run) readPytestFallback(output string) testresults.Report {
	file := filepath.Join(r.folder, pytestFallback)
	_, err := os.Stat(file)
	if err != nil {
		return testresults.Report{}
	}
	report := readResultFile(file, r.roots)
	report.Runners = []string{"pytest"}
	for i := range report.Tests {
		test := &report.Tests[i]
		test.Runner = "pytest"
		r.setPytestID(test)
	}
	if strings.Count(output, file) > 1 {
		report.Problem = "pytest ran several times with PYTHONPATH replaced, so only its last results were kept; add to PYTHONPATH in place of replacing it"
	}
	return report
}

// setPytestID turns "tests.test_a.Group.test_b" into "tests/test_a.py::Group::test_b".
func (r *run) setPytestID(test *testresults.Test) {
	dotted := test.Suite
	if test.Status == testresults.NotBuilt {
		dotted = test.Name
	}
	parts := strings.Split(dotted, ".")
	for n := len(parts); n > 0; n-- {
		file := r.locate(path.Join(parts[:n]...) + ".py")
		if file == "" {
			continue
		}
		if test.Status == testresults.NotBuilt {
			test.ID = file
			test.Name = ""
		} else {
			test.ID = strings.Join(slices.Concat([]string{file}, parts[n:], []string{strings.TrimPrefix(test.ID, test.Suite+".")}), "::")
		}
		test.Path = file
		test.Suite = file
		return
	}
}
