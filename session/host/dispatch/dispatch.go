// Package dispatch runs backlogs in the memory of one process, for a host that has no queue of its own.
//
// Start with [Scheduler.Offer]. The package must never be the only holder of anything: a new [Scheduler] that
// is offered the open sessions continues where another stopped.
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
	// maxSleep limits a timer's sleep, because the monotonic clock stops while a laptop is suspended.
	maxSleep   = 10 * time.Second
	retryDelay = 2 * time.Second
)

// Claim tries to keep other processes from doing a session's work, until release is called. It does not wait.
type Claim func(index string) (release func(), ok bool)

// Scheduler calls a worker for the backlogs that it is offered. It is safe for concurrent use.
type Scheduler struct {
	worker host.Worker
	claim  Claim
	now    func() time.Time
	ctx    context.Context
	cancel context.CancelFunc
	calls  sync.WaitGroup

	mu      sync.Mutex
	claimed map[string]*claimedSession
}

// claimedSession is a session whose work this process has claimed.
type claimedSession struct {
	index   string
	backlog host.Backlog
	running map[engine.Key]bool
	timer   *time.Timer
	waking  bool
	release func()
}

// New returns a scheduler with nothing to do yet.
func New(worker host.Worker, claim Claim, now func() time.Time) *Scheduler {
	s := &Scheduler{worker: worker, claim: claim, now: now, claimed: map[string]*claimedSession{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Offer schedules the backlog of a committed state. The caller must hold the session's lock, so that offers arrive in
// order. It returns false if the worker does not accept the session.
func (s *Scheduler) Offer(state host.State) (accepted bool) {
	index := state.Start().Session
	backlog := state.Backlog()
	s.mu.Lock()
	defer s.mu.Unlock()
	session := s.claimed[index]
	if session == nil {
		if backlog.Empty() || s.ctx.Err() != nil {
			return true
		}
		if !s.worker.Accepts(state) {
			return false
		}
		release, ok := s.claim(index)
		if !ok {
			return true
		}
		session = &claimedSession{index: index, running: map[engine.Key]bool{}, release: release}
		s.claimed[index] = session
	}
	session.backlog = backlog
	s.reconcile(session)
	return true
}

// Holds reports whether this scheduler has claimed the session's work.
func (s *Scheduler) Holds(index string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.claimed[index] != nil
}

// Forget drops a session's backlog, and releases its claim once nothing of it is running.
func (s *Scheduler) Forget(index string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.claimed[index]; session != nil {
		session.backlog = host.Backlog{}
		s.reconcile(session)
	}
}

// Stop aborts what is in flight, waits for it, and releases every claim.
func (s *Scheduler) Stop() {
	s.mu.Lock()
	s.cancel()
	for _, session := range s.claimed {
		s.reconcile(session)
	}
	s.mu.Unlock()
	s.calls.Wait()
}

// reconcile starts the calls that the backlog needs, and releases the claim if it needs none. The caller must hold
// s.mu.
func (s *Scheduler) reconcile(session *claimedSession) {
	if s.claimed[session.index] != session {
		return
	}
	if s.ctx.Err() != nil {
		session.backlog = host.Backlog{}
	}
	for _, key := range session.backlog.Commands {
		if !session.running[key] {
			session.running[key] = true
			run := func() error { return s.worker.RunCommand(s.ctx, session.index, key) }
			stillNeeded := func() bool { return slices.Contains(session.backlog.Commands, key) }
			done := func() { delete(session.running, key) }
			s.start(session, run, stillNeeded, done)
		}
	}
	if session.timer != nil {
		session.timer.Stop()
	}
	switch left := session.backlog.Due.Sub(s.now()); {
	case session.waking:
	case session.backlog.Empty() && len(session.running) == 0:
		delete(s.claimed, session.index)
		session.release()
	case session.backlog.Due.IsZero():
	case left > 0:
		session.timer = time.AfterFunc(min(left, maxSleep), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.reconcile(session)
		})
	default:
		due := session.backlog.Due
		session.waking = true
		run := func() error { return s.worker.FireTimers(s.ctx, session.index) }
		stillNeeded := func() bool { return session.backlog.Due.Equal(due) }
		done := func() { session.waking = false }
		s.start(session, run, stillNeeded, done)
	}
}

// start runs call in the background. If it fails and is still needed, the retry waits for retryDelay. The functions
// stillNeeded and done run with s.mu held.
func (s *Scheduler) start(session *claimedSession, call func() error, stillNeeded func() bool, done func()) {
	s.calls.Go(func() {
		err := call()
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil && stillNeeded() {
			s.mu.Unlock()
			select {
			case <-s.ctx.Done():
			case <-time.After(retryDelay):
			}
			s.mu.Lock()
		}
		done()
		s.reconcile(session)
	})
}
