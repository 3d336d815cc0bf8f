package fspath

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestOnPathResolvesARelativeFolderOnlyAgainstTheBase(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the programs and paths here are Unix's")
	}
	root := t.TempDir()
	inRoot := func(name string) string { return filepath.Join(root, name) }
	check(t, os.Mkdir(inRoot("bin"), 0o755))
	check(t, os.WriteFile(inRoot("bin/tool"), nil, 0o755))
	check(t, os.WriteFile(inRoot("tool"), nil, 0o644))
	t.Chdir(root)
	t.Setenv("PATH", inRoot("bin"))
	for _, c := range []struct{ path, base, want string }{
		{root + ":" + inRoot("bin"), "", inRoot("bin/tool")}, // the first is not executable
		{"bin", root, inRoot("bin/tool")},
		{"bin", "", ""},
		{"bin", inRoot("bin"), ""},
		{":", inRoot("bin"), inRoot("bin/tool")},
		{":", ".", ""}, // an empty entry must not search this process's own PATH
	} {
		if got := LookPath("tool", c.path, c.base); got != c.want {
			t.Errorf("PATH=%s from %q: got %q, want %q", c.path, c.base, got, c.want)
		}
	}
}
