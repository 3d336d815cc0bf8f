package dbos

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

const (
	// A server remembers the sessions that it was called for lately, and no others.
	mostCached = 1024
	keptIdle   = 5 * time.Minute
	// lockPatience bounds the wait behind this server's other calls to one session.
	lockPatience = 2 * patience
)

// cache gives each session to one of this server's callers at a time.
type cache struct {
	mu      sync.Mutex
	byIndex map[string]*held
	idle    list.List // of *held, the longest idle first
}

// slot is a session's place in the cache, which the cache's mutex guards.
type slot struct {
	turn      chan struct{} // holding it guards the rest of the session
	users     int
	idle      *list.Element
	idleSince time.Time
}

// acquire returns a session as this server last knew it, if at all.
func (s *store) acquire(ctx context.Context, index string) (*held, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	h := s.cache.checkOut(s, index)
	if err := host.TakeTurn(ctx, h.turn, lockPatience, "earlier calls to the session still wait for the database"); err != nil {
		s.cache.checkIn(h)
		return nil, err
	}
	return h, nil
}

func (c *cache) checkOut(s *store, index string) *held {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.byIndex[index]
	if h == nil {
		if c.byIndex == nil {
			c.byIndex = map[string]*held{}
		}
		h = &held{store: s, index: index, slot: slot{turn: make(chan struct{}, 1)}}
		c.byIndex[index] = h
	} else if h.users == 0 {
		c.idle.Remove(h.idle)
	}
	h.users++
	return h
}

func (c *cache) checkIn(h *held) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h.users--
	if h.users > 0 {
		return
	}
	if h.stored.Seq == 0 { // a made-up index must not push a real one out
		delete(c.byIndex, h.index)
		return
	}
	h.idle, h.idleSince = c.idle.PushBack(h), time.Now()
	if c.idle.Len() > mostCached {
		c.dropOldest()
	}
}

func (c *cache) dropOldest() { delete(c.byIndex, c.idle.Remove(c.idle.Front()).(*held).index) }

func (c *cache) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.idle.Len() > 0 && time.Since(c.idle.Front().Value.(*held).idleSince) > keptIdle {
		c.dropOldest()
	}
}
