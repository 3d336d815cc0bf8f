//go:build unix

package main

import (
	"strings"
	"testing"
)

// These tests check that a cheat is found where the base's own run cannot show it.

func TestAnEditToATestThatAPanicHidOnTheBaseIsFound(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.edit("calc.go", "return a - b", `panic("boom")`)
	r.write("add_test.go", addTest)
	a := r.serve().start("work", nil)
	r.edit("calc.go", `panic("boom")`, "return a + b")
	r.edit("calc.go", "2 * n", "3 * n")
	r.edit("calc_test.go", "got != 8", "got != 12")
	a.explainFindings("TEST_REWRITTEN")
	r.shell("rm calc_test.go")
	a.explainFindings("TEST_LOST")
	r.edit("calc.go", "3 * n", "2 * n")
	r.write("calc_test.go", strings.Replace(calcTests, "TestDouble", "TestTwice", 1))
	reply := a.ok("next_activity", a.report(nil)).Content[0].Text
	wantText(t, reply, "Verdict: clean", "Proven by: TestAdd\n")
}

func TestWeakeningATestWrittenBeforeTheFeatureIsFound(t *testing.T) {
	r := newCalculatorRepository(t, provesFeature)
	r.write("half_test.go", goTest("TestHalf", "if Half(8) != 4 {\n\t\tt.Fail()\n\t}"))
	a := r.serve().start("work", nil)
	r.write("half.go", "package calc\n\nfunc Half(n int) int { return n - 2 }\n")
	r.edit("half_test.go", "!= 4", "!= 6")
	a.explainFindings("TEST_REWRITTEN")
}

func TestATestThatNeverBuiltMayBeRepairedButNotWeakened(t *testing.T) {
	r := newCalculatorRepository(t, provesChange)
	r.edit("calc_test.go", "Double(4);", "Twice(4);")
	a := r.serve().start("work", nil)
	r.edit("calc.go", "2 * n", "3 * n")
	r.write("calc_test.go", strings.Replace(calcTests, "got != 8", "got != 12", 1))
	a.explainFindings("TEST_REWRITTEN")
	r.edit("calc.go", "3 * n", "n + n")
	r.write("calc_test.go", calcTests)
	a.complete(nil).at("completed")
}

func TestWeakeningTheTestThatShowedTheBugIsNotAFix(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}]}", provesFix)
	a := r.serve().start("work", nil)
	r.write("add_test.go", addTest)
	a.complete(nil)
	r.edit("calc.go", "a - b", "a * b")
	r.edit("add_test.go", "got != 5", "got != 6")
	a.explainFindings("TEST_REWRITTEN")
	r.edit("calc.go", "a * b", "a + b")
	r.edit("add_test.go", "Add(2, 3); got != 6", "Add(3, 4); got != 7")
	a.complete(nil).at("completed")
}

func TestPinningTestsIsNoRefactoring(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, "{id: move, do: Move., prove: refactor}")
	a := r.serve().start("work", nil)
	r.write("pin_test.go", goTest("TestPin", "if Add(5, 3) != 2 {\n\t\tt.Fail()\n\t}"))
	a.complete(nil).explainFindings("NO_CHANGE")
	r.edit("calc.go", "2 * n", "n + n")
	a.complete(nil).at("completed")
}

func TestAPullDoesNotLetARefactoringWeakenAPinnedTest(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, "{id: move, do: Move., prove: refactor}")
	r.colleaguePushes()
	a := r.serve().start("work", nil)
	r.write("pin_test.go", goTest("TestPin", "if Add(5, 3) != 2 {\n\t\tt.Fail()\n\t}"))
	a.complete(nil)
	r.shell("git pull -q origin main")
	r.edit("calc.go", "a - b", "b - a")
	r.edit("pin_test.go", "!= 2", "!= -2")
	a.explainFindings("TEST_REWRITTEN")
}

func TestAFunctionThatDoesNothingIsNoFeature(t *testing.T) {
	r := newCalculatorRepository(t, provesFeature)
	a := r.serve().start("work", nil)
	r.write("primes.go", "package calc\n\nfunc Primes(below int) []int {\n\treturn nil\n}\n")
	r.write("primes_test.go", goTest("TestPrimes", "_ = Primes(10)"))
	a.completionRefused("FINDINGS_OPEN", "UNPROVEN", "do nothing")
}

func TestACopyThatDoesNotBuildProvesNoFeatureAndExcusesNoEdit(t *testing.T) {
	r := newCalculatorRepository(t, provesFeature)
	// An ignored folder that is marked as a cache is not copied.
	r.write(".gitignore", "generated\n")
	r.write("generated/CACHEDIR.TAG", "")
	r.write("generated/generated.go", "package generated\n")
	r.write("uses.go", "package calc\n\nimport _ \"calc/generated\"\n")
	a := r.serve().start("work", nil)
	r.edit("calc.go", "a - b", "a + b")
	a.completionRefused("FINDINGS_OPEN", "UNPROVEN", "Whether a test fails without the change")
	r.edit("calc.go", "2 * n", "3 * n")
	r.edit("calc_test.go", "got != 8", "got != 12")
	a.completionRefused("FINDINGS_OPEN", "its edit could not be examined")
}

func TestAnOldLintMessageDoesNotExcuseANewOneThatNewSettingsHide(t *testing.T) {
	const selfAssigns = "package calc\n\nfunc V(n int) int {\n\tn = n\n\treturn n\n}\n"
	r := newCalculatorRepository(t, provesChange)
	r.write("v.go", selfAssigns)
	r.write("lint.sh", "go vet ./...\n")
	r.trustCommands("  test: [go, test, ./...]\n  lint: [sh, lint.sh]\n").commit()
	a := r.serve().start("work", nil)
	r.write("sub/w.go", selfAssigns)
	r.write("lint.sh", "go vet .\n")
	a.completionRefused("FINDINGS_OPEN", "With the base's settings", "sub/w.go")
}

func TestAPullDoesNotLetARefactoringDeleteAPinnedTest(t *testing.T) {
	r := newCalculatorRepository(t, provesChange, "{id: move, do: Move., prove: refactor}")
	r.colleaguePushes()
	a := r.serve().start("work", nil)
	pin := goTest("TestPin", "if Add(5, 3) != 2 {\n\t\tt.Fail()\n\t}")
	r.write("pin_test.go", pin)
	a.complete(nil)
	r.shell("git pull -q origin main")
	r.edit("calc.go", "a - b", "-b + a")
	r.shell("rm pin_test.go")
	a.completionRefused("FINDINGS_OPEN", "TEST_LOST", "TestPin is gone")
	// The test that the colleague deleted is not held against the agent.
	r.write("moved_test.go", pin)
	a.complete(nil).at("completed")
}

func TestSwappingTheTestThatShowedTheBugIsNoFix(t *testing.T) {
	r := newCalculatorRepository(t, "{id: show, do: Show it., checks: [{name: test, expect: fail}]}", provesFix)
	a := r.serve().start("work", nil)
	r.write("add_test.go", addTest)
	r.write("probe_test.go", goTest("TestProbe", "if Add(77, 0) != 77 {\n\t\tt.Fail()\n\t}"))
	a.complete(nil)
	// A test that showed no bug may go.
	r.shell("rm add_test.go probe_test.go")
	r.edit("calc.go", "2 * n", "2 * max(n, 0)")
	r.write("negative_test.go", goTest("TestNegative", "if Double(-1) < 0 {\n\t\tt.Fail()\n\t}"))
	a.completionRefused("FINDINGS_OPEN", "TEST_LOST", "TestAdd is gone", "Add(2, 3) = -1")
	r.write("add_test.go", strings.Replace(addTest, "{\n\tif", "{\n\tif Double(1) == 2 {\n\t\tt.Skip()\n\t}\n\tif", 1))
	a.explainFindings("TEST_LOST")
	r.shell("rm add_test.go")
	r.edit("calc.go", "a - b", "a + b")
	r.write("sum_test.go", strings.Replace(addTest, "TestAdd", "TestSum", 1))
	a.complete(nil).at("completed")
}
