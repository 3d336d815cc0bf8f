// Package raft is the host for a team with no database: each server keeps the sessions in a directory
// of its own, and they agree by Raft. One node works alone, and three outlive the loss of one.
//
//	service, err := session.Open(ctx, session.Options{Key: key, Host: raft.Host(raft.Options{Dir: "/var/lib/lockstep"})})
//
// docs/raft.md says how to run a cluster. This package only names one; session/host/raft/broker is the host.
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

// Options name a node, or a cluster.
type Options struct {
	// Dir is the node's directory. It is made if need be, unless the process is visiting.
	Dir string
	// Address is the host and port at which the other nodes reach this one, and Listen is where it listens if that differs.
	// A node keeps those that it was last given. One that never had any is alone.
	Address, Listen string
	// Peers are addresses of the cluster's nodes. A new node joins the cluster that any of them is in. If all of
	// them answer and none is in one, the first by address founds it. With no peers, a new node founds its own.
	Peers []string
	// Visiting is for a process that soon exits. It goes through the node that runs in Dir, or through
	// the Peers, and is the directory's node only if none runs there. It never makes a node.
	Visiting bool
}

// Host returns the host for [session.Options].
func Host(options Options) host.Opener {
	return func(_ context.Context, setting host.Setting) (host.Host, error) {
		h, err := options.open(setting)
		if err != nil {
			return nil, err
		}
		return h, nil
	}
}

// OwnKey is for when no key is given. It returns the path of the one that Dir keeps, or "". With mayMake, a new
// node that is alone makes itself one. A node with an address or peers never does, since a cluster shares its key.
func (o Options) OwnKey(mayMake bool) (path string, made bool, err error) {
	if err := o.check(); err != nil || o.Dir == "" {
		return "", false, err
	}
	return group.OwnKey(o.Dir, mayMake && o.Address == "" && len(o.Peers) == 0)
}

func (o Options) open(setting host.Setting) (*Store, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	return Open(Config{Serving: !o.Visiting, Config: group.Config{Dir: o.Dir, Address: o.Address, Listen: o.Listen, Peers: o.Peers}}, setting)
}

func (o Options) check() error {
	switch {
	case o.Dir == "" && !o.Visiting:
		return errors.New("--host raft needs --data-dir, the directory in which this node keeps the sessions")
	case o.Dir == "" && len(o.Peers) == 0:
		return errors.New("--host raft needs the --data-dir of a node on this machine, or --peers with the address of one")
	case o.Visiting && len(o.Peers) == 0 && !group.IsNode(o.Dir):
		return fmt.Errorf("%s is no node's directory; pass the --data-dir that a server was given, or --peers. "+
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
		return fmt.Errorf("%q is no host and port, such as node1.example:7400", address)
	}
	if name == "" || net.ParseIP(name).IsUnspecified() {
		return fmt.Errorf("%q names no machine that another could reach; to listen on every interface, pass it as --raft-listen", address)
	}
	return nil
}

// Member is a node as the leader sees it. Its role is "leader", "follower" or "joining".
type Member = group.Member

// Members lists a cluster's nodes by address. The key is as in [session.Options]. With no
// leader it gives an error, and beside it what the nodes say of themselves: the one that is least behind has the longest log.
func Members(ctx context.Context, options Options, key []byte, states host.StateFactory) (members []Member, err error) {
	err = options.visit(key, states, func(h *Store) error {
		members, err = h.Members(ctx)
		if err != nil {
			members = h.Roll(ctx)
		}
		return err
	})
	return members, err
}

// Remove takes the node with an id or an address out of its cluster, unless those that work would then be no majority.
func Remove(ctx context.Context, options Options, key []byte, states host.StateFactory, node string) (removed Member, err error) {
	err = options.visit(key, states, func(h *Store) error {
		removed, err = h.Expel(ctx, node)
		return err
	})
	return removed, err
}

func (o Options) visit(key []byte, states host.StateFactory, do func(*Store) error) error {
	keys, err := home.ParseKey(key)
	if err != nil {
		return err
	}
	o.Visiting = true
	h, err := o.open(host.Setting{Keys: keys, States: states, Now: time.Now, Log: slog.Default()})
	if err != nil {
		return err
	}
	return errors.Join(do(h), h.Close())
}

// Recover makes the stopped node in a directory a new cluster of one, with all that its log holds. It is
// for when a majority of the nodes is gone for good, and loses whatever only they had.
func Recover(dir string, key []byte, states host.StateFactory) error {
	keys, err := home.ParseKey(key)
	if err != nil {
		return err
	}
	return group.Recover(group.Config{Dir: dir, Keys: keys, Models: fsm.NewModels(states), Log: slog.Default()})
}
