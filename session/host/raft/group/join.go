package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
)

const (
	knockEvery = 200 * time.Millisecond
	// closeEnough is how many entries a new node may lag by when it is given a vote.
	closeEnough = 4 * mostInBatch
)

var errRemoved = host.Unavailable("this node was removed from its cluster; to join again, start it with an empty --data-dir")

var errCopy = errors.New("this directory is a copy of a node's that still runs; to join, start with an empty --data-dir")

// application asks the leader to list a node at an address. Asking again is harmless.
type application struct {
	ID, Address string
	Joined      bool
}

var joinMethod = Method[application, struct{}]{Name: "join"}

func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

func (n *Node) server(id string) (raft.Server, bool) {
	servers := n.servers()
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return string(s.ID) == id }); i >= 0 {
		return servers[i], true
	}
	return raft.Server{}, false
}

// Votes tells whether the node counts towards a majority.
func (n *Node) Votes() bool {
	self, listed := n.server(n.self)
	return listed && self.Suffrage == raft.Voter
}

func (n *Node) alone() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(n.self), Address: serverAddress(n.self, n.address)}}}
}

// found makes the node a cluster of one.
func (n *Node) found() error {
	if err := n.await(n.raft.BootstrapCluster(n.alone())); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	if err := n.become(func(id *identity) {
		id.Cluster = newID()
		id.Joined = true
	}); err != nil {
		return err
	}
	n.config.Log.Info("founded a new cluster", "cluster", n.cluster(), "directory", n.config.Dir)
	n.hurry()
	return nil
}

// belong keeps the node listed, with a vote and at its present address, until it is removed.
func (n *Node) belong() {
	complaints := &sparing{log: n.config.Log}
	began := time.Now()
	for checked := false; !n.removed.Load(); {
		v := n.view.Load()
		self, listed := n.server(n.self)
		settled := listed && self.Suffrage == raft.Voter && addressOf(self.Address) == n.address
		var err error
		if settled && !v.leaderless() {
			err = n.become(func(id *identity) { id.Joined = true })
			if !checked {
				checked = true
				err = cmp.Or(err, n.checkPeers())
			}
		} else if !settled || time.Since(v.since) > patience { // one that was removed while it was away hears from nobody
			err = n.knock(v)
		}
		if errors.Is(err, errRemoved) {
			n.removed.Store(true)
		}
		// Nodes that start together miss each other at first.
		if _, passes := errors.AsType[host.Unavailable](err); err != nil && n.ctx.Err() == nil && (!passes || n.removed.Load() || time.Since(began) > patience) {
			complaints.say(slog.LevelWarn, err.Error())
		}
		select {
		case <-n.ctx.Done():
			return
		case <-v.ctx.Done():
		case <-time.After(knockEvery):
		}
	}
}

func otherCluster(a answer) error {
	return fmt.Errorf("the node at %s belongs to another cluster (%s), and the two share nothing; to join one to the other, start it with an empty --data-dir", a.address, a.Cluster)
}

func (n *Node) checkPeers() error {
	for a := range n.survey(n.ctx, n.config.Peers) {
		if a.Cluster != "" && a.Cluster != n.cluster() {
			return otherCluster(a)
		}
	}
	return nil
}

// knock finds the leader and applies to it. Where all the peers answer and none has a cluster, the first of them by address founds one.
func (n *Node) knock(v *view) error {
	id := n.identity()
	asked := application{ID: id.ID, Address: n.address, Joined: id.Joined}
	if v.term != nil {
		return n.admit(asked)
	}
	addresses := slices.Clone(n.config.Peers)
	for _, server := range n.servers() {
		if string(server.ID) != n.self || !n.Alone() { // one that is alone has nobody to ask where it used to live
			addresses = append(addresses, addressOf(server.Address))
		}
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	var failure error
	first := false
	blank := 0
	for a := range n.survey(n.ctx, addresses) {
		switch {
		case a.err != nil:
			failure = host.Unavailable("looking for the cluster: " + a.err.Error())
		case a.Cluster == "":
			first = first || a.ID == id.ID && a.address == addresses[0]
			blank = blank + 1
		case id.Cluster != "" && a.Cluster != id.Cluster:
			failure = otherCluster(a)
		case a.leaderAddress() != "":
			if err := n.become(func(id *identity) { id.Cluster = a.Cluster }); err != nil {
				return err
			}
			return n.applyTo(a.leaderAddress(), asked)
		}
	}
	if first && blank == len(addresses) {
		return n.found()
	}
	return failure
}

func (n *Node) applyTo(leader string, asked application) error {
	ctx, cancel := context.WithTimeout(n.ctx, patience)
	defer cancel()
	refused, err := n.send(ctx, leader, joinMethod.Name, asked, &struct{}{})
	switch {
	case err != nil:
		return host.Unavailable("joining the cluster: " + err.Error())
	case errors.Is(refused, errNotLeader):
		return nil
	}
	return refused
}

// admit takes an application one step on. A new node first copies the log without a vote, so that the cluster never waits for it.
func (n *Node) admit(asked application) (err error) {
	n.changing.Lock()
	defer n.changing.Unlock()
	listed, known := n.server(asked.ID)
	id := raft.ServerID(asked.ID)
	address := serverAddress(asked.ID, asked.Address)
	barred, err := n.State.Barred(asked.ID)
	switch {
	case err != nil:
		return err
	case !known && (asked.Joined || barred):
		return errRemoved
	case known && listed.Suffrage == raft.Voter && listed.Address == address:
		return nil
	case asked.ID == n.self && asked.Address != n.address:
		return errCopy
	case asked.ID == n.self:
		return n.committed(n.raft.AddVoter(id, address, 0, patience))
	case n.identity().Address == "":
		return errors.New("the cluster's one node has no address for others; start it with --raft-address")
	}
	there := n.ask(n.ctx, asked.Address)
	if there.ID != asked.ID {
		return fmt.Errorf("the leader does not find this node at %s (%w); --raft-address is where the others reach it", asked.Address, cmp.Or(there.err, errors.New("another answers")))
	}
	switch {
	case !known:
		// The member that had the address is this one, before it lost its directory.
		for _, server := range n.servers() {
			if addressOf(server.Address) == asked.Address {
				if err := n.committed(n.raft.RemoveServer(server.ID, 0, patience)); err != nil {
					return err
				}
			}
		}
		err = n.committed(n.raft.AddNonvoter(id, address, 0, patience))
	case listed.Address != address:
		if before := n.ask(n.ctx, addressOf(listed.Address)); before.ID == asked.ID && before.Process != there.Process {
			return errCopy
		}
		err = n.committed(n.raft.AddNonvoter(id, address, 0, patience)) // which leaves a voter its vote
	case there.Applied > 0 && there.Applied+closeEnough >= n.raft.AppliedIndex():
		err = n.committed(n.raft.AddVoter(id, address, 0, patience))
		if err == nil {
			n.config.Log.Info("a node has joined", "node", asked.ID, "address", asked.Address)
		}
	}
	return err
}
