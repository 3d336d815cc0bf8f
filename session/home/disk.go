package home

import (
	"io/fs"
	"os"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// Disk is the operating system's file system. On Windows it waits briefly for another process to let go of a file.
type Disk struct{ afero.OsFs }

// Rename implements [afero.Fs].
func (Disk) Rename(from, to string) error { return atomicfile.Rename(from, to) }

// Remove implements [afero.Fs].
func (Disk) Remove(name string) error { return atomicfile.Remove(name) }

// RemoveAll implements [afero.Fs].
func (Disk) RemoveAll(path string) error { return atomicfile.RemoveAll(path) }

// Open implements [afero.Fs].
func (d Disk) Open(name string) (afero.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

// OpenFile implements [afero.Fs].
func (d Disk) OpenFile(name string, flag int, mode fs.FileMode) (file afero.File, err error) {
	err = atomicfile.RetryOpen(func() error {
		file, err = d.OsFs.OpenFile(name, flag, mode)
		return err
	})
	return file, err
}
