// Package testresults parses what test runners and linters report. Start reading at [Test] and
// [Report]. [ReadFile] reads JUnit XML and TAP, [ReadEvents] reads the log that Lockstep's hooks and
// shims write, and [Diagnostics] reads a linter's output. It must never open a file or read a clock.
//
// This package is not part of the promised API.
package testresults

import "strings"

// Status is how one test ended.
type Status string

// The statuses of a test.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	// NotBuilt stands for a whole file, package or crate whose tests could not be compiled, imported or collected.
	NotBuilt Status = "not built"
)

// Test is the result of one test, subtest or parametrised case.
type Test struct {
	// ID names the test for people and is unique in its report. It is the same in every
	// folder that the project is copied to, and does not change when lines move.
	ID string `json:"id"`
	// Suite is the package, file, class or test binary that holds the test.
	Suite string `json:"suite,omitempty"`
	// Name is the function's name or the title that the source declares, without classes, groups or parameters.
	// The subtests and cases of one declaration share it.
	Name string `json:"name,omitempty"`
	// Case is true for a subtest or a parametrised case.
	Case bool `json:"case,omitempty"`
	// Path is the test's file from the workspace's root, or its folder where the runner names only a package. It may be empty.
	Path   string `json:"path,omitempty"`
	Runner string `json:"runner,omitempty"`
	Status Status `json:"status"`
	// Message is the test's own account of its failure, or the compiler's.
	Message string `json:"message,omitempty"`
}

// RanAndFailed reports whether the test itself failed, as opposed to a crash outside any test. A
// script that only asserts counts as a test without a name.
func (t Test) RanAndFailed() bool {
	return t.Status == Failed && (t.Name != "" || strings.Contains(t.Message, "AssertionError"))
}

// Report is the results by test of one run of a command.
type Report struct {
	// Runners names the test runners that were seen to start. With none, only the exit status is known.
	Runners []string `json:"runners,omitempty"`
	Tests   []Test   `json:"tests,omitempty"`
	// Problem says why the report cannot be relied on to list every test: it is missing, stale, cut off or too large.
	Problem string `json:"problem,omitempty"`
}

// Diagnostic is one problem that a linter, compiler or formatter reports.
type Diagnostic struct {
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Text is the diagnostic as it was printed.
	Text string `json:"text"`
	// Key is equal for the same diagnostic about the same file, wherever its line has moved.
	Key string `json:"key"`
}
