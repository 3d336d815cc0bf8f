//go:build !unix

package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/filekind"
)

const openFlags = os.O_RDONLY

func list(dir string) ([]entry, error) {
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, len(found))
	for _, f := range found {
		info, err := f.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entryOf(dir, info))
	}
	return entries, nil
}

// entryOf describes a member of a folder as git sees it, which follows a junction as if it were a folder.
func entryOf(dir string, info fs.FileInfo) entry {
	e := entry{name: info.Name(), stat: fileStat{modified: info.ModTime().UnixNano(), size: info.Size()}}
	switch {
	case info.IsDir() || filekind.IsJunction(info) && !leadsBack(filepath.Join(dir, info.Name())):
		e.mode = modeFolder
		e.stat = fileStat{}
	case info.Mode()&fs.ModeSymlink != 0:
		e.mode = modeSymlink
	case filekind.IsFile(info):
		e.mode = modeFile
	}
	return e
}

// leadsBack reports whether a junction leads to a folder on the way to it, so that following it would never end.
func leadsBack(junction string) bool {
	target, err := os.Stat(junction)
	if err != nil {
		return false
	}
	for folder := junction; folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		if above, err := os.Stat(folder); err == nil && os.SameFile(above, target) {
			return true
		}
	}
	return false
}
