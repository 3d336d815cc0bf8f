package home

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"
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
