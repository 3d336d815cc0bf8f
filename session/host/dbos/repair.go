package dbos

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// Repair implements [host.Host].
func (s *store) Repair(ctx context.Context, index string, repairer host.Repairer) (*host.Repaired, error) {
	h, err := s.acquire(ctx, index)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	h.state = nil
	damage := h.refresh(ctx)
	if !host.IsDamage(damage) {
		return nil, damage
	}
	found, err := h.readVersion()
	if err != nil {
		return nil, err
	}
	state, err := h.loadVerifiedPrefix(ctx, repairer)
	if err != nil {
		return nil, err
	}
	kept := version{Head: state.Head(), incarnation: found.incarnation, seal: found.seal}
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: kept.Seq, RowsLost: !h.hasValidSeal(kept), Aside: "the table lockstep.damaged"}
	b := h.newBatch(kept.Head, []trace.StoredRow{state.Append(repairer.Row(repaired), s.now())})
	entry := state.Entry()
	next := h.sealed(version{Head: b.Head, incarnation: rand.Text()})
	return &repaired, s.db.transaction(ctx, func(ctx context.Context, tx pgx.Tx) error {
		err := execExpectingRow(ctx, tx, `UPDATE lockstep.sessions SET incarnation = $3, seq = $4, hash = $5, seal = $6, status = $7, open = $8, asking = $9
			WHERE id = $1 AND seal = $2`, index, []byte(found.seal), next.incarnation, next.Seq, next.Hash[:], []byte(next.seal),
			entry.Status, entry.Open, entry.Asking)
		if err != nil {
			return err
		}
		var rest pgx.Batch
		rest.Queue(`WITH cut AS (DELETE FROM lockstep.batches WHERE session = $1 AND seq > $2 RETURNING *)
			INSERT INTO lockstep.damaged SELECT * FROM cut`, index, kept.Seq)
		rest.Queue(`DELETE FROM lockstep.snapshots WHERE session = $1`, index)
		rest.Queue(`INSERT INTO lockstep.batches VALUES ($1, $2, $3, $4, $5)`, index, b.Seq, b.Hash[:], b.lines, b.mac)
		if err := tx.SendBatch(ctx, &rest).Close(); err != nil || !repaired.RowsLost {
			return err
		}
		// Work that the lost rows completed is pending again, and its jobs may have finished.
		return s.enqueue(tx, jobsFor(index, host.Backlog{}, state.Backlog())...)
	})
}

// loadVerifiedPrefix rebuilds the state from the part of the record that verifies.
func (h *cachedSession) loadVerifiedPrefix(ctx context.Context, repairer host.Repairer) (host.State, error) {
	f := &replay{cachedSession: h}
	var failed error
	err := h.scan(ctx, trace.Head{}, trace.Head{Seq: math.MaxInt64}, func(b batch) error {
		if f.state == nil {
			failed = h.restorePinned(ctx, b, repairer)
		}
		if failed == nil {
			failed = f.follow(ctx, b)
		}
		return failed
	})
	switch {
	case failed != nil || !host.IsDamage(err): // A scan without an end always finishes with damage.
		return nil, err
	case f.state == nil:
		return nil, host.Damage("its very first rows are damaged, so there is nothing to rebuild from")
	}
	return f.state, nil
}

// restorePinned pins the session's bundle again from its source, if the pinned copy is damaged.
func (h *cachedSession) restorePinned(ctx context.Context, b batch, repairer host.Repairer) error {
	first, err := b.first()
	if err != nil {
		return err
	}
	start := trace.StartOf(first)
	_, err = h.readBundle(ctx, start.Digest)
	if !host.IsDamage(err) {
		return err
	}
	bundle, _ := repairer.Source(start)
	if bundle.Digest() != start.Digest {
		return host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
	}
	return h.writeBundle(ctx, bundle)
}
