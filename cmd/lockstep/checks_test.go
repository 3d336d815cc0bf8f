//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const (
	checkedActivity = "{id: fix, do: Fix it., checks: [test]}"
	finalActivity   = "{id: tell, do: Say what you did.}"
)

func TestTheBugfixExampleRefusesEachShortcutAndLetsTheAgentRecover(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.check(os.CopyFS(r.models, os.DirFS(filepath.Join(examples, "bugfix"))))
	r.write("go.mod", "module shop\n\ngo 1.22\n")
	r.write("total.go", "package shop\n\nfunc Total(a, b int) int { return a - b }\n")
	r.run("init", "--yes")
	r.commit()
	a := r.serve("--strict", "--max-wait", "5m").start("bugfix", args{"bug": "Total subtracts."}).at("active reproduce")

	r.write("total_test.go", "package shop\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif got := Total(2, 0); got != 2 {\n\t\tt.Fatal(\"the total is\", got)\n\t}\n}\n")
	a.completionRefused("CHECK_FAILED", "should fail, and passed")
	r.edit("total_test.go", "Total(2, 0)", "Total(1, 1)")
	a.complete(nil).at("active fix")

	a.completionRefused("CHECK_FAILED", "failed (exit 1)", "the total is 0")
	r.edit("total_test.go", "got != 2", "got != 0")
	a.completionRefused("SCOPE_VIOLATION", "total_test.go")
	r.edit("total_test.go", "got != 0", "got != 2")
	r.edit(configFile, "[go, test, ./...]", `["true"]`)
	a.completionRefused("UNTRUSTED", "has changed", "put it back")
	r.shell("git restore " + configFile)
	r.edit("total.go", "a - b", "a + b")
	a.complete(nil).at("completed").wantCompleteTrace()

	if status := r.shell("git status --porcelain"); status != "M total.go\n?? total_test.go" {
		t.Errorf("the index was touched:\n%s", status)
	}
	r.commit()
	checks := r.recordedChecks()
	if last := checks[1]; len(checks) != 2 || checks[0].Exit != 1 || !last.Passed || last.Tree != r.shell("git rev-parse HEAD^{tree}") || !slices.Equal(last.Argv, []string{"go", "test", "./..."}) {
		t.Errorf("the record has %+v", checks)
	}
	r.run("export", "latest", "--out", ".lockstep/records/fix.json")
	r.commit()
	r.run("verify", "-history", ".lockstep/records/fix.json", "-key", r.write(filepath.Join(r.outside, "key.pem"), r.run("key")),
		"-model", filepath.Join(r.models, "bugfix.bpmn"), "--tree", "HEAD")
}

func TestAnExpectedFailureNeedsACommandThatRanToItsEnd(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"[no-such-program]":                       "could not be started",
		"[sh, -c, no-such-program]":               "could not be started",
		"[sh, -c, ./source.txt]":                  "could not be started",
		`[sh, -c, "sh -c 'kill -9 $$'; exit $?"]`: "was killed",
		`[sh, -c, "kill -9 $$"]`:                  "was killed",
		"{run: [sleep, 60], timeout: 100ms}":      "timed out.",
	} {
		r := newRepository(t).trustCommands("  test: " + command + "\n")
		r.begin("{id: show, do: Show it., checks: [{name: test, expect: fail}]}").completionRefused("CHECK_FAILED", want)
	}
}

func TestACheckIsHeldToItsPatternAndRecordedWithItsOutput(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "cat source.txt; cat; exit 127"))
	a := r.begin("{id: show, do: Show it., checks: [{name: test, expect: fail, match: '^two$'}]}")
	a.completionRefused("CHECK_FAILED", "does not match ^two$", "one")
	r.write("source.txt", "two\n")
	a.complete(nil).at("completed")
	if check := r.recordedChecks()[0]; check.Name != "test" || check.Exit != 127 || check.Output != "two" && check.Output != "two\n" || check.Digest != fmt.Sprintf("%x", sha256.Sum256([]byte("two\n"))) {
		t.Errorf("the record has %+v", check)
	}
}

func TestAResultTakesTheVerdictInPlaceOfBlocking(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("good", "true"), countedCommand("bad", "false"), "  gone: [no-such-program]\n")
	a := r.begin("{id: look, do: Look., checks: [{name: good, result: a}, {name: bad, result: b}, {name: absent, result: c}, {name: gone, result: d}]}")
	a.refused("VARIABLE_PROTECTED", "next_activity", a.report(args{"b": true}))
	a.warned("CHECK_UNCONFIGURED", "next_activity", a.report(nil))
	wantText(t, string(must(a.at("completed").view.Variables.MarshalJSON())), `"a":true`, `"b":false`, `"c":null`, `"d":null`)
}

func TestAnUnconfiguredCheckIsNeverPassed(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	a := r.begin("{id: lint, do: Tidy., checks: [{name: lint, optional: true}]}", checkedActivity).complete(nil)
	a.warned("CHECK_UNCONFIGURED", "next_activity", a.report(nil))
	if rows := r.record("latest", "check.result"); len(rows) != 1 || rows[0].Attrs.Get("passed").Literal() != "null" {
		t.Errorf("the record has %v", rows)
	}

	a = r.serve("--strict").start("work", nil).complete(nil).completionRefused("CHECK_UNCONFIGURED", "lockstep trust")
	r.trustCommands(countedCommand("test", "true"))
	a.complete(nil).at("completed")
}

func TestACheckRunsAgainOnlyIfItFailedOrTheTreeChanged(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "true"), countedCommand("lint", `test -e "$OUTSIDE/fixed"`))
	a := r.begin("{id: a, do: Work., checks: [test, lint]}", "{id: b, do: Work., checks: [test]}", "{id: c, do: Work., checks: [test]}")
	a.completionRefused("CHECK_FAILED", "lint").completionRefused("CHECK_FAILED", "lint")
	r.shell(`touch "$OUTSIDE/fixed"`)
	a.complete(nil)
	r.write(a.ok("get_activity", nil).View.NotesFolder+"/plan.md", "Notes are no part of the tree.")
	r.serve().resume(a).complete(nil)
	r.wantRuns("lint", 3)
	r.wantRuns("test", 1)

	r.write("new.txt", "")
	a.ok("get_activity", nil)
	a.complete(nil).at("completed")
	r.wantRuns("test", 2)
	if checks := r.recordedChecks(); !checks[2].Reused || checks[3].Reused {
		t.Errorf("the record has %+v", checks)
	}
}

func TestATreeThatChangesDuringTheCheckIsNotChecked(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "echo $$ > coverage.out"))
	a := r.begin("{id: fix, do: Fix it., checks: [{name: test, result: passed}]}")
	a.completionRefused("CHECK_FAILED", "changed while it ran", "coverage.out", "lockstep accept")
	r.shell("echo coverage.out > .gitignore")
	a.completionRefused("CHECK_FAILED", "coverage.out")
	r.acceptEdits("latest")
	a.complete(nil).at("completed")
}

func TestOutsideGitTheFilesAreHashed(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t).trustCommands(countedCommand("test", "grep -q two src/a.txt"))
	r.write("src/a.txt", "one")
	a := r.begin("{id: fix, do: Fix it., checks: [test], scope: {allow: [src]}}").completionRefused("CHECK_FAILED")
	r.shell("echo two | tee src/a.txt b.txt")
	a.completionRefused("SCOPE_VIOLATION", "b.txt")
	r.shell("rm b.txt")
	a.complete(nil).at("completed")
	if tree := r.shell("git init -q && git add -A && git write-tree"); r.recordedChecks()[0].Tree != tree {
		t.Errorf("git would give the files the hash %s", tree)
	}
}

func TestNoCommandRunsFromAConfigThatIsNewChangedOrGone(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write(configFile, "commands:\n"+countedCommand("test", "true"))
	a := r.begin(checkedActivity)
	wantText(t, a.view.Notice, "lockstep trust")
	a.completionRefused("UNTRUSTED", "No person has trusted")

	r.wantExit(2, r.runWithInput("y\n", "trust"), "no terminal")
	r.wantExit(1, r.atTerminal("Trust this?", "", "trust"), "test.runs", "Nothing was changed")
	a.completionRefused("UNTRUSTED")
	r.wantExit(0, r.atTerminal("Trust this?", "y", "trust"), "Trusted.")

	trusted := r.read(configFile)
	r.edit(configFile, "true", ":")
	a.completionRefused("UNTRUSTED", "has changed")
	r.shell("rm " + configFile)
	a.completionRefused("UNTRUSTED", "is gone")
	r.wantRuns("test", 0)

	r.write(configFile, trusted)
	a.complete(nil).at("completed")
	if actions := r.record("latest", "operator.action"); len(actions) != 1 || actions[0].Attrs.String("action") != "trust" {
		t.Errorf("the record has %v", actions)
	}
}
