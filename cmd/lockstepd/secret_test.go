//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testpostgres"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/trace"
)

const newSecret = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n"

// replacements returns the command line of `key replace-secret` for each part of the storage that needs it.
func (d *deployment) replacements() (lines [][]string) {
	command := []string{"key", "replace-secret"}
	if len(d.nodes[0].flags) == 0 {
		return [][]string{command}
	}
	newKeyFile := filepath.Join(d.top, "new.key")
	d.write(newKeyFile, newSecret)
	command = d.operator(append(command, "--new-key-file", newKeyFile)...)
	if !slices.Contains(d.nodes[0].flags, "--data-dir") {
		return [][]string{command}
	}
	for _, n := range d.nodes {
		lines = append(lines, slices.Concat(command, []string{"--data-dir", n.home + "-data"}))
	}
	return lines
}

func TestReplacingTheSecretKeepsEverySessionAndShutsOutTheOldOne(t *testing.T) {
	t.Parallel()
	forEachHost(t, func(t *testing.T, row hostSetup) {
		d := deploy(t, row)
		first := d.nodes[0]
		tc := d.newClient(t)
		tc.publish("tally")
		ended := tc.start("tally", nil).complete(wire.Args{"mark": "stop"}).view.Session
		open := tc.start("tally", nil).complete(wire.Args{"mark": "before"}).view.Session
		oldReport := tc.report(wire.Args{"mark": "forged"})
		d.operate("key", "rotate")
		oldExport := tc.exportEverywhere(ended)[0]
		oldKeyFile := d.keyFile
		if row.name == "local" {
			oldKeyFile = filepath.Join(first.home, "key")
		}
		leaked, err := os.ReadFile(oldKeyFile)
		d.check(err)
		tc.wantText([]byte(first.exits(2, d.replacements()[0]...)), "nothing was changed", "stop")

		for _, n := range slices.Backward(d.nodes) {
			n.stop()
		}
		for _, line := range d.replacements() {
			tc.wantText([]byte(first.exits(0, line...)), "Replaced", "retired")
			first.exits(0, line...)
		}
		if row.name != "local" {
			tc.wantText([]byte(first.exits(2, slices.Concat([]string{"serve"}, first.flags)...)), "key")
			d.write(d.keyFile, newSecret)
		}
		d.start()

		keys, err := trace.ParsePublicKeys([]byte(d.operate("key")))
		d.check(err)
		leakedKeys, err := home.ParseKey(leaked)
		d.check(err)
		if len(keys) != 1 || oldExport.SignedBy(keys) || keys[0].Equal(signing.PublicOf(leakedKeys.FirstSigningKey())) {
			t.Error("a key that the leaked secret gives access to still verifies exports")
		}
		for _, export := range tc.exportEverywhere(ended) {
			if !export.SignedBy(keys) || export.Head != oldExport.Head {
				t.Errorf("the ended session is exported with the head %v, by %s", export.Head, export.Signature.KeyID)
			}
		}
		tc.wantCodes("BAD_HANDLE", "next_activity", oldReport)
		tc.ok("get_activity", nil).complete(wire.Args{"mark": "stop"}).at("completed").record(open)
		tc.wantText(tc.api("admin", http.StatusOK, "GET /models/tally", nil), `"active":1`)
		d.operate("key", "rotate")
	})
}

func TestTheSecretOfAFrozenDatabaseIsReplacedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	postgres := testpostgres.Start(t)
	url := postgres.NewDatabase()
	d := newDeployment(t, hostSetup{prepare: func(d *deployment) { d.useDatabase(url) }})
	d.nodes = d.nodes[:1]
	postgres.SQL(url, d.frozenDump())
	s := d.adoptFrozen()

	// The constraint fails the last statement of the replacement.
	postgres.SQL(url, `ALTER TABLE lockstep.deployment ADD CONSTRAINT held CHECK (false) NOT VALID`)
	d.nodes[0].exits(2, d.replacements()[0]...)
	if listed := d.operate("sessions"); strings.Contains(listed, "damaged") || !strings.Contains(listed, s.Long) {
		t.Fatalf("after an interrupted replacement, the old secret lists:\n%s", listed)
	}
	postgres.SQL(url, `ALTER TABLE lockstep.deployment DROP CONSTRAINT held`)
	d.nodes[0].exits(0, d.replacements()[0]...)
	d.write(d.keyFile, newSecret)
	d.start()
	s.wantUsable(d.newClient(t))
}
