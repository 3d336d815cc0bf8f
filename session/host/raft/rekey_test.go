package raft_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host/raft"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/secret"
)

// rekey replaces the node's secret with otherKey. If stopAt is not zero, it stops at that item, and then returns false.
func (n *node) rekey(stopAt int) (finished bool) {
	rekey := must(secret.ParseRekey([]byte(key), []byte(otherKey)))
	rewrite := rekey.Item
	rekey.Item = func(kind string, value []byte) []byte {
		stopAt--
		if stopAt == 0 {
			runtime.Goexit()
		}
		return rewrite(kind, value)
	}
	var err error
	var running sync.WaitGroup
	running.Go(func() {
		err = raft.Rekey(n.config.Dir, rekey, []byte(otherKey), hoststate.Factory{})
		finished = true
	})
	running.Wait()
	n.c.check(err)
	return finished
}

func TestAnInterruptedReplacementOfTheSecretIsFinishedByRunningItAgain(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	var sample frozenSample
	c.check(json.Unmarshal(must(os.ReadFile(filepath.Join(frozen, "raft-1", "sample.json"))), &sample))
	c.copyNode(filepath.Join(frozen, "raft-1", "node"), n.config.Dir)
	c.clockOffset.Store(int64(time.Until(sample.Time)))

	interruptions := 0
	for !n.rekey(interruptions + 1) {
		interruptions++
		for _, either := range []string{key, otherKey} {
			n.options.Key = []byte(either)
			if err := n.open(); err == nil || !strings.Contains(err.Error(), "interrupted") {
				t.Fatalf("after an interruption, opening gives %v", err)
			}
		}
	}
	if interruptions < 2 {
		t.Fatalf("it was interrupted only %d times", interruptions)
	}
	n.service = must(session.Open(t.Context(), n.options)) // It does no work, so the sample's command is not run.
	if head := n.record(sample.Ended).Head; head != sample.EndedAt {
		t.Errorf("the record ended at %v, and now ends at %v", sample.EndedAt, head)
	}
	if caller, err := n.service.Auth().Authenticate(t.Context(), sample.Bearer); caller.Role != auth.Auditor {
		t.Errorf("the token is that of %v, %v", caller, err)
	}
	n.wantMark(sample.Open, "Café")
	n.write(sample.Open, "on", "stop")
	n.record(sample.Open)
}

func TestNodesThatAreNotEquallyUpToDateLoseNothingWithTheirSecret(t *testing.T) {
	c := startCluster(t, 3)
	leader, _ := c.nodes[0].leader()
	behind := c.others(leader)[0]
	index := leader.startSession("tally")
	behind.stop()
	must(leader.service.Keyring().Rotate(t.Context()))
	leader.write(index, "only two have this")
	for _, n := range c.nodes {
		n.stop()
	}
	for _, n := range c.nodes {
		n.rekey(0)
		n.options.Key = []byte(otherKey)
	}
	c.start()
	behind.removeOthers()
	behind.wantMark(index, "only two have this")
	behind.record(index)
}

func TestANodeKeepsItsOwnSecretWhenThatIsReplaced(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	c.copyNode(filepath.Join(frozen, "raft-1", "node"), n.config.Dir)
	c.check(os.WriteFile(n.path("key"), []byte(key), 0o600))
	n.rekey(0)
	oldID := must(secret.ParseRekey([]byte(key), []byte(otherKey))).Old.ID()
	for name, want := range map[string]string{"key": otherKey, "key.replaced-" + oldID: key} {
		if got, err := os.ReadFile(n.path(name)); string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestACommandDoesNotRunANodeThatHasNoClusterYet(t *testing.T) {
	c := newCluster(t, 2)
	n := c.nodes[0]
	n.start()
	n.stop()
	before := must(os.ReadFile(n.path("node.json")))
	n.config.Serving = false
	n.options.Key = []byte(otherKey)
	n.start()
	if after := must(os.ReadFile(n.path("node.json"))); string(after) != string(before) {
		t.Errorf("the command changed the node from %s to %s", before, after)
	}
}
