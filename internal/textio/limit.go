package textio

import (
	"fmt"
	"io"
	"io/fs"
)

// TooLargeError reports that an input has more bytes than its limit, which is the error's value.
type TooLargeError int

func (limit TooLargeError) Error() string {
	if limit < 1<<20 {
		return fmt.Sprintf("it is larger than the limit of %d KiB", limit>>10)
	}
	return fmt.Sprintf("it is larger than the limit of %d MiB", limit>>20)
}

// ReadAtMost reads r to its end without decoding it, or returns a [TooLargeError].
// If r is a file whose size exceeds the limit, nothing is read.
func ReadAtMost(r io.Reader, limit int) ([]byte, error) {
	if isLargerFile(r, limit) {
		return nil, TooLargeError(limit)
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, TooLargeError(limit)
	}
	return data, err
}

func isLargerFile(r io.Reader, limit int) bool {
	file, isFile := r.(fs.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Size() > int64(limit)
}
