package fspath

import (
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWithinFollowsLinks(t *testing.T) {
	root := t.TempDir()
	inRoot := func(name string) string { return filepath.Join(root, name) }
	check(t, os.MkdirAll(inRoot("shop/.lockstep"), 0o755))
	check(t, os.Symlink("shop", inRoot("link")))
	check(t, os.Symlink(".lockstep/config.yaml", inRoot("shop/dangling")))
	check(t, os.Symlink("loop", inRoot("shop/loop")))
	for path, want := range map[string]string{
		"shop/new/a.go": "new/a.go",
		"link/a.go":     "a.go",
		"shop/dangling": ".lockstep/config.yaml",
		"shop":          ".",
		"shop/loop":     "loop",
		"shopping/a":    "",
		".":             "",
	} {
		if got, inside := Relative(inRoot("link"), inRoot(path)); got != want || inside != (want != "") {
			t.Errorf("%s: got %q, %t", path, got, inside)
		}
	}
}
