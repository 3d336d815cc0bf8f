package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs each file in testdata/script, which reads as a session at a terminal. To run one of them:
//
//	go test ./cmd/lockstep -run TestScripts/doctor
//
// Package testscript documents the language. A script starts in its own workspace, $WORK, with an empty home,
// $LOCKSTEP_HOME. The binary is $LOCKSTEP, and is on the PATH. $REPO is the root of this repository.
// The functions below add a few commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	top := must(filepath.EvalSymlinks(t.TempDir()))
	workspaces := filepath.Join(top, "my projects") // The space shows up mistakes in quoting.
	if err := os.Mkdir(workspaces, 0o755); err != nil {
		t.Fatal(err)
	}
	goCache := strings.TrimSpace(string(must(exec.Command("go", "env", "GOCACHE").Output())))
	testscript.Run(t, testscript.Params{
		Dir:         filepath.Join("testdata", "script"),
		WorkdirRoot: workspaces,
		Setup: func(env *testscript.Env) error {
			// Everything that is not the workspace lies outside it, so that it is not taken for the user's edits.
			user := filepath.Join(top, filepath.Base(env.WorkDir))
			env.Setenv("HOME", user)
			env.Setenv("TMPDIR", user)
			env.Setenv("LOCKSTEP_HOME", filepath.Join(user, "home"))
			env.Setenv("LOCKSTEP", binary)
			env.Setenv("REPO", root)
			env.Setenv("GOCACHE", goCache)
			env.Setenv("PATH", filepath.Dir(binary)+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Vars = append(env.Vars, isolatedGitEnv...)
			return os.Mkdir(user, 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    scriptExits,
			"edit":     scriptEdit,
			"write":    scriptWrite,
			"copydir":  scriptCopyDir,
			"isjson":   scriptIsJSON,
			"pagetext": scriptPageText,
		},
	})
}

// scriptExits runs a program that must exit with the given status, which is not 0. For 0, use exec.
func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARGUMENT...]")
	}
	err := ts.Exec(args[1], args[2:]...)
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got the error %v, want exit status %s", err, args[0])
	}
}

// scriptEdit replaces every occurrence of a text in a file, which must contain it.
func scriptEdit(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: edit FILE OLD NEW")
	}
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not contain %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}

// scriptWrite sets the content of a file.
func scriptWrite(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: write FILE TEXT")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(args[1]), 0o644))
}

// scriptCopyDir copies a folder with all that it contains.
func scriptCopyDir(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: copydir FROM TO")
	}
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

// scriptIsJSON checks that a file, or stdout, holds one JSON value and nothing else.
func scriptIsJSON(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: isjson FILE")
	}
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
}

// scriptPageText prints the text that a reader of an HTML file sees.
func scriptPageText(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: pagetext FILE")
	}
	_, err := fmt.Fprint(ts.Stdout(), pageText(ts.ReadFile(args[0])))
	ts.Check(err)
}
