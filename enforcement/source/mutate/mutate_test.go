package mutate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/source"
)

// file returns a changed file. With no text before, it is a new one.
func file(path, before, after string) source.File {
	f := source.File{Path: path, Role: source.RoleOf(path, strings.HasSuffix(path, "_test.go")), New: []byte(after)}
	if before != "" {
		f.Old = []byte(before)
	}
	return f
}

func TestGoFaultsCompile(t *testing.T) {
	const code = `package a

type T struct{ n int }

func (t *T) Pair(s []string) (first string, err error) {
	if len(s) == 0 {
		return "none", nil
	}
	total := 0
	for i := 0; i < len(s); i++ {
		total += i
	}
	t.n = total
	return t.Pair(s[1:])
}

func Make(n int, ok bool) T {
	if m := n * 2; m > 3 && ok {
		return T{n: m}
	}
	return T{}
}
`
	faults := Faults([]source.File{file("a.go", "", code)}, 100)
	if len(faults) < 8 {
		t.Errorf("got only %d faults", len(faults))
	}
	for _, fault := range faults {
		positions := token.NewFileSet()
		parsed, err := parser.ParseFile(positions, "a.go", fault.Content, 0)
		if err == nil {
			_, err = new(types.Config).Check("a", positions, []*ast.File{parsed}, nil)
		}
		if err != nil || fault.Line == 6 || fault.Line == 10 {
			t.Errorf("line %d, %s: %v", fault.Line, fault.Description, err)
		}
	}
}

func TestFaultsStayInChangedCode(t *testing.T) {
	cases := []struct {
		file source.File
		want []string
	}{
		{file("a.rs", "", "pub fn double(n: u32) -> u32 {\n    n * 2\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() {\n        assert_eq!(double(4), 8);\n    }\n}\n"), []string{"`*` to `+`", "a wrong result in place of `n * 2`", "`2` to `3`"}},
		{file("a.py", "", "import b\ndef f(x):\n    log.info('a < b')  # 1 + 1\n    return b.g(x)\n"), []string{"a wrong result in place of `b.g(x)`"}},
		{file("a.py", "", "def f(x):\n    if x < 0:\n        raise ValueError('low')\n"), []string{"`x < 0` never holds"}},
		{file("a.ts", "const a = 1\nconst b: Array<string> = c === d\n", "const a = 1\nconst b: Array<string> = e === d\n"), []string{"`===` to `!==`"}},
		{file("a_test.go", "", "package a\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n"), nil},
	}
	for _, c := range cases {
		var got []string
		for _, fault := range Faults([]source.File{c.file}, 10) {
			got = append(got, fault.Description)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.file.Path, got, c.want)
		}
	}
}

func TestFaultsAreSpreadOverFunctions(t *testing.T) {
	faults := Faults([]source.File{file("a.py", "", "def f(a):\n    b = a > 1\n    return b == a\ndef g(a):\n    return a\n")}, 2)
	if len(faults) != 2 || faults[0].Line != 2 || faults[1].Line != 5 {
		t.Errorf("got %v", faults)
	}
}
