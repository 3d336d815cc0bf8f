package raft

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/trace"
)

// readyTimeout is how long a readiness probe waits for an election.
const readyTimeout = 2 * time.Second

// Config describes a process's part in its cluster.
type Config struct {
	group.Config
	// Serving means that the process must be the directory's node. Otherwise it becomes the node only if none is running
	// there.
	Serving bool
}

// Store implements [host.Host] on a Raft group.
type Store struct {
	keys    *trace.Keys
	now     func() time.Time
	models  *fsm.Models
	client  *group.Client
	node    *group.Node // nil in a process that is not a node
	machine *fsm.State

	sessionLocks sessionLocks
	// states caches the sessions that are not locked. A nil value marks a session whose last commit lost a race with
	// another node.
	states *lru.Cache[string, host.State]
	// pinned holds the digests of the bundles that the cluster is known to have. A bundle is never unpinned.
	pinned *lru.Cache[string, struct{}]

	ctx     context.Context
	cancel  context.CancelFunc
	started sync.Once
	working sync.WaitGroup
	work    atomic.Pointer[work]
	closing sync.Once
}

// Open returns a store without waiting for a leader. Its calls wait for one.
func Open(config Config, setting host.Config) (*Store, error) {
	h := &Store{keys: setting.Keys, now: setting.Now, models: fsm.NewModels(setting.States)}
	h.states, _ = lru.New[string, host.State](fsm.MaxCachedStates) // This fails only for a size below 1.
	h.pinned, _ = lru.New[string, struct{}](fsm.MaxCachedStates)
	config.Keys = setting.Keys
	config.Models = h.models
	config.Log = setting.Log
	if config.Serving {
		config.LockTimeout = 3 * time.Second
	}
	if err := h.connect(config); err != nil {
		return nil, err
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, nil
}

// connect starts the directory's node. A process that does not serve becomes a
// client of the cluster instead, if it has no node or the node is already running.
func (h *Store) connect(config Config) error {
	hasNode := config.Dir != "" && group.IsNode(config.Dir)
	if !config.Serving && !hasNode && len(config.Peers) > 0 {
		return h.connectAsClient(config)
	}
	// A node that has no cluster yet takes on any key, so only its server may run it.
	if !config.Serving && group.HasNoCluster(config.Dir) {
		return h.connectAsClient(config)
	}
	node, err := group.Open(config.Config)
	if !config.Serving && errors.Is(err, group.ErrInUse) {
		return h.connectAsClient(config)
	} else if err != nil {
		return err
	}
	h.node = node
	h.client = node.Client
	h.machine = node.State
	if err := node.Start(h.handlers()...); err != nil {
		_ = node.Close()
		return err
	}
	return nil
}

func (h *Store) connectAsClient(config Config) (err error) {
	h.client, err = group.NewRemoteClient(config.Keys, config.Dir, config.Peers)
	return err
}

// Close implements [host.Host].
func (h *Store) Close() (err error) {
	h.closing.Do(func() {
		h.cancel()
		h.working.Wait()
		if h.node != nil {
			err = h.node.Close()
		} else {
			err = h.client.Close()
		}
	})
	return err
}

// Ready implements [host.Host]. A node that is still joining serves calls, but is not ready, because it does not yet
// count towards a majority.
func (h *Store) Ready(ctx context.Context) error {
	if h.node != nil {
		if err := h.node.CheckDisk(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	_, err := pingQuery.call(ctx, h, empty{})
	if err == nil && h.node != nil && !h.node.IsVoter() {
		return host.Unavailable("this node is still copying the log, and has no vote yet")
	}
	return err
}

// AwaitHalt implements [host.Halter].
func (h *Store) AwaitHalt(ctx context.Context) error {
	if h.node == nil {
		return nil
	}
	select {
	case <-h.machine.Halted():
		return h.machine.Err()
	case <-ctx.Done():
		return nil
	}
}

// Members lists the cluster's nodes.
func (h *Store) Members(ctx context.Context) ([]group.Member, error) {
	return group.Members(ctx, h.client, h.node)
}

// PollMembers lists the nodes by asking each of them directly, for when there is no leader.
func (h *Store) PollMembers(ctx context.Context) []group.Member { return h.client.PollMembers(ctx) }

// RemoveMember removes the node with the given id or address.
func (h *Store) RemoveMember(ctx context.Context, name string) (group.Member, error) {
	if _, err := pingQuery.call(ctx, h, empty{}); err != nil {
		return group.Member{}, err
	}
	return group.RemoveMember(ctx, h.client, h.node, name)
}

// ApplyNothing commits an empty entry. Benchmarks use it as the lowest possible cost of a call.
func (h *Store) ApplyNothing(ctx context.Context) error { return h.propose(ctx, fsm.Proposal{}) }

// Create implements [host.Host].
func (h *Store) Create(ctx context.Context, state host.State, rows []trace.StoredRow) (err error) {
	index := state.Start().Session
	digest := state.Workflow().Digest
	if !host.ValidIndex(index) {
		return fmt.Errorf("%.80q is not a valid session index", index)
	}
	known := h.pinned.Contains(digest)
	if !known {
		known, err = isPinnedQuery.call(ctx, h, digest)
		if err != nil {
			return err
		}
	}
	h.models.Add(state.Workflow())
	proposal, err := fsm.Create(h.keys, state, rows, known)
	if err != nil {
		return err
	}
	release, err := h.sessionLocks.acquire(ctx, index)
	if err != nil {
		return err
	}
	defer release()
	if err := h.propose(ctx, proposal); err != nil {
		return err
	}
	h.pinned.Add(digest, struct{}{})
	h.offer(state)
	h.states.Add(index, state)
	return nil
}

// Remove implements [host.Host].
func (h *Store) Remove(ctx context.Context, index string) error {
	if !host.ValidIndex(index) {
		return host.ErrNotFound
	}
	release, err := h.sessionLocks.acquire(ctx, index)
	if err != nil {
		return err
	}
	defer release()
	h.states.Remove(index)
	return h.propose(ctx, fsm.Remove(h.keys, index))
}

// List implements [host.Host].
func (h *Store) List(ctx context.Context, query host.Query) (indexes []string, err error) {
	listed, err := listQuery.call(ctx, h, query.Open)
	for _, session := range listed {
		if !query.Open || query.Workspace == nil || query.Workspace(session.Workspace) {
			indexes = append(indexes, session.Index)
		}
	}
	return indexes, err
}

// Find implements [host.Host].
func (h *Store) Find(ctx context.Context, filter host.Filter) ([]host.Entry, error) {
	return findQuery.call(ctx, h, filter)
}

// Get implements [host.Items].
func (h *Store) Get(ctx context.Context, kind, key string) (host.Item, error) {
	if err := host.CheckItemName(kind, key); err != nil {
		return host.Item{Key: key}, err
	}
	return getItemQuery.call(ctx, h, [2]string{kind, key})
}

// Put implements [host.Items].
func (h *Store) Put(ctx context.Context, kind string, item host.Item) error {
	if err := host.CheckItemName(kind, item.Key); err != nil {
		return err
	}
	return h.propose(ctx, fsm.Put(h.keys, kind, item))
}

// All implements [host.Items].
func (h *Store) All(ctx context.Context, kind string) ([]host.Item, error) {
	return allItemsQuery.call(ctx, h, kind)
}

// Kinds implements [host.Items].
func (h *Store) Kinds(ctx context.Context) ([]string, error) {
	return itemKindsQuery.call(ctx, h, empty{})
}
