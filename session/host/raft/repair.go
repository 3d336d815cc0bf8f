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

// Repair implements [host.Host]. It works only on a one-node cluster, because other nodes' copies are better than any
// repair.
func (h *Store) Repair(ctx context.Context, index string, repairer host.Repairer) (*host.Repaired, error) {
	if !host.ValidIndex(index) {
		return nil, host.ErrNotFound
	}
	release, err := h.sessionLocks.acquire(ctx, index)
	if err != nil {
		return nil, err
	}
	defer release()
	h.states.Remove(index)
	var rows []trace.StoredRow
	var rowsErr error
	for row, err := range h.rows(ctx, index, 1, trace.Head{}) {
		rowsErr = err
		if err == nil {
			rows = append(rows, row)
		}
	}
	damage := rowsErr
	if damage == nil {
		damage = h.checkStateAndBundle(ctx, index, rows)
	}
	if !host.IsDamage(damage) {
		return nil, damage
	}
	if err := h.requireAlone(ctx, damage); err != nil {
		return nil, err
	}
	state, err := h.replayRows(ctx, rows, repairer)
	if err != nil {
		return nil, err
	}
	whole, err := loadQuery.call(ctx, h, loadRequest{Index: index, Whole: true})
	if err != nil && !host.IsDamage(err) {
		return nil, err
	}
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: state.Head().Seq, RowsLost: err != nil || whole.Head != state.Head(),
		Aside: "state.db, under the keys " + fsm.AsidePrefix(index)}
	rows = append(rows, state.Append(repairer.Row(repaired), h.now()))
	proposal, err := fsm.Replace(h.keys, state, rows)
	if err != nil {
		return nil, err
	}
	return &repaired, h.propose(ctx, proposal)
}

// checkStateAndBundle verifies what a session needs besides its rows: its stored state and its pinned bundle.
func (h *Store) checkStateAndBundle(ctx context.Context, index string, rows []trace.StoredRow) error {
	if _, err := loadQuery.call(ctx, h, loadRequest{Index: index}); err != nil || len(rows) == 0 {
		return err
	}
	_, err := bundleQuery.call(ctx, h, trace.StartOf(rows[0]).Digest)
	return err
}

// requireAlone refuses a repair in a cluster of several nodes, and says what to do instead.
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

// replayRows rebuilds a state from verified rows. It reads the bundle from its source if the pinned copy is damaged.
func (h *Store) replayRows(ctx context.Context, rows []trace.StoredRow, repairer host.Repairer) (state host.State, err error) {
	if len(rows) == 0 {
		return nil, host.Damage("its very first rows are damaged, so there is nothing to rebuild from")
	}
	start := trace.StartOf(rows[0])
	pinnedOrSource := func(digest string) ([]byte, error) {
		text, err := bundleQuery.call(ctx, h, digest)
		if !host.IsDamage(err) {
			return text, err
		}
		if source, _ := repairer.Source(start); source.Digest() == digest {
			return json.Marshal(source)
		}
		return nil, host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
	}
	for _, row := range rows {
		state, err = h.models.Follow(state, row, pinnedOrSource)
		if err != nil {
			return nil, err
		}
	}
	return state, nil
}
