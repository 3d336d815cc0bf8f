// Package raft is the host for a team without a database. Each server stores the sessions in its own directory,
// and the servers agree through Raft. One node works alone, and three survive the loss of one.
//
//	service, err := session.Open(ctx, session.Options{Key: key, Host: raft.Host(raft.Options{Dir: "/var/lib/lockstep"})})
//
// Any node serves any call. It brings its copy of the session's state up to date from the leader, lets the service
// handle the call, and proposes the new rows on the condition that the record has not changed meanwhile. Only the
// leader appends to the log, answers reads and runs commands, so a node must never answer a read from its own copy
// unless it leads. A process that is not a node, such as a CLI command, works like a follower.
//
// Start with [Store.Lock] in session.go. Package group runs the cluster, package fsm is the replicated state
// machine, and package peer is the TLS between nodes.
//
// This package is not part of the promised API.
package raft

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
)

// Options identify a node or a cluster.
type Options struct {
	// Dir is the node's directory. It is created if necessary, unless Visiting is set.
	Dir string
	// Address is the host and port at which the other nodes reach this one. Listen is where it listens, if that differs. A
	// node remembers the last values that it was given. A node that never had an address works alone.
	Address, Listen string
	// Peers are addresses of the cluster's nodes. A new node joins the cluster that any of them belongs to. If all of them
	// answer and none belongs to a cluster, the one with the lowest address creates it. Without peers, a new node creates
	// its own cluster.
	Peers []string
	// Visiting is for a short-lived process. It sends its calls to the node that is running in Dir, or to the Peers, and
	// opens the directory itself only if no node is running there. It never creates a node.
	Visiting bool
}

// Host returns the value for the Host field of session.Options.
func Host(options Options) host.Opener {
	return func(_ context.Context, setting host.Config) (host.Host, error) {
		h, err := options.open(setting)
		if err != nil {
			return nil, err
		}
		return h, nil
	}
}

// LocalKey is for when no key is given. It returns the path of the key file in Dir, or "" if there is none. If mayMake
// is true, a new node that works alone creates a key. A node with an address or peers never does, because a cluster
// shares one key.
func (o Options) LocalKey(mayMake bool) (path string, made bool, err error) {
	if err := o.check(); err != nil || o.Dir == "" {
		return "", false, err
	}
	return group.LocalKey(o.Dir, mayMake && o.Address == "" && len(o.Peers) == 0)
}

func (o Options) open(setting host.Config) (*Store, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	node := group.Config{Dir: o.Dir, Address: o.Address, Listen: o.Listen, Peers: o.Peers}
	return Open(Config{Config: node, Serving: !o.Visiting}, setting)
}

func (o Options) check() error {
	switch {
	case o.Dir == "" && !o.Visiting:
		return errors.New("--host raft needs --data-dir, the directory in which this node keeps the sessions")
	case o.Dir == "" && len(o.Peers) == 0:
		return errors.New("--host raft needs the --data-dir of a node on this machine, or --peers with the address of one")
	case o.Visiting && len(o.Peers) == 0 && !group.IsNode(o.Dir):
		return fmt.Errorf("%s is not a node's directory; pass the --data-dir that a server was given, or --peers. "+
			"For a new deployment, first start `lockstepd serve` on it", o.Dir)
	case o.Address == "" && o.Listen != "":
		return errors.New("--raft-listen goes with --raft-address, at which the other nodes reach this one")
	case o.Address == "" && len(o.Peers) > 0 && !o.Visiting:
		return errors.New("--peers goes with --raft-address, at which they reach this node")
	}
	if o.Address != "" {
		if err := checkAddress(o.Address); err != nil {
			return fmt.Errorf("--raft-address: %w", err)
		}
	}
	for _, address := range o.Peers {
		if err := checkAddress(address); err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
	}
	return nil
}

func checkAddress(address string) error {
	name, port, err := net.SplitHostPort(address)
	if number, _ := strconv.ParseUint(port, 10, 32); err != nil || number == 0 || number > 65535 || strings.ContainsAny(name, "/@?# \t") {
		return fmt.Errorf("%q is not a host and port, such as node1.example:7400", address)
	}
	if name == "" || net.ParseIP(name).IsUnspecified() {
		return fmt.Errorf("%q names no machine that another could reach; to listen on every interface, pass it as --raft-listen", address)
	}
	return nil
}

// Member is a node as the leader sees it. Its role is "leader", "follower" or "joining".
type Member = group.Member

// Members lists a cluster's nodes by address. The key is the same as in session.Options. If there is no leader, it
// returns an error together with what the nodes report about themselves; the node that is least behind then has the
// longest log.
func Members(ctx context.Context, options Options, key []byte, states host.StateFactory) (members []Member, err error) {
	err = options.withStore(key, states, func(h *Store) error {
		members, err = h.Members(ctx)
		if err != nil {
			members = h.PollMembers(ctx)
		}
		return err
	})
	return members, err
}

// Remove removes the node with the given id or address from its cluster, unless the working nodes would then not be a
// majority.
func Remove(ctx context.Context, options Options, key []byte, states host.StateFactory, node string) (removed Member, err error) {
	err = options.withStore(key, states, func(h *Store) error {
		removed, err = h.RemoveMember(ctx, node)
		return err
	})
	return removed, err
}

// withStore opens the store as a visitor, calls do, and closes it.
func (o Options) withStore(key []byte, states host.StateFactory, do func(*Store) error) error {
	keys, err := home.ParseKey(key)
	if err != nil {
		return err
	}
	o.Visiting = true
	h, err := o.open(host.Config{Keys: keys, States: states, Now: time.Now, Log: slog.Default()})
	if err != nil {
		return err
	}
	err = do(h)
	return errors.Join(err, h.Close())
}

// Recover turns the stopped node in a directory into a new one-node cluster, with everything in its log. Use it when a
// majority of the nodes is permanently lost. Whatever only they had is lost too.
func Recover(dir string, key []byte, states host.StateFactory) error {
	keys, err := home.ParseKey(key)
	if err != nil {
		return err
	}
	return group.Recover(group.Config{Dir: dir, Keys: keys, Models: fsm.NewModels(states), Log: slog.Default()})
}

// Rekey carries out a [host.Rekey] in the directory of one stopped node. newKey is the text of the new key's file.
func Rekey(dir string, rekey host.Rekey, newKey []byte, states host.StateFactory) error {
	if dir == "" {
		return errors.New("the secret is replaced in each node's directory, so this needs --data-dir")
	}
	return group.Rekey(group.Config{Dir: dir, Models: fsm.NewModels(states), Log: slog.Default()}, rekey, newKey)
}
