package raft_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testproxy"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	key      = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	otherKey = "ff0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	// keptEntries is small, so that logs are compacted within a test.
	keptEntries = 8
)

// cluster is a set of nodes in this process, each with its own service.
type cluster struct {
	*testing.T
	board *testproxy.Proxy
	nodes []*node
	// clockOffset is how far the nodes' clock is from the real one.
	clockOffset atomic.Int64
	// fetch is the operation test:fetch.
	fetch func(context.Context, *node, connector.Call) (string, error)
}

type node struct {
	c       *cluster
	config  raft.Config
	options session.Options
	host    *raft.Store
	service *session.Service
	log     logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *logBuffer) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *logBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newCluster creates nodes that list each other as peers, without starting them.
func newCluster(t *testing.T, size int) *cluster {
	t.Parallel()
	c := &cluster{T: t, board: testproxy.New(t)}
	for range size {
		c.add()
	}
	for _, n := range c.nodes {
		n.config.Peers = c.nodes[size-1].config.Peers
	}
	return c
}

func startCluster(t *testing.T, size int) *cluster { return newCluster(t, size).start() }

func (c *cluster) start() *cluster {
	for _, n := range c.nodes {
		n.start()
	}
	c.awaitMembers(c.nodes...)
	return c
}

func (c *cluster) add() *node {
	n := &node{c: c, config: raft.Config{Serving: true, Config: group.Config{Dir: filepath.Join(c.TempDir(), "data"), KeptEntries: keptEntries}}}
	n.config.Listen, n.config.Address = c.board.AddNode()
	c.nodes = append(c.nodes, n)
	for _, other := range c.nodes {
		n.config.Peers = append(n.config.Peers, other.config.Address)
	}
	fetch := connector.New("test:fetch", "Fetches.", func(ctx context.Context, call connector.Call, _ struct{}) (string, error) {
		return c.fetch(ctx, n, call)
	})
	n.options = session.Options{MinDelay: session.NoMinDelay, Home: c.TempDir(), Workflows: []string{"testdata/workflows"}, Key: []byte(key), Operations: []*connector.Operation{fetch},
		Now: func() time.Time { return time.Now().Add(time.Duration(c.clockOffset.Load())) },
		Host: func(_ context.Context, setting host.Config) (_ host.Host, err error) {
			setting.Log = slog.New(slog.NewTextHandler(&n.log, nil))
			n.host, err = raft.Open(n.config, setting)
			return n.host, err
		}}
	c.Cleanup(func() {
		n.stop()
		if c.Failed() {
			c.Logf("the log of %s:\n%s", n.config.Address, n.log.String())
		}
	})
	return n
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// awaitMembers waits until exactly these nodes are members, each with a vote and the whole log.
func (c *cluster) awaitMembers(nodes ...*node) {
	c.Helper()
	testassert.Eventually(c, "the members to settle", func() bool {
		members, _ := nodes[0].host.Members(c.Context())
		return len(members) == len(nodes) && !slices.ContainsFunc(members, func(m group.Member) bool {
			return m.Role == group.Joining || m.Problem != "" || m.Behind > 0 || c.at(m.Address) == nil || !slices.Contains(nodes, c.at(m.Address))
		})
	})
}

func (c *cluster) at(address string) *node {
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.config.Address == address }); i >= 0 {
		return c.nodes[i]
	}
	return nil
}

func (c *cluster) others(than *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n == than })
}

// leader waits until the node reaches a leader, and returns that leader and its id.
func (n *node) leader() (leader *node, id string) {
	n.c.Helper()
	testassert.Eventually(n.c, "a leader", func() bool {
		members, _ := n.host.Members(n.c.Context())
		for _, m := range members {
			if m.Role == group.Leader {
				leader = n.c.at(m.Address)
				id = m.ID
			}
		}
		return leader != nil
	})
	return leader, id
}

func (n *node) open() (err error) {
	n.service, err = session.Open(n.c.Context(), n.options)
	if err == nil {
		n.service.Work()
	}
	return err
}

func (n *node) start() {
	n.c.Helper()
	n.c.check(n.open())
}

func (n *node) stop() {
	if n.service != nil {
		n.c.check(n.service.Close())
		n.service = nil
	}
}

func (n *node) path(name string) string { return filepath.Join(n.config.Dir, name) }

func (n *node) awaitLog(text string) {
	n.c.Helper()
	testassert.Eventually(n.c, "the log to say "+text, func() bool { return strings.Contains(n.log.String(), text) })
}

// retryUntilAvailable repeats a call while it is refused as UNAVAILABLE, which can happen on a slow machine.
func (n *node) retryUntilAvailable(call func(context.Context) session.Reply) *view.View {
	n.c.Helper()
	var reply session.Reply
	testassert.Eventually(n.c, "an answer", func() bool {
		reply = call(n.c.Context())
		return reply.Refusal == nil || reply.Refusal.Code != enforcement.Unavailable.Name
	})
	n.c.check(reply.Err())
	return reply.Result.(*view.View)
}

func (n *node) startSession(workflow string) string {
	n.c.Helper()
	starting := session.Starting{WorkflowID: workflow, Key: time.Now().String(), Workspace: n.c.TempDir()}
	return n.retryUntilAvailable(func(ctx context.Context) session.Reply {
		return n.service.StartSession(ctx, session.Request{}, starting)
	}).Session
}

func (n *node) view(index string) *view.View {
	n.c.Helper()
	return n.retryUntilAvailable(func(ctx context.Context) session.Reply {
		return n.service.GetActivity(ctx, session.Request{Session: index}, false, "")
	})
}

// write completes the open activity with each mark in turn.
func (n *node) write(index string, marks ...string) {
	n.c.Helper()
	view := n.view(index)
	for _, mark := range marks {
		report := session.Report{Handle: view.Activities[0].Handle, Outputs: engine.Attrs{}.WithString("mark", mark)}
		view = n.retryUntilAvailable(func(ctx context.Context) session.Reply {
			return n.service.NextActivity(ctx, session.Request{Session: index}, report)
		})
	}
}

func (n *node) wantMark(index, mark string) {
	n.c.Helper()
	if view := n.view(index); len(view.Activities) != 1 || view.Activities[0].Instructions != mark {
		n.c.Fatalf("the session stands at %+v, want the mark %q", view, mark)
	}
}

// record exports a session, which must replay.
func (n *node) record(index string) (export *trace.Export) {
	n.c.Helper()
	n.retryUntilAvailable(func(ctx context.Context) (reply session.Reply) {
		var err error
		export, err = n.service.AsOwner().Export(ctx, index)
		if err != nil {
			reply.Refusal = err.(*enforcement.Refusal) //nolint:errorlint // It returns no other type of error.
		}
		reply.Result = &view.View{}
		return reply
	})
	workflow := must(workflows.Load(export.Bundle, trace.StartOf(export.Rows[0]).WorkflowID))
	if verdict := trace.Replay(export, workflow, []ed25519.PublicKey{n.service.PublicKey()}); !verdict.Holds() || verdict.Chain != "intact" {
		n.c.Fatalf("session %s does not replay: %+v", index, verdict)
	}
	return export
}

// writeUntilCompacted writes until the node has taken a new snapshot, and so has dropped the start of its log.
func (n *node) writeUntilCompacted(index string) {
	n.c.Helper()
	snapshots := func() []string { return must(filepath.Glob(n.path("snapshots/*[0-9]"))) }
	n.write(index, slices.Repeat([]string{"filler"}, 2*keptEntries)...)
	before := snapshots()
	testassert.Eventually(n.c, "a snapshot", func() bool {
		n.write(index, "filler")
		return slices.ContainsFunc(snapshots(), func(name string) bool { return !slices.Contains(before, name) })
	})
}

// removeOthers removes every other node, so that this node answers from its own state.
func (n *node) removeOthers() {
	n.c.Helper()
	testassert.Eventually(n.c, "the others to be removed", func() bool {
		members, _ := n.host.Members(n.c.Context())
		for _, m := range members {
			if m.Address != n.config.Address {
				_, _ = n.host.RemoveMember(n.c.Context(), m.ID)
			}
		}
		return len(members) == 1
	})
}
