// Package local is the host for one person: sessions as files in their home.
//
//	models/<digest>/bundle.json      a pinned bundle
//	sessions/<index>/history.jsonl   the record, and the only source of truth
//	sessions/<index>/session.json    a snapshot, which saves folding all of it
//	sessions/<index>/.session-token  the snapshot's seal
//	sessions/<index>/planning/       the semantic trace
//	anchors/<index>                  how far the record is known to have got
//	open/<index>                     marks a session that has not ended
//	work/<index>                     marks one that has commands or timers
//	later/<slot>/<index>             marks one that has only a distant timer
//	index.jsonl                      the entries that lists are made from
//	items/<kind>/<key>               tokens, published models and sign-ins
//
// A crash must never look like tampering, and tampering never like a crash.
// Several processes share a home through its locks.
//
// This package is not part of the promised API.
package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// mostCached bounds the sessions, and the workflows, that are kept in memory between calls.
const mostCached = 512

// closePatience bounds the wait for other processes at exit. What is left undone then is only a saving.
const closePatience = 2 * time.Second

// Host is the local host.
type Host struct {
	home   home.Home
	keys   *trace.Keys
	states host.StateFactory
	now    func() time.Time

	index index

	work atomic.Pointer[work]

	closed    atomic.Bool
	mu        sync.Mutex
	sessions  map[string]*session
	uses      int64 // counts acquisitions, to tell which session was used longest ago
	workflows map[pinned]*workflows.Workflow
}

// New returns the host of a home. It touches nothing until it is used.
func New(h home.Home, setting host.Setting) *Host {
	return &Host{home: h, keys: setting.Keys, states: setting.States, now: setting.Now, sessions: map[string]*session{}, workflows: map[pinned]*workflows.Workflow{}}
}

// Lock implements [host.Host].
func (h *Host) Lock(ctx context.Context, index string) (host.Locked, error) {
	s, err := h.acquire(ctx, index, true)
	if err != nil {
		return nil, err
	}
	loaded := false
	defer func() {
		if !loaded {
			s.Release()
		}
	}()
	if err := s.refresh(); err != nil {
		return nil, err
	}
	loaded = true
	return s, nil
}

// acquire takes a session's lock, first within the process and then among processes.
func (h *Host) acquire(ctx context.Context, index string, mustExist bool) (*session, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	s := h.checkOut(index)
	if err := host.TakeTurn(ctx, s.turn, 0, ""); err != nil {
		h.checkIn(s)
		return nil, err
	}
	var err error
	// A made-up index must not leave a lock file behind.
	if mustExist && s.stored.head.Seq == 0 && !s.exists() {
		err = host.ErrNotFound
	} else if s.unlock = s.latch.TryLock(h.home, index); s.unlock == nil {
		s.unlock, err = h.home.Lock(ctx, index)
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (h *Host) checkOut(index string) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessions[index]
	if s == nil {
		h.evict()
		s = newSession(h, index)
		h.sessions[index] = s
	}
	h.uses++
	s.users = s.users + 1
	s.lastUse = h.uses
	return s
}

func (h *Host) checkIn(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s.users--
}

// evict makes room by forgetting the idle session that was used longest ago.
func (h *Host) evict() {
	if len(h.sessions) < mostCached {
		return
	}
	var oldest *session
	for _, s := range h.sessions {
		if s.users == 0 && (oldest == nil || s.lastUse < oldest.lastUse) {
			oldest = s
		}
	}
	if oldest != nil {
		oldest.closeWriters()
		oldest.latch.Close()
		delete(h.sessions, oldest.index)
	}
}

// Create implements [host.Host].
func (h *Host) Create(ctx context.Context, c host.State, rows []trace.StoredRow) error {
	if err := h.pin(ctx, c.Workflow().Bundle); err != nil {
		return err
	}
	h.remember(c.Workflow())
	s, err := h.acquire(ctx, c.Start().Session, false)
	if err != nil {
		return err
	}
	defer s.Release()
	return s.create(c, rows)
}

// List implements [host.Host].
func (h *Host) List(_ context.Context, query host.Query) ([]string, error) {
	folder := "sessions"
	if query.Open {
		folder = "open"
	}
	names, err := h.home.Names(h.home.Path(folder))
	started := map[string]string{}
	names = slices.DeleteFunc(names, func(index string) bool {
		if !host.ValidIndex(index) {
			return true
		}
		if query.Open && query.Workspace != nil {
			if dir, _ := h.home.Read(h.home.Path("open", index)); !query.Workspace(string(dir)) {
				return true
			}
		}
		s := newSession(h, index)
		started[index] = s.startedAt()
		return started[index] == "" && !s.exists()
	})
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(started[b], started[a]), cmp.Compare(a, b)) })
	return names, err
}

// startedAt is the start of the record's first line, which sorts by its time. It is unverified, and only orders a list.
func (s *session) startedAt() string {
	file, err := s.home.FS.Open(s.paths.history)
	if err != nil {
		return ""
	}
	defer file.Close()
	prefix := make([]byte, len(`{"seq":1,"time":"`+trace.TimeLayout))
	n, _ := io.ReadFull(file, prefix)
	return string(prefix[:n])
}

// Ready implements [host.Host].
func (h *Host) Ready(context.Context) error {
	_, err := h.home.FS.Stat(h.home.Dir)
	return err
}

// Close syncs and snapshots each session that this process has written to.
func (h *Host) Close() error {
	h.stopWork()
	h.closed.Store(true)
	h.mu.Lock()
	var written []string
	for index, s := range h.sessions {
		if s.users == 0 {
			s.closeWriters()
			s.latch.Close()
		}
		if s.written.Load() {
			written = append(written, index)
		}
	}
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	var errs []error
	for _, index := range written {
		// One that is damaged, gone or busy is left exactly as it is.
		if locked, err := h.Lock(ctx, index); err == nil {
			errs = append(errs, locked.(*session).settle())
			locked.Release()
		}
	}
	return errors.Join(errs...)
}
