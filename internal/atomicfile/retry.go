package atomicfile

import (
	"os"
	"time"
)

// maxRetryWait is how long an operation is tried again. A virus scanner or an indexer lets go of a file well within it.
const maxRetryWait = 2 * time.Second

// Retry calls an operation that renames or removes, again for a short while if it fails because a process has the file
// open. Only Windows fails for that, so elsewhere it calls the operation once.
func Retry(operation func() error) error { return retryWhile(isInUse, operation) }

// RetryOpen is like [Retry], for an operation that opens a file which another process may be replacing.
func RetryOpen(operation func() error) error { return retryWhile(isSharingViolation, operation) }

func retryWhile(isTransient func(error) bool, operation func() error) error {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := operation()
		if err == nil || !isTransient(err) || time.Since(began) > maxRetryWait {
			return err
		}
		time.Sleep(pause)
	}
}

// Rename is [os.Rename] with [Retry].
func Rename(from, to string) error { return Retry(func() error { return os.Rename(from, to) }) }

// Remove is [os.Remove] with [Retry].
func Remove(name string) error { return Retry(func() error { return os.Remove(name) }) }

// RemoveAll is [os.RemoveAll] with [Retry].
func RemoveAll(path string) error { return Retry(func() error { return os.RemoveAll(path) }) }
