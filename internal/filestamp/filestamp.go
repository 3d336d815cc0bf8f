// Package filestamp detects that a file has changed from its size, times and inode. It never reads the file.
package filestamp

import (
	"io/fs"
	"time"
)

// clockTick is longer than the resolution of the clock that kernels use for file times.
const clockTick = 20 * time.Millisecond

// Stamp identifies one version of a file. Compare stamps with ==. The zero value is a file that does not exist.
type Stamp struct {
	Exists   bool
	Size     int64
	modified int64
	changed  int64
	inode    uint64
}

// Of returns the stamp for the results of a Stat call.
func Of(info fs.FileInfo, err error) Stamp {
	if err != nil {
		return Stamp{}
	}
	s := Stamp{Exists: true, Size: info.Size(), modified: info.ModTime().UnixNano()}
	s.changed, s.inode = changeTimeAndInode(info)
	return s
}

// IsRecent reports whether the file was written so recently that another write now could leave its stamp unchanged.
func (s Stamp) IsRecent(now time.Time) bool {
	window := clockTick
	if s.modified%int64(time.Second) == 0 {
		window = 2 * time.Second // a file system that stores whole seconds
	}
	age := now.Sub(time.Unix(0, s.modified))
	return s.Exists && age < window && age > -window
}
