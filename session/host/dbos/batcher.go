package dbos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// maxRoundTrips is how many round trips may be in progress before statements start to queue.
	maxRoundTrips = 2
	maxBatchSize  = 32
)

// batcher sends the statements that arrive while the database is busy as one transaction, so that they share a round
// trip and a sync. A statement that arrives alone does not wait.
type batcher struct {
	db *database

	mu         sync.Mutex
	waiting    []*statement
	roundTrips int
}

// statement is a query on one session.
type statement struct {
	index, sql string
	args       []any
	// read takes the statement's result from the batch's results.
	read func(pgx.BatchResults) error

	deadline time.Time
	done     chan error
}

// do runs a statement, and waits for its result.
func (t *batcher) do(s *statement) error {
	s.deadline = time.Now().Add(queryTimeout)
	s.done = make(chan error, 1)
	t.mu.Lock()
	if t.roundTrips == maxRoundTrips {
		t.waiting = append(t.waiting, s)
		t.mu.Unlock()
		return <-s.done
	}
	t.roundTrips++
	t.mu.Unlock()
	t.send([]*statement{s})
	if group := t.next(); group != nil {
		go func() {
			for ; group != nil; group = t.next() {
				t.send(group)
			}
		}()
	}
	return <-s.done
}

// next takes the statements that have waited longest. If there are none, it returns nil and frees a round trip.
func (t *batcher) next() []*statement {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 {
		t.waiting = nil
		t.roundTrips--
		return nil
	}
	count := min(len(t.waiting), maxBatchSize)
	group := t.waiting[:count:count]
	t.waiting = t.waiting[count:]
	return group
}

func (t *batcher) send(group []*statement) {
	ctx, cancel := context.WithDeadline(context.Background(), group[0].deadline)
	defer cancel()
	// Every server locks rows in this order, so none deadlocks.
	slices.SortFunc(group, func(a, b *statement) int { return cmp.Compare(a.index, b.index) })
	var batch pgx.Batch
	for _, s := range group {
		batch.Queue(s.sql, s.args...)
	}
	results := t.db.calls.SendBatch(ctx, &batch)
	outcomes := make([]error, len(group))
	for i, s := range group {
		outcomes[i] = s.read(results)
	}
	err := results.Close()
	_, refused := errors.AsType[*pgconn.PgError](t.db.translateError(err))
	for i, s := range group {
		if refused && len(group) > 1 { // One statement's error rolled back all of them, so retry each alone.
			t.send([]*statement{s})
		} else {
			s.done <- t.db.translateError(cmp.Or(err, outcomes[i]))
		}
	}
}
