//go:build unix

package home

import (
	"os"
	"testing"
)

func TestCachedLockAndLockExcludeEachOtherAfterTheFileIsReplaced(t *testing.T) {
	h := Home{Dir: t.TempDir()}
	var cached, other CachedLock
	defer cached.Close()
	defer other.Close()
	for range 2 {
		unlock, err := h.Lock(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		if cached.TryLock(h, "a") != nil {
			t.Fatal("the cached lock was taken while the lock was held")
		}
		unlock()
		unlock = cached.TryLock(h, "a")
		if unlock == nil || other.TryLock(h, "a") != nil {
			t.Fatal("a free lock is not taken, or is taken twice")
		}
		unlock()
		if err := os.RemoveAll(h.Path("locks")); err != nil {
			t.Fatal(err)
		}
	}
}
