package dbos

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The swap is a compare-and-swap: it adds a batch only if the session is unchanged since it was read. It is one
// statement, and so costs one round trip and one sync.
const (
	moveHead = `WITH moved AS (
		UPDATE lockstep.sessions SET seq = $2, hash = $3, seal = $6, status = $7, open = $8, asking = $9
		WHERE id = $1 AND seal = $10 RETURNING id)`
	addBatch = ` INSERT INTO lockstep.batches SELECT id, $2, $3, $4, $5 FROM moved`

	swap             = moveHead + addBatch
	swapWithSnapshot = moveHead + `, saved AS (
		INSERT INTO lockstep.snapshots SELECT id, $11, $2, $12, $13 FROM moved
		ON CONFLICT (session) DO UPDATE SET format = $11, seq = $2, state = $12, mac = $13)` + addBatch
)

// A commit larger than maxBatchedBytes is sent alone, so that it does not delay others.
const maxBatchedBytes = 16 << 10

// Commit implements [host.Locked]. Every commit is durable, since other servers may build on it at once.
func (h *cachedSession) Commit(rows []trace.StoredRow, _ bool) error {
	b := h.newBatch(h.stored.Head, rows)
	entry := h.state.Entry()
	backlog := h.state.Backlog()
	next := h.stored
	next.Head = b.Head
	next = h.sealed(next)
	sql := swap
	args := []any{h.index, b.Seq, b.Hash[:], b.lines, b.mac, []byte(next.seal), entry.Status, entry.Open, entry.Asking, []byte(h.stored.seal)}
	saved := h.snapshotDue(next.incarnation, h.state)
	if saved.Seq > 0 {
		sql = swapWithSnapshot
		args = append(args, snapshotFormat, saved.state, saved.mac)
	}
	var err error
	if jobs := jobsFor(h.index, h.backlog, backlog); len(jobs) > 0 || len(b.lines)+len(saved.state) > maxBatchedBytes {
		err = h.swap(h.call, jobs, sql, args)
	} else {
		read := func(results pgx.BatchResults) error { return requireRow(results.Exec()) }
		err = h.db.swaps.do(&statement{index: h.index, sql: sql, args: args, read: read})
	}
	if err != nil {
		return err
	}
	h.stored = next
	h.backlog = backlog
	h.snapshotSeq = max(h.snapshotSeq, saved.Seq)
	return nil
}

// swap runs a statement and enqueues jobs, all or none. It returns [host.ErrMoved] if the statement affects no row.
func (s *store) swap(ctx context.Context, jobs []job, sql string, args []any) error {
	if len(jobs) == 0 {
		swapped, err := s.db.exec(ctx, sql, args...)
		if err == nil && !swapped {
			return host.ErrMoved
		}
		return err
	}
	return s.db.transaction(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if err := s.enqueue(tx, jobs...); err != nil { // Enqueue first, so that the session's row is locked as briefly as possible.
			return err
		}
		return execExpectingRow(ctx, tx, sql, args...)
	})
}

func execExpectingRow(ctx context.Context, tx pgx.Tx, sql string, args ...any) error {
	return requireRow(tx.Exec(ctx, sql, args...))
}

// requireRow returns [host.ErrMoved] if a statement succeeded without affecting a row.
func requireRow(tag pgconn.CommandTag, err error) error {
	if err == nil && tag.RowsAffected() == 0 {
		return host.ErrMoved
	}
	return err
}

// Create implements [host.Host].
func (s *store) Create(ctx context.Context, state host.State, rows []trace.StoredRow) error {
	if err := s.pin(ctx, state.Workflow()); err != nil {
		return err
	}
	h := &cachedSession{store: s, index: state.Start().Session}
	entry := state.Entry()
	v := h.sealed(version{Head: state.Head(), incarnation: rand.Text()})
	var seqs []int64
	var hashes, lines, macs [][]byte
	for _, b := range h.batchesOf(rows) {
		seqs = append(seqs, b.Seq)
		hashes = append(hashes, b.Hash[:])
		lines = append(lines, b.lines)
		macs = append(macs, b.mac)
	}
	err := s.swap(withRowCount(ctx, len(rows)), jobsFor(h.index, host.Backlog{}, state.Backlog()), `WITH made AS (
			INSERT INTO lockstep.sessions (id, incarnation, seq, hash, seal, started, workflow, owner, workspace, status, open, asking)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO lockstep.batches SELECT id, b.* FROM made, unnest($13::bigint[], $14::bytea[], $15::bytea[], $16::bytea[]) b`,
		[]any{h.index, v.incarnation, v.Seq, v.Hash[:], []byte(v.seal), entry.Started, sanitize(entry.WorkflowID), sanitize(entry.Owner),
			sanitize(state.Start().Workspace), entry.Status, entry.Open, entry.Asking, seqs, hashes, lines, macs})
	if errors.Is(err, host.ErrMoved) {
		return host.ErrExists
	}
	return err
}

// batchesOf splits a whole record, such as one from a backup, into batches that start at input rows. A reader then
// need not start at the first row.
func (h *cachedSession) batchesOf(rows []trace.StoredRow) (batches []batch) {
	var before trace.Head
	for len(rows) > 0 {
		end := 1
		for end < len(rows) && (end < 32 || rows[end].Kind != engine.Input) {
			end++
		}
		batches = append(batches, h.newBatch(before, rows[:end]))
		before = rows[end-1].Head()
		rows = rows[end:]
	}
	return batches
}

// Remove implements [host.Host]. A job that is still queued for the session finds nothing to do.
func (s *store) Remove(ctx context.Context, index string) error {
	if !host.ValidIndex(index) {
		return host.ErrNotFound
	}
	err := s.db.transaction(ctx, func(ctx context.Context, tx pgx.Tx) error {
		err := execExpectingRow(ctx, tx, `DELETE FROM lockstep.sessions WHERE id = $1`, index)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `WITH saved AS (DELETE FROM lockstep.snapshots WHERE session = $1),
			aside AS (DELETE FROM lockstep.damaged WHERE session = $1) DELETE FROM lockstep.batches WHERE session = $1`, index)
		return err
	})
	if errors.Is(err, host.ErrMoved) {
		return host.ErrNotFound
	}
	return err
}
