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
	// lookEvery is how often the leader reads the list of what is due.
	lookEvery = 250 * time.Millisecond
	// horizon is how soon a timer must be due for the leader to hold it in memory.
	horizon = time.Second
	// lookAgain is when the leader returns to a session that it could not take on.
	lookAgain = 30 * time.Second
	mostLooks = 16
)

// work is the commands and timers of one term as the leader.
type work struct {
	*dispatch.Scheduler
	noticed chan string
	// passed holds, by index, until when a session is left alone: one that is being looked at, or cannot be taken on.
	mu     sync.Mutex
	passed map[string]time.Time
}

// Work implements [host.Host]. A process works for as long as it leads.
func (h *Store) Work(worker host.Worker) {
	if h.node != nil {
		h.started.Do(func() {
			h.working.Go(func() { h.node.WhileLeading(h.ctx, func(ctx context.Context) { h.lead(ctx, worker) }) })
		})
	}
}

func (h *Store) lead(ctx context.Context, worker host.Worker) {
	w := &work{Scheduler: dispatch.New(worker, func(string) (func(), bool) { return func() {}, true }, h.now),
		noticed: make(chan string, 1024), passed: map[string]time.Time{}}
	h.work.Store(w)
	var lookers sync.WaitGroup
	for range mostLooks {
		lookers.Go(func() {
			for {
				select {
				case index := <-w.noticed:
					h.look(ctx, w, index)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	for ctx.Err() == nil {
		due, _ := h.state.Due(h.now().Add(horizon)) // a node that halts loses the lead
		for _, index := range w.unattended(due) {
			select {
			case w.noticed <- index:
			case <-ctx.Done():
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookEvery):
		}
	}
	h.work.Store(nil)
	w.Stop()
	lookers.Wait()
}

func (w *work) unattended(due []string) (indexes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for index, until := range w.passed {
		if now.After(until) {
			delete(w.passed, index)
		}
	}
	for _, index := range due {
		if _, passed := w.passed[index]; !passed && !w.Holds(index) {
			indexes = append(indexes, index)
			w.passed[index] = now.Add(lookAgain)
		}
	}
	return indexes
}

func (h *Store) look(ctx context.Context, w *work, index string) {
	defer func() { _ = recover() }() // the session's next call reports the fault
	locked, err := h.Lock(ctx, index)
	if err == nil {
		defer locked.Release()
	}
	if errors.Is(err, host.ErrNotFound) || host.IsDamage(err) {
		w.Forget(index)
	} else if err != nil || h.offer(locked.State()) {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.passed, index)
	}
}

// notice has the leader look at a session that another node has moved, if that may have made work or ended some.
func (h *Store) notice(index string) {
	if w := h.work.Load(); w != nil && (w.Holds(index) || h.state.IsDue(index, h.now().Add(horizon))) {
		select {
		case w.noticed <- index:
		default: // the list of what is due has it
		}
	}
}

// offer follows each load and commit. It reports false if the session has work that this process cannot do.
func (h *Store) offer(c host.State) bool {
	w := h.work.Load()
	if w == nil {
		return true
	}
	if backlog := c.Backlog(); len(backlog.Commands) == 0 && backlog.Due.After(h.now().Add(horizon)) {
		w.Forget(c.Start().Session)
		return true
	}
	return w.Offer(c)
}
