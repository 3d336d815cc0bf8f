package raft

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/dispatch"
)

const (
	// pollInterval is how often the leader reads the list of sessions with due work.
	pollInterval = 250 * time.Millisecond
	// timerHorizon is how soon a timer must be due for the leader to keep it in memory.
	timerHorizon = time.Second
	// revisitDelay is how long the leader ignores a session whose work it could not take on.
	revisitDelay = 30 * time.Second
	// loaderCount is how many sessions the leader loads at once.
	loaderCount = 16
)

// work runs commands and timers during one term as the leader.
type work struct {
	*dispatch.Scheduler
	toLoad chan string
	// mu guards skipUntil, which says until when each session is ignored because it is being loaded or was refused.
	mu        sync.Mutex
	skipUntil map[string]time.Time
}

// Work implements [host.Host]. A process does the work only while it is the leader.
func (h *Store) Work(worker host.Worker) {
	if h.node != nil {
		h.started.Do(func() {
			h.working.Go(func() { h.node.WhileLeading(h.ctx, func(ctx context.Context) { h.lead(ctx, worker) }) })
		})
	}
}

// lead runs the sessions' work until ctx ends.
func (h *Store) lead(ctx context.Context, worker host.Worker) {
	alwaysClaim := func(string) (func(), bool) { return func() {}, true } // Only the leader works.
	w := &work{
		Scheduler: dispatch.New(worker, alwaysClaim, h.now),
		toLoad:    make(chan string, 1024),
		skipUntil: map[string]time.Time{},
	}
	h.work.Store(w)
	var loaders sync.WaitGroup
	for range loaderCount {
		loaders.Go(func() {
			for {
				select {
				case index := <-w.toLoad:
					h.loadAndOffer(ctx, w, index)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	for ctx.Err() == nil {
		due, _ := h.machine.Due(h.now().Add(timerHorizon)) // This fails only if the node has halted, which ends its leadership.
		for _, index := range w.unclaimed(due) {
			select {
			case w.toLoad <- index:
			case <-ctx.Done():
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	h.work.Store(nil)
	w.Stop()
	loaders.Wait()
}

// unclaimed returns the due sessions that are neither scheduled nor being skipped, and starts to skip them.
func (w *work) unclaimed(due []string) (indexes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for index, until := range w.skipUntil {
		if now.After(until) {
			delete(w.skipUntil, index)
		}
	}
	for _, index := range due {
		if _, skipped := w.skipUntil[index]; !skipped && !w.Holds(index) {
			indexes = append(indexes, index)
			w.skipUntil[index] = now.Add(revisitDelay)
		}
	}
	return indexes
}

// loadAndOffer loads a session and offers its work to the scheduler.
func (h *Store) loadAndOffer(ctx context.Context, w *work, index string) {
	defer func() { _ = recover() }() // The session's next call reports the panic.
	locked, err := h.Lock(ctx, index)
	if err == nil {
		defer locked.Release()
	}
	if errors.Is(err, host.ErrNotFound) || host.IsDamage(err) {
		w.Forget(index)
		return
	}
	if err == nil && !h.offer(locked.State()) {
		return // This process cannot do the work, so keep skipping the session.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.skipUntil, index)
}

// noticeRemoteCommit makes the leader load a session that another node has changed, if that may have created or
// finished work.
func (h *Store) noticeRemoteCommit(index string) {
	if w := h.work.Load(); w != nil && (w.Holds(index) || h.machine.IsDue(index, h.now().Add(timerHorizon))) {
		select {
		case w.toLoad <- index:
		default: // The next poll finds it.
		}
	}
}

// offer passes a backlog to the scheduler after each load and commit. It returns false if the session has work that
// this process cannot do.
func (h *Store) offer(state host.State) bool {
	w := h.work.Load()
	if w == nil {
		return true
	}
	if backlog := state.Backlog(); len(backlog.Commands) == 0 && backlog.Due.After(h.now().Add(timerHorizon)) {
		w.Forget(state.Start().Session)
		return true
	}
	return w.Offer(state)
}
