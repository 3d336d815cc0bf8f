package fspath

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/lockstep/lockstep/internal/filekind"
)

// evalLinks is [filepath.EvalSymlinks] that also follows junctions, which that leaves at the end of a path and fails on
// elsewhere. It asks the system only then, because the system also replaces a drive letter with its network path.
func evalLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		if info, err := os.Lstat(resolved); err != nil || !filekind.IsJunction(info) {
			return resolved, nil
		}
	}
	if final, ok := finalPath(path); ok {
		return final, nil
	}
	return resolved, err
}

// finalPath returns the system's own name for an existing file or folder.
func finalPath(path string) (string, bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	name := make([]uint16, windows.MAX_LONG_PATH)
	length, err := windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &name[0], uint32(len(name)), 0)
	if err != nil || int(length) >= len(name) {
		return "", false
	}
	final := windows.UTF16ToString(name[:length])
	if share, ok := strings.CutPrefix(final, `\\?\UNC\`); ok {
		return `\\` + share, true
	}
	return strings.TrimPrefix(final, `\\?\`), true
}
