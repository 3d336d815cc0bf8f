package dbos

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

const (
	// A server caches only the sessions that it was recently called for.
	maxCached = 1024
	maxIdle   = 5 * time.Minute
	// lockTimeout limits the wait for this server's other calls to the same session.
	lockTimeout = 2 * queryTimeout
)

// cache holds recently used sessions, and lets one caller on this server use each at a time.
type cache struct {
	mu      sync.Mutex
	byIndex map[string]*cachedSession
	idle    list.List // of *cachedSession, least recently used first
}

// slot is a session's bookkeeping in the cache. The cache's mutex guards it.
type slot struct {
	lock      chan struct{} // lock guards the rest of the session. See [host.AcquireLock].
	users     int
	idle      *list.Element
	idleSince time.Time
}

// acquire locks a session within this server, and returns what the server last knew about it, which may be nothing.
func (s *store) acquire(ctx context.Context, index string) (*cachedSession, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	h := s.cache.retain(s, index)
	if err := host.AcquireLock(ctx, h.lock, lockTimeout, "earlier calls to the session still wait for the database"); err != nil {
		s.cache.unretain(h)
		return nil, err
	}
	return h, nil
}

// retain returns the cached session for an index, and keeps it from being evicted until unretain is called.
func (c *cache) retain(s *store, index string) *cachedSession {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.byIndex[index]
	if h == nil {
		if c.byIndex == nil {
			c.byIndex = map[string]*cachedSession{}
		}
		h = &cachedSession{store: s, index: index, slot: slot{lock: make(chan struct{}, 1)}}
		c.byIndex[index] = h
	} else if h.users == 0 {
		c.idle.Remove(h.idle)
	}
	h.users++
	return h
}

func (c *cache) unretain(h *cachedSession) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h.users--
	if h.users > 0 {
		return
	}
	if h.stored.Seq == 0 { // An index that does not exist must not evict a real session.
		delete(c.byIndex, h.index)
		return
	}
	h.idle = c.idle.PushBack(h)
	h.idleSince = time.Now()
	if c.idle.Len() > maxCached {
		c.dropOldest()
	}
}

func (c *cache) dropOldest() { delete(c.byIndex, c.idle.Remove(c.idle.Front()).(*cachedSession).index) }

func (c *cache) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.idle.Len() > 0 && time.Since(c.idle.Front().Value.(*cachedSession).idleSince) > maxIdle {
		c.dropOldest()
	}
}
