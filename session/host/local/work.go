package local

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/stamp"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/dispatch"
)

// lookEvery is how often a working process looks for work that another has committed, or left behind.
const lookEvery = 400 * time.Millisecond

// work is the host's part in commands and timers. A session's work belongs to the process that holds a file lock for it:
// the one that committed it if that one works, and otherwise the first that looks. A crash frees the lock.
type work struct {
	*dispatch.Scheduler
	stopLooking context.CancelFunc
	stopped     chan struct{}
	afresh      atomic.Bool // the worker may now accept what it did not
}

// Work implements [host.Host].
func (h *Host) Work(worker host.Worker) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &work{Scheduler: dispatch.New(worker, h.claim, h.now), stopLooking: cancel, stopped: make(chan struct{})}
	if !h.work.CompareAndSwap(nil, w) {
		cancel()
		h.work.Load().afresh.Store(true)
		return
	}
	go func() {
		defer close(w.stopped)
		var recalled int64
		for seen := map[string]stamp.Stamp{}; ctx.Err() == nil; {
			if w.afresh.Swap(false) {
				for index := range seen {
					seen[index] = stamp.Stamp{}
				}
			}
			if next := slotOf(h.now()) + 1; next != recalled && h.recall(ctx, next) {
				recalled = next
			}
			seen = h.look(ctx, w, seen)
			select {
			case <-ctx.Done():
			case <-time.After(lookEvery):
			}
		}
	}()
}

func (h *Host) stopWork() {
	if w := h.work.Load(); w != nil {
		w.stopLooking()
		<-w.stopped
		w.Stop()
	}
}

func (h *Host) claim(index string) (func(), bool) { return h.home.TryLock(index + ".work") }

// look offers each marked session that is ours or nobody's, unless its record stands as it was last seen.
func (h *Host) look(ctx context.Context, w *work, before map[string]stamp.Stamp) map[string]stamp.Stamp {
	marked, _ := h.home.Names(h.home.Path("work"))
	seen := make(map[string]stamp.Stamp, len(marked))
	for index := range before {
		if _, err := h.home.FS.Stat(h.home.Path("work", index)); err != nil && w.Holds(index) {
			marked = append(marked, index) // another process has ended its work
		}
	}
	for _, index := range marked {
		now := stamp.Of(h.home.FS.Stat(h.home.Path("sessions", index, "history.jsonl")))
		if last, known := before[index]; known && last == now || (w.Holds(index) || h.unclaimed(index)) && h.offer(ctx, w, index) {
			seen[index] = now
		}
	}
	return seen
}

func (h *Host) unclaimed(index string) bool {
	release, free := h.claim(index)
	if free {
		release()
	}
	return free
}

// offer reports whether there is no need to look at the session again until it changes.
func (h *Host) offer(ctx context.Context, w *work, index string) (settled bool) {
	defer func() { _ = recover() }() // the session's next call reports the fault
	locked, err := h.Lock(ctx, index)
	if err != nil {
		w.Forget(index)
		return errors.Is(err, host.ErrNotFound) || host.IsDamage(err)
	}
	defer locked.Release()
	s := locked.(*session)
	s.findMarkers() // a timer that this process knew as distant may have come near
	return s.offerWork()
}

// markWork comes before the commit that makes the work, so that no crash leaves work that nobody finds.
func (s *session) markWork() error {
	marker, soon := s.workMarker()
	if marker == s.marked {
		return nil
	}
	if marker != "" {
		if _, err := s.home.FS.Stat(marker); err != nil {
			if err := s.home.Write(marker, nil); err != nil {
				return err
			}
		}
	}
	s.outdated = s.marked
	s.marked = marker
	s.soon = soon
	return nil
}

// offerWork comes after a commit or a load. It reports whether this process has the work, or needs not.
func (s *session) offerWork() (settled bool) {
	if s.outdated != "" {
		_ = s.home.FS.Remove(s.outdated)
		s.outdated = ""
	}
	w := s.host.work.Load()
	if w == nil {
		return false
	}
	if !s.soon {
		w.Forget(s.index)
		return true
	}
	return !w.Offer(s.c) || w.Holds(s.index)
}

// findMarkers comes after a load, since another process may have moved them.
func (s *session) findMarkers() {
	s.marked = s.home.Path("work", s.index)
	s.outdated = ""
	s.soon = true
	if _, err := s.home.FS.Stat(s.marked); err != nil {
		s.marked = ""
		s.soon = false
	}
	_ = s.markWork()
}
