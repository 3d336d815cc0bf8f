//go:build unix

package main

import (
	"strings"
	"testing"
)

// These tests check that an agent is told what it needs once, and that a person is asked each thing once.

func wantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

var stuckError = args{"error": args{"code": "STUCK", "message": "It needs Windows."}}

// toCannotReproduce starts bugfix, and gives up on the test.
func (r repository) toCannotReproduce() *agent {
	a := r.serve().start("bugfix", args{"bug": "Add subtracts"}).complete(args{"cause": "calc.go:3"})
	a.ok("next_activity", a.report(nil, stuckError))
	return a.at("checkpoint cannot-reproduce")
}

// wantBugfixVerifyExit exports the latest session, and runs verify on it.
func (r repository) wantBugfixVerifyExit(code int, words ...string) {
	r.t.Helper()
	r.exportLatest()
	key := r.write(r.outside+"/key.pem", r.run("key"))
	r.wantExit(code, r.runWithInput("", "verify", "-history", recordFile, "-key", key, "--workflow", "bugfix"), words...)
}

var fixOutputs = args{"summary": "Done."}

func TestAPersonWhoGoesWithoutATestIsNotAskedAgain(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.toCannotReproduce()
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "untested"))
	a.ok("get_activity", nil)
	r.edit("calc.go", "a - b }", "a + b } //nolint")
	refusal := a.refused("FINDINGS_OPEN", "next_activity", a.report(fixOutputs)).Content[0].Text
	wantText(t, refusal, "SUPPRESSION")
	wantNoText(t, refusal, "NO_FAILING_TEST")
	r.edit("calc.go", " //nolint", "")
	wantNoText(t, a.ok("next_activity", a.report(fixOutputs)).Content[0].Text, "Proven by")
	a.at("completed")
	wantText(t, r.run("status", "latest"), "(elicited))", "NO_FAILING_TEST", "The answer to cannot-reproduce was untested.")
	r.wantBugfixVerifyExit(0, "clean, with 1 finding waived")
}

func TestGoingWithoutATestOnTheAgentsWordIsNeverClean(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.toCannotReproduce()
	wantText(t, a.ok("present_checkpoint", nil).Content[0].Text, "if you relay untested", "`lockstep approve "+a.view.Session+" untested`")
	a.answer("untested")
	r.edit("calc.go", "a - b", "a + b")
	last := a.ok("next_activity", a.report(fixOutputs))
	wantText(t, last.Content[0].Text, "Verdict: review", "NO_FAILING_TEST", "lockstep waive")
	wantNoText(t, last.Content[0].Text+string(last.Structured), "Add a test")
	a.at("completed")
	r.wantBugfixVerifyExit(1, "FAIL  verdict", "only the agent says")
	r.run("waive", "latest", "--key", r.keyOf("lead"), "--reason", "I did say so.")
	r.wantBugfixVerifyExit(0)
}

func TestGoingWithoutATestLapsesOnceATestHasFailed(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.toCannotReproduce()
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "untested"))
	a.ok("get_activity", nil)
	a.ok("next_activity", a.report(nil, stuckError))
	a.answer("retest")
	r.write("add_test.go", addTest)
	a.complete(args{"failure": "TestAdd"})
	r.shell("rm add_test.go")
	r.edit("calc.go", "a - b", "a + b")
	wantText(t, a.refused("FINDINGS_OPEN", "next_activity", a.report(fixOutputs)).Content[0].Text, "NO_FAILING_TEST")
}

func TestTheChecksCommandsAreShownAtTheStartAndOnResuming(t *testing.T) {
	r := newCalculatorRepository(t, "{id: look, do: Look.}", provesFix)
	r.write("my web/keep", "")
	r.trustCommands("  test: [{run: [go, test, ./...]}, {run: [echo, it's], dir: my web, env: {CI: \"1\"}}]\n  deploy: [echo, unused]\n")
	a := r.serve()
	const second = `cd 'my web' && CI=1 echo 'it'\''s'`
	first := a.ok("start_session", args{"workflow_id": "work"}).Content[0].Text
	wantText(t, first, "The check test runs: go test ./...\n", "The check test runs: "+second)
	wantNoText(t, first, "deploy")
	if printed := r.shell(a.view.Commands["test"][1]); printed != "it's" {
		t.Errorf("a shell runs the line as %q", printed)
	}
	next := a.ok("next_activity", a.report(nil))
	wantNoText(t, next.Content[0].Text+string(next.Structured), "go test")
	wantText(t, a.ok("get_activity", nil).Content[0].Text, second)
	r.edit(configFile, "./...", "./untrusted")
	wantNoText(t, a.ok("get_activity", nil).Content[0].Text, "runs: ")
}

func TestAReplysTextHasNoRoutesAndOnlyNewVariables(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t)
	r.write(r.models+"/work.yaml", `id: work
inputs: {task: string}
activities:
  - {id: count, do: Count., outputs: {n: number}, next: [{if: n > 100, to: count}]}
  - {id: sure, ask: Sure?, comment: said, options: {sure: {label: Sure, to: double}}}
  - {id: double, set: {twice: = n * 2}}
`)
	a := r.serve()
	first := a.ok("start_session", args{"workflow_id": "work", "variables": args{"task": "Count"}})
	wantNoText(t, first.Content[0].Text, "n > 100")
	wantText(t, a.view.Activities[0].Transitions[0].Condition, "n > 100")
	wantText(t, a.ok("get_activity", nil).Content[0].Text, "n > 100")
	a.complete(args{"n": 101}).complete(args{"n": 21})
	wantText(t, a.view.Next, "Call present_checkpoint before you ask the person")
	last := a.ok("respond_checkpoint", a.present("sure"))
	wantText(t, last.Content[0].Text, `Results: {"twice":42}`+"\n")
	wantText(t, string(last.Structured), `"n":21`, `"task":"Count"`)
	wantText(t, a.ok("get_activity", nil).Content[0].Text, `"n":21`)
}

func TestAProvenChangeEndsWithItsVerdictAndNoBookkeeping(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.serve().start("feature", args{"task": "Add"}).complete(args{"plan": "One edit.", "size": "small", "risk": "low"})
	r.fixAdd()
	last := a.ok("next_activity", a.report(fixOutputs))
	wantText(t, last.Content[0].Text, "Verdict: clean")
	wantNoText(t, last.Content[0].Text, "depth", "One edit.")
	wantText(t, string(last.Structured), `"depth":"light"`)
}

func TestASessionThatChangedNothingIsNeitherProvenNorBlamed(t *testing.T) {
	const nothing = "No file changed in this session, so there was nothing to examine"
	r := newCalculatorRepository(t, "{id: look, do: Look., outputs: {broken: boolean}, next: [{if: '!broken', to: end}]}", provesFix)
	r.serve().start("work", nil).complete(args{"broken": false}).at("completed")
	r.wantVerifyExit(1, nothing, "none ran, since no file changed")

	r.toCannotReproduce().answer("stop").at("failed")
	r.wantBugfixVerifyExit(1, nothing)

	a := r.serve().start("bugfix", args{"bug": "Add subtracts"}).complete(args{"cause": "calc.go:3"})
	r.edit("calc.go", "a - b", "a * b")
	a.ok("next_activity", a.report(nil, stuckError))
	a.answer("stop").at("failed")
	r.wantBugfixVerifyExit(1, "The change was not examined.")
}

func TestTheFindingsCheckpointSaysHowToSettleItInOneStep(t *testing.T) {
	r := newCalculatorRepository(t, provesChange)
	a := r.serve().start("work", nil)
	r.edit("calc.go", "a - b }", "a + b } //nolint")
	a.ok("next_activity", a.explainFindings("SUPPRESSION"))
	wantText(t, a.ok("present_checkpoint", nil).Content[0].Text, "if you relay accept", "`lockstep approve "+a.view.Session+" accept`")
}

func TestAnOldFailureSaysWhatTheLinterDid(t *testing.T) {
	for name, tt := range map[string]struct{ lint, want string }{
		"not installed":        {"[no-such-linter]", `could not be started, on the base either: "no-such-linter" is not on the PATH. Nothing was checked by it.`},
		"not found by a shell": {"[sh, -c, no-such-linter]", "was not found (exit 127). Nothing was checked by it."},
		"old complaints":       {`[sh, -c, "echo 'old.go:1:1: unused'; echo 'old.go:2:1: too long'; false"]`, "reports nothing new: 2 old complaints."},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, provesChange)
			r.trustCommands("  test: [\"true\"]\n  lint: " + tt.lint + "\n").commit()
			a := r.serve().start("work", nil)
			r.edit("calc.go", "a - b", "a + b")
			wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "OLD_FAILURE", tt.want)
		})
	}
}

func TestACutListOfTestsSaysHowManyMoreThereAre(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}]}", provesFix)
	a := r.serve().start("work", nil)
	for _, letter := range strings.Split("ABCDEFG", "") {
		r.write("add"+letter+"_test.go", goTest("TestAdd"+letter, "if Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}"))
	}
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "in TestAddA, TestAddB, TestAddC and 4 more.")
	r.edit("calc.go", "a - b", "a + b")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "TestAddE, and 2 more\n")
	wantText(t, r.run("status", "latest"), "TestAddE, and 2 more\n")
	r.wantVerifyExit(0)
	r.run("report", "latest", "--out", r.outside+"/report.html")
	wantText(t, r.shell("cat "+r.outside+"/report.html"), " and 2 more")
}
