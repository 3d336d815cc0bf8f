package raft_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// marker has no part that repeats, so compression leaves it as it is.
const marker = "Zq8XvKj3WpY7mRt2LbN5"

// filesWithMarker returns the names of the files in the node's directory that hold the marker.
func (n *node) filesWithMarker() (names []string) {
	_ = filepath.WalkDir(n.config.Dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // It may be a folder, or be gone by now.
		if bytes.Contains(content, []byte(marker)) {
			names = append(names, filepath.Base(path))
		}
		return nil
	})
	return names
}

func TestADeletedSessionLeavesEveryFileOfEveryNode(t *testing.T) {
	c := startCluster(t, 3)
	leader, _ := c.nodes[0].leader()
	absent := c.others(leader)[0]
	kept := leader.startSession("tally")
	doomed := leader.startSession("tally")
	// The node that is absent now receives a whole snapshot, and is absent again during the deletion.
	absent.stop()
	leader.write(doomed, marker)
	leader.writeUntilCompacted(kept)
	absent.start()
	c.awaitMembers(c.nodes...)
	leader.write(doomed, marker)
	c.awaitMembers(c.nodes...)
	absent.stop()
	if names := absent.filesWithMarker(); !slices.Equal(names, []string{"raft.db", "state.bin", "state.db"}) {
		t.Fatalf("before the deletion, the search finds only %q", names)
	}

	result, err := leader.service.Deleter().Delete(t.Context(), doomed, "test")
	if err != nil || !slices.Equal(result.Pending, []string{absent.config.Address}) {
		t.Fatalf("the deletion waits for %q, %v", result.Pending, err)
	}
	for _, n := range c.others(absent) {
		if names := n.filesWithMarker(); len(names) > 0 {
			t.Errorf("%q still hold the session", names)
		}
	}
	absent.start()
	testassert.Eventually(c, "the node that was absent to erase it", func() bool { return len(absent.filesWithMarker()) == 0 })

	leader.write(kept, "after")
	for _, n := range c.nodes {
		n.stop()
	}
	c.start()
	absent.removeOthers()
	absent.wantMark(kept, "after")
	absent.record(kept)
}

func TestACommitThatRacesWithADeletionIsErasedToo(t *testing.T) {
	c := startCluster(t, 1)
	n := c.nodes[0]
	doomed := n.startSession("tally")
	locked := must(n.host.Lock(t.Context(), doomed))
	defer locked.Release()

	visitor := c.add()
	visitor.config.Serving = false
	visitor.config.Dir = n.config.Dir
	visitor.start()
	// Deleting must not wait for the lock that this test holds in the other process.
	c.check(visitor.host.Remove(t.Context(), doomed))
	must(visitor.host.Erase(t.Context(), doomed))

	row := engine.Row{Kind: engine.Audit, Type: trace.OperatorAction, Attrs: engine.Attrs{}.WithString("detail", marker)}
	stored := hoststate.Session(locked).Append(row, trace.Instant(n.options.Now()))
	if err := locked.Commit([]trace.StoredRow{stored}, true); err == nil || !strings.Contains(err.Error(), "no such session") {
		t.Fatalf("the commit gets %v", err)
	}
	testassert.Eventually(c, "the entry to be erased", func() bool { return len(n.filesWithMarker()) == 0 })
}
