// Package textfile reads a file from disk, up to a limit. Package textio does the decoding.
// Pure packages must not import this one.
package textfile

import (
	"errors"
	"io/fs"
	"os"

	"github.com/lockstep/lockstep/internal/textio"
)

// ReadBytes returns the bytes of a file that has at most limit of them. Its error is an [*fs.PathError].
func ReadBytes(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := textio.ReadAtMost(file, limit)
	if errors.Is(err, textio.TooLargeError(limit)) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// Read is like [ReadBytes], but decodes the file with [textio.Decode].
func Read(path string, limit int) ([]byte, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := textio.Decode(data)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}
