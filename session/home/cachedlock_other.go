//go:build !unix

package home

// CachedLock does nothing on this system, where an open file would keep other processes from removing it.
type CachedLock struct{}

// TryLock always returns nil, so the caller falls back to [Home.Lock].
func (*CachedLock) TryLock(Home, string) (unlock func()) { return nil }

// Close does nothing.
func (*CachedLock) Close() {}
