package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cmd/internal/cli"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/dbos"
)

const databaseVariable = "LOCKSTEP_DATABASE_URL"

func init() {
	flags := pflag.NewFlagSet("dbos", pflag.ContinueOnError)
	flagURL := flags.String("database-url", "", "with --host dbos, the PostgreSQL database's `URL` (default $"+databaseVariable+")")
	var url string
	choose := func(bool) (host.Opener, error) {
		url = cmp.Or(*flagURL, os.Getenv(databaseVariable))
		if url == "" {
			return nil, errors.New("--host dbos needs --database-url, or $" + databaseVariable + ", as in postgres://USER:PASSWORD@HOST/NAME")
		}
		// The URL holds a password, which checks and connectors must not inherit.
		if err := os.Unsetenv(databaseVariable); err != nil {
			return nil, err
		}
		return dbos.Host(url), nil
	}
	rekey := func(ctx context.Context, rekey host.Rekey, _ []byte) error { return dbos.Rekey(ctx, url, rekey) }
	hosts = append(hosts, cli.Host{Name: "dbos", Flags: flags, Choose: choose, Rekey: rekey, AfterRekey: "Start every server"})
}
