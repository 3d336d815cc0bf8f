package shell

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"
)

// maxGlobEntries limits the directory entries that the globs of one line read, since a client waits for the hook.
const maxGlobEntries = 100_000

var (
	stars             = regexp.MustCompile(`\*\*+`)
	errTooManyEntries = errors.New("the line's globs have looked at too many names")
)

// glob returns the paths that match, or none once the line has read too many entries. As in Bash, ** means the same as *.
func (s *Script) glob(dir, pattern string) []string {
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(stars.ReplaceAllString(pattern, "*"))))
	base = filepath.FromSlash(base)
	if !filepath.IsAbs(base) {
		base = filepath.Join(dir, base)
	}
	files := countingFS{FS: s.system.DirFS(base), entries: &s.globEntries}
	found, _ := doublestar.Glob(files, pattern, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	for i, path := range found {
		found[i] = filepath.Join(base, path)
	}
	return found
}

// countingFS fails only when too many entries have been read. Like a shell, it treats what cannot be read as absent.
type countingFS struct {
	fs.FS
	entries *int
}

func (c countingFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if *c.entries > maxGlobEntries {
		return nil, errTooManyEntries
	}
	entries, _ := fs.ReadDir(c.FS, name)
	*c.entries += 1 + len(entries)
	return entries, nil
}

func (c countingFS) Stat(name string) (fs.FileInfo, error) {
	*c.entries++
	if *c.entries > maxGlobEntries {
		return nil, errTooManyEntries
	}
	info, err := fs.Stat(c.FS, name)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	return info, nil
}
