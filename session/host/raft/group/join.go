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
	joinInterval = 200 * time.Millisecond
	// maxLagToVote is how many entries a new node may be behind when it becomes a voter.
	maxLagToVote = 4 * maxBatch
)

var errRemoved = host.Unavailable("this node was removed from its cluster; to join again, start it with an empty --data-dir")

var errCopy = errors.New("this directory is a copy of a node's that still runs; to join, start with an empty --data-dir")

// joinRequest asks the leader to list a node at an address. It is safe to repeat.
type joinRequest struct {
	ID, Address string
	Joined      bool
}

var joinMethod = Method[joinRequest, struct{}]{Name: "join"}

func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

func (n *Node) server(id string) (raft.Server, bool) {
	servers := n.servers()
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return string(s.ID) == id }); i >= 0 {
		return servers[i], true
	}
	return raft.Server{}, false
}

// IsVoter reports whether the node counts towards a majority.
func (n *Node) IsVoter() bool {
	self, listed := n.server(n.self)
	return listed && self.Suffrage == raft.Voter
}

// alone returns a Raft configuration with only this node in it.
func (n *Node) alone() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(n.self), Address: serverAddress(n.self, n.address)}}}
}

// bootstrap makes the node a new one-node cluster.
func (n *Node) bootstrap() error {
	if err := n.await(n.raft.BootstrapCluster(n.alone())); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	if err := n.updateIdentity(func(id *identity) {
		id.Cluster = newID()
		id.Joined = true
	}); err != nil {
		return err
	}
	n.config.Log.Info("founded a new cluster", "cluster", n.cluster(), "directory", n.config.Dir)
	n.startElectionIfAlone()
	return nil
}

// maintainMembership keeps the node listed as a voter at its current address, until it is removed or closed.
func (n *Node) maintainMembership() {
	warnings := &throttledLog{log: n.config.Log}
	began := time.Now()
	for checked := false; !n.removed.Load(); {
		v := n.view.Load()
		self, listed := n.server(n.self)
		settled := listed && self.Suffrage == raft.Voter && addressOf(self.Address) == n.address
		var err error
		if settled && !v.leaderless() {
			err = n.updateIdentity(func(id *identity) { id.Joined = true })
			if err == nil && !checked {
				checked = true
				err = n.checkPeers()
			}
		} else if !settled || time.Since(v.since) > leaderTimeout { // A node that was removed while it was down hears from nobody.
			err = n.tryJoin(v)
		}
		if errors.Is(err, errRemoved) {
			n.removed.Store(true)
		}
		// Nodes that start together fail to reach each other at first, so early transient errors are not logged.
		_, transient := errors.AsType[host.Unavailable](err)
		expected := transient && !n.removed.Load() && time.Since(began) <= leaderTimeout
		if err != nil && !expected && n.ctx.Err() == nil {
			warnings.logThrottled(slog.LevelWarn, err.Error())
		}
		select {
		case <-n.ctx.Done():
			return
		case <-v.ctx.Done():
		case <-time.After(joinInterval):
		}
	}
}

func otherCluster(a answer) error {
	return fmt.Errorf("the node at %s belongs to another cluster (%s), and the two share nothing; to join one to the other, start it with an empty --data-dir", a.address, a.Cluster)
}

// checkPeers returns an error if a configured peer belongs to another cluster.
func (n *Node) checkPeers() error {
	for a := range n.queryStatuses(n.ctx, n.config.Peers) {
		if a.Cluster != "" && a.Cluster != n.cluster() {
			return otherCluster(a)
		}
	}
	return nil
}

// tryJoin finds the leader and sends it a join request. If all peers answer and none has a cluster, the one with the
// lowest address bootstraps one.
func (n *Node) tryJoin(v *view) error {
	id := n.identity()
	request := joinRequest{ID: id.ID, Address: n.address, Joined: id.Joined}
	if v.term != nil {
		return n.admit(request)
	}
	addresses := n.knownAddresses()
	var failure error
	isLowestAddress := false
	withoutCluster := 0
	for a := range n.queryStatuses(n.ctx, addresses) {
		switch {
		case a.err != nil:
			failure = host.Unavailable("looking for the cluster: " + a.err.Error())
		case a.Cluster == "":
			isLowestAddress = isLowestAddress || a.ID == id.ID && a.address == addresses[0]
			withoutCluster++
		case id.Cluster != "" && a.Cluster != id.Cluster:
			failure = otherCluster(a)
		case a.leaderAddress() != "":
			if err := n.updateIdentity(func(id *identity) { id.Cluster = a.Cluster }); err != nil {
				return err
			}
			return n.requestJoin(a.leaderAddress(), request)
		}
	}
	if isLowestAddress && withoutCluster == len(addresses) {
		return n.bootstrap()
	}
	return failure
}

// knownAddresses returns the addresses of the configured peers and of the known members, sorted.
func (n *Node) knownAddresses() []string {
	addresses := slices.Clone(n.config.Peers)
	for _, server := range n.servers() {
		if string(server.ID) != n.self || !n.Alone() { // A node that is alone has nobody to ask at its old address.
			addresses = append(addresses, addressOf(server.Address))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (n *Node) requestJoin(leader string, request joinRequest) error {
	ctx, cancel := context.WithTimeout(n.ctx, leaderTimeout)
	defer cancel()
	refused, err := n.send(ctx, leader, joinMethod.Name, request, &struct{}{})
	switch {
	case err != nil:
		return host.Unavailable("joining the cluster: " + err.Error())
	case errors.Is(refused, errNotLeader):
		return nil
	}
	return refused
}

// admit handles a join request on the leader, one step for each call. A new node first copies the log without a vote,
// so that the cluster never waits for it.
func (n *Node) admit(request joinRequest) (err error) {
	n.membershipMu.Lock()
	defer n.membershipMu.Unlock()
	listed, known := n.server(request.ID)
	id := raft.ServerID(request.ID)
	address := serverAddress(request.ID, request.Address)
	banned, err := n.State.IsBanned(request.ID)
	switch {
	case err != nil:
		return err
	case !known && (request.Joined || banned):
		return errRemoved
	case known && listed.Suffrage == raft.Voter && listed.Address == address:
		return nil
	case request.ID == n.self && request.Address != n.address:
		return errCopy
	case request.ID == n.self:
		return n.committed(n.raft.AddVoter(id, address, 0, leaderTimeout))
	case n.identity().Address == "":
		return errors.New("the cluster's one node has no address for others; start it with --raft-address")
	}
	remote := n.ask(n.ctx, request.Address)
	if remote.ID != request.ID {
		return fmt.Errorf("the leader does not find this node at %s (%w); --raft-address is where the others reach it", request.Address, cmp.Or(remote.err, errors.New("another answers")))
	}
	switch {
	case !known:
		// A member at the same address is this node from before it lost its directory, so remove that member.
		for _, server := range n.servers() {
			if addressOf(server.Address) == request.Address {
				if err := n.committed(n.raft.RemoveServer(server.ID, 0, leaderTimeout)); err != nil {
					return err
				}
			}
		}
		err = n.committed(n.raft.AddNonvoter(id, address, 0, leaderTimeout))
	case listed.Address != address:
		if before := n.ask(n.ctx, addressOf(listed.Address)); before.ID == request.ID && before.Process != remote.Process {
			return errCopy
		}
		err = n.committed(n.raft.AddNonvoter(id, address, 0, leaderTimeout)) // This changes the address, and a voter stays a voter.
	case remote.Applied > 0 && remote.Applied+maxLagToVote >= n.raft.AppliedIndex():
		err = n.committed(n.raft.AddVoter(id, address, 0, leaderTimeout))
		if err == nil {
			n.config.Log.Info("a node has joined", "node", request.ID, "address", request.Address)
		}
	}
	return err
}
