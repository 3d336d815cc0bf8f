package dbos

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// Rekey carries out a [host.Rekey] on the database at a URL. It is one transaction, so it changes everything or nothing.
func Rekey(ctx context.Context, databaseURL string, rekey host.Rekey) error {
	db, err := connect(ctx, databaseURL, slog.Default())
	if err != nil {
		return err
	}
	defer db.close()
	return pgx.BeginFunc(ctx, db.calls, func(tx pgx.Tx) error {
		r := rekeying{tx: tx, item: rekey.Item, before: &store{keys: rekey.Old}, after: &store{keys: rekey.New}}
		return r.run(ctx)
	})
}

// rekeying is the transaction that replaces the secret. Its two stores only compute MACs.
type rekeying struct {
	tx            pgx.Tx
	before, after *store
	item          func(kind string, value []byte) []byte
}

func (r rekeying) run(ctx context.Context) error {
	isDone, err := r.check(ctx)
	if err != nil || isDone {
		return err
	}
	// The trigger would update a session's row once for each of its batches.
	_, err = r.tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5min';
		LOCK lockstep.deployment, lockstep.sessions, lockstep.batches, lockstep.snapshots, lockstep.items IN EXCLUSIVE MODE;
		ALTER TABLE lockstep.batches DISABLE TRIGGER count_edit`)
	if err != nil {
		return fmt.Errorf("the tables cannot be locked: %w; use the primary, as the user who owns them", err)
	}
	for _, step := range []func(context.Context) error{r.rekeySessions, r.rekeyBatches, r.rekeyItems} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if _, err := r.tx.Exec(ctx, `ALTER TABLE lockstep.batches ENABLE TRIGGER count_edit`); err != nil {
		return err
	}
	_, err = r.tx.Exec(ctx, `UPDATE lockstep.deployment SET key_id = $1`, r.after.keys.ID())
	return err
}

// check keeps servers from starting, and returns an error unless the secret can be replaced. The result isDone means
// that the database has the new secret already.
func (r rekeying) check(ctx context.Context) (isDone bool, err error) {
	var isLocked, exists bool
	err = r.tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1), to_regclass('lockstep.deployment') IS NOT NULL`, migrationLock).Scan(&isLocked, &exists)
	switch {
	case err != nil:
		return false, err
	case !isLocked:
		return false, errors.New("a server is starting, or the secret is being replaced already, so nothing was changed; try again")
	case !exists:
		return false, errNotSetUp
	}
	var version, servers int
	var keyID string
	err = r.tx.QueryRow(ctx, `SELECT schema_version, key_id, (SELECT count(*) FROM lockstep.servers WHERE seen > now() - $1::interval)
		FROM lockstep.deployment`, lease).Scan(&version, &keyID, &servers)
	switch {
	case err != nil:
		return false, err
	case keyID == r.after.keys.ID():
		return true, nil
	case version != len(migrations):
		return false, fmt.Errorf("the database has version %d, and this Lockstep knows %d; use the release that the servers run", version, len(migrations))
	case keyID != r.before.keys.ID():
		return false, fmt.Errorf("the database was set up under the key %.16s, and this key is %s; pass the servers' with --key-file", keyID, r.before.keys.ID())
	case servers > 0:
		return false, fmt.Errorf("servers are using the database (%d), so nothing was changed; stop them all. One that was killed counts for %v", servers, lease)
	}
	return false, nil
}

// readPage reads the rows of a query within the transaction.
func readPage[T any](ctx context.Context, tx pgx.Tx, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := tx.Query(ctx, sql, args...) // CollectRows returns the same error.
	return pgx.CollectRows(rows, scan)
}

// sessions returns the same session under the old keys and under the new.
func (r rekeying) sessions(index string) (before, after *cachedSession) {
	return &cachedSession{store: r.before, index: index}, &cachedSession{store: r.after, index: index}
}

// rekeySessions rewrites the seals of the heads, and the MACs of the snapshots.
func (r rekeying) rekeySessions(ctx context.Context) error {
	type storedSession struct {
		index string
		head  version
		saved snapshot
	}
	scan := func(row pgx.CollectableRow) (s storedSession, err error) {
		var hash, seal []byte
		err = row.Scan(&s.index, &s.head.incarnation, &s.head.Seq, &hash, &seal, &s.saved.Seq, &s.saved.state, &s.saved.mac)
		s.head.Hash = hashOf(hash)
		s.head.seal = string(seal)
		return s, err
	}
	for last := ""; ; {
		page, err := readPage(ctx, r.tx, scan, `SELECT id, incarnation, s.seq, hash, seal, coalesce(saved.seq, 0), state, mac
			FROM lockstep.sessions s LEFT JOIN lockstep.snapshots saved ON session = id WHERE id > $1 ORDER BY id LIMIT $2`, last, batchPageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		var updates pgx.Batch
		for _, s := range page {
			last = s.index
			before, after := r.sessions(s.index)
			if before.hasValidSeal(s.head) {
				updates.Queue(`UPDATE lockstep.sessions SET seal = $2 WHERE id = $1`, s.index, []byte(after.sealed(s.head).seal))
			}
			if hmac.Equal(s.saved.mac, before.snapshotMAC(s.head.incarnation, s.saved)) {
				updates.Queue(`UPDATE lockstep.snapshots SET mac = $2 WHERE session = $1`, s.index, after.snapshotMAC(s.head.incarnation, s.saved))
			}
		}
		if err := r.tx.SendBatch(ctx, &updates).Close(); err != nil {
			return err
		}
	}
}

func (r rekeying) rekeyBatches(ctx context.Context) error {
	type storedBatch struct {
		index string
		batch
	}
	scan := func(row pgx.CollectableRow) (b storedBatch, err error) {
		var hash []byte
		err = row.Scan(&b.index, &b.Seq, &hash, &b.lines, &b.mac)
		b.Hash = hashOf(hash)
		return b, err
	}
	var last storedBatch
	for {
		page, err := readPage(ctx, r.tx, scan, `SELECT session, seq, hash, lines, mac FROM lockstep.batches
			WHERE (session, seq) > ($1, $2) ORDER BY session, seq LIMIT $3`, last.index, last.Seq, batchPageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		var updates pgx.Batch
		for _, b := range page {
			var previous trace.Head
			if last.index == b.index {
				previous = last.Head
			}
			last = b
			before, after := r.sessions(b.index)
			if hmac.Equal(b.mac, before.batchMAC(previous, b.batch)) {
				updates.Queue(`UPDATE lockstep.batches SET mac = $3 WHERE session = $1 AND seq = $2`, b.index, b.Seq, after.batchMAC(previous, b.batch))
			}
		}
		if err := r.tx.SendBatch(ctx, &updates).Close(); err != nil {
			return err
		}
	}
}

func (r rekeying) rekeyItems(ctx context.Context) error {
	type storedItem struct {
		kind string
		host.Item
		mac []byte
	}
	scan := func(row pgx.CollectableRow) (item storedItem, err error) {
		err = row.Scan(&item.kind, &item.Key, &item.Version, &item.Value, &item.mac)
		return item, err
	}
	var last storedItem
	for {
		page, err := readPage(ctx, r.tx, scan, `SELECT kind, key, version, value, mac FROM lockstep.items
			WHERE (kind, key) > ($1, $2) ORDER BY kind, key LIMIT $3`, last.kind, last.Key, batchPageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		var updates pgx.Batch
		for _, item := range page {
			last = item
			if hmac.Equal(item.mac, r.before.itemMAC(item.kind, item.Item)) {
				item.Value = r.item(item.kind, item.Value)
				updates.Queue(`UPDATE lockstep.items SET value = $3, mac = $4 WHERE kind = $1 AND key = $2`,
					item.kind, item.Key, item.Value, r.after.itemMAC(item.kind, item.Item))
			}
		}
		if err := r.tx.SendBatch(ctx, &updates).Close(); err != nil {
			return err
		}
	}
}
