//go:build !unix

package tree

import (
	"errors"
	"io/fs"
	"os"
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
		e := entry{name: f.Name(), stat: fileStat{modified: info.ModTime().UnixNano(), size: info.Size()}}
		switch {
		case info.IsDir():
			e.mode = modeFolder
			e.stat = fileStat{}
		case info.Mode()&fs.ModeSymlink != 0:
			e.mode = modeSymlink
		case info.Mode().IsRegular():
			e.mode = modeFile
		}
		entries = append(entries, e)
	}
	return entries, nil
}
