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
	for i, row := range hostSetups {
		next := hostSetups[(i+1)%len(hostSetups)]
		t.Run(row.name+" to "+next.name, func(t *testing.T) {
			from := deploy(t, row)
			tc := from.newClient(t)
			conformPublished(tc)
			ended := tc.started[0]
			file := filepath.Join(from.top, "a backup.gz")
			open := tc.toApproval().answer("approve").view.Session
			stale := tc.report(wire.Args{"risk": "low"})
			rows := tc.record(ended)
			tc.wantText([]byte(from.operate("backup", file)), "sessions: 4")
			testPrune(tc, ended, open)
			from.end()

			to := newDeployment(t, next)
			to.adopt(from)
			to.start()
			tc = to.newClient(t)
			tc.wantText([]byte(to.operate("restore", file)), "sessions: 4")
			tc.wantText([]byte(to.operate("restore", file)), "sessions: 0", "there already")
			if !slices.EqualFunc(tc.record(ended), rows, func(a, b trace.StoredRow) bool { return a.Hash == b.Hash }) {
				t.Error("an ended session's record has changed")
			}
			tc.view.Session = open
			tc.wantCodes("BAD_HANDLE", "next_activity", stale)
			tc.ok("get_activity", nil).complete(wire.Args{"risk": "low"}).complete(nil).at("completed").record(open)
			tc.wantText(tc.api("admin", http.StatusOK, "GET /sessions/"+open+"/history?limit=500", nil), `"action":"restore"`)
			tc.start("shared", nil).at("active second")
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

func testPrune(tc *testClient, ended, open string) {
	tc.wantText([]byte(tc.d.operate("prune", "--older-than", "1d", "--yes")), "deleted: 0")
	tc.wantText([]byte(tc.d.operate("prune", "--older-than", "0s")), "would be deleted: 1")
	tc.wantText([]byte(tc.d.operate("prune", "--older-than", "0s", "--yes")), "deleted: 1")
	for range tc.d.nodes {
		tc.api("admin", http.StatusNotFound, "GET /sessions/"+ended, nil)
	}
	if tc.listed("/sessions", ended) || !tc.listed("/sessions", open) {
		tc.Error("the list is wrong after pruning")
	}
}
