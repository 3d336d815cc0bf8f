package dbos

import (
	"context"
	"crypto/hmac"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

func (s *store) itemMAC(kind string, item host.Item) []byte {
	return s.keys.MAC(trace.ForItem, []byte(kind), []byte(item.Key), number(item.Version), item.Value)
}

// items reads and verifies items, so that write access to the database is not enough to create a token or publish a
// model.
func (s *store) items(ctx context.Context, kind, where string, args ...any) ([]host.Item, error) {
	var forged error
	items, err := collect(ctx, s.db, func(row pgx.CollectableRow) (item host.Item, err error) {
		var mac []byte
		err = row.Scan(&item.Key, &item.Version, &item.Value, &mac)
		if err == nil && !hmac.Equal(mac, s.itemMAC(kind, item)) {
			forged = fmt.Errorf("the row %s/%.100s of lockstep.items is not what this Lockstep wrote; restore or delete it", kind, item.Key)
		}
		return item, err
	}, `SELECT key, version, value, mac FROM lockstep.items WHERE kind = $1 `+where, append([]any{kind}, args...)...)
	if forged != nil {
		return nil, forged
	}
	return items, err
}

// Get implements [host.Items].
func (s *store) Get(ctx context.Context, kind, key string) (host.Item, error) {
	items, err := s.items(ctx, kind, `AND key = $2`, sanitize(key))
	if len(items) == 0 {
		return host.Item{Key: key}, err
	}
	return items[0], err
}

// All implements [host.Items].
func (s *store) All(ctx context.Context, kind string) ([]host.Item, error) {
	return s.items(ctx, kind, `ORDER BY key`)
}

// Kinds implements [host.Items].
func (s *store) Kinds(ctx context.Context) ([]string, error) {
	return collect(ctx, s.db, pgx.RowTo[string], `SELECT DISTINCT kind FROM lockstep.items ORDER BY kind`)
}

// Put implements [host.Items].
func (s *store) Put(ctx context.Context, kind string, item host.Item) (err error) {
	var stored bool
	next := host.Item{Key: item.Key, Version: item.Version + 1, Value: item.Value}
	switch {
	case item.Value == nil && item.Version == 0:
		item, err = s.Get(ctx, kind, item.Key)
		stored = item.Version == 0
	case item.Value == nil:
		stored, err = s.db.exec(ctx, `DELETE FROM lockstep.items WHERE kind = $1 AND key = $2 AND version = $3`, kind, item.Key, item.Version)
	case item.Version == 0:
		stored, err = s.db.exec(ctx, `INSERT INTO lockstep.items VALUES ($1, $2, 1, $3, $4) ON CONFLICT DO NOTHING`,
			kind, item.Key, item.Value, s.itemMAC(kind, next))
	default:
		stored, err = s.db.exec(ctx, `UPDATE lockstep.items SET version = version + 1, value = $4, mac = $5 WHERE kind = $1 AND key = $2 AND version = $3`,
			kind, item.Key, item.Version, item.Value, s.itemMAC(kind, next))
	}
	if err == nil && !stored {
		return host.ErrConflict
	}
	return err
}
