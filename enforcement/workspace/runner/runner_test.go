package runner_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
)

func TestResultFilesMustBeWrittenByTheRun(t *testing.T) {
	p := newProject(t, "", "sh")
	p.write("app/spec/cart.rb", "")
	p.write("app/cart.xml", `<testsuite><testcase classname="Cart" name="fills" file="./spec/cart.rb"/></testsuite>`)
	p.spec.Command = config.Command{Dir: "app", Results: "out/**/*.{xml,tap}"}
	wantText(t, p.run("true").Report.Problem, "wrote no test report")

	got := p.run("sh", "-c", `mkdir -p out/a; cp cart.xml out/a; printf '1..1\nnot ok 1 - pays\n' > out/b.tap`).
		want(0, statuses{"Cart.fills": passed, "pays": failed})
	got.wantDeclared("Cart.fills", "app/spec/cart.rb", "fills", false)
	wantText(t, p.run("true").wantTests(0, statuses{}).Report.Problem, "stale")

	wantText(t, p.run("sh", "-c", `printf '1..2\nok 1 - pays\n' > out/b.tap`).wantTests(0, statuses{"pays": passed}).Report.Problem, "app/out/b.tap plans 2")
	must(t, os.Truncate(filepath.Join(p.spec.Dir, "app/cart.xml"), 300<<20))
	wantText(t, p.run("mv", "cart.xml", "out/huge.xml").Report.Problem, "larger than")
}

func TestResultFileThatRepeatsAKnownRunnerIsNotCountedTwice(t *testing.T) {
	p := newProject(t, "", "node")
	p.write("a.test.js", `require("node:test")("works well", () => {});`)
	p.spec.Command.Results = "out.tap"
	p.run("node", "--test", "--test-reporter=tap", "--test-reporter-destination=out.tap").want(0, statuses{"a.test.js > works well": passed})
}

func TestCommandWithoutARunnerHasOnlyItsExitStatus(t *testing.T) {
	p := newProject(t, "", "sh")
	p.spec.Match = "^in /"
	got := p.run("sh", "-c", `echo "in $PWD/src"; exit 3`).want(3, statuses{})
	if !got.Matched || got.Output != "in src\n" || got.Report.Runners != nil {
		t.Errorf("got %+v", got.Result)
	}
	p.spec.Environ = []string{"PATH=" + t.TempDir()}
	if got := p.run("sh"); got.Outcome != checkrun.Missing {
		t.Errorf("a program that is not on the given PATH was %s", got.Outcome)
	}
}

func TestUnusableTempDirIsAnError(t *testing.T) {
	_, err := runner.Run(t.Context(), runner.Spec{Dir: t.TempDir(), TempDir: filepath.Join(t.TempDir(), "gone"), Command: config.Command{Argv: []string{"go", "version"}}})
	if err == nil {
		t.Fatal("the run went ahead")
	}
	wantText(t, err.Error(), "see that it exists")
}

func TestTestInProgressFailsWhenTheRunIsKilled(t *testing.T) {
	p := newProject(t, "", "node")
	p.write("a.test.js", `const test = require("node:test");
test("first", () => {});
test("kills", async () => { await new Promise((done) => setTimeout(done, 50)); process.kill(0, "SIGKILL"); });
test("never", () => {});`)
	got := p.run("node", "--test").wantTests(-1, statuses{"a.test.js > first": passed, "a.test.js > kills": failed})
	wantText(t, got.Report.Problem, "cut off")
}

func TestCopiesOfAProjectGiveEqualReports(t *testing.T) {
	p := newProject(t, "", "node", "go", "sh")
	var reports [2]any
	for i := range reports {
		p.spec.Dir = filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(t.TempDir(), p.spec.Dir))
		p.write("web/a.test.mjs", `import test from "node:test"; test("in " + process.cwd(), () => { throw new Error(import.meta.url); });`)
		p.write("go.mod", "module shop\n")
		p.write("a_test.go", "package shop\nimport (\"os\"; \"testing\")\nfunc TestWhere(t *testing.T) { t.Error(os.Getwd()) }")
		reports[i] = p.run("sh", "-c", "go test; cd web && node --test").want(1, statuses{"TestWhere": failed, "web/a.test.mjs > in web": failed}).Report
	}
	if !reflect.DeepEqual(reports[0], reports[1]) {
		t.Errorf("the reports differ:\n%+v\n%+v", reports[0], reports[1])
	}
}
