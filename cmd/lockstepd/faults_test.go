//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/workflows/engine"
)

var (
	faultRounds = flag.Int("fault-rounds", 1, "how many times the fault suite strikes with each fault")
	faultSeed   = flag.Uint64("fault-seed", 1, "picks the order of the faults, and their victims")
)

const (
	registers           = 3
	tickers             = 4
	clientsPerRegister  = 3 // for each register
	faultDuration       = 1500 * time.Millisecond
	writesBetweenFaults = 10 // acknowledged writes
	quickFailure        = 15 * time.Second
	pauseBeforeNext     = 20 * time.Millisecond
)

func TestFaults(t *testing.T) {
	t.Parallel()
	t.Logf("-fault-rounds %d -fault-seed %d", *faultRounds, *faultSeed)
	forEachHost(t, func(t *testing.T, row hostSetup) {
		d := deploy(t, row)
		tc := d.newClient(t)
		l := &load{d: d, began: time.Now(), histories: map[string][]porcupine.Operation{}}
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		defer clients.Wait()
		defer stop()
		for range registers {
			index := tc.start("tally", nil).view.Session
			for clientID := range clientsPerRegister {
				clients.Go(func() { l.contend(ctx, index, clientID) })
			}
		}
		for n := range tickers {
			tc.start("ticker", wire.Args{"ledger": fmt.Sprint(d.mockService.url, "/ticks/", n)})
		}
		clients.Go(func() { l.keepStarting(ctx) })
		random := rand.New(rand.NewPCG(*faultSeed, 0))
		faults := append(d.serverFaults(random), d.faults...)
		deleted := d.newClient(t).start("tally", nil).view.Session
		signed := []signedExport{tc.exportEverywhere(tc.started[0])}
		for range *faultRounds {
			for _, i := range random.Perm(len(faults)) {
				l.awaitProgress()
				t.Log(faults[i].name)
				undo := faults[i].inject()
				rotation := d.startOperation("key", "rotate")
				deletion := d.startOperation("delete", deleted) // Each run makes the Raft nodes rewrite their files.
				time.Sleep(faultDuration)
				undo()
				d.awaitReady()
				rotation.finish()
				deletion.finish()
				signed = append(signed, tc.exportEverywhere(tc.started[0]))
			}
		}
		l.awaitProgress()
		stop()
		clients.Wait()
		d.mockService.closing.Store(true)
		for _, index := range tc.started[:registers] {
			l.checkOutcome(tc, index)
		}
		for n, index := range tc.started[registers:] {
			checkTicker(tc, index, fmt.Sprint("/ticks/", n))
		}
		l.checkStarts(tc)
		tc.checkRotations(signed)
		tc.api("admin", http.StatusNotFound, "GET /sessions/"+deleted, nil)
		if l.lostRaces.Load() == 0 || l.unanswered.Load() == 0 {
			t.Error("no two agents raced for a handle, or no call met a fault, so the histories show nothing")
		}
		t.Logf("%d writes acknowledged, %d lost to a rival, %d attempts with no answer", l.written.Load(), l.lostRaces.Load(), l.unanswered.Load())
	})
}

func (d *deployment) serverFaults(random *rand.Rand) []fault {
	return []fault{
		{"a server is killed", func() func() {
			victim := d.nodes[random.IntN(len(d.nodes))]
			victim.kill()
			return victim.start
		}},
		{"a server is stopped", func() func() {
			victim := d.nodes[random.IntN(len(d.nodes))]
			victim.stop()
			return victim.start
		}},
		{"a server is paused", func() func() {
			victim := d.nodes[random.IntN(len(d.nodes))]
			victim.signal(syscall.SIGSTOP)
			return func() { victim.signal(syscall.SIGCONT) }
		}},
		{"every server is killed", func() func() {
			for _, n := range d.nodes {
				n.kill()
			}
			return d.start
		}},
	}
}

// swap spends the handle that came with the mark from. With no mark to write, it is a read.
type swap struct{ from, to string }

// register is what a tally must behave as. A read gives the mark, and a swap whether it took effect.
var register = porcupine.Model{
	Init: func() any { return "none" },
	Step: func(mark, input, output any) (bool, any) {
		s := input.(swap)
		switch {
		case s.to == "":
			return output == mark, mark
		case s.from == mark:
			return output == true, s.to
		}
		return output == false, mark
	},
}

// load is agents that race for the same handles, through any server.
type load struct {
	d                              *deployment
	began                          time.Time
	written, lostRaces, unanswered atomic.Int64

	starts []start

	mu        sync.Mutex
	histories map[string][]porcupine.Operation
}

func (l *load) awaitProgress() {
	goal := l.written.Load() + writesBetweenFaults
	testassert.Eventually(l.d, "writes to go through", func() bool { return l.written.Load() >= goal || l.d.Failed() })
}

func (l *load) contend(ctx context.Context, index string, clientID int) {
	for round := 0; ctx.Err() == nil && !l.d.Failed(); round++ {
		began := time.Since(l.began)
		read := l.callUntilAnswered("get_activity", wire.Args{"session_index": index})
		if len(read.View.Activities) != 1 {
			l.d.Errorf("a read of %s got %s %s", index, codesIn(read), read.Meta.Error.Message)
			return
		}
		activity := read.View.Activities[0]
		l.note(index, clientID, began, swap{}, activity.Instructions)

		began = time.Since(l.began)
		s := swap{activity.Instructions, fmt.Sprintf("r%d-%d", clientID, round)}
		result := l.callUntilAnswered("next_activity", wire.Args{"session_index": index, "activity_handle": activity.Handle, "outputs": wire.Args{"mark": s.to}})
		switch {
		case !result.IsError:
			l.written.Add(1)
			l.note(index, clientID, began, s, true)
		case codesIn(result) == "HANDLE_USED":
			l.lostRaces.Add(1)
			l.note(index, clientID, began, s, false)
		default:
			l.d.Errorf("a write to %s got %s: %s", index, codesIn(result), result.Meta.Error.Message)
		}
		time.Sleep(rand.N(pauseBeforeNext))
	}
}

// callUntilAnswered repeats a call until it is answered, as UNAVAILABLE advises, so that every outcome is known.
func (l *load) callUntilAnswered(tool string, arguments wire.Args) *wire.Result {
	for began := time.Now(); ; time.Sleep(5 * pauseBeforeNext) {
		result, err := l.d.nodes[rand.IntN(len(l.d.nodes))].tool(l.d.tokens["agent"], tool, arguments)
		if err == nil && codesIn(result) != "UNAVAILABLE" {
			return result
		}
		l.unanswered.Add(1)
		if time.Since(began) > maxWait || l.d.Failed() {
			return &wire.Result{IsError: true}
		}
	}
}

func (l *load) note(index string, clientID int, began time.Duration, input swap, output any) {
	ended := time.Since(l.began)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.histories[index] = append(l.histories[index], porcupine.Operation{ClientId: clientID, Input: input, Output: output, Call: int64(began), Return: int64(ended)})
}

// checkOutcome checks that a register's history is linearizable, and that its record agrees with that history.
func (l *load) checkOutcome(tc *testClient, index string) {
	history := l.histories[index]
	if verdict := porcupine.CheckOperationsTimeout(register, history, maxWait); verdict != porcupine.Ok {
		tc.Errorf("the %d operations on %s are not shown to be linearizable: %s", len(history), index, verdict)
	}
	var acknowledged, recorded []string
	for _, operation := range history {
		if operation.Output == true {
			acknowledged = append(acknowledged, operation.Input.(swap).to)
		}
	}
	spent := map[int64]bool{}
	for _, row := range tc.record(index) {
		if row.Type == engine.CommandResult {
			if spent[row.Attrs.Int("key")] {
				tc.Errorf("row %d of %s spends a handle again", row.Seq, index)
			}
			spent[row.Attrs.Int("key")] = true
			recorded = append(recorded, row.Event().Variables().String("mark"))
		}
	}
	slices.Sort(acknowledged)
	slices.Sort(recorded)
	if !slices.Equal(acknowledged, recorded) {
		tc.Errorf("%s acknowledged %q, and its record holds %q", index, acknowledged, recorded)
	}
}

// checkTicker needs the host alone to bring a ticker to its end, with each timer fired and each result applied once.
func checkTicker(tc *testClient, index, path string) {
	tc.waitForEnd(index)
	keys := map[int64]bool{}
	counts := map[string]int{}
	for _, row := range tc.record(index) {
		if row.Type == engine.TimerFired || row.Type == engine.CommandResult {
			if keys[row.Attrs.Int("key")] {
				tc.Errorf("row %d of %s is a second %s for one wait", row.Seq, index, row.Type)
			}
			keys[row.Attrs.Int("key")] = true
			counts[row.Type]++
		}
	}
	rounds := 0
	requests := 0
	for asked := 1; asked > 0; rounds += min(asked, 1) {
		asked = tc.d.mockService.requestCount(tc.T, fmt.Sprint(path, "/", rounds+1))
		requests += asked
	}
	if rounds == 0 || counts[engine.TimerFired] != rounds || counts[engine.CommandResult] != rounds {
		tc.Errorf("the ledger saw %d rounds of %s, and its record has %v", rounds, index, counts)
	}
	tc.Logf("a ticker made %d rounds with %d requests", rounds, requests)
}

func TestTheCheckerRejectsALostWriteAndAHandleSpentTwice(t *testing.T) {
	first := porcupine.Operation{Input: swap{"none", "a"}, Output: true, Call: 1, Return: 2}
	for name, second := range map[string]porcupine.Operation{
		"lost":  {Input: swap{}, Output: "none", Call: 3, Return: 4},
		"never": {Input: swap{}, Output: "b", Call: 3, Return: 4},
		"false": {Input: swap{"a", "b"}, Output: false, Call: 3, Return: 4},
		"twice": {Input: swap{"none", "b"}, Output: true, Call: 1, Return: 4},
	} {
		if porcupine.CheckOperations(register, []porcupine.Operation{first, second}) {
			t.Errorf("%s passes", name)
		}
	}
	lostRaces := porcupine.Operation{Input: swap{"none", "b"}, Output: false, Call: 1, Return: 4}
	if !porcupine.CheckOperations(register, []porcupine.Operation{first, lostRaces}) {
		t.Error("a sound history fails")
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	forEachHost(t, func(t *testing.T, row hostSetup) {
		if row.name == "local" {
			t.Skip("a home has no database or quorum to lose")
		}
		d := deploy(t, row)
		tc := d.newClient(t).start("tally", nil)
		survivor := d.nodes[0]
		if len(d.outages) == 0 {
			t.Fatal("the host names no outage")
		}
		for _, outage := range d.outages {
			write := tc.report(wire.Args{"mark": outage.name}, wire.Args{"session_index": tc.view.Session})
			undo := outage.inject()
			testassert.Eventually(d, "/readyz to tell that "+outage.name, func() bool { return survivor.readiness() == http.StatusServiceUnavailable })
			began := time.Now()
			result, err := survivor.tool(d.tokens["agent"], "next_activity", write)
			d.check(err)
			if message := strings.ToLower(result.Meta.Error.Message); codesIn(result) != "UNAVAILABLE" || !strings.Contains(message, "retry") {
				t.Errorf("when %s, a call gets %s: %s", outage.name, codesIn(result), message)
			}
			if took := time.Since(began); took > quickFailure {
				t.Errorf("when %s, a call hangs for %v", outage.name, took)
			}
			undo()
			d.awaitReady()
			if result := (&load{d: d}).callUntilAnswered("next_activity", write); result.IsError {
				t.Fatalf("the retry got %s", codesIn(result))
			}
			tc.ok("get_activity", nil)
			if tc.view.Activities[0].Instructions != outage.name {
				t.Errorf("the retry left %+v", tc.view)
			}
		}
	})
}
