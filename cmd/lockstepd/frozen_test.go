//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testpostgres"
)

var freeze = flag.Bool("freeze", false, "rewrite the sample of a database and of a backup; never for a version that was released")

// sample holds a dump of a database, a backup of the same, and what is needed to use them.
const sample = "../../testdata/frozen/dbos-1"

// frozenClient is what a client of the frozen deployment had in hand.
type frozenClient struct {
	Key    string
	Tokens map[string]string
	// Long has a snapshot. Napping has a timer in DBOS's queues, and Peeking a command.
	Long, Handle, Napping, Peeking, Ended string
}

func TestAFrozenDatabaseOpensAndContinues(t *testing.T) {
	postgres := testpostgres.Start(t)
	if *freeze {
		freezeSample(t, postgres)
	}
	url := postgres.NewDatabase()
	d := newDeployment(t, hostSetup{prepare: func(d *deployment) { d.useDatabase(url) }})
	postgres.SQL(url, d.frozenDump())
	s, tc := d.startFrozen()
	tc.ok("next_activity", wire.Args{"session_index": s.Long, "activity_handle": s.Handle, "outputs": wire.Args{"mark": "thawed"}})
	s.wantUsable(tc)
}

func TestAFrozenBackupRestoresAndContinues(t *testing.T) {
	d := newDeployment(t, hostSetups[0])
	s, tc := d.startFrozen()
	file, err := filepath.Abs(filepath.Join(sample, "backup.gz"))
	d.check(err)
	d.operate("restore", file)
	s.wantUsable(tc)
}

func (d *deployment) frozenDump() string {
	packed, err := os.ReadFile(filepath.Join(sample, "dump.sql.gz"))
	d.check(err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	d.check(err)
	dump, err := io.ReadAll(unpacked)
	d.check(err)
	return string(dump)
}

func (d *deployment) startFrozen() (frozenClient, *testClient) {
	s := d.adoptFrozen()
	d.start()
	return s, d.newClient(d.T)
}

// adoptFrozen takes on the sample's key and tokens.
func (d *deployment) adoptFrozen() (s frozenClient) {
	text, err := os.ReadFile(filepath.Join(sample, "client.json"))
	d.check(err)
	d.check(json.Unmarshal(text, &s))
	d.useKey(s.Key)
	d.tokens = s.Tokens
	return s
}

func (s frozenClient) wantUsable(tc *testClient) {
	tc.waitForEnd(s.Napping)
	tc.waitForEnd(s.Peeking)
	tc.ok("get_activity", wire.Args{"session_index": s.Long}).complete(wire.Args{"mark": "stop"}).at("completed")
	for _, index := range []string{s.Long, s.Napping, s.Peeking, s.Ended} {
		tc.record(index)
	}
	tc.wantText(tc.api("admin", http.StatusOK, "GET /models", nil), `"tally"`, `"nap"`)
	tc.wantText(tc.api("admin", http.StatusOK, "GET /models/tally", nil), `"active":1`)
}

func freezeSample(t *testing.T, postgres *testpostgres.Server) {
	url := postgres.NewDatabase()
	d := deploy(t, hostSetup{prepare: func(d *deployment) { d.useDatabase(url) }})
	tc := d.newClient(t)
	for _, id := range []string{"tally", "nap", "peek"} {
		tc.publish(id)
	}
	d.end()
	d.workspace = "/"
	d.nodes = d.nodes[:1] // so that the sessions have no workspace, and name no folder
	d.start()
	key, err := os.ReadFile(d.keyFile)
	d.check(err)
	s := frozenClient{Key: string(key), Tokens: d.tokens, Ended: tc.start("tally", nil).complete(wire.Args{"mark": "stop"}).view.Session}
	tc.start("tally", nil)
	for postgres.SQL(url, `SELECT count(*) FROM lockstep.snapshots`) == "0" {
		tc.complete(wire.Args{"mark": "again"})
	}
	s.Long = tc.complete(wire.Args{"mark": "frozen"}).view.Session
	s.Handle = tc.view.Activities[0].Handle
	postgres.SQL(url, `ALTER TABLE lockstep_dbos.workflow_status ADD CONSTRAINT held CHECK (status <> 'PENDING')`) // no job is taken
	s.Peeking = tc.start("peek", nil).view.Session
	s.Napping = tc.start("nap", nil).view.Session
	d.end()
	postgres.SQL(url, `ALTER TABLE lockstep_dbos.workflow_status DROP CONSTRAINT held`)
	if queued := postgres.SQL(url, `SELECT queue_name FROM lockstep_dbos.workflow_status ORDER BY 1`); queued != "commands\ntimers" {
		t.Fatalf("the queues hold %q", queued)
	}

	folder, err := filepath.Abs(sample)
	d.check(err)
	d.check(os.RemoveAll(folder))
	text, _ := json.MarshalIndent(s, "", "  ")
	d.write(filepath.Join(folder, "client.json"), string(text)+"\n")
	d.operate("backup", filepath.Join(folder, "backup.gz"))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	// Only the latest releases of psql know \restrict.
	_, _ = io.WriteString(packer, regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAllString(postgres.Dump(url), ""))
	d.check(packer.Close())
	d.write(filepath.Join(folder, "dump.sql.gz"), packed.String())
}
