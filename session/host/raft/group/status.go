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
	statusCall    = "status"
	statusTimeout = 2 * time.Second
)

// status is what a node reports about itself to any process that holds the key.
type status struct {
	ID, Cluster string
	Process     string // Process distinguishes two nodes that run on copies of one directory.
	Leads       bool
	Leader      string // Leader is the leader's address, if that is another node.
	Applied     uint64
	// Logged is the last entry of its log, and Servers are the members that it knows of.
	Logged  uint64
	Servers []raft.Server
	Damaged int
	// ErasureRequests counts the requests to erase that the node has applied, and Erased those that it has carried out.
	ErasureRequests, Erased int64
	Problem                 string
}

func (n *Node) status() status {
	v := n.view.Load()
	s := status{ID: n.self, Cluster: n.cluster(), Process: n.process, Leads: v.term != nil, Leader: v.address,
		Applied: n.raft.AppliedIndex(), Logged: n.raft.LastIndex(), Servers: n.servers()}
	s.Erased = n.erased()
	s.ErasureRequests, _ = n.State.ErasureRequests() // This fails only if the node has halted, which is reported below.
	var err error
	s.Damaged, err = n.State.DamagedCount()
	if err != nil {
		s.Problem = err.Error()
	} else if writeErr := n.logStore.writeErr.Load(); writeErr != nil {
		s.Problem = writeErr.Error()
	}
	return s
}

// answer is a node's status, or the error from requesting it.
type answer struct {
	status
	address string
	err     error
}

// leaderAddress returns the leader's address according to the answer, or "".
func (a answer) leaderAddress() string {
	if a.Leads {
		return a.address
	}
	return a.Leader
}

// queryStatuses requests the status of several nodes in parallel, and yields the answers as they arrive.
func (c *Client) queryStatuses(ctx context.Context, addresses []string) iter.Seq[answer] {
	return func(yield func(answer) bool) {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		answers := make(chan answer, len(addresses))
		for _, address := range addresses {
			go func() {
				a := answer{address: address}
				refused, err := c.send(ctx, address, statusCall, nil, &a.status)
				a.err = cmp.Or(err, refused)
				if errors.Is(err, context.DeadlineExceeded) {
					a.err = peer.DialError{Address: address, Cause: errors.New("it does not answer")}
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

// ask requests the status of one node.
func (c *Client) ask(ctx context.Context, address string) answer {
	return slices.Collect(c.queryStatuses(ctx, []string{address}))[0]
}

// leaderFinder finds the leader for a process that is not a node, such as a CLI command that runs next to a server.
type leaderFinder struct {
	*Client
	peers []string
	dir   string // of a node on this machine, or ""

	mu    sync.Mutex
	found *view
}

// NewRemoteClient returns a client for the cluster of the given peers, or of the node that is running in dir.
func NewRemoteClient(keys *trace.Keys, dir string, peers []string) (*Client, error) {
	g := &leaderFinder{peers: peers, dir: dir}
	client, err := newClient(keys, "", g.find)
	g.Client = client
	client.cluster = func() string { return "" }
	client.known = func() []string { return slices.Concat(listeningIn(dir), peers) }
	return client, err
}

// find returns the current leader. It caches the answer briefly, which is cheaper than subscribing to changes.
func (g *leaderFinder) find(ctx context.Context) (*view, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.found != nil && time.Since(g.found.since) < electionTimeout/2 {
		return g.found, nil
	}
	v := &view{ctx: context.Background(), since: time.Now(), notJoined: g.dir != "" && HasNoCluster(g.dir)}
	addresses := g.known()
	var failures []error
	for a := range g.queryStatuses(ctx, addresses) {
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
	if len(g.peers) == 0 { // The directory's node is starting or stopping.
		return v, nil
	}
	return nil, host.Unavailable(failures[0].Error())
}
