// Package runner runs a command and reports its results by test, with nothing for the project to
// install or configure. Start reading at [Run]. Runners for Node and Python load the code under
// hooks. For go, cargo, Maven and Gradle, package shim stands in on the command's PATH, so any
// program that imports this package also serves as that shim.
//
// It must never change whether the command passes, or write into the workspace.
//
// This package is not part of the promised API.
package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

// MaxOutputBytes limits Result.Output.
const MaxOutputBytes = 1 << 20

// Spec is what to run.
type Spec struct {
	// Dir is the workspace's root: the user's checkout or a scratch copy.
	Dir string
	// Command is one part of a named command. Its More is ignored.
	Command config.Command
	// Match is an optional regular expression to look for in the output.
	Match string
	// Environ, if not nil, replaces this process's environment, also in finding the program.
	Environ []string
	// Env is added to the environment. The command's own variables take precedence.
	Env map[string]string
	// TempDir is an existing folder outside the workspace. Run makes and removes a folder of its own there.
	TempDir string
	// Select, if not nil, narrows the run.
	Select *Selection
}

// Selection asks for at least these tests and as few others as possible, with no cached result.
// It never adds a test that the command would not run by itself.
type Selection struct {
	// Tests are from an earlier report of the same command, perhaps in another copy of the workspace.
	Tests []testresults.Test
	Files []File
}

// File selects tests by where they are declared.
type File struct {
	// Path is from the workspace's root, with slashes.
	Path string
	// Names are declared function names or titles, as in Test.Name. None means every test in the file.
	Names []string
}

// Result is the evidence of one run.
type Result struct {
	checkrun.Result
	Report testresults.Report
	// Output is the plain text that a person would see, with paths made relative to Spec.Dir.
	// Of more than MaxOutputBytes, the start and the end are kept.
	Output string
}

// Run runs the command to its end. It returns [ErrDiskFull], or another error if the spec is malformed
// or TempDir cannot be written to. Anything else that happens to the command is reported in the
// Result.
func Run(ctx context.Context, spec Spec) (Result, error) {
	top, err := filepath.Abs(spec.Dir)
	if err != nil {
		return Result{}, err
	}
	transcript := &testresults.Excerpt{Limit: MaxOutputBytes}
	proc := process.Spec{Command: spec.Command, Env: spec.Env, Environ: withoutTestMarkers(spec.Environ), Match: spec.Match, Transcript: transcript}
	program, err := proc.Program(top)
	if err != nil {
		// Run distinguishes a malformed command from a missing program.
		result, err := proc.Run(ctx, top)
		return Result{Result: result}, err
	}
	folder, err := makeRunFolder(spec.TempDir)
	if err != nil {
		return Result{}, setupError(spec.TempDir, err)
	}
	defer atomicfile.RemoveAll(folder)
	err = instrument(&proc, program, top, folder, spec.Select)
	if err != nil {
		return Result{}, setupError(spec.TempDir, err)
	}
	r := &run{top: top, dir: filepath.Join(top, spec.Command.Dir), folder: folder, roots: rootSpellings(top), located: map[string]string{}}
	modules := findJavaModules(r.dir, moduleSearchDepth, false)
	var configured fileStates
	if spec.Command.Results != "" {
		configured = findFiles(r.dir, spec.Command.Results)
	}
	result, err := proc.Run(ctx, top)
	if err != nil {
		return Result{}, err
	}
	output := r.roots.Strip(testresults.StripControlCodes(transcript.String()))
	report := testresults.Merge(readLogs(folder, r.roots), r.readPytestFallback(output), r.readJava(modules, output))
	if spec.Command.Results != "" {
		report = testresults.Merge(report, r.readConfigured(spec.Command.Results, configured, report))
	}
	if result.Outcome != checkrun.Exited && len(report.Runners) > 0 {
		report.Problem = "the results are cut off: " + result.Reason
	}
	ran := Result{Result: result, Report: report, Output: output}
	return ran, checkDiskSpace(ran, top, filepath.Dir(folder))
}

// run is what is needed to read the reports of one run.
type run struct {
	// top is the workspace's root, dir is the command's folder, and folder is the run's own.
	top, dir, folder string
	roots            testresults.Roots
	// located remembers the answers of locate.
	located map[string]string
}

// relative returns a path from the workspace's root, with slashes.
func (r *run) relative(path string) string { return filepath.ToSlash(r.roots.Strip(path)) }

// withoutTestMarkers returns the environment without the marks of a test that started this program.
// With them, every runner would be taken for one of that test's fixtures.
func withoutTestMarkers(environ []string) []string {
	if environ == nil {
		environ = os.Environ()
	}
	return slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		return strings.HasPrefix(pair, "NODE_TEST_CONTEXT=") || strings.HasPrefix(pair, "PYTEST_CURRENT_TEST=")
	})
}

func makeRunFolder(parent string) (string, error) {
	folder, err := os.MkdirTemp(parent, "run-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(folder)
}

func setupError(tempDir string, err error) error {
	return fmt.Errorf("the files that collect test results cannot be written in %s; see that it exists and that its disk has room: %w", tempDir, err)
}

func resolveLinks(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return target
}

// rootSpellings lists the ways in which a runner may print the workspace's root.
func rootSpellings(top string) testresults.Roots {
	roots := []string{top, resolveLinks(top), filepath.ToSlash(top), filepath.ToSlash(resolveLinks(top))}
	slices.SortStableFunc(roots, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(roots)
}
