package testresults_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

func keys(output string) []string {
	var found []string
	for _, diagnostic := range testresults.Diagnostics(output) {
		found = append(found, diagnostic.Key)
	}
	return found
}

// Each sample is named after the command that printed it.
func TestDiagnosticsOfRealTools(t *testing.T) {
	type expectation struct {
		count, line int
		path        string
	}
	want := map[string]expectation{
		"go vet": {1, 3, "m.go"}, "golangci-lint run": {2, 4, "m.go"}, "gofmt -l .": {1, 0, "m.go"},
		"eslint c.js": {2, 1, "c.js"}, "biome check b.ts": {4, 1, "b.ts"}, "prettier --check b.ts c.js": {2, 0, "b.ts"},
		"tsc --noEmit --types node,none b.ts --lib es5 --skipLibCheck": {2, 0, ""},
		"tsc --noEmit --pretty b.ts --lib es5 --skipLibCheck":          {1, 1, "b.ts"},
		"ruff check a.py": {3, 1, "a.py"}, "ruff check --output-format concise a.py": {3, 1, "a.py"},
		"ruff format --check a.py": {1, 2, "a.py"}, "flake8 a.py": {7, 1, "a.py"}, "mypy a.py": {2, 3, "a.py"},
		"black --check a.py": {1, 0, "a.py"}, "cargo clippy -- -D warnings": {4, 1, "src/lib.rs"},
		"cargo fmt --check": {1, 1, "src/lib.rs"}, "javac A.java": {2, 1, "A.java"},
		"make": {1, 0, ""}, "nosuch x": {1, 0, ""}, "bash -c nosuch": {1, 0, ""},
	}
	archive, err := txtar.ParseFile("testdata/linters.txtar")
	if err != nil {
		t.Fatal(err)
	}
	lineNumber := regexp.MustCompile(`(?m)(\.\w+:|^  )(\d+[: ])`)
	for _, sample := range archive.Files {
		output := string(sample.Data)
		got := testresults.Diagnostics(output)
		if len(got) == 0 || (expectation{len(got), got[0].Line, got[0].Path}) != want[sample.Name] {
			t.Errorf("%s gives %+v, want %+v", sample.Name, got, want[sample.Name])
		}
		if moved := keys(lineNumber.ReplaceAllString(output, "${1}1$2")); !slices.Equal(moved, keys(output)) {
			t.Errorf("%s: moving lines changed the keys from %q to %q", sample.Name, keys(output), moved)
		}
	}
}

func TestDiagnosticKeys(t *testing.T) {
	for output, want := range map[string][]string{
		"# shop\nvet: ./a.go:3:1: undefined: x\n":                                   {"a.go undefined: x"},
		"a.go:9:2: x redeclared in this block\n\ta.go:3:2: other declaration of x":  {"a.go x redeclared in this block"},
		"a.go:3:6: func f is unused (U1000)\r\n":                                    {"a.go func f is unused (U1000)"},
		"src\\my file.ts(3,1): error TS2304: Cannot find name 'x'.":                 {"src/my file.ts error TS2304: Cannot find name 'x'."},
		"a.py:1:80: E501 line too long (91 > 79 characters)":                        {"a.py E501 line too long (N > N characters)"},
		"a.py:3: error: Name \"f\" already defined on line 1\na.py:3: note: See it": {`a.py error: Name "f" already defined on line`},
		"\x1b[1ma.c:1:2:\x1b[0m warning: unused":                                    {"a.c warning: unused"},
		"web lint: src/a.ts\napi lint: src/a.ts(1,1): error TS1: x":                 {"web src/a.ts", "api src/a.ts error TS1: x"},
		"web lint: a.ts\nweb lint:   1:1  error  No var  no-var":                    {"web a.ts error No var no-var"},
		"[ERROR] A.java:[3,5] cannot find symbol\n  symbol:   class B":              {"A.java cannot find symbol: class B"},
		"ok  \tshop\t0.1s\nmake: *** [Makefile:2: lint] Error 1\n> eslint a.js":     nil,
		"see https://example.com:443 for more\nlistening on 127.0.0.1:8080 now":     nil,
		"12 | log(\"a.go:3: oops\")\n+\tlog(\"a.go:3: oops\")":                      nil,
	} {
		if got := keys(output); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", output, got, want)
		}
	}
}
