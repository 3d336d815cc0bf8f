//go:build unix

package main

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
)

var dbosSetup = hostSetup{"dbos", func(d *deployment) {
	postgres := testpostgres.Start(d.T)
	url := postgres.NewDatabase()
	d.useDatabase(url)
	d.outages = []fault{
		{"PostgreSQL crashes", func() func() {
			postgres.Crash()
			return postgres.Resume
		}},
		{"PostgreSQL hangs", postgres.Freeze},
	}
	d.faults = append(slices.Clone(d.outages), fault{"a server is paused until the others take it for dead", func() func() {
		listed := func(count string) func() bool {
			return func() bool {
				time.Sleep(200 * time.Millisecond) // each look starts psql
				return postgres.SQL(url, `SELECT count(*) FROM lockstep.servers`) == count
			}
		}
		d.nodes[0].signal(syscall.SIGSTOP)
		testassert.Eventually(d, "its lease to run out", listed("2"))
		return func() {
			d.nodes[0].signal(syscall.SIGCONT)
			testassert.Eventually(d, "it to be listed again", listed("3"))
		}
	}})
}}

func init() { hostSetups = append(hostSetups, dbosSetup) }

func (d *deployment) useDatabase(url string) {
	flags := []string{"--host", "dbos", "--database-url", url, "--key-file", d.keyFile}
	for _, n := range d.nodes {
		n.flags = flags
	}
	d.operator = func(arguments ...string) []string { return slices.Concat(arguments, flags) }
}

func TestGivenNoKeyAServerOnPostgreSQLUsesItsHomes(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	first := d.nodes[0]
	second := d.nodes[1]
	key := []string{"key", "--host", "dbos", "--database-url", testpostgres.Start(t).NewDatabase()}
	public := first.exits(0, key...)
	(&testClient{T: t}).wantText([]byte(second.exits(2, key...)), "No --key-file was given", "needs the same one")
	if public != first.exits(0, "key") || public != second.exits(0, append(key, "--key-file", filepath.Join(first.home, "key"))...) {
		t.Error("the deployment's key is not the first home's")
	}
}

func TestABackupOfNothingAndARestoreUnderAnotherKeyLeaveNothingBehind(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	postgres := testpostgres.Start(t)
	n := d.nodes[0]
	tc := &testClient{T: t}
	file := filepath.Join(d.top, "backup.gz")
	d.useDatabase(postgres.NewDatabase())
	tc.wantText([]byte(n.exits(2, d.operator("backup", file)...)), "nothing was written")
	d.operate("token", "create", "--role", "agent")
	d.operate("backup", file)

	url := postgres.NewDatabase()
	d.useDatabase(url)
	n.exits(2, "restore", file+".mistyped", "--host", "dbos", "--database-url", url)
	tc.wantText([]byte(n.exits(2, "restore", file, "--host", "dbos", "--database-url", url)), "another key", "Nothing changed", "--key-file")
	tc.wantText([]byte(d.operate("restore", file)), "sign-ins: 1")
}
