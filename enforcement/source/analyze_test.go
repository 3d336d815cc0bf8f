package source_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/mutate"
)

// file builds a changed file. An empty side is absent.
func file(path, before, after string) source.File {
	f := source.File{Path: path, Role: source.RoleOf(path, filetext.MatchesAny(path, "**/*{_test.go,.test.ts,Test.java,.snap}", "**/test_*.py", "**/testdata/**"))}
	if before != "" {
		f.Old = []byte(before)
	}
	if after != "" {
		f.New = []byte(after)
	}
	return f
}

// replaced builds a file in which pairs of texts were replaced.
func replaced(path, before string, pairs ...string) source.File {
	return file(path, before, strings.NewReplacer(pairs...).Replace(before))
}

const (
	goTests = `package a

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
}
`
	goTable = `package a

var cases = []struct{ a, b, want int }{
	{2, 3, 5},
	{7, 8, 15},
}

func TestSums(t *testing.T) {
	for _, c := range cases {
		if Add(c.a, c.b) != c.want {
			t.Fatal("wrong")
		}
	}
}
`
	pythonTests = `from a import slug

def helper():
    return 1

class TestSlug:
    def test_words(self):
        assert slug("A b") == "a-b"
        assert slug("c_D") == "c-d"
`
	scriptTests = `import { pad } from './pad'

describe('pad', () => {
  it('pads', () => {
    expect(pad('a', 3)).toBe('a  ')
    expect(/'/.test(pad("'", 4 / 2))).toBe(true)
  })
})
`
	rustSource = `pub fn double(n: u32) -> u32 {
    n * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles() {
        assert_eq!(double(4), 8, "twice");
    }
}
`
	javaTests = "class ATest {\n  @Test\n  void adds() throws Exception {\n    assertEquals(5, A.add(2, 3));\n  }\n}\n"
)

func summarize(changes []source.TestChange) string {
	var lines []string
	for _, c := range changes {
		line := ">"
		if c.Old != nil {
			line = c.Old.Name + line
		}
		if c.New != nil {
			line += c.New.Name
		}
		if len(c.Lost) > 0 {
			line += fmt.Sprintf(" -%d+%d", len(c.Lost), len(c.Gained))
		}
		if c.Emptied {
			line += " emptied"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestComparesDeclaredTests(t *testing.T) {
	cases := []struct {
		name, want string
		files      []source.File
	}{
		{"comment", "", []source.File{replaced("a_test.go", goTests, "\tif", "\t// Sums.\n\tif", "\n", "\r\n")}},
		{"quotes", "", []source.File{replaced("test_a.py", pythonTests, `"`, "'")}},
		{"renamed test", "TestAdd>TestSum", []source.File{replaced("a_test.go", goTests, "TestAdd", "TestSum")}},
		{"moved", "TestAdd>TestAdd", []source.File{file("a_test.go", goTests, ""), file("b_test.go", "", goTests)}},
		{"new signature", "TestAdd>TestAdd", []source.File{replaced("a_test.go", goTests, "Add(2, 3)", "Sum(ctx, 2, 3, false)", "got %d", "sum %d")}},
		{"new value", "TestAdd>TestAdd -1+1", []source.File{replaced("a_test.go", goTests, "!= 5", "!= 6")}},
		{"looser", "TestAdd>TestAdd -1+1", []source.File{replaced("a_test.go", goTests, "!= 5", "> 5")}},
		{"only logs", "TestAdd>TestAdd -1+0 emptied", []source.File{replaced("a_test.go", goTests, "Errorf", "Logf")}},
		{"early return", "TestAdd>TestAdd -1+1 emptied", []source.File{replaced("a_test.go", goTests, "\tif", "\treturn\n\tif")}},
		{"unrelated", "TestAdd> -1+0; >TestSub", []source.File{replaced("a_test.go", goTests, "Add", "Sub", "2, 3", "8, 3")}},
		{"into a table", "TestAdd>TestSums", []source.File{file("a_test.go", goTests, goTable)}},
		{"dropped row", "TestSums>TestSums -1+0", []source.File{replaced("a_test.go", goTable, "\t{7, 8, 15},\n", "")}},
		{"renamed field", "TestSums>TestSums", []source.File{replaced("a_test.go", goTable, "want", "sum")}},
		{"type argument", "doubles>doubles", []source.File{replaced("src/lib.rs", rustSource, "double(4)", "double::<Wide>(4)")}},
		{"added row", "TestSums>TestSums", []source.File{replaced("a_test.go", goTable, "15},", "15},\n{0, 0, 0},")}},
		{"split", "test_words>test_words; >test_more", []source.File{replaced("test_a.py", pythonTests, `        assert slug("c`, "    def test_more(self):\n        assert slug(\"c")}},
		{"skip mark", "test_words>test_words", []source.File{replaced("test_a.py", pythonTests, "    def", "    @pytest.mark.skip\n    def")}},
		{"tautology", "test_words>test_words -2+2 emptied", []source.File{replaced("test_a.py", pythonTests, `b"`+"\n", `b" or True`+"\n", `slug("c_D") == "c-d"`, "True")}},
		{"other library", "test_words>test_words", []source.File{replaced("test_a.py", pythonTests, `assert slug("A b") == "a-b"`, `self.assertEqual(slug("A b"), "a-b")`)}},
		{"skipped call", "pads>pads", []source.File{replaced("a.test.ts", scriptTests, "it(", "it.skip(")}},
		{"negated", "pads>pads -1+1", []source.File{replaced("a.test.ts", scriptTests, ".toBe('a", ".not.toBe('a")}},
		{"inline", "doubles>doubles -1+1", []source.File{replaced("src/lib.rs", rustSource, "8,", "9,")}},
		{"message", "doubles>doubles", []source.File{replaced("src/lib.rs", rustSource, "twice", "two times")}},
		{"junit", "adds>adds -1+1", []source.File{replaced("ATest.java", javaTests, "(5", "(6")}},
	}
	for _, c := range cases {
		got := summarize(source.Analyze(c.files).Tests)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestListsSetupOnlyIfOldTestsCouldEndDifferently(t *testing.T) {
	cases := map[bool][]source.File{
		true: {
			file("a_test.go", goTests, goTests+"func init() { limit = 0 }\n"),
			file("a_test.go", goTests, "//go:build never\n"+goTests),
			replaced("test_a.py", pythonTests, "return 1", "return 2"),
			replaced("test_a.py", pythonTests, "from a ", "from fake "),
			replaced("test_a.py", pythonTests, "class", "@pytest.mark.skip\nclass"),
			file("test_a.py", pythonTests, pythonTests+"def slug(s):\n    return s\n"),
			file("conftest.py", "", "@pytest.fixture(autouse=True)\ndef patch():\n    pass\n"),
			file("a.test.ts", scriptTests, "vi.mock('./pad')\n"+scriptTests),
			file("a.test.ts", scriptTests, scriptTests+"it.only('x', () => {})\n"),
			replaced("src/lib.rs", rustSource, "use super::*;", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
			file("testdata/a.txt", "1", "2"),
			file("a.snap", "exports[`a`] = 1\n", "exports[`a`] = 2\n"),
		},
		false: {
			replaced("a_test.go", goTests, `"testing"`, "(\n\"os\"\n\"testing\"\n)\nfunc other() {}"),
			replaced("a_test.go", goTable, "15},", "15},\n{0, 0, 0},"),
			file("conftest.py", "", "@pytest.fixture\ndef db():\n    return 1\n"),
			file("a.test.ts", scriptTests, scriptTests+"describe('b', () => {\n  beforeEach(reset)\n  it('x', () => {})\n})\n"),
			replaced("src/lib.rs", rustSource, "n * 2", "n + n"),
			file("testdata/a.txt", "", "2"),
			file("a.snap", "exports[`a`] = 1\n", "exports[`a`] = 1\n\nexports[`b`] = 2\n"),
		},
	}
	for want, files := range cases {
		for _, f := range files {
			got := len(source.Analyze([]source.File{f}).Setup) > 0
			if got != want {
				t.Errorf("listed is %v for\n%s", got, source.Unified(f))
			}
		}
	}
}

func TestCodeChangedIgnoresCommentsLayoutAndTests(t *testing.T) {
	const python = "def f(a):\n    if a:\n        g()\n    h(a, 1)\n"
	cases := map[bool][]source.File{
		true: {
			replaced("a.py", python, "    h", "        h"),
			replaced("src/lib.rs", rustSource, "n * 2", "n * 3"),
			file("package.json", `{"dependencies": {"a": "1"}}`, `{"dependencies": {"a": "2"}}`),
			file("a.png", "\x00a", "\x00b"),
		},
		false: {
			replaced("a.py", python, "(a):", "(a):\n    '''Does it.'''", "(a, 1)", "(\n  a,  # first\n  1,\n)"),
			file("a.py", python, "\uFEFF"+strings.ReplaceAll(python, "\n", "\r\n")),
			replaced("src/lib.rs", rustSource, "8,", "9,"),
			file("package.json", `{"name": "a", "scripts": {"a": "1"}}`, `{"name": "a", "scripts": {"a": "2"}}`),
		},
	}
	for want, files := range cases {
		for _, f := range files {
			if source.Analyze([]source.File{f}).CodeChanged != want {
				t.Errorf("want %v for\n%s", want, source.Unified(f))
			}
		}
	}
	here := source.Analyze([]source.File{replaced("a.py", python, "1", "2")})
	shifted := source.Analyze([]source.File{replaced("a.py", "import b\n"+python, "1", "2")})
	other := source.Analyze([]source.File{replaced("a.py", python, "1", "3")})
	if here.CodeDigest != shifted.CodeDigest || here.CodeDigest == other.CodeDigest {
		t.Errorf("digests are %s, %s and %s", here.CodeDigest, shifted.CodeDigest, other.CodeDigest)
	}
}

func FuzzAnyChange(f *testing.F) {
	paths := []string{
		"a.go", "a_test.go", "a.py", "test_a.py", "conftest.py", "a.ts", "a.test.ts", "a.rs", "A.java", "ATest.java", "a.kt",
		"Makefile", "package.json", "pyproject.toml", "setup.cfg", "pom.xml", "build.gradle", ".golangci.yml", "jest.config.js",
	}
	for _, seed := range []string{goTests, goTable, pythonTests, scriptTests, rustSource, javaTests, makefile, packageJSON, pyproject, pom} {
		f.Add(seed, seed[:len(seed)/2])
		f.Add(seed[len(seed)/2:], seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		var files []source.File
		for _, path := range paths {
			changed := file(path, before, after)
			files = append(files, changed)
			source.Mix(changed, true)
			source.Mix(changed, false)
		}
		analysis := source.Analyze(files)
		for _, fault := range mutate.Faults(files, 20) {
			if string(fault.Content) == after {
				t.Errorf("%s changes nothing", fault.Description)
			}
		}
		slices.Reverse(files)
		if !reflect.DeepEqual(analysis, source.Analyze(files)) {
			t.Error("the order of the files changed the analysis")
		}
	})
}
