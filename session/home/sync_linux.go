package home

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// SyncData waits until a file's content and length are on disk. It does not wait for the file's timestamps.
func SyncData(file afero.File) error {
	native, ok := file.(*os.File)
	if !ok {
		return file.Sync()
	}
	for {
		if err := syscall.Fdatasync(int(native.Fd())); err == nil {
			return nil
		} else if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "sync", Path: file.Name(), Err: err}
		}
	}
}

// StartSync makes the disk begin to write a file's bytes from an offset, and does not wait. It
// guarantees nothing: a call of [SyncData] must follow, and reports any failure.
func StartSync(file afero.File, from int64) {
	if native, ok := file.(*os.File); ok {
		_ = unix.SyncFileRange(int(native.Fd()), from, 0, unix.SYNC_FILE_RANGE_WRITE)
	}
}
