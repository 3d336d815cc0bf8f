package local

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/dispatch"
)

// pollInterval is how often a working process looks for work that another process has committed or left behind.
const pollInterval = 400 * time.Millisecond

// work runs the host's commands and timers. A session's work belongs to the process that holds a file lock for it: the
// process that committed the work if it has a worker, and otherwise the first to find it. A crash releases the lock.
type work struct {
	*dispatch.Scheduler
	stopPolling context.CancelFunc
	stopped     chan struct{}
	recheckAll  atomic.Bool // The worker may now accept sessions that it refused before.
}

// Work implements [host.Host].
func (h *Host) Work(worker host.Worker) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &work{Scheduler: dispatch.New(worker, h.claim, h.now), stopPolling: cancel, stopped: make(chan struct{})}
	if !h.work.CompareAndSwap(nil, w) {
		cancel()
		h.work.Load().recheckAll.Store(true)
		return
	}
	go h.poll(ctx, w)
}

// poll looks for work until ctx ends.
func (h *Host) poll(ctx context.Context, w *work) {
	defer close(w.stopped)
	var promotedSlot int64
	seen := map[string]filestamp.Stamp{}
	for ctx.Err() == nil {
		if w.recheckAll.Swap(false) {
			for index := range seen {
				seen[index] = filestamp.Stamp{}
			}
		}
		if next := slotOf(h.now()) + 1; next != promotedSlot && h.promoteTimers(ctx, next) {
			promotedSlot = next
		}
		seen = h.pollWork(ctx, w, seen)
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

func (h *Host) stopWork() {
	if w := h.work.Load(); w != nil {
		w.stopPolling()
		<-w.stopped
		w.Stop()
	}
}

func (h *Host) claim(index string) (func(), bool) { return h.home.TryLock(index + ".work") }

// pollWork offers the worker each marked session that no other process has claimed, unless its record is unchanged
// since the last poll. It takes and returns the stamps of the records that need no further attention.
func (h *Host) pollWork(ctx context.Context, w *work, before map[string]filestamp.Stamp) map[string]filestamp.Stamp {
	marked, _ := h.home.Names(h.home.Path("work"))
	seen := make(map[string]filestamp.Stamp, len(marked))
	for index := range before {
		if _, err := h.home.FS.Stat(h.home.Path("work", index)); err != nil && w.Holds(index) {
			marked = append(marked, index) // Another process has finished its work.
		}
	}
	for _, index := range marked {
		now := filestamp.Of(h.home.FS.Stat(h.home.Path("sessions", index, "history.jsonl")))
		if last, known := before[index]; known && last == now {
			seen[index] = now
			continue
		}
		if !w.Holds(index) && !h.unclaimed(index) {
			continue
		}
		if h.offer(ctx, w, index) {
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

// offer loads a session and offers its work. It reports whether the session can be ignored until it changes.
func (h *Host) offer(ctx context.Context, w *work, index string) (handled bool) {
	defer func() { _ = recover() }() // The session's next call reports the panic.
	locked, err := h.Lock(ctx, index)
	if err != nil {
		w.Forget(index)
		return errors.Is(err, host.ErrNotFound) || host.IsDamage(err)
	}
	defer locked.Release()
	s := locked.(*session)
	s.findMarkers() // A timer that was distant may be near by now.
	return s.offerWork()
}

// markWork creates the marker for the session's work. Call it before the commit that creates the work, so that a crash
// never leaves work that nobody finds.
func (s *session) markWork() error {
	marker, workIsNear := s.workMarker()
	if marker == s.workMarkerPath {
		return nil
	}
	if marker != "" {
		if _, err := s.home.FS.Stat(marker); err != nil {
			if err := s.home.Write(marker, nil); err != nil {
				return err
			}
		}
	}
	s.staleMarker = s.workMarkerPath
	s.workMarkerPath = marker
	s.workIsNear = workIsNear
	return nil
}

// offerWork passes the backlog to the scheduler after a commit or a load. It reports whether this process has claimed
// the work, or has no need to.
func (s *session) offerWork() (handled bool) {
	if s.staleMarker != "" {
		_ = s.home.FS.Remove(s.staleMarker)
		s.staleMarker = ""
	}
	w := s.host.work.Load()
	if w == nil {
		return false
	}
	if !s.workIsNear {
		w.Forget(s.index)
		return true
	}
	accepted := w.Offer(s.state)
	return !accepted || w.Holds(s.index)
}

// findMarkers finds and corrects the work marker after a load, because another process may have moved it.
func (s *session) findMarkers() {
	s.workMarkerPath = s.home.Path("work", s.index)
	s.staleMarker = ""
	s.workIsNear = true
	if _, err := s.home.FS.Stat(s.workMarkerPath); err != nil {
		s.workMarkerPath = ""
		s.workIsNear = false
	}
	_ = s.markWork()
}
