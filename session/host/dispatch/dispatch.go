// Package dispatch runs backlogs in the memory of one process, for a host that has no queue of its own.
//
// It keeps nothing that matters: a new [Scheduler] that is offered the open cases goes on where another stopped.
//
// This package is not part of the promised API.
package dispatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// longestNap bounds a timer's sleep, whose clock stands still while a laptop is shut.
	longestNap = 10 * time.Second
	afterError = 2 * time.Second
)

// Claim keeps other processes from a session's work until it is released. It does not wait.
type Claim func(index string) (release func(), ok bool)

// Scheduler calls a worker for the backlogs that it is offered. It is safe for concurrent use.
type Scheduler struct {
	worker host.Worker
	claim  Claim
	now    func() time.Time
	ctx    context.Context
	cancel context.CancelFunc
	calls  sync.WaitGroup

	mu   sync.Mutex
	held map[string]*held
}

// held is a session whose claim this process has.
type held struct {
	index   string
	backlog host.Backlog
	running map[engine.Key]bool
	alarm   *time.Timer
	waking  bool
	release func()
}

// New returns a scheduler with nothing to do yet.
func New(worker host.Worker, claim Claim, now func() time.Time) *Scheduler {
	s := &Scheduler{worker: worker, claim: claim, now: now, held: map[string]*held{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Offer takes a case as it is committed. The caller holds its lock, so that offers arrive in order.
// It reports false if the worker does not accept the session.
func (s *Scheduler) Offer(c host.State) (accepted bool) {
	index := c.Start().Session
	backlog := c.Backlog()
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.held[index]
	if h == nil {
		if backlog.Empty() || s.ctx.Err() != nil {
			return true
		}
		if !s.worker.Accepts(c) {
			return false
		}
		release, ok := s.claim(index)
		if !ok {
			return true
		}
		h = &held{index: index, running: map[engine.Key]bool{}, release: release}
		s.held[index] = h
	}
	h.backlog = backlog
	s.review(h)
	return true
}

// Holds tells whether the session's work is this scheduler's.
func (s *Scheduler) Holds(index string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[index] != nil
}

// Forget gives up a session that is gone.
func (s *Scheduler) Forget(index string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.held[index]; h != nil {
		h.backlog = host.Backlog{}
		s.review(h)
	}
}

// Stop aborts what is in flight, waits for it, and releases every claim.
func (s *Scheduler) Stop() {
	s.mu.Lock()
	s.cancel()
	for _, h := range s.held {
		s.review(h)
	}
	s.mu.Unlock()
	s.calls.Wait()
}

// review brings what runs in line with the backlog. The caller holds the mutex.
func (s *Scheduler) review(h *held) {
	if s.held[h.index] != h {
		return
	}
	if s.ctx.Err() != nil {
		h.backlog = host.Backlog{}
	}
	for _, key := range h.backlog.Commands {
		if !h.running[key] {
			h.running[key] = true
			s.start(h, func() error { return s.worker.CarryOut(s.ctx, h.index, key) },
				func() bool { return slices.Contains(h.backlog.Commands, key) }, func() { delete(h.running, key) })
		}
	}
	if h.alarm != nil {
		h.alarm.Stop()
	}
	switch left := h.backlog.Due.Sub(s.now()); {
	case h.waking:
	case h.backlog.Empty() && len(h.running) == 0:
		delete(s.held, h.index)
		h.release()
	case h.backlog.Due.IsZero():
	case left > 0:
		h.alarm = time.AfterFunc(min(left, longestNap), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.review(h)
		})
	default:
		due := h.backlog.Due
		h.waking = true
		s.start(h, func() error { return s.worker.Wake(s.ctx, h.index) }, func() bool { return h.backlog.Due.Equal(due) }, func() { h.waking = false })
	}
}

// start makes a call in the background. One that fails, and is still owed, is not made again at once.
func (s *Scheduler) start(h *held, call func() error, owed func() bool, done func()) {
	s.calls.Go(func() {
		err := call()
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil && owed() {
			s.mu.Unlock()
			select {
			case <-s.ctx.Done():
			case <-time.After(afterError):
			}
			s.mu.Lock()
		}
		done()
		s.review(h)
	})
}
