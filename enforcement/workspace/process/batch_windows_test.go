package process_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

// TestMain also serves as the program that a batch file starts, which prints its arguments.
func TestMain(m *testing.M) {
	if os.Getenv("PRINT_ARGUMENTS") != "" {
		_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:])
		os.Exit(3)
	}
	os.Exit(m.Run())
}

func TestABatchFileGetsItsArgumentsAsText(t *testing.T) {
	forward := "@echo off\r\n\"" + workspacetest.Must(os.Executable()) + "\" %*\r\nexit /b %ERRORLEVEL%\r\n"
	// As in a real project, each batch file has a shell script beside it.
	f := workspacetest.NewFolder(t).Sub("my project (1)").Write("gradlew", "#!/bin/sh\n", "gradlew.bat", forward, "bin/npm", "#!/bin/sh\n", "bin/npm.cmd", forward)
	run := func(argv ...string) checkrun.Result {
		env := map[string]string{"PRINT_ARGUMENTS": "yes", "PATH": filepath.Join(f.Dir, "bin")}
		return workspacetest.Must(process.Spec{Command: config.Command{Argv: argv, Env: env}}.Run(t.Context(), f.Dir))
	}
	args := []string{"test", "two words", "", "a&echo>ran.txt", "a|b", "(x)", "<in", "-Dtest=A#b+c,A$*", "!OS!", `C:\a b\`}
	for _, program := range []string{"./gradlew", "./gradlew.bat", "npm"} {
		result := run(append([]string{program}, args...)...)
		var got []string
		if err := json.Unmarshal([]byte(result.Tail), &got); err != nil || !slices.Equal(got, args) || result.ExitCode != 3 {
			t.Errorf("%s: %+v", program, result)
		}
	}
	for _, arg := range []string{"%OS%", `a"&echo>ran.txt&"`, "a\necho>ran.txt"} {
		if result := run("npm", arg); result.Outcome != checkrun.Missing || !strings.Contains(result.Reason, "batch file npm.cmd") {
			t.Errorf("%q: %+v", arg, result)
		}
	}
	if _, err := os.Stat(f.Path("ran.txt")); err == nil {
		t.Error("an argument was run as a command")
	}
}
