package raft

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

const (
	// lockTimeout is far longer than any call holds a session's lock.
	lockTimeout = 20 * time.Second
	// reservationTime is how long the leader holds a session's lock for a node that lost a race for it.
	reservationTime = 250 * time.Millisecond
)

// sessionLocks lets one caller in this process use a session at a time. Between nodes, the order of the log decides.
type sessionLocks struct {
	mu       sync.Mutex
	sessions map[string]*sessionLock
}

type sessionLock struct {
	lock  chan struct{}
	users int
	// releaseReservation releases the lock, if the leader is holding it for another node.
	releaseReservation func()
}

func (t *sessionLocks) acquire(ctx context.Context, index string) (release func(), err error) {
	t.mu.Lock()
	if t.sessions == nil {
		t.sessions = map[string]*sessionLock{}
	}
	session := t.sessions[index]
	if session == nil {
		session = &sessionLock{lock: make(chan struct{}, 1)}
		t.sessions[index] = session
	}
	session.users++
	t.mu.Unlock()
	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		session.users--
		if session.users == 0 {
			delete(t.sessions, index)
		}
	}
	if err := host.AcquireLock(ctx, session.lock, lockTimeout, "the session stays busy with other calls"); err != nil {
		leave()
		return nil, err
	}
	return func() {
		<-session.lock
		leave()
	}, nil
}

// reserve takes a session's lock on the leader on behalf of another node, which would otherwise always lose to the
// leader's own callers. It only improves fairness, so it waits for the lock and holds it only briefly.
func (t *sessionLocks) reserve(index string) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*reservationTime)
	defer cancel()
	release, err := t.acquire(ctx, index)
	if err != nil {
		return
	}
	release = sync.OnceFunc(release)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions[index].releaseReservation = release
	time.AfterFunc(reservationTime, release)
}

// unreserve ends a reservation early, once the other node's proposal has been handled.
func (t *sessionLocks) unreserve(index string) {
	t.mu.Lock()
	var release func()
	if session := t.sessions[index]; session != nil {
		release = session.releaseReservation
		session.releaseReservation = nil
	}
	t.mu.Unlock()
	if release != nil {
		release()
	}
}
