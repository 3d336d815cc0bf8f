//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/trace"
)

// TestUpkeep carries a backup from each host to the next, and from the last back to the first.
func TestUpkeep(t *testing.T) {
	t.Parallel()
	for i, row := range hostRows {
		next := hostRows[(i+1)%len(hostRows)]
		t.Run(row.name+" to "+next.name, func(t *testing.T) {
			from := deploy(t, row)
			v := from.visit(t)
			conformPublished(v)
			ended := v.started[0]
			file := filepath.Join(from.top, "a backup.gz")
			open := v.toApproval().answer("approve").view.Session
			stale := v.report(wire.Args{"risk": "low"})
			rows := v.record(ended)
			v.wantText([]byte(from.operate("backup", file)), "sessions: 4")
			testPrune(v, ended, open)
			from.end()

			to := plan(t, next)
			to.adopt(from)
			to.start()
			v = to.visit(t)
			v.wantText([]byte(to.operate("restore", file)), "sessions: 4")
			v.wantText([]byte(to.operate("restore", file)), "sessions: 0", "there already")
			if !slices.EqualFunc(v.record(ended), rows, func(a, b trace.StoredRow) bool { return a.Hash == b.Hash }) {
				t.Error("an ended session's record has changed")
			}
			v.view.Session = open
			v.earns("BAD_HANDLE", "next_activity", stale)
			v.ok("get_activity", nil).complete(wire.Args{"risk": "low"}).complete(nil).at("completed").record(open)
			v.wantText(v.api("admin", http.StatusOK, "GET /sessions/"+open+"/history?limit=500", nil), `"action":"restore"`)
			v.start("shared", nil).at("active second")
		})
	}
}

// adopt takes on another deployment's key and tokens.
func (d *deployment) adopt(other *deployment) {
	path := other.keyFile
	if len(other.nodes[0].flags) == 0 {
		path = filepath.Join(other.nodes[0].home, "key")
	}
	key, err := os.ReadFile(path)
	d.check(err)
	d.useKey(string(key))
	d.tokens = other.tokens
}

// useKey puts a key where a team's host reads it, and where a home has its own.
func (d *deployment) useKey(key string) {
	d.write(d.keyFile, key)
	d.write(filepath.Join(d.nodes[0].home, "key"), key)
}

func testPrune(v *visitor, ended, open string) {
	v.wantText([]byte(v.d.operate("prune", "--older-than", "1d", "--yes")), "deleted: 0")
	v.wantText([]byte(v.d.operate("prune", "--older-than", "0s")), "would be deleted: 1")
	v.wantText([]byte(v.d.operate("prune", "--older-than", "0s", "--yes")), "deleted: 1")
	for range v.d.nodes {
		v.api("admin", http.StatusNotFound, "GET /sessions/"+ended, nil)
	}
	if v.listed("/sessions", ended) || !v.listed("/sessions", open) {
		v.Error("the list is wrong after pruning")
	}
}
