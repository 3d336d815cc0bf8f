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
func (s *store) Repair(ctx context.Context, index string, how host.Repairer) (*host.Repaired, error) {
	h, err := s.acquire(ctx, index)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	h.c = nil
	damage := h.refresh(ctx)
	if !host.IsDamage(damage) {
		return nil, damage
	}
	found, err := h.readVersion()
	if err != nil {
		return nil, err
	}
	c, err := h.salvage(ctx, how)
	if err != nil {
		return nil, err
	}
	kept := version{Head: c.Head(), incarnation: found.incarnation, seal: found.seal}
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: kept.Seq, RowsLost: !h.genuine(kept), Aside: "the table lockstep.damaged"}
	b := h.newBatch(kept.Head, []trace.StoredRow{c.Append(how.Row(repaired), s.now())})
	entry := c.Entry()
	next := h.sealed(version{Head: b.Head, incarnation: rand.Text()})
	return &repaired, s.db.transaction(ctx, func(ctx context.Context, tx pgx.Tx) error {
		err := mustTouch(ctx, tx, `UPDATE lockstep.sessions SET incarnation = $3, seq = $4, hash = $5, seal = $6, status = $7, open = $8, asking = $9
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
		// The jobs of what was lost may have ended, and are owed again.
		return s.enqueue(tx, jobsFor(index, host.Backlog{}, c.Backlog())...)
	})
}

// salvage folds the part of the record that verifies.
func (h *held) salvage(ctx context.Context, how host.Repairer) (host.State, error) {
	f := &fold{held: h}
	var failed error
	err := h.scan(ctx, trace.Head{}, trace.Head{Seq: math.MaxInt64}, func(b batch) error {
		if f.c == nil {
			failed = h.repin(ctx, b, how)
		}
		if failed == nil {
			failed = f.follow(ctx, b)
		}
		return failed
	})
	switch {
	case failed != nil || !host.IsDamage(err): // a scan with no end always ends in damage
		return nil, err
	case f.c == nil:
		return nil, host.Damage("its very first rows are damaged, so there is nothing to rebuild from")
	}
	return f.c, nil
}

// repin makes sure of the pinned bundle, from its source if need be.
func (h *held) repin(ctx context.Context, b batch, how host.Repairer) error {
	first, err := b.first()
	if err != nil {
		return err
	}
	start := trace.StartOf(first)
	_, err = h.readBundle(ctx, start.Digest)
	if !host.IsDamage(err) {
		return err
	}
	bundle, _ := how.Source(start)
	if bundle.Digest() != start.Digest {
		return host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
	}
	return h.writeBundle(ctx, bundle)
}
