//go:build unix

package tree

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openFlags keeps a link or a pipe that took a file's place from being read.
const openFlags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK

// list returns the entries of a folder. A hash spends most of its time here, so it stats
// each file relative to the open folder, which spares the kernel a path walk.
func list(dir string) ([]entry, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	fd, err := unix.Open(dir, flags, 0) // os.Open would spend five more calls on the poller
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Open(dir, flags, 0)
	}
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, len(names))
	for _, name := range names {
		var st unix.Stat_t
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		for errors.Is(err, unix.EINTR) {
			err = unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		}
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return nil, err
		}
		e := entry{name: name, stat: fileStat{modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), size: st.Size, inode: int64(st.Ino)}}
		switch kind := st.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR:
			e.mode = modeFolder
			e.stat = fileStat{}
		case kind == unix.S_IFLNK:
			e.mode = modeSymlink
		case kind == unix.S_IFREG && st.Mode&unix.S_IXUSR != 0:
			e.mode = modeExecutable
		case kind == unix.S_IFREG:
			e.mode = modeFile
		}
		entries = append(entries, e)
	}
	return entries, nil
}
