package raft

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

const (
	// turnPatience is far longer than any call holds a session.
	turnPatience = 20 * time.Second
	// reservedFor is how long the leader keeps a session for a node that has lost a race for it.
	reservedFor = 250 * time.Millisecond
)

// turns lets the callers of one process at a session one by one. Between nodes, the log decides.
type turns struct {
	mu       sync.Mutex
	sessions map[string]*turn
}

type turn struct {
	taken chan struct{}
	users int
	// reserved gives the turn back, if the leader holds it for another node.
	reserved func()
}

func (t *turns) take(ctx context.Context, index string) (release func(), err error) {
	t.mu.Lock()
	if t.sessions == nil {
		t.sessions = map[string]*turn{}
	}
	session := t.sessions[index]
	if session == nil {
		session = &turn{taken: make(chan struct{}, 1)}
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
	if err := host.TakeTurn(ctx, session.taken, turnPatience, "the session stays busy with other calls"); err != nil {
		leave()
		return nil, err
	}
	return func() {
		<-session.taken
		leave()
	}, nil
}

// reserve takes a turn on the leader for another node, which the leader's own callers would otherwise
// beat every time. It is only for fairness, so it neither waits nor holds for long.
func (t *turns) reserve(index string) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*reservedFor)
	defer cancel()
	release, err := t.take(ctx, index)
	if err != nil {
		return
	}
	release = sync.OnceFunc(release)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions[index].reserved = release
	time.AfterFunc(reservedFor, release)
}

func (t *turns) unreserve(index string) {
	t.mu.Lock()
	var release func()
	if session := t.sessions[index]; session != nil {
		release = session.reserved
		session.reserved = nil
	}
	t.mu.Unlock()
	if release != nil {
		release()
	}
}
