// Package shim stands in for the programs that start tests, so that results by test are available behind
// make or a script. A shim is this executable under another name, first on the command's PATH.
//
// Start reading at runShim. A shim must exit as the real program did, print what that would have
// printed, and never write into the workspace.
//
// This package is not part of the promised API.
package shim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/fspath"
)

// Groups maps the name of each shim to its group. The shims of a group share a folder.
var Groups = map[string]string{
	"go": "go", "cargo": "cargo",
	"mvn": "maven", "mvnw": "maven", "gradle": "gradle", "gradlew": "gradle",
	"node":   Node,
	"python": Python, "python3": Python,
	"pytest": PythonTools, "coverage": PythonTools, "uv": PythonTools, "poetry": PythonTools,
}

// The groups whose runners are reached through variables. Their shims put back a variable that a script has replaced.
const (
	Node        = "node"
	Python      = "python"
	PythonTools = "tools"
)

// Any program that can run checks can then serve as a shim, with nothing to add to its main function.
func init() {
	if len(os.Args) == 0 {
		return
	}
	name := Name(os.Args[0])
	if Groups[name] != "" {
		os.Exit(runShim(name, os.Args[1:]))
	}
}

// Name returns a program's name without its folder or a Windows extension.
func Name(program string) string {
	name := filepath.Base(program)
	extension := filepath.Ext(name)
	if slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// The exit statuses that a shell gives for a program that it cannot start.
const (
	cannotRun = 126
	notFound  = 127
)

// runShim runs the real program of that name, logs its test results, and returns its exit status.
func runShim(name string, args []string) int {
	group := Groups[name]
	settings := findSettings(group)
	program := realProgram(name, settings)
	if program == "" {
		fmt.Fprintf(os.Stderr, "%s: command not found\n", name)
		return notFound
	}
	// A version manager's own shim may search the PATH again, and must not find this one.
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		return filepath.Base(folder) == FolderPrefix+group
	})
	os.Setenv("PATH", strings.Join(folders, string(os.PathListSeparator)))
	if settings == nil {
		return execProgram(program, args)
	}
	switch group {
	case "go":
		return runGo(settings, program, args)
	case "cargo":
		return runCargo(settings, program, args)
	case "maven":
		return runMaven(settings, program, args)
	case "gradle":
		return runGradle(settings, program, args)
	}
	settings.restoreVariables()
	if group == Python {
		args = WithUnittestHook(args)
	}
	return execProgram(program, args)
}

// WithUnittestHook returns Python's arguments with "-m unittest" replaced by the module that runs it and logs its results.
func WithUnittestHook(args []string) []string {
	i := slices.Index(args, "-m")
	if i < 0 || i+1 == len(args) || args[i+1] != "unittest" {
		return args
	}
	// With -E or -I, Python would not find the module. After a script's name, the arguments are the script's.
	for _, arg := range args[:i] {
		if strings.HasSuffix(arg, ".py") || strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "EIc") {
			return args
		}
	}
	return slices.Concat(args[:i+1], []string{"lockstep_unittest"}, args[i+2:])
}

// realProgram returns the path of the program that a shim stands in for, or "" if there is none.
func realProgram(name string, settings *Settings) string {
	if settings != nil && settings.Direct[name] != "" {
		return settings.Direct[name]
	}
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		return strings.HasPrefix(filepath.Base(folder), FolderPrefix)
	})
	return fspath.LookPath(name, strings.Join(folders, string(os.PathListSeparator)), ".")
}

// exitStatus returns the status to end with, from the error of running a program.
func exitStatus(err error) int {
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return statusOf(exit)
	}
	fmt.Fprintln(os.Stderr, err)
	return cannotRun
}
