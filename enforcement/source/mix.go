package source

import (
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/harness"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// Mix returns the file's content in a mixed tree, or nil if it is absent there.
//
// With newCode, the tree has the new code and dependencies, and the base's tests and harness.
// Without, it has the base's code and dependencies, and the new tests, harness and test tools.
func Mix(f File, newCode bool) []byte {
	code := f.Old
	tests := f.New
	if newCode {
		code = f.New
		tests = f.Old
	}
	switch {
	case f.Role == Tests || f.Role == Harness:
		return tests
	case f.Role == Code && syntax.LanguageOf(f.Path) == syntax.Rust:
		return spliceRust(code, tests)
	case f.Role != Dependencies || code == nil || tests == nil || filetext.IsVendored(f.Path):
		return code
	case !newCode && addsOnlyTestTools(f):
		return f.New
	case !newCode && path.Base(f.Path) == "go.sum":
		// Spare checksums are harmless, and either version of go.mod may be chosen.
		return []byte(strings.TrimRight(string(f.Old), "\r\n") + "\n" + string(f.New))
	}
	return harness.Splice(f.Path, code, tests, !newCode)
}

var goTestTool = lazyregexp.New(`testify|go-cmp|gomega|ginkgo|gotest\.tools|quicktest|/mock\b|goleak|matryer/is|/assert\b|/rapid\b|go-internal`)

// addsOnlyTestTools reports whether the base's code can take the new version of a manifest for the sake of the new tests.
func addsOnlyTestTools(f File) bool {
	if filetext.MatchesAny(f.Path, "**/{requirements*,requirements/*,}{test,dev,lint}*.{txt,in}") {
		return true
	}
	if path.Base(f.Path) != "go.mod" {
		return false
	}
	before := goModLines(f.Old)
	after := goModLines(f.New)
	if slices.ContainsFunc(before, func(line string) bool { return !slices.Contains(after, line) }) {
		return false
	}
	return slices.ContainsFunc(after, func(line string) bool { return !slices.Contains(before, line) && goTestTool().MatchString(line) })
}

// goModLines returns what a go.mod file says, however its requirements are grouped.
func goModLines(content []byte) []string {
	var lines []string
	for line := range strings.Lines(filetext.Normalize(content)) {
		line, _, _ = strings.Cut(line, "//")
		line = strings.Trim(strings.TrimPrefix(line, "require"), "() \t\n")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
