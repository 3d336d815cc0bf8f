//go:build unix

package main

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
)

// marker has no part that repeats, so compression leaves it as it is.
const marker = "Zq8XvKj3WpY7mRt2LbN5"

const sleeper = `id: sleeper
inputs:
  mark: {type: string, required: true}
activities:
  - {id: work, do: "{{mark}}", timeout: {after: 30d, to: end}}
`

func TestDeleteLeavesNothingOfASessionWhileServersRun(t *testing.T) {
	t.Parallel()
	forEachHost(t, func(t *testing.T, row hostSetup) {
		d := deploy(t, row)
		d.write(d.model("sleeper.yaml"), sleeper)
		tc := d.newClient(t)
		kept := tc.start("sleeper", wire.Args{"mark": "kept"}).view.Session
		ended := tc.start("tally", nil).complete(wire.Args{"mark": marker}).complete(wire.Args{"mark": "stop"}).view.Session
		open := tc.start("sleeper", wire.Args{"mark": marker}).view.Session
		d.restart()
		for _, n := range d.nodes {
			// Each server caches the open session, and logs a refusal that names it.
			tc.ok("get_activity", nil)
			_, err := n.tool(d.tokens["approver"], "end_session", wire.Args{"session_index": open, "agent_id": marker})
			d.check(err)
			d.write(filepath.Join(n.home, "changes", open, "blobs", "1"), marker)
		}
		if places := d.placesWith(marker); len(places) < 4 {
			t.Fatalf("before the deletion, the search finds only %q", places)
		}
		backup := filepath.Join(t.TempDir(), "backup.gz")
		d.operate("backup", backup)

		tc.wantText([]byte(d.nodes[0].exits(2, d.operator("delete", "latest")...)), "--yes")
		tc.wantText([]byte(d.nodes[0].exits(2, d.operator("delete", "../key")...)), "lockstep sessions")
		for _, index := range []string{ended, open, open} {
			tc.wantText([]byte(d.operate("delete", index)), "Deleted session "+index)
		}
		// Only the other servers' homes may lag behind the command.
		for _, place := range d.placesWith(marker) {
			if !strings.HasPrefix(place, d.nodes[1].home+"/") && !strings.HasPrefix(place, d.nodes[2].home+"/") || row.name == "local" {
				t.Errorf("%s still holds the session", place)
			}
		}
		testassert.Eventually(t, "each server to clear its home", func() bool { return len(d.placesWith(marker)) == 0 })
		for _, place := range d.placesWith(open + "/timers") {
			t.Errorf("%s still holds the session's timer", place)
		}
		for _, pattern := range []string{"*/" + open, "later/*/" + open} {
			paths, _ := filepath.Glob(filepath.Join(d.nodes[0].home, pattern))
			paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(filepath.Dir(path)) == "locks" })
			if len(paths) > 0 {
				t.Errorf("the home still has %q", paths)
			}
		}
		if slices.Contains(d.placesWith(open), filepath.Join(d.nodes[0].home, "index.jsonl")) {
			t.Error("the index still has the session")
		}
		for range d.nodes {
			tc.api("admin", http.StatusNotFound, "GET /sessions/"+open, nil)
		}
		tc.wantText([]byte(d.operate("delete", "--list")), ended, open)

		tc.wantText([]byte(d.operate("restore", backup)), "sessions: 0")
		d.restart()
		if listed := tc.sessions(""); !slices.Equal(listed, []string{kept}) {
			t.Errorf("the sessions are %q, want only %s", listed, kept)
		}
		tc.ok("get_activity", wire.Args{"session_index": kept}).complete(nil).at("completed").record(kept)
	})
}

// placesWith returns each file of the deployment that holds a text, and "the database" if a dump of that does.
func (d *deployment) placesWith(text string) (places []string) {
	_ = filepath.WalkDir(d.top, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // It may be a folder, or be gone by now.
		if bytes.Contains(content, []byte(text)) {
			places = append(places, path)
		}
		return nil
	})
	if d.dump == nil {
		return places
	}
	if dump := d.dump(); strings.Contains(dump, text) || strings.Contains(dump, hex.EncodeToString([]byte(text))) {
		places = append(places, "the database")
	}
	return places
}
