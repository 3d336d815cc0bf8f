//go:build unix

package dbos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/view"
)

const key = "3q2+7wECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxw="

var testModels = map[string]string{
	"loop": `[{id: work, do: Work., next: [{if: "true", to: work}]}]`,
	"nap":  `[{id: work, do: Work., timeout: {after: 1s, to: end}}]`,
	"call": `[{id: work, do: Work.}, {id: ping, connector: "test:ping"}]`,
}

// team is a test database, with helpers that open servers on it.
type team struct {
	*testing.T
	postgres    *testpostgres.Server
	url, models string
	// ping is the operation test:ping.
	ping func(context.Context) error
}

func newTeam(t *testing.T, postgres *testpostgres.Server) *team {
	m := &team{T: t, postgres: postgres, url: postgres.NewDatabase(), models: t.TempDir()}
	for id, activities := range testModels {
		m.check(os.WriteFile(filepath.Join(m.models, id+".yaml"), fmt.Appendf(nil, "id: %s\nactivities: %s\n", id, activities), 0o600))
	}
	return m
}

func (m *team) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *team) open(url, key string) (*session.Service, error) {
	ping := connector.New("test:ping", "Pings.", func(ctx context.Context, _ connector.Call, _ struct{}) (bool, error) { return true, m.ping(ctx) })
	s, err := session.Open(m.Context(), session.Options{MinDelay: session.NoMinDelay, Host: Host(url), Key: []byte(key), Home: filepath.Join(m.models, ".home"),
		Workflows: []string{m.models}, Operations: []*connector.Operation{ping}})
	if err == nil {
		m.Cleanup(func() { _ = s.Close() })
	}
	return s, err
}

func (m *team) server() *session.Service {
	m.Helper()
	s, err := m.open(m.url, key)
	m.check(err)
	return s
}

// sql runs a script, after replacing each $S with the session's index.
func (m *team) sql(script, index string) string {
	m.Helper()
	return m.postgres.SQL(m.url, strings.ReplaceAll(script, "$S", "'"+index+"'"))
}

func (m *team) view(reply session.Reply) *view.View {
	m.Helper()
	m.check(reply.Err())
	return reply.Result.(*view.View)
}

func (m *team) start(s *session.Service, workflow string) *view.View {
	m.Helper()
	return m.view(s.StartSession(m.Context(), session.Request{}, session.Starting{WorkflowID: workflow}))
}

func (m *team) read(s *session.Service, index string) session.Reply {
	return s.GetActivity(m.Context(), session.Request{Session: index}, false, "")
}

func (m *team) complete(s *session.Service, view *view.View) session.Reply {
	return s.NextActivity(m.Context(), session.Request{Session: view.Session}, session.Report{Handle: view.Activities[0].Handle})
}

func TestOpening(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	var starts sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		starts.Go(func() { _, errs[i] = m.open(m.url, key) })
	}
	starts.Wait()
	m.check(errors.Join(errs...))

	for url, want := range map[string]string{
		"postgres://u:s3cret@127.0.0.1:port/x":                     "cannot be read",
		strings.Replace(m.url, "/test1", "/absent", 1):             `"absent" does not exist`,
		strings.Replace(m.url, "postgres@", "stranger:s3cret@", 1): `"stranger" does not exist`,
		m.url + "&sslmode=require":                                 "sslmode in its URL",
	} {
		_, err := m.open(url, key)
		testassert.ErrorContains(m, err, want)
		if strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%v shows the password", err)
		}
	}
	_, err := m.open(m.url, strings.Repeat("a1b2", 16))
	testassert.ErrorContains(m, err, "every server of a deployment needs the same one")
	for _, weak := range []string{"", "password", strings.Repeat("0", 64)} {
		_, err = m.open(m.url, weak)
		testassert.ErrorContains(m, err, "openssl rand")
	}
	_, err = m.open(m.url, "\xff\xfe"+strings.Join(strings.Split(key+"\r\n", ""), "\x00")+"\x00")
	m.check(err)

	m.sql(`CREATE ROLE owner LOGIN; CREATE ROLE guest LOGIN; CREATE DATABASE owned OWNER owner;`, "")
	owned := strings.Replace(m.url, "/test1", "/owned", 1)
	_, err = m.open(strings.Replace(owned, "postgres@", "guest@", 1), key)
	testassert.ErrorContains(m, err, "permission denied", "may CREATE")
	_, err = m.open(strings.Replace(owned, "postgres@", "owner@", 1), key)
	m.check(err)

	running := m.server()
	m.sql(`UPDATE lockstep.deployment SET schema_version = 99`, "")
	_, err = m.open(m.url, key)
	testassert.ErrorContains(m, err, "a later Lockstep")
	testassert.ErrorContains(m, running.Ready(t.Context()), "UNAVAILABLE", "upgrade")

	m.postgres.Crash()
	_, err = m.open(m.url, key)
	testassert.ErrorContains(m, err, "UNAVAILABLE", "Retry")
	testassert.ErrorContains(m, m.read(running, "abc").Err(), "UNAVAILABLE", "Retry")
}

func TestAVariableThatWouldOverrideDBOSSettingsIsRefused(t *testing.T) {
	for _, name := range []string{"DBOS__VMID", "DBOS__APPVERSION", "DBOS__CLOUD"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "set")
			m := &team{T: t, models: t.TempDir()}
			_, err := m.open("postgres://unreadable:port", key)
			testassert.ErrorContains(m, err, name, "unset it")
		})
	}
}

func TestAMigrationIsAppliedOnceAndAtomically(t *testing.T) {
	m := newTeam(t, testpostgres.Start(t))
	known := migrations
	defer func() { migrations = known }()
	view := m.start(m.server(), "loop")
	const addition = `ALTER TABLE lockstep.sessions ADD COLUMN later text;`
	migrations = slices.Concat(known, []string{addition + ` SELECT 1/0;`})
	_, err := m.open(m.url, key)
	testassert.ErrorContains(m, err, "division by zero")
	migrations[len(known)] = addition
	m.view(m.complete(m.server(), m.view(m.complete(m.server(), view))))
	if got := m.sql(`SELECT schema_version FROM lockstep.deployment`, ""); got != fmt.Sprint(len(migrations)) {
		t.Errorf("the schema is at version %s", got)
	}
}

func TestTampering(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	const third = `session = $S AND seq = (SELECT seq FROM lockstep.batches WHERE session = $S ORDER BY seq OFFSET 2 LIMIT 1)`
	const cut = `DELETE FROM lockstep.batches WHERE session = $S AND seq > (SELECT seq FROM earlier);`
	for name, c := range map[string]struct {
		script string
		// seenAtOnce means by a server that has the session in memory, and rowsLost that a repair voids its handles.
		seenAtOnce, rowsLost bool
	}{
		"a changed row":    {`UPDATE lockstep.batches SET lines = replace(encode(lines, 'escape'), 'work', 'rest')::bytea WHERE ` + third, true, true},
		"a missing batch":  {`DELETE FROM lockstep.batches WHERE ` + third, true, true},
		"no trigger":       {`SET session_replication_role = replica; UPDATE lockstep.batches SET lines = lines || 'x' WHERE ` + third, false, true},
		"a shorter record": {cut + `UPDATE lockstep.sessions SET (seq, hash) = (SELECT seq, hash FROM earlier) WHERE id = $S`, true, true},
		"an older copy":    {cut + `UPDATE lockstep.sessions SET (seq, hash, seal) = (SELECT seq, hash, seal FROM earlier) WHERE id = $S`, true, true},
		"the snapshot":     {`UPDATE lockstep.snapshots SET state = state || ' ' WHERE session = $S`, false, false},
		"the model":        {`UPDATE lockstep.models SET bundle = '{}'`, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := &team{T: t, postgres: m.postgres, url: m.url, models: m.models}
			running := m.server()
			view := m.start(running, "loop")
			for range snapshotEvery / 4 {
				view = m.view(m.complete(running, view))
			}
			m.sql(`DROP TABLE IF EXISTS earlier; CREATE TABLE earlier AS SELECT * FROM lockstep.sessions WHERE id = $S`, view.Session)
			view = m.view(m.complete(running, view))
			m.sql(c.script, view.Session)
			if c.seenAtOnce {
				testassert.ErrorContains(m, m.complete(running, view).Err(), "SEAL_MISMATCH")
			}
			fresh := m.server()
			testassert.ErrorContains(m, m.read(fresh, view.Session).Err(), "SEAL_MISMATCH")
			if _, err := running.AsOwner().Export(t.Context(), view.Session); c.rowsLost {
				testassert.ErrorContains(m, err, "SEAL_MISMATCH")
			}
			repaired, err := fresh.Storage().Repair(t.Context(), view.Session)
			m.check(err)
			if repaired == nil || repaired.RowsLost != c.rowsLost {
				t.Fatalf("the repair gave %+v", repaired)
			}
			if c.rowsLost {
				testassert.ErrorContains(m, m.complete(running, view).Err(), "BAD_HANDLE")
			}
			m.view(m.complete(fresh, m.view(m.read(running, view.Session))))
			if again, err := running.Storage().Repair(t.Context(), view.Session); again != nil || err != nil {
				t.Errorf("a second repair gave %+v, %v", again, err)
			}
		})
	}

	s := m.server()
	secret, _, err := s.Auth().CreateToken(t.Context(), auth.Agent, "")
	m.check(err)
	m.sql(`UPDATE lockstep.items SET value = replace(encode(value, 'escape'), 'agent', 'admin')::bytea`, "")
	_, err = s.Auth().Authenticate(t.Context(), secret)
	testassert.ErrorContains(m, err, "is not what this Lockstep wrote")
}

func TestOnlyOneOfTwoServersSpendsAHandle(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	servers := []*session.Service{m.server(), m.server()}
	view := m.start(servers[0], "loop")
	for range 50 {
		var race sync.WaitGroup
		var replies [2]session.Reply
		for i, s := range servers {
			race.Go(func() { replies[i] = m.complete(s, view) })
		}
		race.Wait()
		view = m.view(replies[0])
		if m.view(replies[1]).Activities[0].Handle != view.Activities[0].Handle || len(replies[0].Warnings)+len(replies[1].Warnings) != 1 {
			t.Fatalf("want one completion and one repeat, got %+v", replies)
		}
	}
}

func TestRowsAndJobsCommitTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	s := m.server()
	view := m.start(s, "call")
	const count = `SELECT (SELECT count(*) FROM lockstep.batches), (SELECT count(*) FROM lockstep_dbos.workflow_status)`
	for _, table := range []string{"lockstep_dbos.workflow_status", "lockstep.batches"} {
		m.sql(`ALTER TABLE `+table+` ADD CONSTRAINT broken CHECK (false) NOT VALID`, "")
		testassert.ErrorContains(m, m.complete(s, view).Err(), "STORAGE_FAILED")
		if m.sql(count, "") != "1|0" {
			t.Errorf("with %s broken, there are batches and jobs: %s", table, m.sql(count, ""))
		}
		m.sql(`ALTER TABLE `+table+` DROP CONSTRAINT broken`, "")
	}
	m.view(m.complete(s, view))
	if m.sql(count, "") != "2|1" {
		t.Errorf("there are batches and jobs: %s", m.sql(count, ""))
	}
}

func (m *team) awaitCompletion(index string) {
	m.Helper()
	testassert.Eventually(m, index+" to complete", func() bool { return m.sql(`SELECT status FROM lockstep.sessions WHERE id = $S`, index) == "completed" })
}

func TestNoJobIsAbandonedOrKeptForever(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	m.ping = func(context.Context) error { return nil }
	idle := m.server()
	states := map[string]string{}
	for _, state := range []string{`'ERROR'`, `'PENDING', executor_id = 'gone'`, `'PENDING', executor_id = (SELECT id FROM lockstep.servers)`} {
		states[m.view(m.complete(idle, m.start(idle, "call"))).Session] = state
	}
	m.sql(`UPDATE lockstep_dbos.workflow_status SET status = 'DELAYED', delay_until_epoch_ms = 9e15`, "")
	m.server().Work()
	testassert.Eventually(m, "a server to be listed", func() bool { return m.sql(`SELECT count(*) FROM lockstep.servers`, "") == "1" })
	for index, state := range states {
		m.sql(`UPDATE lockstep_dbos.workflow_status SET delay_until_epoch_ms = NULL, status = `+state+` WHERE workflow_uuid LIKE $S || '/%'`, index)
	}
	for index := range states {
		m.awaitCompletion(index)
	}
	testassert.Eventually(m, "finished jobs to be deleted", func() bool {
		return m.sql(`UPDATE lockstep_dbos.workflow_status SET completed_at = 1 WHERE status = 'SUCCESS';
			SELECT count(*) FROM lockstep_dbos.workflow_status`, "") == "0"
	})
}

func TestAJobMovesOnFromAServerThatClosesOrLosesIt(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	var begun, aborted atomic.Int64
	m.ping = func(ctx context.Context) error {
		if begun.Add(1) < 3 {
			<-ctx.Done()
			aborted.Add(1)
		}
		return ctx.Err()
	}
	first := m.server()
	first.Work()
	index := m.view(m.complete(first, m.start(first, "call"))).Session
	testassert.Eventually(m, "the command", func() bool { return begun.Load() == 1 })
	m.check(first.Close())
	if left := m.sql(`SELECT count(*) FROM lockstep.servers`, ""); left != "0" || aborted.Load() != 1 {
		t.Fatalf("after the close, %s servers are listed and %d commands aborted", left, aborted.Load())
	}
	m.server().Work()
	testassert.Eventually(m, "the command again", func() bool { return begun.Load() == 2 })
	m.sql(`UPDATE lockstep_dbos.workflow_status SET executor_id = 'another', owner_xid = 'another' WHERE status = 'PENDING'`, "")
	m.awaitCompletion(index)
	testassert.Eventually(m, "the lost run to be aborted", func() bool { return aborted.Load() == 2 })
}

// skipsFirstWake is a host whose first Wake leaves the timer due, as happens when more timers are due than fit in one
// commit.
type skipsFirstWake struct {
	host.Host
	host.Worker
	wakes atomic.Int64
}

func (d *skipsFirstWake) Work(worker host.Worker) {
	d.Worker = worker
	d.Host.Work(d)
}

func (d *skipsFirstWake) FireTimers(ctx context.Context, index string) error {
	if d.wakes.Add(1) == 1 {
		return nil
	}
	return d.Worker.FireTimers(ctx, index)
}

func TestATimerThatIsStillDueAfterAWakeIsWokenAgain(t *testing.T) {
	t.Parallel()
	m := newTeam(t, testpostgres.Start(t))
	s, err := session.Open(t.Context(), session.Options{MinDelay: session.NoMinDelay, Key: []byte(key), Home: t.TempDir(), Workflows: []string{m.models},
		Host: func(ctx context.Context, setting host.Config) (host.Host, error) {
			h, err := Host(m.url)(ctx, setting)
			return &skipsFirstWake{Host: h}, err
		}})
	m.check(err)
	defer func() { m.check(s.Close()) }()
	s.Work()
	m.awaitCompletion(m.start(s, "nap").Session)
}
