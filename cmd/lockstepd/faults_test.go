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
	"github.com/lockstep/lockstep/internal/expect"
	"github.com/lockstep/lockstep/workflows/engine"
)

var (
	faultRounds = flag.Int("fault-rounds", 1, "how many times the fault suite strikes with each fault")
	faultSeed   = flag.Uint64("fault-seed", 1, "picks the order of the faults, and their victims")
)

const (
	registers       = 3
	tickers         = 4
	rivals          = 3 // for each register
	faultLasts      = 1500 * time.Millisecond
	betweenFaults   = 10 // acknowledged writes
	quickFailure    = 15 * time.Second
	pauseBeforeNext = 20 * time.Millisecond
)

func TestFaults(t *testing.T) {
	t.Parallel()
	t.Logf("-fault-rounds %d -fault-seed %d", *faultRounds, *faultSeed)
	forEachHost(t, func(t *testing.T, row hostRow) {
		d := deploy(t, row)
		v := d.visit(t)
		l := &load{d: d, began: time.Now(), histories: map[string][]porcupine.Operation{}}
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		defer clients.Wait()
		defer stop()
		for range registers {
			index := v.start("tally", nil).view.Session
			for rival := range rivals {
				clients.Go(func() { l.contend(ctx, index, rival) })
			}
		}
		for n := range tickers {
			v.start("ticker", wire.Args{"ledger": fmt.Sprint(d.journal.url, "/ticks/", n)})
		}
		clients.Go(func() { l.keepStarting(ctx) })
		random := rand.New(rand.NewPCG(*faultSeed, 0))
		faults := append(d.serverFaults(random), d.faults...)
		for range *faultRounds {
			for _, i := range random.Perm(len(faults)) {
				l.awaitProgress()
				t.Log(faults[i].name)
				heal := faults[i].strike()
				time.Sleep(faultLasts)
				heal()
				d.awaitReady()
			}
		}
		l.awaitProgress()
		stop()
		clients.Wait()
		d.journal.closing.Store(true)
		for _, index := range v.started[:registers] {
			l.judge(v, index)
		}
		for n, index := range v.started[registers:] {
			judgeTicker(v, index, fmt.Sprint("/ticks/", n))
		}
		l.judgeStarts(v)
		if l.beaten.Load() == 0 || l.unanswered.Load() == 0 {
			t.Error("no two agents raced for a handle, or no call met a fault, so the histories show nothing")
		}
		t.Logf("%d writes acknowledged, %d lost to a rival, %d attempts with no answer", l.written.Load(), l.beaten.Load(), l.unanswered.Load())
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
		switch s := input.(swap); {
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
	d                           *deployment
	began                       time.Time
	written, beaten, unanswered atomic.Int64

	starts []start

	mu        sync.Mutex
	histories map[string][]porcupine.Operation
}

func (l *load) awaitProgress() {
	goal := l.written.Load() + betweenFaults
	expect.Eventually(l.d, "writes to go through", func() bool { return l.written.Load() >= goal || l.d.Failed() })
}

func (l *load) contend(ctx context.Context, index string, rival int) {
	for round := 0; ctx.Err() == nil && !l.d.Failed(); round++ {
		began := time.Since(l.began)
		read := l.insist("get_activity", wire.Args{"session_index": index})
		if len(read.View.Activities) != 1 {
			l.d.Errorf("a read of %s got %s %s", index, codesIn(read), read.Meta.Error.Message)
			return
		}
		activity := read.View.Activities[0]
		l.note(index, rival, began, swap{}, activity.Instructions)

		began = time.Since(l.began)
		s := swap{activity.Instructions, fmt.Sprintf("r%d-%d", rival, round)}
		switch result := l.insist("next_activity", wire.Args{"session_index": index, "activity_handle": activity.Handle, "outputs": wire.Args{"mark": s.to}}); {
		case !result.IsError:
			l.written.Add(1)
			l.note(index, rival, began, s, true)
		case codesIn(result) == "HANDLE_USED":
			l.beaten.Add(1)
			l.note(index, rival, began, s, false)
		default:
			l.d.Errorf("a write to %s got %s: %s", index, codesIn(result), result.Meta.Error.Message)
		}
		time.Sleep(rand.N(pauseBeforeNext))
	}
}

// insist does as UNAVAILABLE says: it makes the same call until it is answered. So every outcome is known.
func (l *load) insist(tool string, arguments wire.Args) *wire.Result {
	for began := time.Now(); ; time.Sleep(5 * pauseBeforeNext) {
		result, err := l.d.nodes[rand.IntN(len(l.d.nodes))].tool(l.d.tokens["agent"], tool, arguments)
		if err == nil && codesIn(result) != "UNAVAILABLE" {
			return result
		}
		l.unanswered.Add(1)
		if time.Since(began) > ceiling || l.d.Failed() {
			return &wire.Result{IsError: true}
		}
	}
}

func (l *load) note(index string, rival int, began time.Duration, input swap, output any) {
	ended := time.Since(l.began)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.histories[index] = append(l.histories[index], porcupine.Operation{ClientId: rival, Input: input, Output: output, Call: int64(began), Return: int64(ended)})
}

// judge holds a register's history to the model, and its record to the history.
func (l *load) judge(v *visitor, index string) {
	history := l.histories[index]
	if verdict := porcupine.CheckOperationsTimeout(register, history, ceiling); verdict != porcupine.Ok {
		v.Errorf("the %d operations on %s are not shown to be linearizable: %s", len(history), index, verdict)
	}
	var acknowledged, recorded []string
	for _, operation := range history {
		if operation.Output == true {
			acknowledged = append(acknowledged, operation.Input.(swap).to)
		}
	}
	spent := map[int64]bool{}
	for _, row := range v.record(index) {
		if row.Type == engine.CommandResult {
			if spent[row.Attrs.Int("key")] {
				v.Errorf("row %d of %s spends a handle again", row.Seq, index)
			}
			spent[row.Attrs.Int("key")], recorded = true, append(recorded, row.Event().Variables().String("mark"))
		}
	}
	slices.Sort(acknowledged)
	slices.Sort(recorded)
	if !slices.Equal(acknowledged, recorded) {
		v.Errorf("%s acknowledged %q, and its record holds %q", index, acknowledged, recorded)
	}
}

// judgeTicker needs the host alone to bring a ticker to its end, with each timer fired and each result applied once.
func judgeTicker(v *visitor, index, path string) {
	v.ends(index)
	keys := map[int64]bool{}
	counts := map[string]int{}
	for _, row := range v.record(index) {
		if row.Type == engine.TimerFired || row.Type == engine.CommandResult {
			if keys[row.Attrs.Int("key")] {
				v.Errorf("row %d of %s is a second %s for one wait", row.Seq, index, row.Type)
			}
			keys[row.Attrs.Int("key")] = true
			counts[row.Type]++
		}
	}
	rounds := 0
	requests := 0
	for asked := 1; asked > 0; rounds += min(asked, 1) {
		asked = v.d.journal.asked(v.T, fmt.Sprint(path, "/", rounds+1))
		requests += asked
	}
	if rounds == 0 || counts[engine.TimerFired] != rounds || counts[engine.CommandResult] != rounds {
		v.Errorf("the ledger saw %d rounds of %s, and its record has %v", rounds, index, counts)
	}
	v.Logf("a ticker made %d rounds with %d requests", rounds, requests)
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
	beaten := porcupine.Operation{Input: swap{"none", "b"}, Output: false, Call: 1, Return: 4}
	if !porcupine.CheckOperations(register, []porcupine.Operation{first, beaten}) {
		t.Error("a sound history fails")
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	forEachHost(t, func(t *testing.T, row hostRow) {
		if row.name == "local" {
			t.Skip("a home has no database or quorum to lose")
		}
		d := deploy(t, row)
		v := d.visit(t).start("tally", nil)
		survivor := d.nodes[0]
		if len(d.outages) == 0 {
			t.Fatal("the host names no outage")
		}
		for _, outage := range d.outages {
			write := v.report(wire.Args{"mark": outage.name}, wire.Args{"session_index": v.view.Session})
			heal := outage.strike()
			expect.Eventually(d, "/readyz to tell that "+outage.name, func() bool { return survivor.readiness() == http.StatusServiceUnavailable })
			began := time.Now()
			result, err := survivor.tool(d.tokens["agent"], "next_activity", write)
			d.check(err)
			if message := strings.ToLower(result.Meta.Error.Message); codesIn(result) != "UNAVAILABLE" || !strings.Contains(message, "retry") {
				t.Errorf("when %s, a call gets %s: %s", outage.name, codesIn(result), message)
			}
			if took := time.Since(began); took > quickFailure {
				t.Errorf("when %s, a call hangs for %v", outage.name, took)
			}
			heal()
			d.awaitReady()
			if result := (&load{d: d}).insist("next_activity", write); result.IsError {
				t.Fatalf("the retry got %s", codesIn(result))
			}
			v.ok("get_activity", nil)
			if v.view.Activities[0].Instructions != outage.name {
				t.Errorf("the retry left %+v", v.view)
			}
		}
	})
}
