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

// session is a locked session. It implements [host.Locked].
type session struct {
	host    *Store
	ctx     context.Context
	index   string
	state   host.State
	stored  trace.Head
	release func()
}

// Lock implements [host.Host].
func (h *Store) Lock(ctx context.Context, index string) (host.Locked, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	release, err := h.sessionLocks.acquire(ctx, index)
	if err != nil {
		return nil, err
	}
	s := &session{host: h, ctx: context.WithoutCancel(ctx), index: index, release: release}
	defer func() {
		if s.state == nil {
			release()
		}
	}()
	cached, known := h.states.Peek(index)
	// After losing a race with another node, ask the leader to reserve the session.
	lostRace := known && cached == nil
	h.states.Remove(index)
	state, err := h.models.CatchUp(cached, func(have trace.Head, whole bool) (fsm.Loaded, error) {
		return loadQuery.call(ctx, h, loadRequest{Index: index, Have: have, Whole: whole, Reserve: lostRace && !whole})
	}, h.bundles(ctx))
	if err != nil {
		return nil, err
	}
	h.offer(state)
	s.stored = state.Head()
	s.state = state
	return s, nil
}

func (h *Store) bundles(ctx context.Context) fsm.BundleSource {
	return func(digest string) ([]byte, error) { return bundleQuery.call(ctx, h, digest) }
}

func (s *session) State() host.State { return s.state }

// Commit makes every row durable. A row that only the leader had could be lost with it, and the next row would then
// break the chain.
func (s *session) Commit(rows []trace.StoredRow, _ bool) error {
	if len(rows) == 0 {
		return nil
	}
	proposal, err := fsm.Commit(s.host.keys, s.stored, s.state, rows)
	if err != nil {
		return err
	}
	err = s.host.propose(s.ctx, proposal)
	if errors.Is(err, host.ErrMoved) {
		s.host.states.Add(s.index, nil)
	} else if err == nil {
		s.stored = s.state.Head()
		s.host.offer(s.state)
	}
	return err
}

func (s *session) Rows(from int64) iter.Seq2[trace.StoredRow, error] {
	return s.host.rows(s.ctx, s.index, from, s.stored)
}

// rows yields a record's rows, starting at from and ending at until. If until is zero, it yields them all.
func (h *Store) rows(ctx context.Context, index string, from int64, until trace.Head) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		for next := max(from, 1); next <= until.Seq || until.Seq == 0; {
			lines, err := rowsQuery.call(ctx, h, rowsRequest{index, next})
			if err == nil && len(lines) == 0 {
				if until.Seq == 0 {
					return
				}
				err = host.ErrNotFound // The session was removed meanwhile.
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
	if s.state.Head() == s.stored {
		s.host.states.Add(s.index, s.state)
	}
	s.release()
}
