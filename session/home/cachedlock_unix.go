//go:build unix

package home

import (
	"os"

	"golang.org/x/sys/unix"
)

// CachedLock takes the same lock as [Home.Lock], but keeps the lock file open between uses, because opening it takes
// about a twentieth of a call's time. It is not safe for concurrent use.
type CachedLock struct{ file *os.File }

// TryLock takes the lock if it is free and its file exists. Otherwise it returns nil, and the caller falls back to
// [Home.Lock].
func (l *CachedLock) TryLock(h Home, name string) (unlock func()) {
	if l.file == nil {
		l.file, _ = os.Open(h.Path("locks", name))
		if l.file == nil {
			return nil
		}
	}
	descriptor := int(l.file.Fd())
	if unix.Flock(descriptor, unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil
	}
	// A lock on a file that was removed excludes nobody.
	var status unix.Stat_t
	if unix.Fstat(descriptor, &status) != nil || status.Nlink == 0 {
		l.Close()
		return nil
	}
	return func() { _ = unix.Flock(descriptor, unix.LOCK_UN) }
}

// Close closes the file, which releases the lock.
func (l *CachedLock) Close() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
