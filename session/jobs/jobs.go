// Package jobs runs an activity's checks in the background, so that they can outlast the call that asked for them.
//
// Start at [Job]. The server uses it for its own workspaces, and a remote runner for those on a developer's machine.
// A job never holds a session's lock while a check runs.
//
// This package is not part of the promised API.
package jobs

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	progressInterval = 2 * time.Second
	// maxUncollected limits the replies that are kept for agents that never came back.
	maxUncollected = 256
)

// Job runs an activity's checks, and then makes the call again with their results.
// It keeps the reply, an R, until a call collects it. A C is what it needs to make a call.
type Job[C, R any] struct {
	Session string
	// Handle is that of the activity, and identifies the job within its session.
	Handle   string
	Activity engine.Key
	// Tree is the workspace's tree when the job started.
	Tree string
	// IsWithdrawn reports whether the activity is no longer open, which stops the checks.
	IsWithdrawn func(context.Context) bool
	// Submitting is held by a remote runner while it makes the job's call. A server has the session's lock for that.
	Submitting sync.Mutex

	cancel context.CancelFunc
	// step says what the job is doing, for the calls that wait.
	step    atomic.Pointer[string]
	settled atomic.Bool
	done    chan struct{}
	reply   R // set before done is closed

	mu         sync.Mutex
	latestCall C
	waiting    int
}

// Join adds a call to those that wait for the job. The job will use the arguments of the last call to join.
func (j *Job[C, R]) Join(call C) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.latestCall = call
	j.waiting++
}

// Leave notes that a call has stopped waiting.
func (j *Job[C, R]) Leave() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting--
}

// LatestCall returns the last call that joined, and whether any call still waits for the reply.
func (j *Job[C, R]) LatestCall() (call C, isAwaited bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.latestCall, j.waiting > 0
}

// Settle notes that the job's call has been made, and that the job is about to return.
// It is called under the lock that covers that call, so whoever takes the lock next sees the job as finished.
func (j *Job[C, R]) Settle() { j.settled.Store(true) }

// IsFinished reports whether the job has returned, or is settled.
func (j *Job[C, R]) IsFinished() bool {
	select {
	case <-j.done:
		return true
	default:
		return j.settled.Load()
	}
}

// Reply waits for the job to return, and returns its reply.
func (j *Job[C, R]) Reply() R {
	<-j.done
	return j.reply
}

// Wait reports whether the job finished before the context ended. Progress, unless nil, is told now and then what the job is doing.
func (j *Job[C, R]) Wait(ctx context.Context, progress func(string)) bool {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-j.done:
			return true
		case <-ctx.Done():
			return j.IsFinished()
		case <-ticker.C:
			if step := j.step.Load(); progress != nil && step != nil {
				progress(*step)
			}
		}
	}
}

// Set holds the jobs of a process: those that run, and those whose reply no call has collected.
// The zero value is empty. It is safe for concurrent use.
type Set[C, R any] struct {
	mu   sync.Mutex
	jobs []*Job[C, R]
}

// Start adds a job, and calls run for it in a new goroutine. The end of ctx does not stop the job.
func (s *Set[C, R]) Start(ctx context.Context, j *Job[C, R], run func(context.Context) R) {
	ctx, j.cancel = context.WithCancel(context.WithoutCancel(ctx))
	j.done = make(chan struct{})
	s.Add(j)
	go func() {
		defer close(j.done)
		defer j.cancel()
		j.reply = run(ctx)
	}()
}

// Add puts back a job that was collected, but whose reply did not reach the agent.
func (s *Set[C, R]) Add(j *Job[C, R]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) >= maxUncollected {
		s.jobs = slices.DeleteFunc(s.jobs, (*Job[C, R]).IsFinished)
	}
	s.jobs = append(s.jobs, j)
}

// Remove drops a job and its reply.
func (s *Set[C, R]) Remove(j *Job[C, R]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *Job[C, R]) bool { return other == j })
}

// Deliver returns a finished job's reply to a waiting call, and drops the job.
// If the call's context has ended, the client has given up, so the job stays for its next call to collect.
func (s *Set[C, R]) Deliver(ctx context.Context, j *Job[C, R]) R {
	reply := j.Reply()
	if ctx.Err() == nil {
		s.Remove(j)
	}
	return reply
}

// List returns the jobs of a session and a handle. For either, "" matches all.
func (s *Set[C, R]) List(session, handle string) []*Job[C, R] {
	s.mu.Lock()
	defer s.mu.Unlock()
	var matches []*Job[C, R]
	for _, j := range s.jobs {
		if (session == "" || j.Session == session) && (handle == "" || j.Handle == handle) {
			matches = append(matches, j)
		}
	}
	return matches
}

// Running returns the jobs of [Set.List] that have not finished.
func (s *Set[C, R]) Running(session, handle string) []*Job[C, R] {
	return slices.DeleteFunc(s.List(session, handle), (*Job[C, R]).IsFinished)
}

// Collect removes and returns the jobs of [Set.List] that have finished. The caller holds the lock under which they settle.
func (s *Set[C, R]) Collect(session, handle string) []*Job[C, R] {
	var finished []*Job[C, R]
	for _, j := range s.List(session, handle) {
		if j.IsFinished() {
			<-j.done
			s.Remove(j)
			finished = append(finished, j)
		}
	}
	return finished
}

// Cancel tells a session's jobs to stop, and does not wait for them.
func (s *Set[C, R]) Cancel(session string) {
	for _, j := range s.List(session, "") {
		j.cancel()
	}
}

// Close stops all jobs, and returns once their processes are gone.
func (s *Set[C, R]) Close() {
	s.Cancel("")
	for _, j := range s.List("", "") {
		<-j.done
	}
}
