//go:build unix

package dbos

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/host"
)

func TestTimersFireAfterTheDatabaseHasBeenReadOnly(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	var opened *store
	s, err := session.Open(t.Context(), session.Options{Key: []byte(key), Home: t.TempDir(), Workflows: []string{m.models},
		Host: func(ctx context.Context, setting host.Config) (host.Host, error) {
			h, err := Host(m.url)(ctx, setting)
			opened, _ = h.(*store)
			return h, err
		}})
	m.check(err)
	defer func() { m.check(s.Close()) }()
	s.Work()
	m.awaitCompletion(m.start(s, "nap").Session)

	// A connection that is opened from now on stays read-only for as long as it lives.
	other := strings.Replace(m.url, "/test1", "/postgres", 1)
	m.postgres.SQL(other, `ALTER DATABASE test1 SET default_transaction_read_only = on;
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'test1'`)
	testassert.Eventually(m, "the server to notice", func() bool {
		err := s.Ready(t.Context())
		return err != nil && strings.Contains(err.Error(), "read-only")
	})
	// Load fills the queues' pool meanwhile. One of its connections is kept for notifications.
	var held []*pgxpool.Conn
	for range workConnections - 1 {
		conn, err := opened.db.work.Acquire(t.Context())
		m.check(err)
		held = append(held, conn)
	}
	for _, conn := range held {
		conn.Release()
	}
	m.postgres.SQL(other, `ALTER DATABASE test1 RESET default_transaction_read_only`)
	testassert.Eventually(m, "the server to be ready", func() bool { return s.Ready(t.Context()) == nil })
	var index string
	testassert.Eventually(m, "a session to start", func() bool {
		reply := s.StartSession(t.Context(), session.Request{}, session.Starting{WorkflowID: "nap"})
		if reply.Err() == nil {
			index = m.view(reply).Session
		}
		return index != ""
	})
	m.awaitCompletion(index)
}
