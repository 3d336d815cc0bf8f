package dbos

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
)

// listPageSize is how many indexes are read in one query.
const listPageSize = 10_000

type listed struct {
	host.Entry
	workspace string
}

// List implements [host.Host].
func (s *store) List(ctx context.Context, query host.Query) (indexes []string, err error) {
	for filter := (host.Filter{Open: query.Open, Limit: listPageSize}); ; {
		page, err := s.find(ctx, filter)
		for _, session := range page {
			filter.After = session.Place
			if !query.Open || query.Workspace == nil || query.Workspace(session.workspace) {
				indexes = append(indexes, session.Index)
			}
		}
		if len(page) < filter.Limit {
			return indexes, err
		}
	}
}

// Find implements [host.Host].
func (s *store) Find(ctx context.Context, filter host.Filter) (entries []host.Entry, err error) {
	page, err := s.find(ctx, filter)
	for _, session := range page {
		entries = append(entries, session.Entry)
	}
	return entries, err
}

func (s *store) find(ctx context.Context, filter host.Filter) ([]listed, error) {
	sql := `SELECT started, id, workflow, owner, status, open, asking, workspace FROM lockstep.sessions WHERE true`
	args := []any{}
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	for _, equal := range [][2]string{{"workflow", filter.WorkflowID}, {"owner", filter.Owner}, {"status", filter.Status}} {
		if equal[1] != "" {
			sql += " AND " + equal[0] + " = " + bind(sanitize(equal[1]))
		}
	}
	if filter.Open {
		sql += " AND open"
	}
	if filter.Asking {
		sql += " AND asking"
	}
	if after := filter.After; after != (host.Place{}) {
		sql += fmt.Sprintf(" AND started <= %[1]s AND (started < %[1]s OR id > %[2]s)", bind(after.Started), bind(sanitize(after.Index)))
	}
	sql += " ORDER BY started DESC, id"
	if filter.Limit > 0 {
		sql += " LIMIT " + bind(filter.Limit)
	}
	return collect(ctx, s.db, func(row pgx.CollectableRow) (l listed, err error) {
		err = row.Scan(&l.Started, &l.Index, &l.WorkflowID, &l.Owner, &l.Status, &l.Open, &l.Asking, &l.workspace)
		return l, err
	}, sql, args...)
}
