package group

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/hoststate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startLeader returns the only node of a new cluster, once it leads.
func startLeader(t *testing.T) *Node {
	keys, err := home.ParseKey([]byte("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"))
	check(t, err)
	n, err := Open(Config{Dir: t.TempDir(), Keys: keys, Models: fsm.NewModels(hoststate.Factory{}), Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, n.Close()) })
	check(t, n.Start())
	testassert.Eventually(t, "the node to lead", func() bool { return n.view.Load().term != nil })
	return n
}

func TestReplicationDoesNotUseThePipelineThatCanDeadlock(t *testing.T) {
	n := startLeader(t)
	pipeline, err := n.transport.AppendEntriesPipeline(raft.ServerID(n.self), serverAddress(n.self, n.address))
	if err == nil {
		check(t, pipeline.Close())
	}
	if !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("opening a pipeline gives %v", err)
	}
}

// A leader that wakes from a pause finds both its successor's heartbeats and its own callers waiting.
func TestADeposedLeaderWritesNothingInItsSuccessorsTerm(t *testing.T) {
	n := startLeader(t)
	heartbeat := raft.AppendEntriesRequest{Term: n.raft.CurrentTerm() + 1,
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("successor"), Addr: []byte(serverAddress("successor", n.address))}}
	check(t, n.transport.AppendEntries(raft.ServerID(n.self), serverAddress(n.self, n.address), &heartbeat, &raft.AppendEntriesResponse{}))
	_ = n.Apply(fsm.Proposal{}) // refused, unless the node has been elected again

	var last raft.Log
	check(t, n.logStore.GetLog(n.raft.LastIndex(), &last))
	if last.Term == heartbeat.Term {
		t.Errorf("entry %d has the successor's term, and would pass for the successor's own", last.Index)
	}
}
