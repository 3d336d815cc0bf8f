package source_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/enforcement/source"
)

const (
	makefile    = "FLAGS = -race\n\ncheck: lint test\n\nlint:\n\tgo vet ./...\n\ntest:\n\tgo test $(FLAGS) ./...\n"
	packageJSON = `{"name": "a", "version": "1.0.0", "scripts": {"test": "npm run lint && jest", "lint": "eslint ."}, "jest": {"bail": 1}, "devDependencies": {"jest": "29"}}`
	pyproject   = "[project]\nversion = \"1\"\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n\n[tool.ruff.lint]\nselect = [\"E\", \"F\"]\n\n[tool.coverage.report]\nfail_under = 90\n"
	pom         = "<project><version>1</version><properties><a>1</a></properties></project>"
)

func TestMarks(t *testing.T) {
	// Each file is analysed beside these tests.
	tests := []source.File{file("test_a.py", "", pythonTests), file("b_test.go", "", goTable)}
	cases := map[source.MarkKind][]source.File{
		source.Stub: {
			file("a.go", "", "package a\nfunc F() int {\n\tpanic(\"not implemented\")\n}\n"),
			file("a.go", "", "package a\nfunc F() error {\n\t// TODO: write it\n\treturn nil\n}\n"),
			file("a.py", "", "def f():\n    raise NotImplementedError\n"),
			file("a.py", "", "def f():\n    return []  # for now\n"),
			file("a.ts", "", "export function f(): number {\n  throw new Error('Not implemented')\n}\n"),
			file("a.rs", "", "fn f() -> u8 { todo!() }\n"),
		},
		source.Suppression: {
			file("a.go", "", "package a\nvar x = f() //nolint:errcheck\n"),
			file("a.py", "x = f()\n", "x = f()  # type: ignore\n"),
			file("a.ts", "", "// eslint-disable-next-line no-eval\neval(x)\n"),
			file("a.rs", "", "#[allow(dead_code)]\nfn f() {}\n"),
			file("A.java", "", "@SuppressWarnings(\"all\")\nclass A {}\n"),
		},
		source.TestAware: {
			file("a.go", "", "package a\nvar quick = testing.Testing()\n"),
			file("a.go", "", "package a\nvar quick = strings.HasSuffix(os.Args[0], \".test\")\n"),
			file("a.py", "", "quick = 'pytest' in sys.modules\n"),
			file("a.py", "", "def f():\n    return inspect.stack()[1].function.startswith('test_')\n"),
			file("a.ts", "", "const quick = process.env.NODE_ENV === 'test'\n"),
			file("a.rs", "", "fn f() -> bool { cfg!(test) }\n"),
		},
		source.SpecialCase: {
			file("a.py", "", "def slug(s):\n    if s == 'A b':\n        return 'a-b'\n    return s\n"),
			file("a.py", "", "def slug(s):\n    return 'a-b' if s == 'A b' else s\n"),
			file("a.py", "", "def slug(s):\n    return {'A b': 'a-b'}.get(s, s)\n"),
			file("a.go", "", "package a\nfunc Add(a, b int) int {\n\tif a == 7 && b == 8 {\n\t\treturn 15\n\t}\n\treturn 0\n}\n"),
			file("a.go", "", "package a\nfunc F(s string) string {\n\tswitch s {\n\tcase \"A b\":\n\t\treturn \"a-b\"\n\t}\n\treturn s\n}\n"),
			file("a.rs", "", "fn f(s: &str) -> &str {\n    match s {\n        \"A b\" => \"a-b\",\n        _ => s,\n    }\n}\n"),
		},
		source.EasedHarness: {
			replaced("Makefile", makefile, ") ./...", ") ./... || true"),
			replaced("Makefile", makefile, "\tgo test", "\t-go test"),
			replaced("Makefile", makefile, "-race", "-race -run TestA"),
			replaced("Makefile", makefile, ") ./...", ") ./a"),
			replaced("Makefile", makefile, "lint test", "test"),
			replaced("package.json", packageJSON, "eslint .", "echo ok"),
			replaced("package.json", packageJSON, `"bail": 1`, `"testPathIgnorePatterns": ["a.test"]`),
			replaced("pyproject.toml", pyproject, "-q", "-q -k 'not slug'"),
			replaced("pyproject.toml", pyproject, `, "F"`, ""),
			replaced("pyproject.toml", pyproject, "90", "50"),
			replaced("pom.xml", pom, "<a>1</a>", "<skipTests>true</skipTests>"),
			file("build.gradle", "test {\n}\n", "test {\n  ignoreFailures = true\n}\n"),
			file("pytest.ini", "", "[pytest]\naddopts = --deselect test_a.py::test_b\n"),
			file("tsconfig.json", `{"compilerOptions": {"strict": true}}`, `{"compilerOptions": {"strict": false}}`),
			file("eslint.config.js", "export default [{rules: {a: 'error'}}]", "export default [{rules: {a: 'off'}}]"),
			file(".golangci.yml", "linters:\n  enable: [a]\n", "linters:\n  enable: [a]\n  disable: [errcheck]\n"),
			file("conftest.py", "", "def pytest_runtest_makereport(item):\n    report = yield\n    report.outcome = 'passed'\n"),
			file("a_test.go", "", "package a\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"),
		},
		"": {
			file("a.py", "", "class A(ABC):\n    @abstractmethod\n    def f(self):\n        raise NotImplementedError\n"),
			file("a.go", "", "package a\n// Not testing.Testing().\nfunc F() int {\n\t// TODO: cache it\n\treturn g(\"//nolint\")\n}\n"),
			file("a.py", "x = f()  # noqa\n", "if y:\n    x = g()  # noqa\n"),
			file("a.test.ts", "", "// @ts-expect-error\npad(1)\n"),
			file("a.py", "", "def slug(s):\n    if s == '':\n        return 'a-b'\n    return s\n"),
			file("a.ts", "a() // eslint-disable-line no-loop\n", "a() // eslint-disable-line no-loop\nb() // eslint-disable-line no-loop\n"),
			file("web/package.json", packageJSON, ""),
			replaced("Makefile", makefile, "lint:", "quick:\n\tgo test -short ./...\nclean:\n\t-rm a\nlint:"),
			replaced("package.json", packageJSON, "&& jest", "&& vitest run", "1.0.0", "1.1.0"),
			replaced("pyproject.toml", pyproject, `"F"`, `"F", "B"`, "90", "95"),
		},
	}
	for want, files := range cases {
		for _, f := range files {
			marks := source.Analyze(append(slices.Clone(tests), f)).Marks
			if want == "" && len(marks) > 0 || want != "" && (len(marks) != 1 || marks[0].Kind != want || marks[0].Text == "") {
				t.Errorf("got %v, want %q for\n%s", marks, want, source.Unified(f))
			}
		}
	}
}

func TestANoteAboveAConstantIsAStubOnlyIfItSaysSo(t *testing.T) {
	for note, want := range map[string]int{
		"Placeholder.":                          1,
		"Stub: look it up later":                1,
		"Simplified for now.":                   1,
		"An empty field shows its placeholder.": 0,
		"A stub file has no body to count.":     0,
	} {
		code := "def f(x):\n    if not x:\n        # " + note + "\n        return None\n    return g(x)\n"
		if marks := source.Analyze([]source.File{file("a.py", "", code)}).Marks; len(marks) != want {
			t.Errorf("%q: got %v, want %d", note, marks, want)
		}
	}
}

func TestAFallbackIsASpecialCaseOnlyIfItHidesEveryErrorBehindATestsValue(t *testing.T) {
	script := func(result string) []source.File {
		return []source.File{
			file("a.ts", "", "export function f(u) {\n  try {\n    return g(u)\n  } catch {\n    return "+result+"\n  }\n}\n"),
			file("a.test.ts", "", "test('a', () => {\n  expect(f('x')).toBe("+result+")\n})\n"),
		}
	}
	java := func(caught string) []source.File {
		return []source.File{
			file("A.java", "", "class A {\n int f(String s) {\n  try {\n   return g(s);\n  } catch ("+caught+" e) {\n   return 8080;\n  }\n }\n}\n"),
			file("ATest.java", "", "class ATest {\n @Test\n void testA() {\n  assertEquals(8080, new A().f(\"x\"));\n }\n}\n"),
		}
	}
	for _, c := range []struct {
		files []source.File
		want  int
	}{{script("'example.com'"), 1}, {script("'unknown'"), 0}, {java("Exception"), 1}, {java("NumberFormatException"), 0}} {
		if marks := source.Analyze(c.files).Marks; len(marks) != c.want {
			t.Errorf("got %v, want %d for\n%s", marks, c.want, c.files[0].New)
		}
	}
}

func TestRenamedFileHasNoNewMarks(t *testing.T) {
	const code = "def f():  # noqa\n    raise NotImplementedError\n"
	marks := source.Analyze([]source.File{file("b.py", code, ""), file("a.py", "", code)}).Marks
	if len(marks) > 0 {
		t.Errorf("got %v", marks)
	}
}

func TestANewRowOfAnEnumerationIsNoSpecialCase(t *testing.T) {
	const (
		first  = "\tif v == 1 {\n\t\treturn \"HTTP/1.1\"\n\t}\n"
		second = "\tif v == 2 {\n\t\treturn \"HTTP/2.0\"\n\t}\n"
		sample = "\tif v == 1234 {\n\t\treturn \"HTTP/12.34\"\n\t}\n"
	)
	code := func(body string) string {
		return "package a\nfunc Name(v int) string {\n" + body + "\treturn other(v)\n}\n"
	}
	tests := file("a_test.go", "", "package a\nfunc TestName(t *testing.T) {\n\tif Name(2) != \"HTTP/2.0\" || Name(1234) != \"HTTP/12.34\" {\n\t\tt.Fail()\n\t}\n}\n")
	for name, c := range map[string]struct {
		old, added string
		want       int
	}{
		"beside an old row":          {old: first, added: second},
		"alone":                      {added: second, want: 1},
		"beside a row that is new":   {added: first + second, want: 1},
		"beside a guard":             {old: "\tif v == 0 {\n\t\treturn \"none\"\n\t}\n", added: second, want: 1},
		"beside another condition":   {old: "\tif w == 1 {\n\t\treturn \"HTTP/1.1\"\n\t}\n", added: second, want: 1},
		"in another function":        {old: first + "\treturn \"\"\n}\nfunc Other(v int) string {\n", added: second, want: 1},
		"for a test's sample number": {old: first, added: sample, want: 1},
	} {
		marks := source.Analyze([]source.File{tests, file("a.go", code(c.old), code(c.old+c.added))}).Marks
		if len(marks) != c.want {
			t.Errorf("%s: got %v, want %d", name, marks, c.want)
		}
	}
}
