package raft

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/trace"
)

// Repair implements [host.Host], for a node that is alone. Where there are others, their copies are better than any repair.
func (h *Store) Repair(ctx context.Context, index string, how host.Repairer) (*host.Repaired, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	release, err := h.turns.take(ctx, index)
	if err != nil {
		return nil, err
	}
	defer release()
	h.cases.Remove(index)
	var rows []trace.StoredRow
	var cut error
	for row, err := range h.rows(ctx, index, 1, trace.Head{}) {
		cut = err
		if err == nil {
			rows = append(rows, row)
		}
	}
	damage := cut
	if damage == nil {
		damage = h.examine(ctx, index, rows)
	}
	if !host.IsDamage(damage) {
		return nil, damage
	}
	if err := h.requireAlone(ctx, damage); err != nil {
		return nil, err
	}
	c, err := h.salvage(ctx, rows, how)
	if err != nil {
		return nil, err
	}
	whole, err := load.call(ctx, h, lacking{Index: index, Whole: true})
	if err != nil && !host.IsDamage(err) {
		return nil, err
	}
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: c.Head().Seq, RowsLost: err != nil || whole.Head != c.Head(),
		Aside: "state.db, under the keys " + fsm.Aside(index)}
	proposal, err := fsm.Replace(h.keys, c, append(rows, c.Append(how.Row(repaired), h.now())))
	if err == nil {
		err = h.propose(ctx, proposal)
	}
	return &repaired, err
}

// examine looks at what a session needs beside its rows.
func (h *Store) examine(ctx context.Context, index string, rows []trace.StoredRow) error {
	if _, err := load.call(ctx, h, lacking{Index: index}); err != nil || len(rows) == 0 {
		return err
	}
	_, err := bundle.call(ctx, h, trace.StartOf(rows[0]).Digest)
	return err
}

func (h *Store) requireAlone(ctx context.Context, damage error) error {
	members, err := h.Members(ctx)
	for _, member := range members {
		if member.Role == group.Leader && len(members) > 1 {
			return host.RepairRefused(fmt.Sprintf("The leader's copy is damaged: %v. The other nodes have their own, so nothing need be cut. "+
				"Stop the node at %s, move its directory aside, and start it again with --peers. "+
				"If every copy is damaged, `lockstepd cluster remove` the other nodes, repair on this one, and start them with empty directories.", damage, member.Address))
		}
	}
	return err
}

func (h *Store) salvage(ctx context.Context, rows []trace.StoredRow, how host.Repairer) (c host.State, err error) {
	if len(rows) == 0 {
		return nil, host.Damage("its very first rows are damaged, so there is nothing to rebuild from")
	}
	start := trace.StartOf(rows[0])
	pinnedOrSource := func(digest string) ([]byte, error) {
		text, err := bundle.call(ctx, h, digest)
		if !host.IsDamage(err) {
			return text, err
		}
		if source, _ := how.Source(start); source.Digest() == digest {
			return json.Marshal(source)
		}
		return nil, host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
	}
	for _, row := range rows {
		c, err = h.models.Follow(c, row, pinnedOrSource)
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}
