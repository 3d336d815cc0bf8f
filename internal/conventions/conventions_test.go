// Package conventions_test checks the rules on size and style that all Go code in this repository follows.
// It only parses the code, so it is fast and covers the files of every operating system.
package conventions_test

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// maxPackageLines limits a package, without its tests, to a size that a newcomer can read in one sitting.
const maxPackageLines = 3500

// engines are exempt from maxPackageLines, with their subpackages, since each implements a large standard.
var engines = []string{"workflows/bpmn", "workflows/cmmn", "workflows/dmn", "workflows/feel"}

var repository = os.DirFS("../..")

func TestNoPackageIsTooLarge(t *testing.T) {
	for _, violation := range oversizedPackages(readGoFiles(t, repository)) {
		t.Errorf("%s; split it by job", violation)
	}
}

func TestEachStatementDoesOneThing(t *testing.T) {
	for _, violation := range compoundStatements(t, readGoFiles(t, repository)) {
		t.Errorf("%s; write separate statements", violation)
	}
}

// readGoFiles returns the content of each Go file in a tree, by path. It skips test data, npm packages and hidden folders.
func readGoFiles(t *testing.T, tree fs.FS) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || entry.Name() == "testdata" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if entry.IsDir() || path.Ext(name) != ".go" {
			return nil
		}
		files[name], err = fs.ReadFile(tree, name)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(files) == 0 {
		t.Fatal("found no Go file")
	}
	return files
}

// oversizedPackages describes each package outside the engines that has more than maxPackageLines.
func oversizedPackages(files map[string][]byte) (violations []string) {
	lines := map[string]int{}
	for name, content := range files {
		isEngine := slices.ContainsFunc(engines, func(engine string) bool { return strings.HasPrefix(name, engine+"/") })
		if !isEngine && !strings.HasSuffix(name, "_test.go") {
			lines[path.Dir(name)] += bytes.Count(content, []byte("\n"))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(lines)) {
		if lines[dir] > maxPackageLines {
			violations = append(violations, fmt.Sprintf("%s has %d lines, and the limit is %d", dir, lines[dir], maxPackageLines))
		}
	}
	return violations
}

// compoundStatements describes each statement that breaks one of these rules:
//
//   - The statement in the header of an if or a switch may only declare variables.
//   - An assignment has one value on its right, unless it is a swap or is in the header of a for loop.
func compoundStatements(t *testing.T, files map[string][]byte) (violations []string) {
	t.Helper()
	positions := token.NewFileSet()
	report := func(statement ast.Stmt, problem string) {
		position := positions.Position(statement.Pos())
		violations = append(violations, fmt.Sprintf("%s:%d: %s", position.Filename, position.Line, problem))
	}
	checkHeader := func(header ast.Stmt) {
		if header != nil && !isDeclaration(header) {
			report(header, "side effect in a header")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := parser.ParseFile(positions, name, files[name], parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		inLoopHeader := map[ast.Stmt]bool{}
		// Preorder visits a loop before the statements in its header.
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.IfStmt:
				checkHeader(node.Init)
			case *ast.SwitchStmt:
				checkHeader(node.Init)
			case *ast.TypeSwitchStmt:
				checkHeader(node.Init)
			case *ast.ForStmt:
				inLoopHeader[node.Init] = true
				inLoopHeader[node.Post] = true
			case *ast.AssignStmt:
				if len(node.Rhs) > 1 && !isSwap(node) && !inLoopHeader[node] {
					report(node, "several assignments")
				}
			}
		}
	}
	return violations
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}

// isSwap reports whether an assignment has the form a, b = b, a.
func isSwap(assignment *ast.AssignStmt) bool {
	if len(assignment.Lhs) != 2 || len(assignment.Rhs) != 2 {
		return false
	}
	same := func(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }
	return same(assignment.Lhs[0], assignment.Rhs[1]) && same(assignment.Lhs[1], assignment.Rhs[0])
}

func TestTheSizeRuleCanFail(t *testing.T) {
	lines := func(count int) *fstest.MapFile { return &fstest.MapFile{Data: bytes.Repeat([]byte("\n"), count)} }
	tree := fstest.MapFS{
		"full/a.go":                  lines(maxPackageLines),
		"full/a_test.go":             lines(1),
		"full/inner/a.go":            lines(1),
		"full/testdata/a.go":         lines(maxPackageLines + 1),
		"large/a.go":                 lines(maxPackageLines),
		"large/a_windows.go":         lines(1),
		"workflows/feel/a.go":        lines(maxPackageLines + 1),
		"workflows/feel/values/a.go": lines(maxPackageLines + 1),
		"workflows/feeler/a.go":      lines(maxPackageLines + 1),
	}
	want := []string{"large has 3501 lines, and the limit is 3500", "workflows/feeler has 3501 lines, and the limit is 3500"}
	if got := oversizedPackages(readGoFiles(t, tree)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheStatementRulesCanFail(t *testing.T) {
	const (
		inHeader = "a.go:1: side effect in a header"
		several  = "a.go:1: several assignments"
	)
	for statement, want := range map[string]string{
		"if err = f(); err != nil {}":    inHeader,
		"if f(); ok {}":                  inHeader,
		"if ok {} else if n++; n > 1 {}": inHeader,
		"switch f(); {}":                 inHeader,
		"switch f(); v.(type) {}":        inHeader,
		"a, b = x, y":                    several,
		"a, b := x, y":                   several,
		"a, b = b, x":                    several,
		"if a, b := x, y; a < b {}":      several,
		"for { a, b = x, y }":            several,
		"if err := f(); err != nil {}":   "",
		"switch v := f(); v {}":          "",
		"a, b = f()":                     "",
		"s[i], s[j] = s[j], s[i]":        "",
		"for i, j := 0, n; i < j; i, j = i+1, j-1 { f() }": "",
	} {
		files := map[string][]byte{"a.go": []byte("package a; func _() { " + statement + " }")}
		if got := strings.Join(compoundStatements(t, files), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", statement, got, want)
		}
	}
}
