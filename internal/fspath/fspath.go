// Package fspath resolves file paths: whether a path is inside a folder once symbolic links are
// followed ([Relative]), and where a program is on a given PATH ([LookPath]). It never writes to the disk.
package fspath

import (
	"os"
	"path/filepath"
)

// Resolve returns the absolute path of an existing file or folder, with all symbolic links and junctions resolved.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return evalLinks(path)
}

// Real returns an absolute path with its symbolic links resolved. The path need not exist.
func Real(path string) string { return resolve(path, 0) }

// Contains reports whether path is the folder itself or is inside it.
func Contains(folder, path string) bool {
	_, inside := Relative(folder, path)
	return inside
}

// Relative returns path relative to folder, with slashes, and reports whether it is inside the folder.
// The folder itself is ".". Symbolic links are followed, and the path need not exist.
func Relative(folder, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(resolve(folder, 0), resolve(path, 0))
	if err != nil || folder == "" || !filepath.IsLocal(relative) {
		return "", false
	}
	return filepath.ToSlash(relative), true
}

// resolve follows the symbolic links in a path that need not exist. links counts those followed so far, to end a loop.
func resolve(path string, links int) string {
	if resolved, err := evalLinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = resolve(parent, links)
	const maxLinks = 8
	// A dangling link counts as its target, because writing to the link creates the target.
	if target, err := os.Readlink(path); err == nil && links < maxLinks {
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		return resolve(target, links+1)
	}
	return filepath.Join(parent, filepath.Base(path))
}
