package raft_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestTheLogHoldsInputsAndEachNodeDerivesTheRest(t *testing.T) {
	c := startCluster(t, 3)
	leader, _ := c.nodes[0].leader()
	index := leader.startSession("tally")
	follower := c.others(leader)[0]
	for _, n := range c.nodes {
		n.write(index, "a secret")
	}
	leader.write(index, slices.Repeat([]string{"past a saved case"}, 120)...)
	made := leader.record(index)

	log := must(os.ReadFile(follower.path("raft.db")))
	if !bytes.Contains(log, []byte(`"kind":"input"`)) || bytes.Contains(log, []byte(`"kind":"derived"`)) {
		t.Error("the log is to hold the input rows, and no derived one")
	}
	if heard := c.board.Traffic(); len(heard) < 10_000 || bytes.Contains(heard, []byte("a secret")) || bytes.Contains(heard, []byte("POST /")) {
		t.Errorf("the %d bytes between the nodes are to be encrypted", len(heard))
	}
	follower.removeOthers()
	follower.stop()
	follower.start()
	if derived := follower.record(index); derived.Head != made.Head {
		t.Errorf("a follower derived %v, and the leader had %v", derived.Head, made.Head)
	}
	follower.wantMark(index, "past a saved case")
}

func TestNodesThatRaceForASessionAllMakeProgress(t *testing.T) {
	c := startCluster(t, 3)
	index := c.nodes[0].startSession("tally")
	const each = 40
	var racers sync.WaitGroup
	for _, n := range c.nodes {
		racers.Go(func() {
			for range each {
				if reply := n.service.GetActivity(t.Context(), session.Request{Session: index}, false, ""); strings.Contains(fmt.Sprint(reply.Err()), "busy") {
					t.Error(reply.Err())
				}
			}
		})
	}
	racers.Wait()
	c.nodes[0].record(index)

	commit := func(locked host.Locked) error {
		defer locked.Release()
		return locked.Commit([]trace.StoredRow{hoststate.Session(locked).Append(engine.Row{Kind: engine.Audit, Type: "note"}, time.Unix(0, 0))}, true)
	}
	first := must(c.nodes[0].host.Lock(t.Context(), index))
	second := must(c.nodes[1].host.Lock(t.Context(), index))
	c.check(commit(first))
	if err := commit(second); !errors.Is(err, host.ErrMoved) {
		t.Errorf("a commit from a stale case got %v", err)
	}
}

func TestALeaderThatIsCutOffAnswersNothing(t *testing.T) {
	c := startCluster(t, 3)
	old, id := c.nodes[0].leader()
	index := old.startSession("tally")
	other := c.others(old)[0]
	reconnect := c.board.Partition(old.config.Listen, id)
	// The old leader has not noticed yet, and could answer from its stale state.
	_, err := old.service.AsOwner().Status(t.Context(), index)
	testassert.ErrorContains(c, err, "UNAVAILABLE", "majority")
	testassert.ErrorContains(c, old.service.Ready(t.Context()), "UNAVAILABLE")

	other.write(index, "meanwhile")
	reconnect()
	old.wantMark(index, "meanwhile")
}

func TestOnlyTheLeaderRunsWorkAndItsSuccessorContinues(t *testing.T) {
	c := newCluster(t, 3)
	type attempt struct {
		by  *node
		key string
	}
	attempts := make(chan attempt, 100)
	proceed := make(chan struct{})
	c.fetch = func(ctx context.Context, n *node, call connector.Call) (string, error) {
		attempts <- attempt{n, call.IdempotencyKey}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-proceed:
			return "fetched", nil
		}
	}
	old, _ := c.start().nodes[0].leader()
	follower := c.others(old)[0]
	index := follower.startSession("errand")
	follower.write(index, "")
	first := <-attempts
	if leader, _ := follower.leader(); first.by != old && first.by != leader {
		t.Fatal("a follower carried out a command")
	}
	first.by.stop()
	second := <-attempts
	if second.by == first.by || second.key != first.key {
		t.Errorf("the attempts were %v and %v", first, second)
	}
	close(proceed)

	// Lists load no session, so only the leader's own work can move it.
	reaches := func(status string, rows string) {
		testassert.Eventually(c, status, func() bool {
			entries, _ := second.by.host.Find(t.Context(), host.Filter{Status: status, Limit: 1})
			return len(entries) == 1 && (rows == "" || slices.ContainsFunc(second.by.record(index).Rows, func(row trace.StoredRow) bool { return row.ElementID == rows }))
		})
	}
	reaches("waiting", "rest")
	c.clockOffset.Store(int64(2 * time.Hour))
	reaches("active", "")
	second.by.wantMark(index, "fetched")
	inputs := map[string]int{}
	for _, row := range second.by.record(index).Rows {
		if row.Kind == engine.Input {
			inputs[row.ElementID]++
		}
	}
	if inputs["fetch"] != 1 || inputs["rest"] != 1 {
		t.Errorf("the inputs by element are %v", inputs)
	}
}

func TestNodesJoinFromASnapshotAndLeave(t *testing.T) {
	c := startCluster(t, 1)
	first := c.nodes[0]
	index := first.startSession("tally")
	token, _, err := first.service.Auth().CreateToken(t.Context(), auth.Agent, "early")
	c.check(err)
	first.writeUntilCompacted(index)
	second := c.add()
	second.start()
	c.awaitMembers(first, second)
	second.write(index, "joined")
	made := first.record(index)

	second.removeOthers()
	testassert.Eventually(c, "the first to know that it is out", func() bool { return strings.Contains(fmt.Sprint(first.service.Ready(t.Context())), "was removed") })
	second.stop()
	second.start()
	if copied := second.record(index); copied.Head != made.Head {
		t.Errorf("the copy ends at %v, want %v", copied.Head, made.Head)
	}
	_, err = second.service.Auth().Authenticate(t.Context(), token)
	c.check(err)
	_, err = second.host.RemoveMember(t.Context(), second.config.Address)
	testassert.ErrorContains(c, err, "last node")
	_, err = second.host.RemoveMember(t.Context(), "nobody")
	testassert.ErrorContains(c, err, "no node has")
}

func TestANodeThatIsRemovedBeforeItKnowsItHasJoinedStaysOut(t *testing.T) {
	c := startCluster(t, 3)
	early := c.nodes[0]
	others := c.nodes[1:]
	early.stop()
	var identity map[string]any
	c.check(json.Unmarshal(must(os.ReadFile(early.path("node.json"))), &identity))
	delete(identity, "joined")
	c.check(os.WriteFile(early.path("node.json"), must(json.Marshal(identity)), 0o600))
	testassert.Eventually(c, "it to be removed", func() bool {
		_, _ = others[0].host.RemoveMember(t.Context(), early.config.Address)
		members, _ := others[0].host.Members(t.Context())
		return len(members) == len(others)
	})
	for _, n := range others { // Restart them, to show that the ban is stored and not only in memory.
		n.stop()
		n.start()
	}
	early.start()
	early.awaitLog("was removed")
	c.awaitMembers(others...)
	if kinds := must(others[0].host.Kinds(t.Context())); len(kinds) > 0 {
		t.Errorf("a backup would hold %q", kinds)
	}

	early.stop()
	c.check(os.RemoveAll(early.config.Dir))
	early.start()
	c.awaitMembers(c.nodes...)
}

func TestANodeComesBackLateMovedOrEmpty(t *testing.T) {
	for name, whileDown := range map[string]func(*node){
		"late":  func(*node) {},
		"moved": func(n *node) { n.config.Listen, n.config.Address = n.c.board.AddNode() },
		"empty": func(n *node) { n.c.check(os.RemoveAll(n.config.Dir)) },
	} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, 3)
			// The founder is the one that could take an empty directory for a new cluster.
			away := c.at(slices.Min(c.nodes[0].config.Peers))
			index := away.startSession("tally")
			away.stop()
			leader, _ := c.others(away)[0].leader()
			leader.writeUntilCompacted(index)
			leader.write(index, "missed")
			_, err := leader.host.RemoveMember(t.Context(), leader.config.Address)
			testassert.ErrorContains(c, err, "not be a majority")

			logs := func() string { return c.others(away)[0].log.String() + c.others(away)[1].log.String() }
			testassert.Eventually(c, "a try to send a snapshot", func() bool { return strings.Contains(logs(), "failed to install snapshot") })
			if strings.Contains(logs(), "copy of the state") {
				t.Error("the state was copied for a node that is down")
			}

			whileDown(away)
			away.start()
			c.awaitMembers(leader, away, slices.DeleteFunc(c.others(away), func(n *node) bool { return n == leader })[0])
			away.removeOthers()
			away.wantMark(index, "missed")
			away.record(index)
		})
	}
}

func TestTheLastNodeIsRecovered(t *testing.T) {
	c := startCluster(t, 3)
	last := c.nodes[0]
	gone := c.nodes[1:]
	index := gone[0].startSession("tally")
	gone[0].writeUntilCompacted(index)
	gone[0].write(index, "kept")
	c.awaitMembers(c.nodes...)
	config := group.Config{Dir: last.config.Dir, Keys: must(home.ParseKey([]byte(key))), Models: fsm.NewModels(hoststate.Factory{}), Log: slog.Default()}
	testassert.ErrorContains(c, group.Recover(config), "is using it")
	for _, n := range c.nodes {
		n.stop()
	}
	c.check(group.Recover(config))
	last.start()
	last.wantMark(index, "kept")
	last.write(index, "recovered")

	gone[0].start()
	gone[0].awaitLog("another cluster")
	c.check(os.RemoveAll(gone[1].config.Dir))
	gone[1].start()
	c.awaitMembers(last, gone[1])
	gone[1].removeOthers()
	gone[1].wantMark(index, "recovered")
	gone[1].record(index)
}

func TestANodeThatCannotJoinLogsWhy(t *testing.T) {
	c := startCluster(t, 1)
	wrongKeyNode := c.add()
	wrongKeyNode.options.Key = []byte(otherKey)
	wrongKeyNode.start()
	unreachable := c.add()
	_, unreachable.config.Address = c.board.AddNode()
	unreachable.start()

	wrongKeyNode.awaitLog("another --key-file")
	testassert.ErrorContains(c, wrongKeyNode.service.Ready(t.Context()), "UNAVAILABLE", "not joined")
	unreachable.awaitLog("--raft-address is where")
	c.awaitMembers(c.nodes[0])

	web := httptest.NewTLSServer(http.NotFoundHandler())
	defer web.Close()
	wrongPeerNode := c.add()
	wrongPeerNode.config.Peers = []string{web.Listener.Addr().String()}
	wrongPeerNode.start()
	wrongPeerNode.awaitLog("name a node's --raft-address")

	wrongKeyNode.stop()
	wrongKeyNode.options.Key = []byte(key)
	wrongKeyNode.start()
	c.awaitMembers(c.nodes[0], wrongKeyNode)
}

func TestACopyOfAMemberDoesNotTakeItsPlace(t *testing.T) {
	c := startCluster(t, 2)
	original := c.nodes[0]
	twin := c.add()
	original.stop()
	c.check(os.CopyFS(twin.config.Dir, os.DirFS(original.config.Dir)))
	original.start()
	original.startSession("tally")
	twin.start()
	twin.awaitLog("is a copy")
	c.awaitMembers(c.nodes[:2]...)
}

func TestANodeThatWasGivenPeersNeverBootstrapsAlone(t *testing.T) {
	c := newCluster(t, 2)
	n := c.nodes[0]
	n.start()
	n.stop()
	n.config.Serving = false
	n.config.Peers = nil
	n.start()
	testassert.ErrorContains(c, n.service.Ready(t.Context()), "not joined")
}

func TestRowsThatTheEngineDoesNotDeriveAreCaught(t *testing.T) {
	c := startCluster(t, 2)
	leader, _ := c.nodes[0].leader()
	follower := c.others(leader)[0]
	index := leader.startSession("tally")
	// This leaves out the derived rows, as an engine of another version might.
	commitWithoutDerivedRows := func(n *node) error {
		locked := must(n.host.Lock(t.Context(), index))
		defer locked.Release()
		held := hoststate.Session(locked)
		event := engine.Cancel("Enough.")
		event.Time = trace.Instant(time.Now())
		held.ApplyStep(must(held.Workflow.Advance(held.State, event)))
		return locked.Commit([]trace.StoredRow{held.Append(event.Row(), event.Time)}, true)
	}
	testassert.ErrorContains(c, commitWithoutDerivedRows(follower), "derives other rows")
	follower.write(index, "unharmed")

	c.check(commitWithoutDerivedRows(leader))
	testassert.Eventually(c, "the follower to say that it differs", func() bool {
		members, _ := leader.host.Members(t.Context())
		return slices.ContainsFunc(members, func(m group.Member) bool { return m.Address == follower.config.Address && m.Damaged == 1 })
	})
	follower.write(follower.startSession("tally"), "others go on")
}

func TestWhatIsRemovedIsGoneFromEveryNode(t *testing.T) {
	c := startCluster(t, 2)
	index := c.nodes[0].startSession("tally")
	c.nodes[0].write(index, "stop")
	c.check(c.nodes[1].host.Remove(t.Context(), index))
	c.nodes[0].removeOthers()
	_, err := c.nodes[0].service.AsOwner().Status(t.Context(), index)
	testassert.ErrorContains(c, err, "NOT_FOUND")
	if listed := must(c.nodes[0].host.List(t.Context(), host.Query{})); len(listed) > 0 {
		t.Errorf("%v is listed", listed)
	}
}

func TestNodesThatRestartUnderLoadEndWithTheSameRecords(t *testing.T) {
	c := startCluster(t, 3)
	steady := c.nodes[0]
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	var indexes []string
	for range 3 {
		index := steady.startSession("tally")
		indexes = append(indexes, index)
		writers.Go(func() {
			for ctx.Err() == nil {
				steady.write(index, "busy", "busier")
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	watched := steady.startSession("tally")
	for _, n := range c.nodes[1:] {
		n.stop()
		steady.writeUntilCompacted(watched)
		n.start()
		testassert.Eventually(c, "the node to be ready", func() bool { return n.service.Ready(t.Context()) == nil })
	}
	steady.writeUntilCompacted(watched)
	stop()
	writers.Wait()
	c.awaitMembers(c.nodes...)
	made := map[string]trace.Head{}
	for _, index := range indexes {
		made[index] = steady.record(index).Head
	}
	for _, n := range c.nodes {
		n.stop()
	}
	for _, n := range c.nodes {
		c.check(group.Recover(group.Config{Dir: n.config.Dir, Keys: must(home.ParseKey([]byte(key))), Models: fsm.NewModels(hoststate.Factory{}), Log: slog.Default()}))
		n.start()
		for index, head := range made {
			if own := n.record(index).Head; own != head {
				t.Errorf("%s ends at %v on %s, want %v", index, own, n.config.Address, head)
			}
		}
	}
}
