package fspath

import (
	"os/exec"
	"path/filepath"
)

// LookPath searches the folders in path, a value of PATH, for a program. It returns the first match, or "".
// A relative folder is resolved against base, or skipped if base is "".
func LookPath(name, path, base string) string {
	for _, folder := range filepath.SplitList(path) {
		if base == "" && !filepath.IsAbs(folder) {
			continue
		}
		if program, err := exec.LookPath(Abs(base, filepath.Join(folder, name))); err == nil {
			return program
		}
	}
	return ""
}

// Abs makes path absolute, as a process whose working directory is base would.
func Abs(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
