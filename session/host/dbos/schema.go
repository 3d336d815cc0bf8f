package dbos

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
)

//go:embed migrations/1.sql
var firstSchema string

// migrations each raise the schema's version by one. One that was released is never changed.
var migrations = []string{firstSchema}

// The keys of advisory locks.
const (
	migrationLock int64 = 0x6c6f636b73746570 + iota // "lockstep"
	takeoverLock
)

const migrationPatience = 5 * time.Minute

// migrate brings both schemas up to date. Servers that start at once take turns.
func (s *store) migrate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, migrationPatience)
	defer cancel()
	pooled, err := s.db.calls.Acquire(ctx)
	if err != nil {
		return s.db.meaning(err)
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx) // which frees the lock
	// A statement that waited for the lock would in turn hold up DBOS's CREATE INDEX CONCURRENTLY.
	for locked := false; !locked; {
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, migrationLock).Scan(&locked); err != nil {
			return s.db.meaning(err)
		}
		if !locked {
			time.Sleep(50 * time.Millisecond)
		}
	}
	if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return s.migrateOwn(ctx, tx) }); err != nil {
		return err
	}
	s.queues, err = transact.NewContext(context.WithoutCancel(ctx), s.queueConfig("", false))
	if err != nil {
		return cannotMigrate(err)
	}
	s.db.deadlines.set.Store(true)
	return nil
}

func (s *store) migrateOwn(ctx context.Context, tx pgx.Tx) error {
	var exists bool
	version := 0
	ourKey := s.keys.Public().ID()
	theirKey := ourKey
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'lockstep' AND tablename = 'deployment')`).Scan(&exists)
	if err == nil && exists {
		err = tx.QueryRow(ctx, `SELECT schema_version, key_id FROM lockstep.deployment`).Scan(&version, &theirKey)
	}
	switch {
	case err != nil:
		return cannotMigrate(err)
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
