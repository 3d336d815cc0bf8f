// Package atomicfile replaces private files so that no reader, in any process,
// sees half of one.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the file, and makes its folders. The data is on disk before
// the name points to it.
func Write(path string, data []byte) error { return write(path, data, true) }

// WriteCache is Write without the wait for the disk, for files that carry a
// checksum and can be rebuilt.
func WriteCache(path string, data []byte) error { return write(path, data, false) }

func write(path string, data []byte, sync bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && sync {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
