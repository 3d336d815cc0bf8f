package raft

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

const (
	// eraseTimeout is how long Erase waits for the nodes that work.
	eraseTimeout      = time.Minute
	erasePollInterval = 200 * time.Millisecond
)

// Erase implements [host.Host]. It has each node clear its files of all that was removed so far, and waits for the
// nodes that work. The request is in the log, so the other nodes follow it when they return.
func (h *Store) Erase(ctx context.Context, _ string) (pending []string, err error) {
	if err := h.requestErasure(ctx); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(eraseTimeout)
	for {
		members, err := h.Members(ctx)
		if err != nil {
			return nil, err
		}
		pending = nil
		isAnyErasing := false
		for _, member := range members {
			if member.Erasing {
				pending = append(pending, member.Address)
				isAnyErasing = isAnyErasing || member.Problem == ""
			}
		}
		if !isAnyErasing || time.Now().After(deadline) {
			return pending, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(erasePollInterval):
		}
	}
}

func (h *Store) requestErasure(ctx context.Context) error {
	for {
		requests, err := erasuresQuery.call(ctx, h, empty{})
		if err != nil {
			return err
		}
		err = h.propose(ctx, fsm.RequestErasure(h.keys, requests))
		if !errors.Is(err, host.ErrConflict) {
			return err
		}
	}
}
