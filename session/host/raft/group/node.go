// Package group is a node's part in the Raft group: its directory, the library's log and elections, who the members
// are, and the way of a call to the leader. What the calls mean is package broker's, and what the log means package state's.
//
// This package is not part of the promised API.
package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/peer"
	"github.com/lockstep/lockstep/trace"
)

const (
	// silence is how long a node goes without word before it calls an election or, as the leader, steps down.
	silence = time.Second
	// mostInBatch is how many entries share a write to the log, and a message to a follower.
	mostInBatch = 256
	// keptEntries is how many entries go between snapshots, and how many stay in the log after one.
	keptEntries = 16384
	flushEvery  = 5 * time.Second
)

// Config says where a node lives and whom it looks for.
type Config struct {
	Dir string
	// Address is where the others reach the node, and Listen where it listens if that differs. Without
	// them it keeps those that it had or, if it never had any, takes some port on loopback.
	Address, Listen string
	// Peers are nodes of the cluster to join. With none, a new node founds its own.
	Peers []string
	// Patience is how long to wait for another process to leave the directory.
	Patience time.Duration
	// KeptEntries stands in for keptEntries, so that a test need not write as many.
	KeptEntries uint64

	Keys   *trace.Keys
	Models *fsm.Models
	Log    *slog.Logger
}

// Node is a member of the group, or one that is on its way in.
type Node struct {
	*Client
	State *fsm.State

	config  Config
	dir     directory
	address string
	process string
	raft    *raft.Raft
	stores  stores
	disk    *disk
	port    *peer.Port
	wire    *raft.NetworkTransport
	id      atomic.Pointer[identity]
	view    atomic.Pointer[view]
	removed atomic.Bool
	// changing keeps the leader to one change of members at a time.
	changing sync.Mutex

	ctx    context.Context
	cancel context.CancelFunc
	loops  sync.WaitGroup
	undo   []func() error
}

// Open opens a node's directory and its port. The node takes part once it is started.
func Open(config Config) (_ *Node, err error) {
	n := &Node{config: config, process: newID()}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			_ = n.Close()
		}
	}()
	if err := n.openStores(); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", config.Dir, err)
	}
	n.Client, err = newClient(config.Keys, n.identity().ID, n.leader)
	if err != nil {
		return nil, err
	}
	n.cluster = func() string { return n.identity().Cluster }
	n.known = func() []string { return listeningIn(config.Dir) }
	n.undo = append(n.undo, n.Client.Close)
	if err := n.listen(); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *Node) identity() identity { return *n.id.Load() }

// become changes the node's identity, on disk first.
func (n *Node) become(change func(*identity)) error {
	id := n.identity()
	change(&id)
	if id == n.identity() {
		return nil
	}
	err := n.dir.save(id)
	if err == nil {
		n.id.Store(&id)
	}
	return err
}

func (n *Node) listen() (err error) {
	address := n.config.Address
	listen := n.config.Listen
	if address == "" {
		address = n.identity().Address
		listen = cmp.Or(listen, n.identity().Listen)
	}
	n.port, err = n.credentials.Listen(cmp.Or(listen, address, "127.0.0.1:0"), n.admits)
	if err != nil {
		return fmt.Errorf("cannot listen for the other nodes: %w; --raft-listen names the address to listen on", err)
	}
	n.undo = append(n.undo, n.port.Close, func() error { _ = os.Remove(n.dir.Path(reachFile)); return nil })
	bound := *n.port.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	n.address = cmp.Or(address, bound.String())
	return errors.Join(n.become(func(id *identity) {
		id.Address = address
		id.Listen = listen
		id.Seeking = id.Seeking || len(n.config.Peers) > 0
	}),
		n.dir.Replace(n.dir.Path(reachFile), []byte(bound.String()+"\n")))
}

// admits keeps out Raft's messages for another node or cluster, such as the node that had this address before.
func (n *Node) admits(protocol peer.Protocol, route peer.Route) bool {
	id := n.identity()
	return protocol == peer.Calls || route.To == id.ID && id.Cluster != "" && route.Cluster == id.Cluster
}

// Start has the node take part, and answer the calls that other nodes forward to it.
func (n *Node) Start(handlers ...Handler) (err error) {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(n.identity().ID), libraryLog(n.config.Log)
	config.HeartbeatTimeout = silence + 1
	config.ElectionTimeout = silence + 1
	config.LeaderLeaseTimeout = silence
	config.MaxAppendEntries = mostInBatch
	config.BatchApplyCh = true
	config.TrailingLogs = cmp.Or(n.config.KeptEntries, keptEntries)
	config.SnapshotThreshold = config.TrailingLogs
	config.SnapshotInterval = time.Second
	config.NoSnapshotRestoreOnStart = true
	config.ShutdownOnRemove = false
	n.wire = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: stream{n.port.For(peer.Raft), n},
		Logger: config.Logger, MaxPool: 4, Timeout: 10 * time.Second, MsgpackUseNewTimeFormat: true})
	n.undo = append(n.undo, n.wire.Close)
	defer func() {
		if fault := recover(); fault != nil { // the library's way of saying that it cannot use its log
			err = fmt.Errorf("cannot use %s: %w", n.config.Dir, lost(fmt.Sprintf("%s fails (%v). Unless the disk is full, it is damaged", logFile, fault)))
		}
	}()
	n.disk = &disk{BoltStore: n.stores.log, state: n.State}
	cached, _ := raft.NewLogCache(4*mostInBatch, n.disk) // fails only for a size below 1
	n.raft, err = raft.NewRaft(config, n.State, cached, n.disk, n.stores.snapshots, copying{inOrder{n.wire}, n})
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", n.config.Dir, lost(err.Error()))
	}
	n.disk.running.Store(true)
	n.undo = append(n.undo, n.stopRaft)
	n.watch()
	// A node that has a log and no cluster stopped just as it founded one.
	if n.identity().Cluster == "" && (!n.identity().Seeking || n.raft.LastIndex() > 0) {
		if err := n.found(); err != nil {
			return err
		}
	}
	n.hurry()
	n.serve(slices.Concat(handlers, n.memberHandlers()))
	n.loops.Go(n.belong)
	n.loops.Go(n.upkeep)
	return nil
}

// hurry spares a node that is alone the wait for an election: the library looks at its timer at once when a timeout is shortened.
func (n *Node) hurry() {
	if servers := n.servers(); len(servers) == 1 && string(servers[0].ID) == n.self {
		timing := n.raft.ReloadableConfig()
		timing.HeartbeatTimeout = silence
		_ = n.raft.ReloadConfig(timing) // the node is elected all the same
	}
}

func (n *Node) upkeep() {
	flush := time.NewTicker(flushEvery)
	defer flush.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-flush.C:
			_ = n.State.Flush() // a failure halts it
		case <-n.State.Halted():
			n.config.Log.Error("the node has left the cluster's work to the others", "cause", n.State.Err())
			n.raft.Shutdown()
			return
		}
	}
}

// await waits for the library, which leaves some futures unanswered when it shuts down.
func (n *Node) await(future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-n.State.Halted():
		return n.State.Err()
	case <-n.ctx.Done():
		return raft.ErrRaftShutdown
	}
}

// committed waits for a change, and tells one that never entered the log from one that may have.
func (n *Node) committed(future raft.Future) error {
	switch err := n.await(future); {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return errNotLeader
	default:
		return host.Unavailable("a majority of the nodes has not confirmed the change (" + err.Error() + ")")
	}
}

// Apply appends a proposal on the leader, and returns what the state machine made of it.
func (n *Node) Apply(p fsm.Proposal) error {
	defer n.State.Expect(p)()
	future := n.raft.Apply(p.Data, 0)
	if err := n.committed(future); err != nil {
		return err
	}
	refused, _ := future.Response().(error)
	return refused
}

// Alone tells whether the node is its cluster's only member.
func (n *Node) Alone() bool { return len(n.servers()) == 1 }

func (n *Node) stopRaft() error {
	done := make(chan error, 1)
	go func() { done <- n.raft.Shutdown().Error() }()
	_ = n.wire.Close() // ends the waits for nodes that do not answer
	return <-done
}

// Close hands the lead to another node if it can, so that the others need not wait to miss this one.
func (n *Node) Close() error {
	if n.raft != nil && n.raft.State() == raft.Leader && !n.Alone() {
		_ = n.await(n.raft.LeadershipTransfer())
	}
	n.cancel()
	n.loops.Wait()
	var errs []error
	for _, undo := range slices.Backward(n.undo) {
		errs = append(errs, undo())
	}
	n.undo = nil
	return errors.Join(errs...)
}
