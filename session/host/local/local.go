// Package local is the host for one person. It stores sessions as files in their home folder.
//
//	models/<digest>/bundle.json      a pinned bundle
//	sessions/<index>/history.jsonl   the record, and the only source of truth
//	sessions/<index>/session.json    a snapshot, so that a load need not replay every row
//	sessions/<index>/.session-token  the snapshot's seal
//	sessions/<index>/planning/       the semantic trace: the record as a narrative for people
//	anchors/<index>                  how long the record is known to be
//	anchored                         says that every session has been given an anchor
//	open/<index>                     marks a session that has not ended
//	work/<index>                     marks one that has commands or timers
//	later/<slot>/<index>             marks one that has only a distant timer
//	index.jsonl                      the entries that lists are made from
//	items/<kind>/<key>               tokens, published models and sign-ins
//
// Start with [Host.Lock], then read load.go and the Commit method in session.go.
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

// maxCached limits how many sessions, and how many workflows, stay in memory between calls.
const maxCached = 512

// closeTimeout limits the wait for other processes at exit. Whatever is left undone is only an optimization.
const closeTimeout = 2 * time.Second

// Host implements [host.Host] with files in a home folder.
type Host struct {
	home   home.Home
	keys   *trace.Keys
	states host.StateFactory
	now    func() time.Time

	// releaseKeys, if set, lets the home's secret be replaced again.
	releaseKeys func()

	index index

	work atomic.Pointer[work]

	syncing   atomic.Int32 // Counts the commits that are waiting for the disk.
	closed    atomic.Bool
	mu        sync.Mutex
	sessions  map[string]*session
	uses      int64 // uses counts lock acquisitions, to find the least recently used session.
	workflows map[workflowKey]*workflows.Workflow
}

// New returns a host for a home folder. It touches no file until it is used.
func New(h home.Home, setting host.Config) *Host {
	return &Host{home: h, keys: setting.Keys, states: setting.States, now: setting.Now, sessions: map[string]*session{}, workflows: map[workflowKey]*workflows.Workflow{}}
}

// Open returns a host under the home's own keys, which it also returns. They cannot be replaced until it is closed.
func Open(ctx context.Context, h home.Home, setting host.Config) (host.Host, *trace.Keys, error) {
	keys, release, err := h.UseKeys(ctx)
	if err != nil {
		return nil, nil, err
	}
	setting.Keys = keys
	opened := New(h, setting)
	opened.releaseKeys = release
	return opened, keys, nil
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
	s := h.retain(index)
	if err := host.AcquireLock(ctx, s.lock, 0, ""); err != nil {
		h.unretain(s)
		return nil, err
	}
	// A made-up index must not leave a lock file behind.
	if mustExist && s.stored.head.Seq == 0 && !s.exists() {
		s.Release()
		return nil, host.ErrNotFound
	}
	s.unlock = s.fileLock.TryLock(h.home, index)
	if s.unlock != nil {
		return s, nil
	}
	unlock, err := h.home.Lock(ctx, index)
	if err != nil {
		s.Release()
		return nil, err
	}
	s.unlock = unlock
	return s, nil
}

// retain returns the cached session for an index, and keeps it from being evicted until unretain is called.
func (h *Host) retain(index string) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessions[index]
	if s == nil {
		h.evict()
		s = newSession(h, index)
		h.sessions[index] = s
	}
	h.uses++
	s.users++
	s.lastUse = h.uses
	return s
}

func (h *Host) unretain(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s.users--
}

// evict drops the least recently used idle session if the cache is full. The caller must hold h.mu.
func (h *Host) evict() {
	if len(h.sessions) < maxCached {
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
		oldest.fileLock.Close()
		delete(h.sessions, oldest.index)
	}
}

// Create implements [host.Host].
func (h *Host) Create(ctx context.Context, state host.State, rows []trace.StoredRow) error {
	if err := h.pin(ctx, state.Workflow().Bundle); err != nil {
		return err
	}
	h.cacheWorkflow(state.Workflow())
	s, err := h.acquire(ctx, state.Start().Session, false)
	if err != nil {
		return err
	}
	defer s.Release()
	return s.create(state, rows)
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

// startedAt returns the beginning of the record's first line, which sorts by the session's start time. It is not
// verified, so use it only for sorting.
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
func (h *Host) Ready(context.Context) error { return host.CheckDisk(h.home.FS, h.home.Dir) }

// Close syncs and snapshots each session that this process has written to.
func (h *Host) Close() error {
	if h.releaseKeys != nil {
		defer h.releaseKeys()
	}
	h.stopWork()
	h.closed.Store(true)
	h.mu.Lock()
	var written []string
	for index, s := range h.sessions {
		if s.users == 0 {
			s.closeWriters()
			s.fileLock.Close()
		}
		if s.written.Load() {
			written = append(written, index)
		}
	}
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var errs []error
	for _, index := range written {
		// A session that is damaged, removed or busy is left as it is.
		if locked, err := h.Lock(ctx, index); err == nil {
			errs = append(errs, locked.(*session).flush())
			locked.Release()
		}
	}
	return errors.Join(errs...)
}
