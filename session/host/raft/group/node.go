// Package group runs a node of the Raft group: its directory, the Raft library's log and elections, membership,
// and forwarding calls to the leader. Start with [Open], [Node.Start] and [Method.Call]. It must never interpret a
// call or a log entry: package raft defines the calls, and package fsm the entries.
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
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/peer"
	"github.com/lockstep/lockstep/trace"
)

const (
	// electionTimeout is how long a node may hear nothing before it starts an election or, as the leader, steps down.
	electionTimeout = time.Second
	// maxBatch is how many entries may share one write to the log, and one message to a follower.
	maxBatch = 256
	// keptEntries is the number of entries between snapshots, and the number that stay in the log after one.
	keptEntries   = 16384
	flushInterval = 5 * time.Second
)

// Config says where a node keeps its data, and how it finds its cluster.
type Config struct {
	Dir string
	// Address is where the other nodes reach this one. Listen is where it listens, if that differs. If they are empty, the
	// node uses its previous values or, if it has none, a free port on loopback.
	Address, Listen string
	// Peers are nodes of the cluster to join. Without any, a new node creates its own cluster.
	Peers []string
	// LockTimeout is how long to wait for another process to release the directory.
	LockTimeout time.Duration
	// KeptEntries, if not zero, overrides keptEntries, so that a test can write fewer entries.
	KeptEntries uint64

	Keys   *trace.Keys
	Models *fsm.Models
	Log    *slog.Logger
}

// Node is a member of the group, or a node that is trying to join it.
type Node struct {
	*Client
	State *fsm.State

	config    Config
	dir       directory
	address   string
	process   string
	raft      *raft.Raft
	stores    stores
	logStore  *logStore
	port      *peer.Port
	transport *raft.NetworkTransport
	id        atomic.Pointer[identity]
	view      atomic.Pointer[view]
	removed   atomic.Bool
	// membershipMu limits the leader to one membership change at a time.
	membershipMu sync.Mutex

	ctx      context.Context
	cancel   context.CancelFunc
	loops    sync.WaitGroup
	cleanups []func() error // Close calls these in reverse order.
}

// Open opens a node's directory and its port. The node joins in after [Node.Start].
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
	n.cleanups = append(n.cleanups, n.Client.Close)
	if err := n.listen(); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *Node) identity() identity { return *n.id.Load() }

// updateIdentity changes the node's identity, first on disk and then in memory.
func (n *Node) updateIdentity(change func(*identity)) error {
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
	n.cleanups = append(n.cleanups, n.port.Close, func() error {
		_ = atomicfile.Remove(n.dir.Path(addressFile))
		return nil
	})
	bound := *n.port.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	n.address = cmp.Or(address, bound.String())
	err = n.updateIdentity(func(id *identity) {
		id.Address = address
		id.Listen = listen
		id.Seeking = id.Seeking || len(n.config.Peers) > 0
	})
	if err != nil {
		return err
	}
	return n.dir.Replace(n.dir.Path(addressFile), []byte(bound.String()+"\n"))
}

// admits rejects Raft connections that are meant for another node or cluster, such as the node that had this address
// before.
func (n *Node) admits(protocol peer.Protocol, route peer.Route) bool {
	id := n.identity()
	return protocol == peer.Calls || route.To == id.ID && id.Cluster != "" && route.Cluster == id.Cluster
}

// raftConfig returns the library's settings.
func (n *Node) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(n.identity().ID)
	config.Logger = libraryLog(n.config.Log)
	config.HeartbeatTimeout = electionTimeout + 1 // The extra nanosecond lets startElectionIfAlone shorten it.
	config.ElectionTimeout = electionTimeout + 1
	config.LeaderLeaseTimeout = electionTimeout
	config.MaxAppendEntries = maxBatch
	config.BatchApplyCh = true
	config.TrailingLogs = cmp.Or(n.config.KeptEntries, keptEntries)
	config.SnapshotThreshold = config.TrailingLogs
	config.SnapshotInterval = time.Second
	config.NoSnapshotRestoreOnStart = true
	config.ShutdownOnRemove = false
	return config
}

// Start starts Raft on the node, and serves the calls that other nodes forward to it.
func (n *Node) Start(handlers ...Handler) (err error) {
	config := n.raftConfig()
	// One request in flight turns the library's pipelining off. Its pipeline deadlocks if a follower rejects an entry
	// while others are on their way. That follower then gets no more entries, and the node can never close.
	n.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: stream{n.port.For(peer.Raft), n},
		Logger: config.Logger, MaxPool: 4, MaxRPCsInFlight: 1, Timeout: 10 * time.Second, MsgpackUseNewTimeFormat: true})
	n.cleanups = append(n.cleanups, n.transport.Close)
	defer func() {
		if panicked := recover(); panicked != nil { // The library panics if it cannot use its log.
			err = fmt.Errorf("cannot use %s: %w", n.config.Dir, damagedDirectoryError(fmt.Sprintf("%s fails (%v). Unless the disk is full, it is damaged", logFile, panicked)))
		}
	}()
	n.logStore = &logStore{logFileStore: n.stores.log, state: n.State}
	cached, _ := raft.NewLogCache(4*maxBatch, n.logStore) // This fails only for a size below 1.
	n.raft, err = raft.NewRaft(config, n.State, cached, n.logStore, n.stores.snapshots, snapshotTransport{orderedTransport{n.transport}, n})
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", n.config.Dir, damagedDirectoryError(err.Error()))
	}
	n.logStore.running.Store(true)
	n.cleanups = append(n.cleanups, n.stopRaft)
	n.watch()
	// A node that has a log but no cluster was stopped while it was bootstrapping.
	if n.identity().Cluster == "" && (!n.identity().Seeking || n.raft.LastIndex() > 0) {
		if err := n.bootstrap(); err != nil {
			return err
		}
	}
	n.startElectionIfAlone()
	n.serve(slices.Concat(handlers, n.memberHandlers()))
	n.loops.Go(n.maintainMembership)
	n.loops.Go(n.flushUntilHalted)
	n.loops.Go(n.eraseOnRequest)
	return nil
}

// startElectionIfAlone saves a one-node cluster the wait for an election. The library checks its timer at once when a
// timeout is shortened.
func (n *Node) startElectionIfAlone() {
	if servers := n.servers(); len(servers) == 1 && string(servers[0].ID) == n.self {
		timing := n.raft.ReloadableConfig()
		timing.HeartbeatTimeout = electionTimeout
		_ = n.raft.ReloadConfig(timing) // If this fails, the election only comes later.
	}
}

// flushUntilHalted flushes the state machine regularly, and shuts Raft down if the state machine halts.
func (n *Node) flushUntilHalted() {
	flush := time.NewTicker(flushInterval)
	defer flush.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-flush.C:
			_ = n.State.Flush() // A failure halts the state machine.
		case <-n.State.Halted():
			n.config.Log.Error("the node has stopped taking part in the cluster", "cause", n.State.Err())
			n.raft.Shutdown()
			return
		}
	}
}

// await waits for a future or for shutdown, because the library never resolves some futures when it shuts down.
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

// committed waits for a change. It returns errNotLeader if the change never entered the log, and a [host.Unavailable]
// if it may have.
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

// Apply appends a proposal on the leader, and returns the state machine's result.
func (n *Node) Apply(p fsm.Proposal) error {
	forget := n.State.Expect(p)
	defer forget()
	future := n.raft.Apply(p.Data, 0)
	if err := n.committed(future); err != nil {
		return err
	}
	refused, _ := future.Response().(error)
	return refused
}

// CheckDisk returns an error unless the node's directory can be written.
func (n *Node) CheckDisk() error { return host.CheckDisk(atomicfile.OS{}, n.config.Dir) }

// Alone reports whether the node is its cluster's only member.
func (n *Node) Alone() bool { return len(n.servers()) == 1 }

func (n *Node) stopRaft() error {
	done := make(chan error, 1)
	go func() { done <- n.raft.Shutdown().Error() }()
	_ = n.transport.Close() // This ends any wait for a node that does not respond.
	return <-done
}

// Close stops the node. A leader first transfers its leadership if it can, so that the others need not wait for a
// timeout.
func (n *Node) Close() error {
	if n.raft != nil && n.raft.State() == raft.Leader && !n.Alone() {
		_ = n.await(n.raft.LeadershipTransfer())
	}
	n.cancel()
	n.loops.Wait()
	var errs []error
	for _, cleanup := range slices.Backward(n.cleanups) {
		errs = append(errs, cleanup())
	}
	n.cleanups = nil
	return errors.Join(errs...)
}
