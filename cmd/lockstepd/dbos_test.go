//go:build unix

package main

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session/items"
)

var dbosSetup = hostSetup{"dbos", func(d *deployment) {
	postgres := testpostgres.Start(d.T)
	url := postgres.NewDatabase()
	d.useDatabase(url)
	d.dump = func() string { return postgres.Dump(url) }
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
	first.flags = []string{"--host", "dbos", "--database-url", testpostgres.Start(t).NewDatabase()}
	d.nodes = d.nodes[:1]
	d.start()
	key := slices.Concat([]string{"key"}, first.flags)
	public := first.exits(0, key...)
	(&testClient{T: t}).wantText([]byte(second.exits(2, key...)), "No --key-file was given", "needs the same one")
	if public != first.exits(0, "key") || public != second.exits(0, append(key, "--key-file", filepath.Join(first.home, "key"))...) {
		t.Error("the deployment's key is not the first home's")
	}
}

func TestOnlyAServerOrAWriteUnderANamedKeySetsUpAnEmptyDatabase(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	postgres := testpostgres.Start(t)
	url := postgres.NewDatabase()
	n := d.nodes[0]
	tc := &testClient{T: t}
	for _, command := range [][]string{{"sessions"}, {"key"}, {"key", "rotate"}, {"token", "list"}, {"status", "abc"}, {"backup", "new.gz"},
		{"prune", "--older-than", "1d"}, {"token", "create", "--role", "admin"}, {"sessions", "--key-file", d.keyFile}} {
		tc.wantText([]byte(n.exits(2, append(command, "--host", "dbos", "--database-url", url)...)), "holds no Lockstep deployment", "serve")
	}
	tc.wantText([]byte(n.exits(2, "restore", d.keyFile, "--host", "dbos", "--database-url", url)), "cannot be restored")
	if schemas := postgres.SQL(url, `SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'lockstep%'`); schemas != "0" {
		t.Fatalf("the database has %s schemas", schemas)
	}
	d.useDatabase(url)
	d.nodes = d.nodes[:1]
	d.start()
}

func TestABackupOfNothingAndARestoreUnderAnotherKeyLeaveNothingBehind(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	postgres := testpostgres.Start(t)
	n := d.nodes[0]
	tc := &testClient{T: t}
	file := filepath.Join(d.top, "backup.gz")
	d.useDatabase(postgres.NewDatabase())
	n.start()
	testassert.Eventually(t, "the server to set the database up", func() bool { return n.readiness() == http.StatusOK })
	n.kill()
	tc.wantText([]byte(n.exits(2, d.operator("backup", file)...)), "nothing was written")
	d.operate("token", "create", "--role", "agent")
	d.operate("backup", file)

	url := postgres.NewDatabase()
	d.useDatabase(url)
	n.exits(2, "restore", file+".mistyped", "--host", "dbos", "--database-url", url)
	tc.wantText([]byte(n.exits(2, "restore", file, "--host", "dbos", "--database-url", url)), "another key", "Nothing changed", "--key-file")
	tc.wantText([]byte(d.operate("restore", file)), "published models: 1")
}

func TestATokenStaysRevokedInANewDatabase(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	postgres := testpostgres.Start(t)
	file := filepath.Join(d.top, "backup.gz")
	d.useDatabase(postgres.NewDatabase())
	d.operate("token", "create", "--role", "agent", "--name", "kept")
	leaked := strings.TrimSpace(d.operate("token", "create", "--role", "admin", "--name", "leaked"))
	d.operate("backup", file)
	d.operate("token", "revoke", items.HashKey(leaked)[:12])

	d.useDatabase(postgres.NewDatabase())
	d.operate("restore", file)
	if list := d.operate("token", "list"); !strings.Contains(list, "kept") || strings.Contains(list, "leaked") {
		t.Errorf("the tokens are:\n%s", list)
	}
}
