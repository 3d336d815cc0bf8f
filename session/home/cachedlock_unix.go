//go:build unix

package home

import (
	"os"

	"golang.org/x/sys/unix"
)

// Latch takes the same lock as [Home.Lock] through a file that stays open, since
// opening it costs a twentieth of a call. It serves one goroutine at a time.
type Latch struct{ file *os.File }

// TryLock gives nil unless the lock is free and its file is there. [Home.Lock] deals with the rest.
func (l *Latch) TryLock(h Home, name string) (unlock func()) {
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
	// A file that was removed keeps nobody out.
	var status unix.Stat_t
	if unix.Fstat(descriptor, &status) != nil || status.Nlink == 0 {
		l.Close()
		return nil
	}
	return func() { _ = unix.Flock(descriptor, unix.LOCK_UN) }
}

// Close lets go of the file, and so of the lock.
func (l *Latch) Close() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
