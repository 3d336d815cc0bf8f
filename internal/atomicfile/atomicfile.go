// Package atomicfile replaces files so that no reader, in any process, sees half of one: it writes a temporary file
// in the same folder, and renames it. [Write] does that in one call. [Create] is for a caller that needs another
// file system or mode, streams its data, or prepares several files before it replaces any.
// It never writes to the target file itself.
//
// [Rename], [Remove] and [RemoveAll] replace the functions of package os, which fail on Windows while any process has the file open.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// File is an open file, such as an [os.File] or an afero.File.
type File interface {
	io.WriteCloser
	Sync() error
}

// FS is a file system whose files are of type F. [OS], [os.Root] and afero.Fs implement it.
type FS[F File] interface {
	OpenFile(name string, flag int, mode fs.FileMode) (F, error)
	Rename(from, to string) error
	Remove(name string) error
}

// OS is the operating system's file system.
type OS struct{}

// OpenFile calls [os.OpenFile].
func (OS) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, mode)
}

// Rename calls [os.Rename].
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove calls [os.Remove].
func (OS) Remove(name string) error { return os.Remove(name) }

// Temp is a temporary file that will replace a target file. Defer [Temp.Discard], write to File, and call [Temp.Commit].
type Temp[F File] struct {
	File F
	// SkipSync leaves out the wait for the disk, so a crash may leave the target incomplete.
	SkipSync bool

	fsys              FS[F]
	path, target      string
	closed, committed bool
}

// Create opens a temporary file with a random name in the target's folder, which must exist. The umask applies to mode.
func Create[F File](fsys FS[F], target string, mode fs.FileMode) (*Temp[F], error) {
	path := filepath.Join(filepath.Dir(target), ".tmp-"+rand.Text())
	return open(fsys, path, target, os.O_EXCL, mode)
}

// CreateLocked is like [Create], for a caller whose lock keeps other writers away from the target. The
// temporary file has a fixed name, so the next write reuses one that a crash left behind.
func CreateLocked[F File](fsys FS[F], target string, mode fs.FileMode) (*Temp[F], error) {
	return open(fsys, target+".new", target, os.O_TRUNC, mode)
}

func open[F File](fsys FS[F], path, target string, flag int, mode fs.FileMode) (*Temp[F], error) {
	file, err := fsys.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, mode)
	if err != nil {
		return nil, err
	}
	return &Temp[F]{File: file, fsys: fsys, path: path, target: target}, nil
}

// Path returns the path of the temporary file.
func (t *Temp[F]) Path() string { return t.path }

// Close syncs and closes the temporary file, and leaves the target as it is. After an error, call only [Temp.Discard].
func (t *Temp[F]) Close() error {
	if t.closed {
		return nil
	}
	if !t.SkipSync {
		if err := t.File.Sync(); err != nil {
			return err
		}
	}
	t.closed = true
	return t.File.Close()
}

// Commit calls [Temp.Close] if necessary, and then replaces the target. To make the new name durable too, call [SyncFolder].
func (t *Temp[F]) Commit() error {
	if err := t.Close(); err != nil {
		return err
	}
	if err := Retry(func() error { return t.fsys.Rename(t.path, t.target) }); err != nil {
		return err
	}
	t.committed = true
	return nil
}

// Discard removes the temporary file, unless it was committed.
func (t *Temp[F]) Discard() {
	if !t.closed {
		t.closed = true
		_ = t.File.Close()
	}
	if !t.committed {
		_ = Retry(func() error { return t.fsys.Remove(t.path) })
	}
}

// WriteAndCommit writes data and commits it. After a failure, it discards the temporary file.
func (t *Temp[F]) WriteAndCommit(data []byte) error {
	defer t.Discard()
	if _, err := t.File.Write(data); err != nil {
		return err
	}
	return t.Commit()
}

// SyncFolder waits until a folder's entries are on disk.
func SyncFolder[F File](fsys FS[F], path string) error {
	if runtime.GOOS == "windows" { // Windows cannot open a folder to sync it, and journals a rename by itself.
		return nil
	}
	folder, err := fsys.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	err = folder.Sync()
	return errors.Join(err, folder.Close())
}

// Write replaces a file that only its owner may read, and creates its folders. The data is on disk before the name points to it.
func Write(path string, data []byte) error {
	temp, err := createPrivate(path)
	if err != nil {
		return err
	}
	return temp.WriteAndCommit(data)
}

// WriteCache is like [Write], but does not wait for the disk. It is for files that carry a checksum and can be rebuilt.
func WriteCache(path string, data []byte) error {
	temp, err := createPrivate(path)
	if err != nil {
		return err
	}
	temp.SkipSync = true
	return temp.WriteAndCommit(data)
}

func createPrivate(path string) (*Temp[*os.File], error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return Create(OS{}, path, 0o600)
}
