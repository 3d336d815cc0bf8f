//go:build !unix

package home

// Latch keeps no file open here, where that would keep others from removing it.
type Latch struct{}

// TryLock leaves all to [Home.Lock].
func (*Latch) TryLock(Home, string) (unlock func()) { return nil }

// Close has nothing to do.
func (*Latch) Close() {}
