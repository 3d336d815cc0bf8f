package dbos

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// cachedSession is what this server knows about a session. It implements [host.Locked].
type cachedSession struct {
	*store
	slot
	index string

	call        context.Context // the context of the caller that holds the lock
	state       host.State      // nil until it is loaded, and after a change that was not committed
	stored      version         // the latest that this server has verified or committed
	backlog     host.Backlog    // the backlog as of stored, all of which has been enqueued
	snapshotSeq int64
}

// version identifies one state of a session in the database.
type version struct {
	trace.Head
	incarnation string // random, and replaced when the session is created again or repaired
	edits       int64  // counts changes to the session's stored batches, which a trigger detects
	seal        string // as stored, and not necessarily valid
}

// sealed returns the version with its correct seal.
func (h *cachedSession) sealed(v version) version {
	v.seal = string(h.keys.MAC(trace.ForAnchor, []byte("head"), []byte(h.index), []byte(v.incarnation), number(v.Seq), v.Hash[:]))
	return v
}

func (h *cachedSession) hasValidSeal(v version) bool {
	return hmac.Equal([]byte(v.seal), []byte(h.sealed(v).seal))
}

// Lock implements [host.Host].
func (s *store) Lock(ctx context.Context, index string) (host.Locked, error) {
	h, err := s.acquire(ctx, index)
	if err != nil {
		return nil, err
	}
	loaded := false
	defer func() {
		if !loaded {
			h.Release()
		}
	}()
	if err := h.refresh(ctx); err != nil {
		return nil, err
	}
	h.call = ctx
	loaded = true
	return h, nil
}

func (h *cachedSession) State() host.State { return h.state }

func (h *cachedSession) Release() {
	h.call = nil
	if h.state != nil && h.state.Head() != h.stored.Head {
		h.state = nil
	}
	<-h.lock
	h.cache.unretain(h)
}

func (h *cachedSession) readVersion() (v version, err error) {
	var hash, seal []byte
	err = h.db.heads.do(&statement{index: h.index, sql: `SELECT seq, hash, incarnation, edits, seal FROM lockstep.sessions WHERE id = $1`, args: []any{h.index},
		read: func(results pgx.BatchResults) error {
			return results.QueryRow().Scan(&v.Seq, &hash, &v.incarnation, &v.edits, &seal)
		}})
	v.Hash = hashOf(hash)
	v.seal = string(seal)
	if errors.Is(err, pgx.ErrNoRows) {
		h.state = nil
		h.stored = version{}
		err = host.ErrNotFound
	}
	return v, err
}

// refresh brings the state up to the database's head. If it is already current, that costs one small read.
func (h *cachedSession) refresh(ctx context.Context) error {
	var damage error
	for damaged := (version{}); ; {
		v, err := h.readVersion()
		switch {
		case err != nil:
			return err
		case h.state != nil && v == h.stored:
			return nil
		case !h.hasValidSeal(v):
			return host.Damage("its head in the database does not match its seal: it was changed, or an older copy was put back")
		case v == damaged:
			return damage
		}
		// A repair or a removal between two reads looks like damage, so report damage only if the version has not changed.
		damage = h.load(ctx, v)
		damaged = v
		if !host.IsDamage(damage) {
			return damage
		}
	}
}

// load applies the rows that other servers have added. If that is not possible, it verifies the whole record.
func (h *cachedSession) load(ctx context.Context, v version) error {
	seen := h.stored
	cached := h.state
	h.state = nil
	if seen.incarnation != v.incarnation {
		seen = version{}
	}
	if cached != nil && seen.Seq > 0 && seen.Seq < v.Seq && seen.edits == v.edits {
		err := h.scan(ctx, seen.Head, v.Head, func(b batch) error { return b.rows(cached.Follow) })
		if err == nil {
			h.setCurrent(cached, v)
		}
		if !host.IsDamage(err) {
			return err
		}
	}
	return h.loadAll(ctx, v, seen)
}

// loadAll verifies the whole record up to v, which must still include the version that this server has seen.
func (h *cachedSession) loadAll(ctx context.Context, v, seen version) (err error) {
	f := &replay{cachedSession: h}
	f.from, err = h.readSnapshot(ctx, v)
	if err != nil {
		return err
	}
	holdsSeen := seen.Seq == 0
	err = h.scan(ctx, trace.Head{}, v.Head, func(b batch) error {
		holdsSeen = holdsSeen || b.Head == seen.Head
		return f.follow(ctx, b)
	})
	if err != nil {
		return err
	}
	if f.state.Head() != v.Head {
		return errSnapshot
	}
	if !holdsSeen {
		return h.markRolledBack(ctx, v, seen.Seq)
	}
	h.snapshotSeq = f.from.Seq
	h.setCurrent(f.state, v)
	return nil
}

func (h *cachedSession) setCurrent(state host.State, v version) {
	h.state = state
	h.stored = v
	h.backlog = state.Backlog()
}

// markRolledBack erases the seal of a session that was rolled back. Only a server that saw the lost rows can detect
// that, so it must tell the others.
func (h *cachedSession) markRolledBack(ctx context.Context, v version, lost int64) error {
	if _, err := h.db.exec(ctx, `UPDATE lockstep.sessions SET seal = '' WHERE id = $1 AND incarnation = $2`, h.index, v.incarnation); err != nil {
		return err
	}
	return host.Damage(fmt.Sprintf("the database no longer holds row %d: an older copy was put back", lost))
}

// replay builds a state from a record's batches. It parses only the first row, and the batches after the snapshot.
type replay struct {
	*cachedSession
	from  snapshot
	state host.State
}

func (f *replay) follow(ctx context.Context, b batch) error {
	if f.state == nil {
		first, err := b.first()
		if err != nil {
			return err
		}
		workflow, err := f.workflow(ctx, trace.StartOf(first))
		if err != nil {
			return err
		}
		f.state, err = f.states.Restore(workflow, f.from.state)
		if err != nil { // There is no usable snapshot.
			f.state = f.states.New(workflow)
			f.from = snapshot{}
		}
	}
	switch {
	case b.Seq > f.from.Seq:
		return b.rows(f.state.Follow)
	case b.Seq == f.from.Seq && b.Head != f.state.Head():
		return errSnapshot
	}
	return nil
}
