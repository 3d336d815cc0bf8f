//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testproxy"
	"github.com/lockstep/lockstep/session/host/raft"
)

func init() {
	hostSetups = append(hostSetups, hostSetup{"raft", func(d *deployment) { prepareRaft(d) }})
}

// raftCluster is a deployment whose nodes talk through a switchboard.
type raftCluster struct {
	*deployment
	board          *testproxy.Proxy
	listen, public []string
}

func prepareRaft(d *deployment) *raftCluster {
	c := &raftCluster{deployment: d, board: testproxy.New(d)}
	for range d.nodes {
		listen, public := c.board.AddNode()
		c.listen = append(c.listen, listen)
		c.public = append(c.public, public)
	}
	cluster := []string{"--host", "raft", "--key-file", d.keyFile, "--peers", strings.Join(c.public, ",")}
	for i, n := range d.nodes {
		n.flags = slices.Concat(cluster, []string{"--data-dir", n.home + "-data", "--raft-address", c.public[i], "--raft-listen", c.listen[i]})
	}
	d.operator = func(arguments ...string) []string { return slices.Concat(arguments, cluster) }
	d.faults = []fault{
		c.leaderFault("the leader is killed", func(i int, _ string) func() {
			d.nodes[i].kill()
			return d.nodes[i].start
		}),
		c.leaderFault("the leader is stopped", func(i int, _ string) func() {
			d.nodes[i].stop()
			return d.nodes[i].start
		}),
		c.leaderFault("the leader is paused", func(i int, _ string) func() {
			d.nodes[i].signal(syscall.SIGSTOP)
			return func() { d.nodes[i].signal(syscall.SIGCONT) }
		}),
		c.leaderFault("the leader is cut off", func(i int, id string) func() { return c.board.Partition(c.listen[i], id) }),
	}
	d.outages = []fault{
		{"two nodes are killed", func() func() {
			d.nodes[1].kill()
			d.nodes[2].kill()
			return func() {
				d.nodes[1].start()
				d.nodes[2].start()
			}
		}},
		{"the node is cut off", func() func() {
			return c.board.Partition(c.listen[0], c.find(func(m raft.Member) bool { return m.Address == c.public[0] }).ID)
		}},
	}
	return c
}

// find waits until `cluster status` shows such a member.
func (c *raftCluster) find(wanted func(raft.Member) bool) (found raft.Member) {
	testassert.Eventually(c, "cluster status to show a member", func() bool {
		out, _ := c.nodes[0].command(c.operator("cluster", "status", "--json")...).Output()
		var status struct{ Nodes []raft.Member }
		_ = json.Unmarshal(out, &status) // there is none while no node answers
		i := slices.IndexFunc(status.Nodes, wanted)
		if i >= 0 {
			found = status.Nodes[i]
		}
		return i >= 0
	})
	return found
}

func (c *raftCluster) leaderOtherThan(id string) raft.Member {
	return c.find(func(m raft.Member) bool { return m.Role == "leader" && m.ID != id })
}

// leaderFault returns a fault that hits the current leader, and waits until another node has taken over.
func (c *raftCluster) leaderFault(name string, inject func(i int, id string) (undo func())) fault {
	return fault{name, func() func() {
		old := c.leaderOtherThan("")
		undo := inject(slices.Index(c.public, old.Address), old.ID)
		c.leaderOtherThan(old.ID)
		return undo
	}}
}

func prepareOneNode(d *deployment) {
	d.nodes = d.nodes[:1]
	d.nodes[0].flags = []string{"--host", "raft", "--data-dir", filepath.Join(d.top, "a folder", "data")}
	d.operator = func(arguments ...string) []string { return slices.Concat(arguments, d.nodes[0].flags) }
}

func TestOneRaftNodeNeedsOnlyADirectory(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: prepareOneNode})
	n := d.nodes[0]
	d.start()
	d.tokens["admin"] = strings.TrimSpace(d.operate("token", "create", "--role", "admin"))
	n.stop()
	d.tokens["agent"] = strings.TrimSpace(d.operate("token", "create", "--role", "agent"))
	d.start()
	tc := d.newClient(t).start("tally", nil).complete(wire.Args{"mark": "kept"})
	tc.wantText([]byte(d.operate("cluster")), "leader")
	tc.wantText([]byte(n.exits(2, d.operator("serve")...)), "another lockstepd is using it")

	n.kill()
	tc.wantText([]byte(d.operate("status", "latest")), "kept")
	d.start()
	tc.complete(wire.Args{"mark": "stop"}).at("completed").record(tc.view.Session)
	n.stop()
}

func TestOnlyANewRaftNodeThatIsAloneMakesItsKey(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	n := d.nodes[0]
	tc := &testClient{T: t}
	on := func(dir string, arguments ...string) []string {
		return append(arguments, "--host", "raft", "--data-dir", filepath.Join(d.top, dir))
	}
	// A server on standard input ends with it.
	n.exits(0, on("alone", "serve")...)
	own := filepath.Join(d.top, "alone", "key")
	if n.exits(0, on("alone", "key")...) != n.exits(0, on("alone", "key", "--key-file", own)...) {
		t.Error("the node's key is not the one in its directory")
	}
	if info, err := os.Stat(own); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v, %v", info, err)
	}
	n.exits(0, on("given", "serve", "--key-file", d.keyFile)...)
	for dir, arguments := range map[string][]string{
		"given":   {"sessions"},
		"member":  {"serve", "--raft-address", freeAddress(t)},
		"visitor": {"sessions", "--peers", freeAddress(t)},
	} {
		tc.wantText([]byte(n.exits(2, on(dir, arguments...)...)), "needs --key-file")
		if _, err := os.Stat(filepath.Join(d.top, dir, "key")); err == nil {
			t.Errorf("%v made a key", arguments)
		}
	}
}

func TestACommandOnTheWrongStorageSaysSo(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	n := d.nodes[0]
	tc := &testClient{T: t}
	mistyped := filepath.Join(d.top, "mistyped")
	for _, arguments := range [][]string{{"backup", "empty.gz"}, {"restore", d.keyFile}, {"prune", "--older-than", "1d"}, {"sessions"},
		{"sessions", "--key-file", d.keyFile}, {"key"}, {"token", "create", "--role", "agent"}, {"repair", "abc123"}, {"cluster", "status"}} {
		tc.wantText([]byte(n.exits(2, append(arguments, "--host", "raft", "--data-dir", mistyped)...)), "is not a node's directory")
	}
	if _, err := os.Stat(mistyped); err == nil {
		t.Error("the directory was made")
	}
	hostless := n.command("token", "create", "--role", "agent")
	hostless.Env = append(hostless.Env, "LOCKSTEP_KEY_FILE="+d.keyFile)
	said, err := hostless.CombinedOutput()
	d.check(err)
	tc.wantText(said, "this uses the local home")
}

func TestAnOperatorShrinksARaftClusterAndRecoversIt(t *testing.T) {
	var c *raftCluster
	d := deploy(t, hostSetup{prepare: func(d *deployment) { c = prepareRaft(d) }})
	tc := d.newClient(t).start("tally", nil).complete(wire.Args{"mark": "kept"})
	tc.wantText([]byte(d.operate("cluster", "remove", c.public[2])), "Removed")
	testassert.Eventually(d, "the node to say that it is out", func() bool {
		response, _ := d.nodes[2].send("GET", "/readyz", "", nil)
		return strings.Contains(string(response.body), "was removed")
	})
	d.nodes[2].stop()
	tc.complete(wire.Args{"mark": "with two"})
	c.find(func(m raft.Member) bool { return m.Address == c.public[0] && m.Behind == 0 })

	last := d.nodes[0]
	d.nodes[1].kill()
	c.find(func(m raft.Member) bool {
		return m.Address == c.public[1] && strings.Contains(m.Problem, "cannot reach")
	})
	tc.wantText([]byte(last.exits(2, d.operator("cluster", "status")...)), "no leader")
	last.kill()
	recovery := []string{"cluster", "recover", "--key-file", d.keyFile, "--data-dir", last.home + "-data"}
	tc.wantText([]byte(last.exits(2, recovery...)), "--yes")
	last.exits(0, append(recovery, "--yes")...)
	d.nodes = d.nodes[:1]
	d.start()
	tc.complete(wire.Args{"mark": "stop"}).at("completed").record(tc.view.Session)
}

func TestRaftFlagsThatCannotWorkAreRefused(t *testing.T) {
	d := newDeployment(t, hostSetup{prepare: func(*deployment) {}})
	dir := filepath.Join(d.top, "data")
	nobody := freeAddress(t)
	for want, arguments := range map[string][]string{
		"needs --data-dir":          {"serve"},
		"or --peers":                {"sessions"},
		"goes with --raft-address":  {"serve", "--data-dir", dir, "--peers", nobody},
		"is not a host and port":    {"serve", "--data-dir", dir, "--raft-address", nobody, "--peers", "http://" + nobody},
		"pass it as --raft-listen":  {"serve", "--data-dir", dir, "--raft-address", ":7400"},
		"cannot use " + d.keyFile:   {"serve", "--data-dir", d.keyFile},
		"is not a node's directory": {"cluster", "status", "--data-dir", dir},
		"reach " + nobody:           {"sessions", "--peers", nobody},
		"recover needs --data-dir":  {"cluster", "recover", "--yes"},
	} {
		if said := d.nodes[0].exits(2, append(arguments, "--host", "raft", "--key-file", d.keyFile)...); !strings.Contains(said, want) {
			t.Errorf("%v: %q is missing from %s", arguments, want, said)
		}
	}
}
