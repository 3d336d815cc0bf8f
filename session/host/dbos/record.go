package dbos

import (
	"bytes"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// One query reads at most batchPageSize batches, and begins no batch after batchPageBytes.
const (
	batchPageSize  = 256
	batchPageBytes = 512 << 10
)

// batch is the rows of one commit. Its MAC binds them to their session and to the batch before.
type batch struct {
	trace.Head
	lines, mac []byte
}

func number(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// hashOf converts a stored hash. It returns zero if the length is wrong, which then fails the MAC check.
func hashOf(stored []byte) (hash trace.Hash) {
	if len(stored) == len(hash) {
		return trace.Hash(stored)
	}
	return hash
}

func (h *cachedSession) batchMAC(before trace.Head, b batch) []byte {
	return h.keys.MAC(trace.ForCommit, []byte("batch"), []byte(h.index), before.Hash[:], number(b.Seq), b.Hash[:], b.lines)
}

func (h *cachedSession) newBatch(before trace.Head, rows []trace.StoredRow) batch {
	b := batch{Head: rows[len(rows)-1].Head(), lines: make([]byte, 0, 400*len(rows))}
	for _, row := range rows {
		b.lines = append(row.AppendJSON(b.lines), '\n')
	}
	b.mac = h.batchMAC(before, b)
	return b
}

func (b batch) rows(visit func(trace.StoredRow) error) error {
	for line := range bytes.Lines(b.lines) {
		var row trace.StoredRow
		if err := row.UnmarshalJSON(line); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

func scanBatch(row pgx.CollectableRow) (b batch, err error) {
	var hash []byte
	err = row.Scan(&b.Seq, &hash, &b.lines, &b.mac)
	b.Hash = hashOf(hash)
	return b, err
}

// scan verifies and visits the batches between two heads.
func (h *cachedSession) scan(ctx context.Context, at, end trace.Head, visit func(batch) error) error {
	for at != end {
		page, err := collect(ctx, h.db, scanBatch, `SELECT seq, hash, lines, mac FROM (
				SELECT seq, hash, lines, mac, sum(octet_length(lines)) OVER (ORDER BY seq) - octet_length(lines) AS preceding_bytes
				FROM lockstep.batches WHERE session = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4
			) page WHERE preceding_bytes < $5 ORDER BY seq`, h.index, at.Seq, end.Seq, batchPageSize, batchPageBytes)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			return host.Damage(fmt.Sprintf("the database no longer holds the rows after row %d as they were written", at.Seq))
		}
		for _, b := range page {
			if !hmac.Equal(b.mac, h.batchMAC(at, b)) {
				return host.Damage(fmt.Sprintf("rows %d to %d were changed in the database", at.Seq+1, b.Seq))
			}
			if err := visit(b); err != nil {
				return err
			}
			at = b.Head
		}
	}
	return nil
}

var errStopScan = errors.New("no more rows are wanted")

// Rows implements [host.Locked].
func (h *cachedSession) Rows(from int64) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		if from > h.stored.Seq {
			return
		}
		// This head needs no check here, because the next batch's MAC covers it.
		var before trace.Head
		var hash []byte
		err := h.db.row(h.call, `SELECT seq, hash FROM lockstep.batches WHERE session = $1 AND seq < $2 ORDER BY seq DESC LIMIT 1`,
			[]any{h.index, from}, &before.Seq, &hash)
		before.Hash = hashOf(hash)
		if err == nil || errors.Is(err, pgx.ErrNoRows) {
			err = h.scan(h.call, before, h.stored.Head, func(b batch) error {
				return b.rows(func(row trace.StoredRow) error {
					if row.Seq >= from && !yield(row, nil) {
						return errStopScan
					}
					return nil
				})
			})
		}
		if err != nil && !errors.Is(err, errStopScan) {
			yield(trace.StoredRow{}, err)
		}
	}
}

func (b batch) first() (row trace.StoredRow, err error) {
	line, _, _ := bytes.Cut(b.lines, []byte("\n"))
	err = row.UnmarshalJSON(line)
	return row, err
}
