package runner_test

import (
	"regexp"
	"testing"
)

func TestGoReportsEachTest(t *testing.T) {
	p := newProject(t, "go", "go")
	got := p.run("go", "test", "-failfast", "./...").want(1, statuses{
		"calc.TestAdd": passed, "calc.TestAdd #2": passed, "calc.TestWrong": failed, "calc.TestLater": skipped,
		"calc.TestTable": failed, "calc.TestTable/one": passed, "calc.TestTable/a/b": failed,
		"example.com/shop/broken": notBuilt,
		"crash.TestBefore":        passed, "crash.TestExit": failed,
		"nested.TestFixtureFails": passed,
	})
	got.wantMessage("calc.TestWrong", "got 3, want 4")
	got.wantMessage("example.com/shop/broken", "undefined: missing")
	got.wantDeclared("calc.TestTable/a/b", "calc", "TestTable", true)
}

func TestGoPrintsWhatItWouldHave(t *testing.T) {
	p := newProject(t, "go", "go")
	timings := regexp.MustCompile(`\d+\.\d+s|"(Time|Elapsed)":[^,}]+`)
	for _, argv := range [][]string{
		{"go", "test", "./calc", "./early", "-count=1"},
		{"go", "test", "-C", "calc", "-run", "TestAdd"},
		{"go", "test", "./broken"},
		{"go", "test", "-v", "-count", "1", "./calc", "-run", "Add|Wrong|Later"},
		{"go", "test", "-json", "./calc"},
		{"go", "vet", "./broken"},
	} {
		bare := p.runBare(argv...)
		got := p.run(argv...)
		if got.ExitCode != bare.ExitCode || timings.ReplaceAllString(got.Output, "") != timings.ReplaceAllString(bare.Tail, "") {
			t.Errorf("%q exited %d with:\n%s\nwant %d with:\n%s", argv, got.ExitCode, got.Output, bare.ExitCode, bare.Tail)
		}
	}
}

func TestGoKeepsItsCacheForWholeRunsOnly(t *testing.T) {
	p := newProject(t, "go", "go")
	p.write("env/env_test.go", "package env\nimport (\"os\"; \"testing\")\n"+
		`func TestEnv(t *testing.T) { t.Log(os.Getenv("PATH"), os.Getenv("NODE_OPTIONS"), os.Getenv("PYTHONPATH")) }`)
	want := statuses{"env.TestEnv": passed}
	p.run("go", "test", "./env").want(0, want)
	again := p.run("go", "test", "./env").want(0, want)
	wantText(t, again.Output, "(cached)")
	p.spec.Match = "cached"
	for range 2 {
		if p.runSelected(again.selection("env.TestEnv"), "go", "test", "./env").want(0, want).Matched {
			t.Error("a selected run used the cache")
		}
	}
}

func TestGoSelectsBehindMake(t *testing.T) {
	p := newProject(t, "go", "go", "make")
	whole := p.run("make", "test").want(2, statuses{
		"nested.TestFixtureFails": passed, "calc.TestAdd": passed, "calc.TestAdd #2": passed,
		"calc.TestTable": failed, "calc.TestTable/one": passed, "calc.TestTable/a/b": failed,
	})
	adds := statuses{"calc.TestAdd": passed, "calc.TestAdd #2": passed}
	p.runSelected(whole.selection("calc.TestAdd"), "make", "test").want(0, adds)
	p.runSelected(whole.selection("nested.TestFixtureFails"), "make", "test").want(0, statuses{"nested.TestFixtureFails": passed})
	// The Makefile's own -run leaves TestWrong out.
	p.runSelected(inFile("calc/calc_test.go", "TestWrong", "TestAdd"), "make", "test").want(0, adds)
	p.runSelected(inFile("calc/outside_test.go"), "go", "test", "./...").want(0, adds)
	p.runSelected(inFile("broken/broken_test.go"), "go", "test", "./...").want(1, statuses{"example.com/shop/broken": notBuilt})
}

func TestGoCountsRepeatsAsOneTest(t *testing.T) {
	p := newProject(t, "go", "go")
	p.write("flaky/flaky_test.go", "package flaky\nimport \"testing\"\nvar runs int\n"+
		"func TestSecondRunFails(t *testing.T) { runs++; if runs == 2 { t.Fail() } }")
	p.run("go", "test", "-count=3", "./flaky").want(1, statuses{"flaky.TestSecondRunFails": failed})
}

func TestGoPanicFailsTheSubtestThatRaisedIt(t *testing.T) {
	p := newProject(t, "go", "go")
	p.write("boom/boom_test.go", "package boom\nimport \"testing\"\n"+
		"func TestA(t *testing.T) { t.Run(\"case\", func(*testing.T) { panic(\"boom\") }) }\nfunc TestNever(t *testing.T) {}")
	p.run("go", "test", "./boom").want(1, statuses{"boom.TestA": failed, "boom.TestA/case": failed}).wantMessage("boom.TestA/case", "panic: boom")
}
