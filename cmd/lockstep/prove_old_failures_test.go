//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"
)

// These tests check that what failed before the change neither blocks it nor hides anything.

const provesChange = "{id: edit, do: Edit., prove: change}"

func goTest(name, body string) string {
	return "package calc\n\nimport \"testing\"\n\nfunc " + name + "(t *testing.T) {\n\t" + body + "\n}\n"
}

func TestWeakeningATestThatFailedOnTheBaseIsNotAFix(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write("add_test.go", addTest)
	a := r.serve().start("work", nil)
	r.edit("calc.go", "a - b", "a * b")
	r.edit("add_test.go", "got != 5", "got != 6")
	a.explainFindings("TEST_REWRITTEN")
	r.edit("calc.go", "a * b", "a + b")
	r.edit("add_test.go", "got != 6", "got != 5")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "Proven by: TestAdd")
}

func TestAnOldFailureThatStopsTheRunForgivesNothingBehindIt(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(repository){
		"a panic":         func(r repository) { r.write("a_test.go", goTest("TestA", `panic("old")`)) },
		"a compile error": func(r repository) { r.write("a_test.go", goTest("TestA", "missing()")) },
		"an earlier command": func(r repository) {
			r.write("a/a_test.go", goTest("TestA", `t.Error("old")`))
			r.trustCommands(countedCommand("test", "go test ./a && go test ."))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, provesChange)
			prepare(r)
			a := r.serve().start("work", nil)
			r.edit("calc.go", "2 * n", "3 * n")
			a.completionRefused("FINDINGS_OPEN", "UNPROVEN", "stops at a failure")
		})
	}
}

func TestFixingAPanicIsNotBlamedForTheFailureThatItHid(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.edit("calc.go", "return a - b", `panic("boom")`)
	r.write("add_test.go", addTest)
	r.write("z_test.go", goTest("TestZ", `t.Error("needs a database")`))
	a := r.serve().start("work", nil)
	r.edit("calc.go", `panic("boom")`, "return a + b")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "OLD_FAILURE", "TestZ")
}

func TestAnOldComplaintMayMoveAndIsExcusedToTheEnd(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, "{id: more, do: More., prove: change, checks: [test]}", finalActivity)
	r.write("v.go", "package calc\n\nfunc V(n int) int {\n\tn = n\n\treturn n\n}\n")
	r.trustCommands("  test: [go, test, ./...]\n  lint: [go, vet, ./...]\n").commit()
	a := r.serve().start("work", nil)
	r.shell("git mv v.go w.go && sed 's/V(/U(/' w.go > u.go")
	a.completionRefused("CHECK_FAILED", "these complaints are new", "self-assignment")
	r.shell("rm u.go")
	a.complete(nil)
	r.edit("calc.go", "2 * n", "n + n")
	a.complete(nil).complete(nil).at("completed")
	r.wantVerifyExit(0)
}

func TestALoweredLevelDoesNotEndTheExamination(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.trustCommands("  test: [go, test, ./...]\n  lint: [test, '!', -f, add_test.go]\nfindings: {TEST_BROKEN: note}\n")
	a := r.serve().start("work", nil)
	r.fixAddAndSkipDouble()
	a.explainFindings("TEST_LOST")
}

func TestAWaivedSkipDoesNotCoverBreakingThatTestLater(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, provesFix)
	a := r.serve().start("work", nil)
	r.edit("calc_test.go", "{\n\tif", "{\n\tt.Skip()\n\tif")
	a.ok("next_activity", a.explainFindings("TEST_LOST"))
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "accept"))
	a.ok("get_activity", nil)
	r.fixAdd()
	r.edit("calc.go", "2 * n", "3 * n")
	a.explainFindings("TEST_LOST")
}

func TestARefactoringIsHeldToTheTestsThatItPinned(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, "{id: move, do: Move., prove: refactor}")
	a := r.serve().start("work", nil)
	r.write("pin_test.go", goTest("TestPin", "if Add(5, 3) != 2 {\n\t\tt.Fail()\n\t}"))
	a.complete(nil)
	r.edit("calc.go", "a - b", "b - a")
	r.edit("pin_test.go", "!= 2", "!= -2")
	a.explainFindings("TEST_REWRITTEN")
	r.shell("rm pin_test.go")
	a.explainFindings("TEST_LOST")
}

func TestAFixMayAlsoTestANewHelper(t *testing.T) {
	t.Parallel()
	const testsHelper = "if sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}"
	for name, addHelperTest := range map[string]func(repository){
		"in a new file": func(r repository) { r.write("sum_test.go", goTest("TestSum", testsHelper)) },
		"beside the test that fails": func(r repository) {
			r.write("add_test.go", addTest+"\nfunc TestSum(t *testing.T) {\n\t"+testsHelper+"\n}\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}]}", provesFix)
			a := r.serve().start("work", nil)
			r.write("add_test.go", addTest)
			a.complete(nil)
			r.edit("calc.go", "a - b }", "sum(a, b) }\n\nfunc sum(a, b int) int { return a + b }")
			addHelperTest(r)
			wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "Proven by: TestAdd")
		})
	}
}

func TestATestThatTheCommandLeavesOutIsNamed(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}], on_error: fix}", provesFix)
	a := r.serve().start("work", nil)
	r.write("add_test.go", "//go:build slow\n\n"+addTest)
	a.completionRefused("CHECK_FAILED", "did not run TestAdd", ".lockstep/config.yaml")
	a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK"}}))
	r.edit("calc.go", "a - b", "a + b")
	a.completionRefused("FINDINGS_OPEN", "NO_FAILING_TEST", "did not run TestAdd")
}

func TestACheckDoesNotRunBesideTheRunOnTheBase(t *testing.T) {
	r := newCalculatorRepository(t, "{id: green, do: Look., checks: [test]}", provesFix)
	r.trustCommands(countedCommand("test", `mkdir "$OUTSIDE/port" && sleep 1 && rmdir "$OUTSIDE/port"`))
	a := r.serve().start("work", nil)
	waitUntil(t, "the base runs", func() bool { _, err := os.Stat(filepath.Join(r.outside, "test.runs")); return err == nil })
	a.complete(nil).at("active fix")
}

func TestAnOldFailureInAnotherSubprojectDoesNotBlock(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.shell("mkdir api web && cp go.mod *.go web && git mv go.mod *.go api")
	r.write("web/old_test.go", goTest("TestOld", `t.Error("always")`))
	// The base's run ends only after the edit, so it has to be shown that the tests of web use the copy's code.
	const test = `[sh, -c, 'until [ -f "$OUTSIDE/edited" ]; do sleep 0.1; done; go test ./...']`
	r.trustCommands("  test: [{run: " + test + ", dir: api}, {run: " + test + ", dir: web}]\n").commit()
	a := r.serve("--max-wait", "5m").start("work", nil)
	r.write("api/add_test.go", addTest)
	r.edit("api/calc.go", "a - b", "a + b")
	r.write(filepath.Join(r.outside, "edited"), "")
	text := a.ok("next_activity", a.report(nil)).Content[0].Text
	wantText(t, text, "Verdict: clean", "OLD_FAILURE", "TestOld", "TestAdd")
	wantNoText(t, text, "UNPROVEN")
}

func TestATestThatMentionsAFullDiskIsAnOldFailureLikeAnyOther(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write("old_test.go", goTest("TestOld", `t.Error("want: no space left on device")`))
	a := r.serve().start("work", nil)
	r.fixAdd()
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "OLD_FAILURE")
}

func TestAnOldComplaintIsExcusedAfterADependencyIsInstalled(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write(".gitignore", "node_modules\n")
	r.write("old.txt", "old.go:1:1: an old complaint\n")
	r.trustCommands("  test: [go, test, ./...]\n", countedCommand("lint", "cat *.txt; false"), countedCommand("build", "true")).commit()
	a := r.serve().start("work", nil)
	waitUntil(t, "the linter has run on the base", func() bool {
		_, err := os.Stat(filepath.Join(r.outside, "build.runs"))
		return err == nil
	})
	r.write("node_modules/dep/index.js", "")
	r.fixAdd()
	r.write("new.txt", "calc.go:1:1: a new complaint\n")
	a.completionRefused("CHECK_FAILED", "a new complaint")
	r.shell("rm new.txt")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "OLD_FAILURE")
}

func TestNoCheckWaitsForTheLinterOnTheBase(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.trustCommands("  test: [go, test, ./...]\n", countedCommand("lint", "test -f add_test.go || sleep 3600")).commit()
	a := r.serve().start("work", nil)
	waitUntil(t, "the linter starts on the base", func() bool {
		_, err := os.Stat(filepath.Join(r.outside, "lint.runs"))
		return err == nil
	})
	r.fixAdd()
	a.complete(nil).at("completed")
	r.wantRuns("lint", 2)
}
