package raft

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/trace"
)

// readyPatience is how long a probe waits for an election.
const readyPatience = 2 * time.Second

// Config says what a process is to its cluster.
type Config struct {
	group.Config
	// Serving means that it must be the directory's node. Any other process is that only while none runs there.
	Serving bool
}

// Host is the Raft host.
type Store struct {
	keys   *trace.Keys
	now    func() time.Time
	models *fsm.Models
	client *group.Client
	node   *group.Node // nil in a process that is none
	state  *fsm.State

	turns turns
	cases *lru.Cache[string, host.State]
	// pinned holds the digests of the bundles that the cluster is known to have. None is ever unpinned.
	pinned *lru.Cache[string, struct{}]

	ctx     context.Context
	cancel  context.CancelFunc
	started sync.Once
	working sync.WaitGroup
	work    atomic.Pointer[work]
	closing sync.Once
}

// Open returns at once. Calls wait for a leader.
func Open(config Config, setting host.Setting) (_ *Store, err error) {
	h := &Store{keys: setting.Keys, now: setting.Now, models: fsm.NewModels(setting.States)}
	h.cases, _ = lru.New[string, host.State](fsm.MostCases) // fails only for a size below 1
	h.pinned, _ = lru.New[string, struct{}](fsm.MostCases)
	config.Keys = setting.Keys
	config.Models = h.models
	config.Log = setting.Log
	if config.Serving {
		config.Patience = 3 * time.Second
	}
	visits := !config.Serving && len(config.Peers) > 0 && (config.Dir == "" || !group.IsNode(config.Dir))
	if !visits {
		h.node, err = group.Open(config.Config)
		visits = !config.Serving && errors.Is(err, group.ErrInUse)
	}
	if visits {
		h.client, err = group.Visit(setting.Keys, config.Dir, config.Peers)
	} else if err == nil {
		h.client = h.node.Client
		h.state = h.node.State
		err = h.node.Start(h.handlers()...)
	}
	if err != nil {
		if h.node != nil {
			_ = h.node.Close()
		}
		return nil, err
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, nil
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

// Ready implements [host.Host]. A node that is joining serves calls, but whoever waits for it must not yet count on it.
func (h *Store) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyPatience)
	defer cancel()
	_, err := ping.call(ctx, h, none{})
	if err == nil && h.node != nil && !h.node.Votes() {
		return host.Unavailable("this node is still copying the log, and has no vote yet")
	}
	return err
}

// Members lists the cluster's nodes.
func (h *Store) Members(ctx context.Context) ([]group.Member, error) {
	return group.Members(ctx, h.client, h.node)
}

// Roll lists them as they answer for themselves, for when there is no leader.
func (h *Store) Roll(ctx context.Context) []group.Member { return h.client.Roll(ctx) }

// Expel removes the node that has an id or an address.
func (h *Store) Expel(ctx context.Context, name string) (group.Member, error) {
	if _, err := ping.call(ctx, h, none{}); err != nil {
		return group.Member{}, err
	}
	return group.Expel(ctx, h.client, h.node, name)
}

// ApplyNothing commits an empty entry, which is the least that any call can cost.
func (h *Store) ApplyNothing(ctx context.Context) error { return h.propose(ctx, fsm.Proposal{}) }

func validName(name string, most int) bool {
	return name != "" && len(name) <= most && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// Create implements [host.Host].
func (h *Store) Create(ctx context.Context, c host.State, rows []trace.StoredRow) (err error) {
	index := c.Start().Session
	digest := c.Workflow().Digest
	if !host.ValidIndex(index) {
		return fmt.Errorf("%.80q is no index for a session", index)
	}
	known := h.pinned.Contains(digest)
	if !known {
		known, err = isPinned.call(ctx, h, digest)
		if err != nil {
			return err
		}
	}
	h.models.Remember(c.Workflow())
	proposal, err := fsm.Create(h.keys, c, rows, known)
	if err != nil {
		return err
	}
	release, err := h.turns.take(ctx, index)
	if err != nil {
		return err
	}
	defer release()
	if err := h.propose(ctx, proposal); err != nil {
		return err
	}
	h.pinned.Add(digest, struct{}{})
	h.offer(c)
	h.cases.Add(index, c)
	return nil
}

// Remove implements [host.Host].
func (h *Store) Remove(ctx context.Context, index string) error {
	if !host.ValidIndex(index) {
		return host.ErrNotFound
	}
	release, err := h.turns.take(ctx, index)
	if err != nil {
		return err
	}
	defer release()
	h.cases.Remove(index)
	return h.propose(ctx, fsm.Remove(h.keys, index))
}

// List implements [host.Host].
func (h *Store) List(ctx context.Context, query host.Query) (indexes []string, err error) {
	listed, err := list.call(ctx, h, query.Open)
	for _, session := range listed {
		if !query.Open || query.Workspace == nil || query.Workspace(session.Workspace) {
			indexes = append(indexes, session.Index)
		}
	}
	return indexes, err
}

// Find implements [host.Host].
func (h *Store) Find(ctx context.Context, filter host.Filter) ([]host.Entry, error) {
	return find.call(ctx, h, filter)
}

func checkItemName(kind, key string) error {
	if !validName(kind, 100) || !validName(key, 100) {
		return fmt.Errorf("%.200q is no name for an item", kind+"/"+key)
	}
	return nil
}

// Get implements [host.Items].
func (h *Store) Get(ctx context.Context, kind, key string) (host.Item, error) {
	if err := checkItemName(kind, key); err != nil {
		return host.Item{Key: key}, err
	}
	return getItem.call(ctx, h, [2]string{kind, key})
}

// Put implements [host.Items].
func (h *Store) Put(ctx context.Context, kind string, item host.Item) error {
	if err := checkItemName(kind, item.Key); err != nil {
		return err
	}
	return h.propose(ctx, fsm.Put(h.keys, kind, item))
}

// All implements [host.Items].
func (h *Store) All(ctx context.Context, kind string) ([]host.Item, error) {
	return allItems.call(ctx, h, kind)
}

// Kinds implements [host.Items].
func (h *Store) Kinds(ctx context.Context) ([]string, error) { return itemKinds.call(ctx, h, none{}) }
