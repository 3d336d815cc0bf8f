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

// held is what this server knows of a session. It is a [host.Locked].
type held struct {
	*store
	slot
	index string

	call        context.Context // of the caller whose turn it is
	c           host.State      // nil until it is loaded, and after a change that was not committed
	stored      version         // the latest that this server has verified or committed
	backlog     host.Backlog    // as of stored; all of it has been enqueued
	snapshotSeq int64
}

// version is a state of a session in the database.
type version struct {
	trace.Head
	incarnation string
	edits       int64
	seal        string // as stored; it may be false
}

// sealed gives a version its true seal.
func (h *held) sealed(v version) version {
	v.seal = string(h.keys.MAC(trace.ForAnchor, []byte("head"), []byte(h.index), []byte(v.incarnation), number(v.Seq), v.Hash[:]))
	return v
}

func (h *held) genuine(v version) bool { return hmac.Equal([]byte(v.seal), []byte(h.sealed(v).seal)) }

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

func (h *held) State() host.State { return h.c }

func (h *held) Release() {
	h.call = nil
	if h.c != nil && h.c.Head() != h.stored.Head {
		h.c = nil
	}
	<-h.turn
	h.cache.checkIn(h)
}

func (h *held) readVersion() (v version, err error) {
	var hash, seal []byte
	err = h.db.heads.do(&statement{index: h.index, sql: `SELECT seq, hash, incarnation, edits, seal FROM lockstep.sessions WHERE id = $1`, args: []any{h.index},
		read: func(results pgx.BatchResults) error {
			return results.QueryRow().Scan(&v.Seq, &hash, &v.incarnation, &v.edits, &seal)
		}})
	v.Hash, v.seal = hashOf(hash), string(seal)
	if errors.Is(err, pgx.ErrNoRows) {
		h.c = nil
		h.stored = version{}
		err = host.ErrNotFound
	}
	return v, err
}

// refresh brings the case up to the database's head. Where it is there already, that is one small read.
func (h *held) refresh(ctx context.Context) error {
	var damage error
	for damaged := (version{}); ; {
		v, err := h.readVersion()
		switch {
		case err != nil:
			return err
		case h.c != nil && v == h.stored:
			return nil
		case !h.genuine(v):
			return host.Damage("its head in the database does not match its seal: it was changed, or an older copy was put back")
		case v == damaged:
			return damage
		}
		// A repair or a removal between two reads looks like damage, so that counts only if the version still stands.
		damage, damaged = h.load(ctx, v), v
		if !host.IsDamage(damage) {
			return damage
		}
	}
}

// load follows the rows that other servers have added or, failing that, verifies the whole record.
func (h *held) load(ctx context.Context, v version) error {
	seen := h.stored
	f := &fold{held: h, c: h.c}
	h.c = nil
	if seen.incarnation != v.incarnation {
		seen = version{}
	}
	if f.c != nil && seen.Seq > 0 && seen.Seq < v.Seq && seen.edits == v.edits {
		if err := h.scan(ctx, seen.Head, v.Head, func(b batch) error { return b.rows(f.c.Follow) }); err == nil {
			h.settle(f.c, v)
			return nil
		} else if !host.IsDamage(err) {
			return err
		}
	}
	var err error
	f = &fold{held: h}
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
	if f.c.Head() != v.Head {
		return errSnapshot
	}
	if !holdsSeen {
		return h.condemn(ctx, v, seen.Seq)
	}
	h.snapshotSeq = f.from.Seq
	h.settle(f.c, v)
	return nil
}

func (h *held) settle(c host.State, v version) {
	h.c, h.stored, h.backlog = c, v, c.Backlog()
}

// condemn breaks the seal of a session that was rolled back. Only a server that saw the lost rows can tell, and the others must know.
func (h *held) condemn(ctx context.Context, v version, lost int64) error {
	if _, err := h.db.exec(ctx, `UPDATE lockstep.sessions SET seal = '' WHERE id = $1 AND incarnation = $2`, h.index, v.incarnation); err != nil {
		return err
	}
	return host.Damage(fmt.Sprintf("the database no longer holds row %d: an older copy was put back", lost))
}

// fold makes a case of a record's batches, and parses only the first and those after the snapshot.
type fold struct {
	*held
	from snapshot
	c    host.State
}

func (f *fold) follow(ctx context.Context, b batch) error {
	if f.c == nil {
		first, err := b.first()
		if err != nil {
			return err
		}
		workflow, err := f.workflow(ctx, trace.StartOf(first))
		if err != nil {
			return err
		}
		f.c, err = f.states.Restore(workflow, f.from.state)
		if err != nil { // there is none, or none of use
			f.c = f.states.New(workflow)
			f.from = snapshot{}
		}
	}
	switch {
	case b.Seq > f.from.Seq:
		return b.rows(f.c.Follow)
	case b.Seq == f.from.Seq && b.Head != f.c.Head():
		return errSnapshot
	}
	return nil
}
