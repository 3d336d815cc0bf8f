package raft_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
)

func (n *node) rewrite(name string, change func([]byte) []byte) {
	n.c.check(os.WriteFile(n.path(name), change(must(os.ReadFile(n.path(name)))), 0o600))
}

// corruptValue changes a byte in the middle of the last value under a prefix of the state's file.
func (n *node) corruptValue(prefix string) {
	db := must(bbolt.Open(n.path("state.db"), 0o600, nil))
	defer db.Close()
	n.c.check(db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte("lockstep"))
		cursor := bucket.Cursor()
		cursor.Seek([]byte(prefix + "\xff"))
		key, value := cursor.Prev()
		if !bytes.HasPrefix(key, []byte(prefix)) {
			return fmt.Errorf("nothing is stored under %s", prefix)
		}
		value = bytes.Clone(value)
		value[len(value)/2]++
		return bucket.Put(key, value)
	}))
}

func TestADirectoryThatCannotBeUsedIsRefusedWithTheWayOut(t *testing.T) {
	c := startCluster(t, 1)
	n := c.nodes[0]
	index := n.startSession("tally")
	n.writeUntilCompacted(index)
	n.write(index, "kept")
	second := c.add()
	second.config.Dir = n.config.Dir
	testassert.ErrorContains(c, second.open(), "another lockstepd is using it")
	n.stop()

	removed := func(name string) func() { return func() { c.check(os.Remove(n.path(name))) } }
	changed := func(name string, change func([]byte) []byte) func() { return func() { n.rewrite(name, change) } }
	noise := func(b []byte) []byte { return bytes.Repeat([]byte("noise"), len(b)/5) }
	headOnly := func(b []byte) []byte { return b[:2*os.Getpagesize()] }
	intact := n.config.Dir
	for _, test := range []struct {
		want    string
		corrupt func()
	}{
		{"node.json is gone", removed("node.json")},
		{"node.json is damaged", changed("node.json", noise)},
		{"a later Lockstep", changed("node.json", func(b []byte) []byte { return bytes.Replace(b, []byte(`"format": 1`), []byte(`"format": 2`), 1) })},
		{"raft.db is gone", removed("raft.db")},
		{"raft.db does not open", changed("raft.db", noise)},
		{"raft.db", changed("raft.db", headOnly)},
		{"state.db is gone or is an older copy", removed("state.db")},
		{"state.db does not open", changed("state.db", noise)},
		{"state.db", changed("state.db", headOnly)},
		{"another key", func() { n.options.Key = []byte(otherKey) }},
	} {
		n.config.Dir = t.TempDir()
		c.check(os.CopyFS(n.config.Dir, os.DirFS(intact)))
		test.corrupt()
		testassert.ErrorContains(c, n.open(), n.config.Dir, test.want)
	}
	n.config.Dir = intact
	n.options.Key = []byte(key)
	n.start()
	n.wantMark(index, "kept")
}

func TestTheStateIsRebuiltFromTheLogUnlessItWasChanged(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	n.config.KeptEntries = 0
	c.start()
	index := n.startSession("tally")
	n.write(index, "honest")
	made := n.record(index)
	n.stop()
	c.check(os.Remove(n.path("state.db")))
	n.start()
	if again := n.record(index); again.Head != made.Head {
		t.Errorf("the record ends at %v, want %v", again.Head, made.Head)
	}
	n.stop()

	c.check(os.Remove(n.path("state.db")))
	n.rewrite("raft.db", func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("honest"), []byte("forged")) })
	n.start()
	n.awaitLog("not what a node wrote")
	testassert.ErrorContains(c, n.service.Ready(t.Context()), "UNAVAILABLE", "halted")
}

func TestWhatIsChangedOnDiskIsCaughtAndRepaired(t *testing.T) {
	for prefix, keeps := range map[string]string{"rows/": "first", "session/": "second", "model/": "second", "case/": "second"} {
		t.Run(strings.Trim(prefix, "/"), func(t *testing.T) {
			c := startCluster(t, 1)
			n := c.nodes[0]
			index := n.startSession("tally")
			if prefix == "case/" {
				n.write(index, slices.Repeat([]string{"filler"}, 120)...)
			}
			for _, mark := range []string{"first", "second"} {
				n.write(index, mark)
				if repaired, err := n.service.Storage().Repair(t.Context(), index); repaired != nil || err != nil {
					t.Fatalf("a sound session is repaired: %v, %v", repaired, err)
				}
				n.stop()
				if mark == "second" {
					n.corruptValue(prefix)
				}
				n.start()
				c.awaitMembers(n)
			}
			testassert.ErrorContains(c, n.service.GetActivity(t.Context(), session.Request{Session: index}, false, "").Err(), "SEAL_MISMATCH")
			if listed, _, err := n.service.AsOwner().Recent(t.Context(), false, 0); len(listed) != 1 || listed[0].Status != view.Damaged {
				t.Errorf("it is listed as %v, %v", listed, err)
			}
			if repaired := must(n.service.Storage().Repair(t.Context(), index)); repaired.RowsLost != (prefix == "rows/" || prefix == "session/") {
				t.Errorf("the repair says %+v", repaired)
			}
			n.wantMark(index, keeps)
			n.write(index, "stop")
			n.record(index)
			if open, _, err := n.service.AsOwner().Sessions(t.Context(), query.Filter{Status: query.AnyOpenStatus}); len(open) > 0 || err != nil {
				t.Errorf("it is still listed as open: %v, %v", open, err)
			}
		})
	}
}

func TestARepairNeverTruncatesTheIntactCopiesOfOtherNodes(t *testing.T) {
	c := startCluster(t, 1)
	damaged := c.nodes[0]
	damaged.config.KeptEntries = 0
	damaged.stop()
	damaged.start()
	index := damaged.startSession("tally")
	damaged.write(index, "kept")
	damaged.stop()
	damaged.corruptValue("session/")
	damaged.start()
	intact := c.add()
	intact.start()
	c.awaitMembers(damaged, intact)
	if leader, _ := intact.leader(); leader == damaged {
		_, err := intact.service.Storage().Repair(t.Context(), index)
		testassert.ErrorContains(c, err, "SEAL_MISMATCH", "Stop the node at "+damaged.config.Address)
	}
	intact.removeOthers()
	intact.wantMark(index, "kept")
}

func TestASessionThatIsDamagedOnEveryNodeIsRepairedOnOne(t *testing.T) {
	c := startCluster(t, 2)
	index := c.nodes[0].startSession("tally")
	c.nodes[0].write(index, "kept")
	c.awaitMembers(c.nodes...)
	for _, n := range c.nodes {
		n.stop()
		n.corruptValue("session/")
	}
	c.start()
	leader, _ := c.nodes[0].leader()
	other := c.others(leader)[0]
	testassert.Eventually(c, "the repair to be refused", func() bool {
		_, err := leader.service.Storage().Repair(t.Context(), index)
		return strings.Contains(fmt.Sprint(err), "cluster remove")
	})
	leader.removeOthers()
	other.stop()
	must(leader.service.Storage().Repair(t.Context(), index))
	c.check(os.RemoveAll(other.config.Dir))
	other.start()
	c.awaitMembers(leader, other)
	other.removeOthers()
	other.wantMark(index, "kept")
}
