package source_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/source"
)

func TestRoleOf(t *testing.T) {
	cases := map[string]source.Role{
		"a/b.go": source.Code, "bunfig.toml": source.Harness, "conftest.py": source.Tests, "web/vitest.config.ts": source.Harness, "scripts/test.sh": source.Harness, ".cargo/config.toml": source.Harness,
		"web/package.json": source.Dependencies, "Cargo.lock": source.Dependencies, "docs/a.png": source.Docs, "README.md": source.Docs, "docs/serve.go": source.Code,
	}
	for path, want := range cases {
		if source.RoleOf(path, false) != want {
			t.Errorf("%s is %s, want %s", path, source.RoleOf(path, false), want)
		}
	}
	if source.RoleOf("testdata/package.json", true) != source.Tests {
		t.Error("a manifest among fixtures is not a fixture")
	}
}

func TestMixSplicesTestsAndHarness(t *testing.T) {
	cases := []struct {
		file source.File
		// The words of the tree with the new code, and of the tree with the new tests.
		withCode, withTests []string
	}{
		{replaced("a.rs", rustSource, "n * 2", "n * 3", "8,", "12,"), []string{"n * 3", "8,"}, []string{"n * 2", "12,"}},
		{replaced("package.json", packageJSON, "1.0.0", "2.0.0", "eslint .", "true", "29", "30"), []string{"2.0.0", "eslint ."}, []string{"1.0.0", "true"}},
		{replaced("pyproject.toml", pyproject, `"1"`, `"7"`, "-q", "-x"), []string{"7", "-q"}, []string{"1", "-x"}},
		{file("setup.cfg", "[metadata]\nv=1\n[flake8]\nw=3\n", "[metadata]\nv=2\n[flake8]\nw=4\n"), []string{"v=2", "w=3"}, []string{"v=1", "w=4"}},
		{replaced("pom.xml", pom, "<version>1", "<version>2", "</a>", "</a><skipTests/>"), []string{"<version>2"}, []string{"<version>1", "skipTests"}},
	}
	for _, c := range cases {
		withCode := string(source.Mix(c.file, true))
		withTests := string(source.Mix(c.file, false))
		for _, word := range c.withCode {
			if !strings.Contains(withCode, word) || strings.Contains(withTests, word) {
				t.Errorf("%q should be only in the first of\n%s\n%s", word, withCode, withTests)
			}
		}
		for _, word := range c.withTests {
			if strings.Contains(withCode, word) || !strings.Contains(withTests, word) {
				t.Errorf("%q should be only in the second of\n%s\n%s", word, withCode, withTests)
			}
		}
	}
	added := file("a.rs", "", rustSource)
	if source.Mix(added, false) != nil || strings.Contains(string(source.Mix(added, true)), "test") {
		t.Error("a new file must be absent from the base's code, and have none of the base's tests")
	}
}

func TestCountIgnoresLineEndings(t *testing.T) {
	added, removed, binary := source.Count(file("a", "a\nb\n", "\uFEFFa\r\nc\r\nd\r\n"))
	if added != 2 || removed != 1 || binary {
		t.Errorf("got %d, %d, %v", added, removed, binary)
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	err := os.WriteFile(path, content, 0o600)
	if err != nil {
		t.Fatal(err)
	}
}

func TestGitAppliesUnified(t *testing.T) {
	for _, f := range []source.File{file("a b.txt", "a\nb", "a\nc\n"), file("new", "", "a\r\n"), file("gone", "a\n", ""), {Path: "empty", New: []byte{}}} {
		folder := t.TempDir()
		if f.Old != nil {
			writeFile(t, filepath.Join(folder, f.Path), f.Old)
		}
		apply := exec.Command("git", "-c", "core.autocrlf=false", "apply")
		apply.Dir = folder
		apply.Stdin = strings.NewReader(source.Unified(f))
		output, err := apply.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", f.Path, err, output)
		}
		got, err := os.ReadFile(filepath.Join(folder, f.Path))
		if string(got) != string(f.New) || (err != nil) != (f.New == nil) {
			t.Errorf("%s is %q, %v", f.Path, got, err)
		}
	}
}
