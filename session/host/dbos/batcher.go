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
	// mostExchanges is how many may be under way before statements wait for each other.
	mostExchanges = 2
	mostTogether  = 32
)

// together sends the statements that arrive while the database is busy in one exchange and one
// transaction, so that they share a round trip and a sync. One that arrives alone does not wait.
type together struct {
	db *database

	mu        sync.Mutex
	waiting   []*statement
	exchanges int
}

// statement touches one session.
type statement struct {
	index, sql string
	args       []any
	// read takes its result from the exchange's.
	read func(pgx.BatchResults) error

	deadline time.Time
	done     chan error
}

func (t *together) do(s *statement) error {
	s.deadline = time.Now().Add(patience)
	s.done = make(chan error, 1)
	t.mu.Lock()
	if t.exchanges == mostExchanges {
		t.waiting = append(t.waiting, s)
		t.mu.Unlock()
		return <-s.done
	}
	t.exchanges++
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

// next takes the statements that have waited longest or, if there are none, ends an exchange.
func (t *together) next() []*statement {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 {
		t.waiting = nil
		t.exchanges--
		return nil
	}
	count := min(len(t.waiting), mostTogether)
	group := t.waiting[:count:count]
	t.waiting = t.waiting[count:]
	return group
}

func (t *together) send(group []*statement) {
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
	_, refused := errors.AsType[*pgconn.PgError](t.db.meaning(err))
	for i, s := range group {
		if refused && len(group) > 1 { // all were rolled back for the fault of one
			t.send([]*statement{s})
		} else {
			s.done <- t.db.meaning(cmp.Or(err, outcomes[i]))
		}
	}
}
