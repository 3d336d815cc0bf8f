package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// Open opens a private file for writing, and makes it and its folder if need be.
func (h Home) Open(path string, flags int) (afero.File, error) {
	file, err := h.FS.OpenFile(path, flags|os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = h.FS.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil {
			file, err = h.FS.OpenFile(path, flags|os.O_WRONLY|os.O_CREATE, 0o600)
		}
	}
	return file, err
}

// Append adds to a file, and does not wait for the disk.
func (h Home) Append(path string, data []byte) error { return h.write(path, os.O_APPEND, data, false) }

// Write sets a file's content, and does not wait for the disk.
func (h Home) Write(path string, data []byte) error { return h.write(path, os.O_TRUNC, data, false) }

// WriteSynced sets a file's content and puts it on disk. A crash may leave a part, so it is for a draft.
func (h Home) WriteSynced(path string, data []byte) error {
	return h.write(path, os.O_TRUNC, data, true)
}

// Replace sets a file's content so that any crash leaves the old or the new.
// The caller's lock keeps other writers of that file away.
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

// SyncFolder puts a folder's entries on disk.
func (h Home) SyncFolder(path string) error { return atomicfile.SyncFolder(h.FS, path) }

// Names lists a folder. One that is not there is empty.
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

// Read returns a file's content. One that is not there is empty.
func (h Home) Read(path string) ([]byte, error) {
	data, err := afero.ReadFile(h.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
