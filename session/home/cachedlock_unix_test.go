//go:build unix

package home

import (
	"os"
	"testing"
)

func TestALatchAndALockKeepEachOtherOutThoughTheFileIsReplaced(t *testing.T) {
	h := Home{Dir: t.TempDir()}
	var latch, other Latch
	defer latch.Close()
	defer other.Close()
	for range 2 {
		unlock, err := h.Lock(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		if latch.TryLock(h, "a") != nil {
			t.Fatal("the latch is taken beside the lock")
		}
		unlock()
		unlock = latch.TryLock(h, "a")
		if unlock == nil || other.TryLock(h, "a") != nil {
			t.Fatal("a free lock is not taken, or is taken twice")
		}
		unlock()
		if err := os.RemoveAll(h.Path("locks")); err != nil {
			t.Fatal(err)
		}
	}
}
