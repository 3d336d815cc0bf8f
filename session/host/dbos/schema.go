package dbos

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
)

//go:embed migrations/1.sql
var firstSchema string

// Each migration raises the schema's version by one. Never change a migration that has been released.
var migrations = []string{firstSchema}

// The keys of advisory locks.
const (
	migrationLock int64 = 0x6c6f636b73746570 + iota // "lockstep"
	takeoverLock
)

const migrationTimeout = 5 * time.Minute

var errNotSetUp = errors.New("the database holds no Lockstep deployment, and nothing was changed; check its URL. " +
	"For a new deployment, first start `lockstepd serve` on it, with the team's --key-file")

// migrate brings both schemas up to date. Servers that start at the same time do so one after another.
func (s *store) migrate(ctx context.Context, mustExist bool) error {
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	pooled, err := s.db.calls.Acquire(ctx)
	if err != nil {
		return s.db.translateError(err)
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx) // Closing the connection releases the lock.
	// Poll for the lock, because a statement that waited for it would block DBOS's CREATE INDEX CONCURRENTLY.
	for locked := false; !locked; {
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, migrationLock).Scan(&locked); err != nil {
			return s.db.translateError(err)
		}
		if !locked {
			time.Sleep(50 * time.Millisecond)
		}
	}
	if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return s.migrateLockstepSchema(ctx, tx, mustExist) }); err != nil {
		return err
	}
	s.queues, err = transact.NewContext(context.WithoutCancel(ctx), s.queueConfig("", false))
	if err != nil {
		return cannotMigrate(err)
	}
	s.db.deadlineTracer.enabled.Store(true)
	return nil
}

func (s *store) migrateLockstepSchema(ctx context.Context, tx pgx.Tx, mustExist bool) error {
	var exists bool
	version := 0
	ourKey := s.keys.ID()
	theirKey := ourKey
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'lockstep' AND tablename = 'deployment')`).Scan(&exists)
	if err == nil && exists {
		err = tx.QueryRow(ctx, `SELECT schema_version, key_id FROM lockstep.deployment`).Scan(&version, &theirKey)
	}
	switch {
	case err != nil:
		return cannotMigrate(err)
	case !exists && mustExist:
		return errNotSetUp
	case version > len(migrations):
		return fmt.Errorf("a later Lockstep has migrated the database to version %d, and this one knows %d; upgrade to use it", version, len(migrations))
	case theirKey != ourKey:
		return fmt.Errorf("the database was set up under the key %.16s, and this key is %s; every server of a deployment needs the same one", theirKey, ourKey)
	case version == len(migrations):
		return nil
	}
	for _, migration := range migrations[version:] {
		if _, err := tx.Exec(ctx, migration); err != nil {
			return cannotMigrate(err)
		}
	}
	_, err = tx.Exec(ctx, `INSERT INTO lockstep.deployment (schema_version, key_id) VALUES ($1, $2)
		ON CONFLICT (one) DO UPDATE SET schema_version = $1`, len(migrations), ourKey)
	return err
}

func cannotMigrate(err error) error {
	return fmt.Errorf("the database's schemas cannot be set up: %w; use the primary, as a user who owns the database or may CREATE in it", err)
}
