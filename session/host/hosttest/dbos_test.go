//go:build unix

package hosttest

import (
	"bytes"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/dbos"
)

func init() { hostKinds = append(hostKinds, hostKind{"dbos", openDBOS}) }

// openDBOS has a prepared insert of one row for its floor, through a pool as large as the host's.
func openDBOS(tb testing.TB, setting host.Config) testHost {
	postgres := testpostgres.Start(tb)
	url := postgres.NewDatabase()
	h := must(dbos.Host(url)(tb.Context(), setting))
	tb.Cleanup(func() { _ = h.Close() })
	postgres.SQL(url, `CREATE TABLE floor (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, line bytea)`)
	pool := must(pgxpool.New(tb.Context(), url+"&pool_max_conns=16"))
	line := bytes.Repeat([]byte("x"), 300)
	tb.Cleanup(pool.Close)
	return testHost{h, func(int) error {
		_, err := pool.Exec(tb.Context(), `INSERT INTO floor (line) VALUES ($1)`, line)
		return err
	}}
}
