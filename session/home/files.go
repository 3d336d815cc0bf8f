package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// Open opens a file for writing. It creates the file and its folder if necessary, readable only by their owner.
func (h Home) Open(path string, flags int) (afero.File, error) {
	flags |= os.O_WRONLY | os.O_CREATE
	file, err := h.FS.OpenFile(path, flags, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := h.FS.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return h.FS.OpenFile(path, flags, 0o600)
}

// Append adds to a file, and does not wait for the disk.
func (h Home) Append(path string, data []byte) error { return h.write(path, os.O_APPEND, data, false) }

// Write sets a file's content, and does not wait for the disk.
func (h Home) Write(path string, data []byte) error { return h.write(path, os.O_TRUNC, data, false) }

// WriteSynced sets a file's content and waits for the disk. A crash may leave part of it, so use it only in a
// temporary folder.
func (h Home) WriteSynced(path string, data []byte) error {
	return h.write(path, os.O_TRUNC, data, true)
}

// Replace sets a file's content durably and atomically: a crash leaves either the old content or the new. The caller
// must hold a lock that excludes other writers of the file.
func (h Home) Replace(path string, data []byte) error {
	if err := h.FS.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := atomicfile.CreateLocked(h.FS, path, 0o600)
	if err != nil {
		return err
	}
	if err := temp.WriteAndCommit(data); err != nil {
		return err
	}
	return h.SyncFolder(filepath.Dir(path))
}

func (h Home) write(path string, flags int, data []byte, sync bool) error {
	file, err := h.Open(path, flags)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// SyncFolder waits until a folder's entries are on disk.
func (h Home) SyncFolder(path string) error { return atomicfile.SyncFolder(h.FS, path) }

// Names returns the names in a folder, or nil if it does not exist.
func (h Home) Names(path string) ([]string, error) {
	folder, err := h.FS.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// Read returns a file's content, or nil if it does not exist.
func (h Home) Read(path string) ([]byte, error) {
	data, err := afero.ReadFile(h.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
