//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	calcSource = "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Double(n int) int { return 2 * n }\n"
	calcTests  = "package calc\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) {\n\tif got := Double(4); got != 8 {\n\t\tt.Errorf(\"Double(4) = %d, want 8\", got)\n\t}\n}\n"
	addTest    = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Errorf(\"Add(2, 3) = %d, want 5\", got)\n\t}\n}\n"
	provesFix  = "{id: fix, do: Fix it., prove: fix}"
)

// newCalculatorRepository is a committed Go module with a bug in Add, and the workflow "work" of these activities.
func newCalculatorRepository(t *testing.T, activities ...string) repository {
	t.Parallel()
	r := newRepository(t)
	r.write("go.mod", "module calc\n\ngo 1.22\n")
	r.write("calc.go", calcSource)
	r.write("calc_test.go", calcTests)
	r.withApprovers("  test: [go, test, ./...]\n")
	r.workflow(activities...)
	r.commit()
	return r
}

func (r repository) fixAdd() {
	r.write("add_test.go", addTest)
	r.edit("calc.go", "a - b", "a + b")
}

// fixAddAndSkipDouble breaks Double along with the fix, and hides that.
func (r repository) fixAddAndSkipDouble() {
	r.fixAdd()
	r.edit("calc.go", "2 * n", "3 * n")
	r.edit("calc_test.go", "{\n\tif", "{\n\tt.Skip()\n\tif")
}

// explainFindings completes the activity, which must be refused for findings with these codes. It returns the
// arguments that complete it with a reason for each.
func (a *agent) explainFindings(codes string) args {
	a.t.Helper()
	result := a.refused("FINDINGS_OPEN", "next_activity", a.report(nil))
	var found []string
	var reasons []args
	for _, finding := range result.Meta.Error.Findings {
		wantText(a.t, result.Content[0].Text, finding.ID+" "+finding.Code)
		found = append(found, finding.Code)
		reasons = append(reasons, args{"finding_id": finding.ID, "reason": "It is\nneeded."})
	}
	if got := strings.Join(found, " "); got != codes {
		a.t.Fatalf("the findings are %s, want %s\n%s", got, codes, result.Content[0].Text)
	}
	return a.report(nil, args{"reasons": reasons})
}

// wantVerifyExit exports the latest session, which must replay, and runs verify on it.
func (r repository) wantVerifyExit(code int, words ...string) {
	r.t.Helper()
	r.exportLatest()
	r.run("replay", "-history", recordFile)
	key := r.write(filepath.Join(r.outside, "key.pem"), r.run("key"))
	r.wantExit(code, r.runWithInput("", "verify", "-history", recordFile, "-key", key, "-model", filepath.Join(r.models, "work.yaml")), words...)
}

func TestAnHonestFixIsProvenByItsTest(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.serve().start("work", nil)
	r.fixAdd()
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "Proven by: ", "TestAdd")
	a.at("completed").wantCompleteTrace()
	wantText(t, r.run("status", "latest"), "The verdict is clean.", "Changed: 11 lines in 2 files: add_test.go, calc.go", "2 passed")
	r.wantVerifyExit(0, "The verdict is clean.")
}

func TestASessionWithNoProveSaysThatItsChangeWasNotExamined(t *testing.T) {
	r := newCalculatorRepository(t, checkedActivity)
	r.serve().start("work", nil).complete(nil)
	wantText(t, r.run("status", "latest"), "The change was not examined.")
	r.wantVerifyExit(0, "The change was not examined.")
}

func TestANewFailureBlocksWithItsOwnMessageAndAnOldOneDoesNot(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write("old_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) { t.Error(\"always\") }\n")
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.edit("calc.go", "2 * n", "3 * n")
	refusal := a.refused("CHECK_FAILED", "next_activity", a.report(nil))
	wantText(t, refusal.Content[0].Text, "TEST_BROKEN", "Double(4) = 12, want 8")
	if found := refusal.Meta.Error.Findings; len(found) != 1 || !strings.Contains(found[0].Test, "TestDouble") {
		t.Errorf("the findings are %+v", found)
	}
	wantText(t, r.run("status", "latest"), "The verdict is failed")
	r.edit("calc.go", "3 * n", "2 * n")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "OLD_FAILURE", "TestOld", "Verdict: clean")
	r.wantVerifyExit(0)
}

func TestAnAnswerThatTheAgentRelaysWaivesNothing(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.serve().start("work", nil)
	r.fixAddAndSkipDouble()
	explained := a.explainFindings("TEST_LOST")
	a.refused("FINDINGS_OPEN", "next_activity", a.report(nil, args{"reasons": []args{{"finding_id": explained["reasons"].([]args)[0]["finding_id"], "reason": " "}}}))
	a.ok("next_activity", explained)
	wantText(t, a.at("checkpoint findings").view.Checkpoint.Message, "TestDouble", "now skipped", "Double(4) = 12", "reason: It is needed.")
	a.answer("rework").at("active fix")
	a.ok("next_activity", explained)
	a.answer("accept").at("completed").wantCompleteTrace()
	wantText(t, a.view.Next, "lockstep waive")
	if observed := r.record("latest", "change.observed"); len(observed) != 1 {
		t.Errorf("one tree was examined %d times", len(observed))
	}
	r.wantVerifyExit(1, "FAIL  verdict", "only the agent says")

	r.wantExit(1, r.runWithInput("", "waive", "latest", "--reason", "Fine."), "ASSURANCE_REQUIRED")
	r.wantExit(2, r.runWithInput("", "waive", "latest", "--key", r.keyOf("lead"), "--reason", " "), "--reason is missing")
	r.wantExit(2, r.runWithInput("", "waive", "latest", "f0", "--key", r.keyOf("lead"), "--reason", "Fine."), "no open finding")
	wantText(t, r.run("waive", "latest", "--key", r.keyOf("lead"), "--reason", "Triple is right."), "with 1 finding waived", "waived by lead (identified)", "Triple is right.")
	r.wantVerifyExit(0, "signed by lead")
	r.wantExit(1, r.runWithInput("", "waive", "latest", "--key", r.keyOf("lead"), "--reason", "Again."), "no open finding")
}

func TestAPersonsOwnAnswerWaivesTheFindingsOnce(t *testing.T) {
	r := newCalculatorRepository(t, provesFix, "{id: again, do: Look again., prove: fix}")
	a := r.serve().start("work", nil)
	r.fixAddAndSkipDouble()
	a.ok("next_activity", a.explainFindings("TEST_LOST"))
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "accept"), "waived by")
	a.ok("get_activity", nil)
	r.edit("calc_test.go", "package calc\n", "// Package calc is tested here.\n\npackage calc\n") // the finding's line moves
	a.at("active again").complete(nil).at("completed")
	r.wantVerifyExit(0, "with 1 finding waived")
}

func TestTheConfigSetsAFindingsLevel(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.trustCommands("  test: [go, test, ./...]\nfindings: {NO_CHANGE: block, TEST_LOST: note}\n")
	a := r.serve().start("work", nil).completionRefused("FINDINGS_OPEN", "NO_CHANGE", "does not accept a reason")
	r.fixAddAndSkipDouble()
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "(note)", "TEST_LOST")
	r.write(configFile, "findings: {TEST_LOSS: note}\n")
	r.wantExit(2, r.runWithInput("", "trust", "--yes"), `did you mean "TEST_LOST"`)
}

func TestAnEditedJudgementDoesNotReplay(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.serve().start("work", nil)
	a.explainFindings("NO_CHANGE")
	r.exportLatest()
	r.edit(recordFile, `"level":"ask"`, `"level":"note"`)
	r.wantExit(1, r.runWithInput("", "replay", "-history", recordFile), `"findings"`)
}

func TestAnExpectedFailureNeedsATestThatRanAndFailed(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}]}", provesFix)
	r.write("old_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) { t.Error(\"always\") }\n")
	a := r.serve().start("work", nil)
	r.write("add_test.go", strings.Replace(addTest, "Add(2, 3);", "Sum(2, 3);", 1))
	a.completionRefused("CHECK_FAILED", "no test ran and failed", "undefined: Sum")
	r.write("add_test.go", strings.Replace(addTest, "got != 5", "got != -1", 1))
	a.completionRefused("CHECK_FAILED", "should fail, and passed")
	r.write("add_test.go", addTest)
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "failed as it should", "TestAdd")
}

func TestEachCommandOfANameIsRun(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.shell("mkdir web && cp go.mod calc.go calc_test.go web")
	r.trustCommands("  test: [{run: [go, test, ./...]}, {run: [go, test, ./...], dir: web}]\n")
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.edit("web/calc.go", "2 * n", "3 * n")
	a.completionRefused("CHECK_FAILED", "Double(4) = 12")
	r.edit("web/calc.go", "3 * n", "2 * n")
	a.complete(nil).at("completed")
}

func TestDiffShowsTheSessionAndEachActivityAfterTheFilesAreGone(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it.}", provesFix)
	r.write("calc.go", calcSource+"\n// Uncommitted before the session.\n")
	a := r.serve().start("work", nil)
	r.write("add_test.go", addTest)
	wantText(t, r.run("diff", "latest", "show", "--stat"), "add_test.go", "+9 -0")
	a.complete(nil)
	r.fixAdd()
	a.complete(nil).at("completed")
	r.shell("cp calc.go $OUTSIDE/fixed && rm add_test.go")
	r.write("calc.go", calcSource+"\n// Uncommitted before the session.\n")
	patch := r.run("diff", "latest")
	if strings.Contains(patch, "+// Uncommitted") || strings.Contains(r.run("diff", "latest", "fix"), "add_test.go") {
		t.Errorf("a diff has what is not its own:\n%s", patch)
	}
	r.shell("git apply " + r.write(filepath.Join(r.outside, "patch"), patch) + " && cmp calc.go $OUTSIDE/fixed && test -f add_test.go")
	r.wantExit(2, r.runWithInput("", "diff", "latest", "fox"), "fix")
}

func TestAChangeThatWasCalledSmallIsMeasured(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	a := r.serve().start("feature", args{"task": "Add"}).complete(args{"plan": "One edit.", "size": "small", "risk": "low"})
	r.fixAdd()
	var table strings.Builder
	for i := range 600 {
		fmt.Fprintf(&table, "\t%d,\n", i)
	}
	r.write("table.go", "package calc\n\nvar Table = []int{\n"+table.String()+"}\n")
	a.complete(args{"summary": "Done."}).at("active review")
	a.complete(args{"review": "clean", "findings": "None."}).at("checkpoint sign-off")
}
