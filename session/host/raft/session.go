package raft

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/trace"
)

// session is a [host.Locked].
type session struct {
	host    *Store
	ctx     context.Context
	index   string
	c       host.State
	stored  trace.Head
	release func()
}

// Lock implements [host.Host].
func (h *Store) Lock(ctx context.Context, index string) (host.Locked, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	release, err := h.turns.take(ctx, index)
	if err != nil {
		return nil, err
	}
	s := &session{host: h, ctx: context.WithoutCancel(ctx), index: index, release: release}
	defer func() {
		if s.c == nil {
			release()
		}
	}()
	// A nil in the cache is a case that lost a race with another node.
	cached, known := h.cases.Peek(index)
	h.cases.Remove(index)
	c, err := h.models.Fold(cached, func(have trace.Head, whole bool) (fsm.Loaded, error) {
		return load.call(ctx, h, lacking{Index: index, Have: have, Whole: whole, Reserve: known && cached == nil && !whole})
	}, h.bundles(ctx))
	if err != nil {
		return nil, err
	}
	h.offer(c)
	s.stored = c.Head()
	s.c = c
	return s, nil
}

func (h *Store) bundles(ctx context.Context) fsm.Bundles {
	return func(digest string) ([]byte, error) { return bundle.call(ctx, h, digest) }
}

func (s *session) State() host.State { return s.c }

// Commit makes every row durable: a row that only the leader had could be lost with it, and the next would not chain.
func (s *session) Commit(rows []trace.StoredRow, _ bool) error {
	if len(rows) == 0 {
		return nil
	}
	proposal, err := fsm.Commit(s.host.keys, s.stored, s.c, rows)
	if err == nil {
		err = s.host.propose(s.ctx, proposal)
	}
	if errors.Is(err, host.ErrMoved) {
		s.host.cases.Add(s.index, nil)
	} else if err == nil {
		s.stored = s.c.Head()
		s.host.offer(s.c)
	}
	return err
}

func (s *session) Rows(from int64) iter.Seq2[trace.StoredRow, error] {
	return s.host.rows(s.ctx, s.index, from, s.stored)
}

// rows yields a record from a row on, and as far as a head. With the zero head, that is as far as it goes.
func (h *Store) rows(ctx context.Context, index string, from int64, until trace.Head) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		for next := max(from, 1); next <= until.Seq || until.Seq == 0; {
			lines, err := rowsPage.call(ctx, h, rowsFrom{index, next})
			if err == nil && len(lines) == 0 {
				if until.Seq == 0 {
					return
				}
				err = host.ErrNotFound // it was pruned meanwhile
			}
			if err != nil {
				yield(trace.StoredRow{}, err)
				return
			}
			for row, err := range fsm.Parse(lines) {
				if err == nil && (row.Seq != next || next == until.Seq && row.Hash != until.Hash) {
					err = host.Damage(fmt.Sprintf("row %d is not as it was written", next))
				}
				next++
				if !yield(row, err) || err != nil || row.Seq == until.Seq {
					return
				}
			}
		}
	}
}

func (s *session) Release() {
	if s.c.Head() == s.stored {
		s.host.cases.Add(s.index, s.c)
	}
	s.release()
}
