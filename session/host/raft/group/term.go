package group

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// Term is one spell of a node as the leader.
type Term struct {
	node   *Node
	number uint64
	ctx    context.Context

	mu sync.Mutex
	// asked counts the reads. One heartbeat answers for all that began before it was sent.
	asked    uint64
	answered map[raft.ServerID]uint64
	asking   map[raft.ServerID]bool
	news     chan struct{} // closed, and made anew, after each heartbeat
}

func newTerm(n *Node, number uint64) *Term {
	return &Term{node: n, number: number, answered: map[raft.ServerID]uint64{}, asking: map[raft.ServerID]bool{}, news: make(chan struct{})}
}

// confirm returns once a majority has said, after the call began, that it knows of no later leader. What the node
// reads next is then not stale. The library's VerifyLeader will not do: it counts the answers to earlier heartbeats,
// which a leader that was paused finds waiting.
func (t *Term) confirm(ctx context.Context) error {
	servers := t.node.servers()
	t.mu.Lock()
	t.asked++
	read := t.asked
	t.mu.Unlock()
	for {
		news, majority := t.count(servers, read)
		if majority {
			if t.node.raft.State() != raft.Leader || t.node.raft.CurrentTerm() != t.number {
				return errNotLeader
			}
			return nil
		}
		select {
		case <-news:
		case <-t.ctx.Done():
			return errNotLeader
		case <-ctx.Done():
			return errNotLeader
		}
	}
}

// count tells whether a majority has answered for a read, and asks those who have not.
func (t *Term) count(servers []raft.Server, read uint64) (news <-chan struct{}, majority bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	voters := 0
	agreed := 0
	for _, server := range servers {
		if server.Suffrage != raft.Voter {
			continue
		}
		voters++
		if string(server.ID) == t.node.self || t.answered[server.ID] >= read {
			agreed++
		} else if !t.asking[server.ID] {
			t.asking[server.ID] = true
			go t.ask(server, t.asked)
		}
	}
	return t.news, agreed > voters/2
}

func (t *Term) ask(server raft.Server, upTo uint64) {
	self := []byte(t.node.wire.LocalAddr())
	heartbeat := raft.AppendEntriesRequest{Term: t.number,
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.node.self), Addr: self}}
	var answer raft.AppendEntriesResponse
	agrees := t.node.wire.AppendEntries(server.ID, server.Address, &heartbeat, &answer) == nil && answer.Success && answer.Term == t.number
	if !agrees {
		time.Sleep(lookEvery)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asking[server.ID] = false
	if agrees {
		t.answered[server.ID] = upTo
	}
	close(t.news)
	t.news = make(chan struct{})
}
