package group

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/peer"
	"github.com/lockstep/lockstep/trace"
)

const (
	statusCall     = "status"
	statusPatience = 2 * time.Second
)

// status is what any node says of itself to whoever holds the key.
type status struct {
	ID, Cluster string
	Process     string // tells two that run on copies of one directory apart
	Leads       bool
	Leader      string // its address, if it is another node
	Applied     uint64
	// Logged is the last entry of its log, and Servers are the members that it knows of.
	Logged  uint64
	Servers []raft.Server
	Damaged int
	Problem string
}

func (n *Node) status() status {
	v := n.view.Load()
	s := status{ID: n.self, Cluster: n.cluster(), Process: n.process, Leads: v.term != nil, Leader: v.address,
		Applied: n.raft.AppliedIndex(), Logged: n.raft.LastIndex(), Servers: n.servers()}
	var err error
	s.Damaged, err = n.State.Spoiled()
	if err != nil {
		s.Problem = err.Error()
	} else if trouble := n.disk.trouble.Load(); trouble != nil {
		s.Problem = trouble.Error()
	}
	return s
}

// answer is a node's status, or why there is none.
type answer struct {
	status
	address string
	err     error
}

// leaderAddress is the address at which the answer says that the leader is, or "".
func (a answer) leaderAddress() string {
	if a.Leads {
		return a.address
	}
	return a.Leader
}

// survey asks some nodes at once, and yields their answers as they come.
func (c *Client) survey(ctx context.Context, addresses []string) iter.Seq[answer] {
	return func(yield func(answer) bool) {
		ctx, cancel := context.WithTimeout(ctx, statusPatience)
		defer cancel()
		answers := make(chan answer, len(addresses))
		for _, address := range addresses {
			go func() {
				a := answer{address: address}
				refused, err := c.send(ctx, address, statusCall, nil, &a.status)
				a.err = cmp.Or(err, refused)
				if errors.Is(err, context.DeadlineExceeded) {
					a.err = peer.Unreached{Address: address, Cause: errors.New("it does not answer")}
				}
				answers <- a
			}()
		}
		for range addresses {
			if !yield(<-answers) {
				return
			}
		}
	}
}

// ask is a survey of one.
func (c *Client) ask(ctx context.Context, address string) answer {
	return slices.Collect(c.survey(ctx, []string{address}))[0]
}

// guest finds the leader for a process that is no node, such as a command that is run beside a server.
type guest struct {
	*Client
	peers []string

	mu    sync.Mutex
	found *view
}

// Visit returns a client of the cluster that the peers, or the node that runs in a directory, belong to.
func Visit(keys *trace.Keys, dir string, peers []string) (*Client, error) {
	g := &guest{peers: peers}
	client, err := newClient(keys, "", g.find)
	g.Client = client
	client.cluster = func() string { return "" }
	client.known = func() []string { return slices.Concat(listeningIn(dir), peers) }
	return client, err
}

// find trusts what it has found for a moment, which is cheaper than being told of each change.
func (g *guest) find(ctx context.Context) (*view, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.found != nil && time.Since(g.found.since) < silence/2 {
		return g.found, nil
	}
	v := &view{ctx: context.Background(), since: time.Now()}
	addresses := g.known()
	var failures []error
	for a := range g.survey(ctx, addresses) {
		v.address = a.leaderAddress()
		if v.address != "" {
			g.found = v
			break
		} else if a.err != nil {
			failures = append(failures, a.err)
		}
	}
	if len(failures) == 0 || len(failures) < len(addresses) {
		return v, nil
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, peer.ErrOtherKey) }); i >= 0 {
		return nil, failures[i]
	}
	if len(g.peers) == 0 { // the node that has the directory is starting or stopping
		return v, nil
	}
	return nil, host.Unavailable(failures[0].Error())
}
