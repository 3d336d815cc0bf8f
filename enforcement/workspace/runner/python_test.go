package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

var allPytests = statuses{
	"tests/test_calc.py::test_add": passed, "tests/test_calc.py::test_wrong": failed, "tests/test_calc.py::test_known": skipped,
	"tests/test_calc.py::test_cases[1]": passed, "tests/test_calc.py::test_cases[2]": passed,
	"tests/test_calc.py::TestGroup::test_later": skipped,
	"tests/test_broken.py":                      notBuilt,
	"tests/test_other.py::test_fixture_fails":   passed,
}

func TestPytestReportsEachTest(t *testing.T) {
	p := newProject(t, "pytest", "pytest")
	got := p.run("pytest").want(2, allPytests)
	got.wantMessage("tests/test_calc.py::test_wrong", "assert (1 + 2) == 4")
	got.wantDeclared("tests/test_calc.py::test_cases[2]", "tests/test_calc.py", "test_cases", true)
	if message := got.test("tests/test_broken.py").Message; !testresults.IsMissingName(message) {
		t.Errorf("a missing import reads as: %s", message)
	}
	if strings.Contains(got.Output, "lockstep") {
		t.Errorf("the plugin shows in the output:\n%s", got.Output)
	}
	own, err := os.ReadFile(filepath.Join(p.spec.Dir, "own.xml"))
	must(t, err)
	wantText(t, string(own), "test_wrong")
	p.run("pytest", "-x").want(1, allPytests)
}

func TestPytestWithWorkers(t *testing.T) {
	if *installed == "" {
		t.Skip(`"make runners" installs pytest-xdist and runs this test`)
	}
	p := newProject(t, "pytest", "pytest")
	whole := p.run("pytest", "-n2").want(1, allPytests)
	p.runSelected(whole.selection("tests/test_calc.py::test_add"), "pytest", "-n2").want(0, statuses{"tests/test_calc.py::test_add": passed})
}

func TestPytestSelectsBehindJust(t *testing.T) {
	p := newProject(t, "pytest", "pytest", "python", "just")
	whole := p.run("just", "test").want(0, statuses{
		"tests/test_other.py::test_fixture_fails": passed, "tests/test_calc.py::test_add": passed,
		"tests/test_calc.py::test_cases[1]": passed, "tests/test_calc.py::test_cases[2]": passed,
	})
	p.runSelected(whole.selection("tests/test_calc.py::test_cases[2]"), "just", "test").want(0, statuses{"tests/test_calc.py::test_cases[2]": passed})
	p.runSelected(inFile("tests/test_calc.py", "test_add", "test_wrong"), "just", "test").want(0, statuses{"tests/test_calc.py::test_add": passed})
	p.runSelected(inFile("fixtures/test_fixture.py"), "pytest").want(0, statuses{})
}

func TestPytestThatExitsEarlyHasNotPassed(t *testing.T) {
	p := newProject(t, "", "pytest")
	p.write("test_exit.py", "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass\n")
	got := p.run("pytest").wantTests(0, statuses{"test_exit.py::test_a": passed, "test_exit.py::test_b": failed})
	wantText(t, got.Report.Problem, "cut off")
	p.write("conftest.py", "import missing\n")
	p.run("pytest").want(4, statuses{"conftest.py": notBuilt}).wantMessage("conftest.py", "No module named 'missing'")
}

func TestPytestThatCannotLoadThePluginStillReports(t *testing.T) {
	p := newProject(t, "pytest", "pytest")
	p.spec.Env = map[string]string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
	p.run("pytest", "--continue-on-collection-errors").want(1, allPytests)
}

func TestUnittest(t *testing.T) {
	p := newProject(t, "", "python3", "make")
	p.write("Makefile", "test:\n\tpython3 -m unittest --failfast\n")
	p.write("test_broken.py", "import missing\n")
	p.write("test_calc.py", `import unittest
class Calc(unittest.TestCase):
    def test_a_wrong(self): self.assertEqual(3, 4)
    def test_adds(self): pass
    @unittest.skip("not yet")
    def test_later(self): pass
`)
	want := statuses{
		"test_broken.py": notBuilt, "test_calc.py::Calc::test_a_wrong": failed,
		"test_calc.py::Calc::test_adds": passed, "test_calc.py::Calc::test_later": skipped,
	}
	p.run("make").want(2, want).wantMessage("test_calc.py::Calc::test_a_wrong", "3 != 4")
	p.runSelected(inFile("test_calc.py", "test_adds"), "python3", "-m", "unittest", "test_calc").want(0, statuses{"test_calc.py::Calc::test_adds": passed})
}
