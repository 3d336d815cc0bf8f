// Package homepath writes paths below a user's home directory with "~", so that a record which is shared does not
// show where, or under which name, its author works. Start at [Dir].
package homepath

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// resolved caches the result of [Dir] for each value of the environment's variable.
var resolved sync.Map

// Dir returns the user's home directory with no symbolic link in it. It returns "" if there is none, or if it is the
// root of a file system.
func Dir() string {
	dir, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	if cached, found := resolved.Load(dir); found {
		return cached.(string)
	}
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		target = filepath.Clean(dir)
	}
	if target == filepath.Dir(target) {
		target = ""
	}
	resolved.Store(dir, target)
	return target
}

// Spellings returns the ways in which a program may print the user's home directory.
func Spellings() []string {
	if Dir() == "" {
		return nil
	}
	dir, _ := os.UserHomeDir()
	return []string{Dir(), filepath.Clean(dir)}
}

// Shorten replaces one of the home directories at the start of a path with "~". The paths may be from another
// operating system.
func Shorten(path string, homes ...string) string {
	for _, home := range homes {
		if rest, found := cutFolder(path, home); found {
			return "~" + rest
		}
	}
	return path
}

// Expand undoes [Shorten].
func Expand(path, home string) string {
	if rest, found := cutFolder(path, "~"); found && home != "" {
		return home + rest
	}
	return path
}

// cutFolder returns what follows a folder in a path, with its separator.
func cutFolder(path, folder string) (rest string, found bool) {
	rest, found = strings.CutPrefix(path, folder)
	return rest, found && folder != "" && (rest == "" || rest[0] == '/' || rest[0] == '\\')
}
