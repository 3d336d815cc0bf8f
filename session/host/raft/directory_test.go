package raft_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/internal/expect"
	"github.com/lockstep/lockstep/session"
)

func (n *node) rewrite(name string, change func([]byte) []byte) {
	n.c.check(os.WriteFile(n.path(name), change(must(os.ReadFile(n.path(name)))), 0o600))
}

// alter changes a byte in the middle of the last value under a prefix of the state's file.
func (n *node) alter(prefix string) {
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
	c := form(t, 1)
	n := c.nodes[0]
	index := n.begin("tally")
	n.cutBack(index)
	n.write(index, "kept")
	second := c.add()
	second.config.Dir = n.config.Dir
	expect.Error(c, second.open(), "another lockstepd is using it")
	n.stop()

	removed := func(name string) func() { return func() { c.check(os.Remove(n.path(name))) } }
	changed := func(name string, change func([]byte) []byte) func() { return func() { n.rewrite(name, change) } }
	noise := func(b []byte) []byte { return bytes.Repeat([]byte("noise"), len(b)/5) }
	headOnly := func(b []byte) []byte { return b[:2*os.Getpagesize()] }
	sound := n.config.Dir
	for _, test := range []struct {
		want  string
		spoil func()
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
		c.check(os.CopyFS(n.config.Dir, os.DirFS(sound)))
		test.spoil()
		expect.Error(c, n.open(), n.config.Dir, test.want)
	}
	n.config.Dir = sound
	n.options.Key = []byte(key)
	n.start()
	n.wantMark(index, "kept")
}

func TestTheStateIsMadeAgainFromAWholeLogThatIsSealed(t *testing.T) {
	c := plan(t, 1)
	n := c.nodes[0]
	n.config.KeptEntries = 0
	c.start()
	index := n.begin("tally")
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
	expect.Error(c, n.service.Ready(t.Context()), "UNAVAILABLE", "halted")
}

func TestWhatIsChangedOnDiskIsCaughtAndRepaired(t *testing.T) {
	for prefix, keeps := range map[string]string{"rows/": "first", "session/": "second", "model/": "second", "case/": "second"} {
		t.Run(strings.Trim(prefix, "/"), func(t *testing.T) {
			c := form(t, 1)
			n := c.nodes[0]
			index := n.begin("tally")
			if prefix == "case/" {
				n.write(index, slices.Repeat([]string{"filler"}, 120)...)
			}
			for _, mark := range []string{"first", "second"} {
				n.write(index, mark)
				if repaired, err := n.service.Repair(t.Context(), index); repaired != nil || err != nil {
					t.Fatalf("a sound session is repaired: %v, %v", repaired, err)
				}
				n.stop()
				if mark == "second" {
					n.alter(prefix)
				}
				n.start()
				c.settle(n)
			}
			expect.Error(c, n.service.GetActivity(t.Context(), session.Request{Session: index}, false, "").Err(), "SEAL_MISMATCH")
			if listed, _, err := n.service.Sessions(t.Context(), false, 0); len(listed) != 1 || listed[0].Status != session.Damaged {
				t.Errorf("it is listed as %v, %v", listed, err)
			}
			if repaired := must(n.service.Repair(t.Context(), index)); repaired.RowsLost != (prefix == "rows/" || prefix == "session/") {
				t.Errorf("the repair says %+v", repaired)
			}
			n.wantMark(index, keeps)
			n.write(index, "stop")
			n.record(index)
			if open, _, err := n.service.As(session.Caller{}).Sessions(t.Context(), session.Filter{Status: session.AnyOpenStatus}); len(open) > 0 || err != nil {
				t.Errorf("it is still listed as open: %v, %v", open, err)
			}
		})
	}
}

func TestARepairNeverCutsTheSoundCopiesOfOtherNodes(t *testing.T) {
	c := form(t, 1)
	damaged := c.nodes[0]
	damaged.config.KeptEntries = 0
	damaged.stop()
	damaged.start()
	index := damaged.begin("tally")
	damaged.write(index, "kept")
	damaged.stop()
	damaged.alter("session/")
	damaged.start()
	sound := c.add()
	sound.start()
	c.settle(damaged, sound)
	if leader, _ := sound.leader(); leader == damaged {
		_, err := sound.service.Repair(t.Context(), index)
		expect.Error(c, err, "SEAL_MISMATCH", "Stop the node at "+damaged.config.Address)
	}
	sound.leaveOnly()
	sound.wantMark(index, "kept")
}

func TestASessionThatIsDamagedOnEveryNodeIsRepairedOnOne(t *testing.T) {
	c := form(t, 2)
	index := c.nodes[0].begin("tally")
	c.nodes[0].write(index, "kept")
	c.settle(c.nodes...)
	for _, n := range c.nodes {
		n.stop()
		n.alter("session/")
	}
	c.start()
	leader, _ := c.nodes[0].leader()
	other := c.others(leader)[0]
	expect.Eventually(c, "the repair to be refused", func() bool {
		_, err := leader.service.Repair(t.Context(), index)
		return strings.Contains(fmt.Sprint(err), "cluster remove")
	})
	leader.leaveOnly()
	other.stop()
	must(leader.service.Repair(t.Context(), index))
	c.check(os.RemoveAll(other.config.Dir))
	other.start()
	c.settle(leader, other)
	other.leaveOnly()
	other.wantMark(index, "kept")
}
