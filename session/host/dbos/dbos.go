// Package dbos is the host for a team with PostgreSQL. Any number of servers share a database, and any of them serves any session.
//
// A call is one read and one compare-and-swap, so no server holds a lock that another waits for. A commit that gives
// a session a command or a timer enqueues a DBOS workflow in the same transaction. Start with load.go and commit.go.
//
// The package must never trust the database: everything that affects a decision carries a MAC, whose key the
// database never sees.
//
// This package is not part of the promised API.
package dbos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// Host returns a host that stores sessions in the database at a URL. It creates and migrates the schemas lockstep and
// lockstep_dbos. The URL has libpq's syntax, and may also set pool_max_conns.
func Host(databaseURL string) host.Opener {
	return func(ctx context.Context, setting host.Config) (host.Host, error) {
		if err := checkEnvironment(); err != nil {
			return nil, err
		}
		db, err := connect(ctx, databaseURL, setting.Log)
		if err != nil {
			return nil, err
		}
		s := &store{db: db, keys: setting.Keys, states: setting.States, now: setting.Now, log: setting.Log}
		s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
		if err := s.migrate(ctx, setting.MustExist); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.background.Go(func() { every(s.ctx, maxIdle/4, s.cache.dropIdle) })
		return s, nil
	}
}

// store implements [host.Host].
type store struct {
	db     *database
	keys   *trace.Keys
	states host.StateFactory
	now    func() time.Time
	log    *slog.Logger
	// queues is used only to enqueue. It is never launched, so a short-lived process takes on no work.
	queues transact.Context

	cache  cache
	models models

	ctx        context.Context // ends at Close
	stop       context.CancelFunc
	background sync.WaitGroup
	working    sync.Once
}

// Ready implements [host.Host].
func (s *store) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	var version int
	var readOnly bool
	err := s.db.row(ctx, `SELECT schema_version, current_setting('transaction_read_only')::bool FROM lockstep.deployment`, nil, &version, &readOnly)
	switch {
	case err != nil:
		return err
	case readOnly:
		s.db.reconnect()
		return errReadOnly
	case version > len(migrations):
		return fmt.Errorf("a later Lockstep has migrated the database to version %d, and this server needs an upgrade", version)
	}
	return s.db.checkDisk(ctx)
}

// Close implements [host.Host].
func (s *store) Close() error {
	s.stop()
	s.background.Wait()
	if s.queues != nil {
		_ = transact.Shutdown(s.queues, closeTimeout) // It has no work to wait for.
	}
	s.db.close()
	return nil
}

// every calls a function after each pause, until the context ends.
func every(ctx context.Context, pause time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			do()
		}
	}
}
