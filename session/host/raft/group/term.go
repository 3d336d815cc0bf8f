package group

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// Term is one period during which this node is the leader.
type Term struct {
	node   *Node
	number uint64
	ctx    context.Context

	mu sync.Mutex
	// lastRead numbers the reads. One heartbeat confirms all reads that began before it was sent.
	lastRead      uint64
	confirmed     map[raft.ServerID]uint64 // the last read that each server has confirmed
	inFlight      map[raft.ServerID]bool   // the servers that a heartbeat is on its way to
	heartbeatDone chan struct{}            // closed and replaced after each heartbeat
}

func newTerm(n *Node, number uint64) *Term {
	return &Term{node: n, number: number, confirmed: map[raft.ServerID]uint64{}, inFlight: map[raft.ServerID]bool{}, heartbeatDone: make(chan struct{})}
}

// confirm returns once a majority has confirmed, after the call began, that it knows of no later leader. A read that
// follows is then not stale. The library's VerifyLeader is not enough: it counts responses to earlier heartbeats,
// which a leader that was paused finds waiting.
func (t *Term) confirm(ctx context.Context) error {
	servers := t.node.servers()
	t.mu.Lock()
	t.lastRead++
	read := t.lastRead
	t.mu.Unlock()
	for {
		heartbeatDone, majority := t.count(servers, read)
		if majority {
			if t.node.raft.State() != raft.Leader || t.node.raft.CurrentTerm() != t.number {
				return errNotLeader
			}
			return nil
		}
		select {
		case <-heartbeatDone:
		case <-t.ctx.Done():
			return errNotLeader
		case <-ctx.Done():
			return errNotLeader
		}
	}
}

// count reports whether a majority has confirmed a read, and sends a heartbeat to the servers that have not.
func (t *Term) count(servers []raft.Server, read uint64) (heartbeatDone <-chan struct{}, majority bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	voters := 0
	agreed := 0
	for _, server := range servers {
		if server.Suffrage != raft.Voter {
			continue
		}
		voters++
		if string(server.ID) == t.node.self || t.confirmed[server.ID] >= read {
			agreed++
		} else if !t.inFlight[server.ID] {
			t.inFlight[server.ID] = true
			go t.sendHeartbeat(server, t.lastRead)
		}
	}
	return t.heartbeatDone, agreed > voters/2
}

// sendHeartbeat asks one server to confirm the reads numbered up to upTo.
func (t *Term) sendHeartbeat(server raft.Server, upTo uint64) {
	self := []byte(t.node.transport.LocalAddr())
	heartbeat := raft.AppendEntriesRequest{Term: t.number,
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.node.self), Addr: self}}
	var answer raft.AppendEntriesResponse
	agrees := t.node.transport.AppendEntries(server.ID, server.Address, &heartbeat, &answer) == nil && answer.Success && answer.Term == t.number
	if !agrees {
		time.Sleep(pollInterval)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight[server.ID] = false
	if agrees {
		t.confirmed[server.ID] = upTo
	}
	close(t.heartbeatDone)
	t.heartbeatDone = make(chan struct{})
}
