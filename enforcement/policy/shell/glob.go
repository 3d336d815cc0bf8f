package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"
)

// maxGlobbed bounds the names that the globs of one line look at, since a client waits for the hook.
const maxGlobbed = 100_000

var (
	stars      = regexp.MustCompile(`\*\*+`)
	errGlobbed = errors.New("the line's globs have looked at too many names")
)

// glob gives the paths that match, or none once the line has looked at too many. As in Bash, ** is only *.
func (s *Script) glob(dir, pattern string) []string {
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(stars.ReplaceAllString(pattern, "*"))))
	base = filepath.FromSlash(base)
	if !filepath.IsAbs(base) {
		base = filepath.Join(dir, base)
	}
	found, _ := doublestar.Glob(counted{os.DirFS(base), &s.globbed}, pattern, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	for i, path := range found {
		found[i] = filepath.Join(base, path)
	}
	return found
}

// counted fails only when too many names have been looked at. What cannot be read is not there, as for a shell.
type counted struct {
	fs.FS
	names *int
}

func (c counted) ReadDir(name string) ([]fs.DirEntry, error) {
	if *c.names > maxGlobbed {
		return nil, errGlobbed
	}
	entries, _ := fs.ReadDir(c.FS, name)
	*c.names += 1 + len(entries)
	return entries, nil
}

func (c counted) Stat(name string) (fs.FileInfo, error) {
	*c.names++
	if *c.names > maxGlobbed {
		return nil, errGlobbed
	}
	info, err := fs.Stat(c.FS, name)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	return info, nil
}
