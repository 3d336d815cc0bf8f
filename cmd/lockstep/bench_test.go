package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

// docs/reference/performance.md has the method of each benchmark here.

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// reportAgainstLimit reports a metric, and logs a line if it exceeds its limit.
func reportAgainstLimit(b *testing.B, unit string, value, limit float64) {
	b.Helper()
	b.ReportMetric(value, unit)
	if value > limit {
		b.Logf("%s is %.2f, over the bar of %g", unit, value, limit)
	}
}

// moveHomeToDisk moves the test workspace's home beside the checkout, since the temporary folder is often in memory.
func (w *testWorkspace) moveHomeToDisk() string {
	cache := filepath.Join(root, ".cache")
	w.check(os.MkdirAll(cache, 0o755))
	folder := must(os.MkdirTemp(cache, "bench-"))
	w.t.Cleanup(func() { _ = os.RemoveAll(folder) })
	w.home = filepath.Join(folder, "home")
	return folder
}

func emptyServer(b *testing.B) string {
	return must(build(b.TempDir(), "empty", filepath.Join(root, "internal", "emptyserver")))
}

// timed measures from the first byte written to the last one read. Encoding and decoding are the client's cost.
func (a *agent) timed(tool string, arguments args) (time.Duration, *wire.Result) {
	request := must(a.client.Encode("tools/call", args{"name": tool, "arguments": arguments}))
	began := time.Now()
	line := must(a.client.Exchange(request))
	took := time.Since(began)
	return took, must(wire.ParseResult(decode[struct{ Result json.RawMessage }](a.t, line).Result))
}

func BenchmarkNextActivityAgainstTheFloor(b *testing.B) {
	const block, blocks = 100, 101
	w := newWorkspace(b)
	log := must(os.OpenFile(filepath.Join(w.moveHomeToDisk(), "floor"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer log.Close()
	w.loop()
	a := w.serve().start("loop", nil)
	empty := w.connect(exec.Command(emptyServer(b)), nil)
	history := w.sessionFile(a.view.Session, "history.jsonl")

	// In blocks, since a sync that followed each call would pay for that call's other writes.
	var calls, pings, syncs []time.Duration
	for range blocks {
		before := must(os.Stat(history)).Size()
		for n := range block {
			took, result := a.timed("next_activity", a.report(args{"n": n}, args{"session_index": a.view.Session}))
			calls = append(calls, took)
			a.view = result.View
			if result.Meta.Validation.Status != "valid" {
				b.Fatal(result.Content[0].Text)
			}
		}
		batch := make([]byte, (must(os.Stat(history)).Size()-before)/block)
		for range block {
			took, _ := empty.timed("nothing", args{})
			began := time.Now()
			must(log.Write(batch))
			w.check(syncData(log))
			pings = append(pings, took)
			syncs = append(syncs, time.Since(began))
		}
	}
	floor := median(pings) + median(syncs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(median(calls).Microseconds()), "µs/call")
	b.ReportMetric(float64(median(pings).Microseconds()), "µs/empty-call")
	b.ReportMetric(float64(median(syncs).Microseconds()), "µs/sync")
	reportAgainstLimit(b, "×floor", float64(median(calls))/float64(floor), 2)
	reportAgainstLimit(b, "×first-100", float64(median(calls[10_000-block/2:10_000+block/2]))/float64(median(calls[:block])), 1.5)
}

func BenchmarkStartAgainstAnEmptyServer(b *testing.B) { benchmarkStart(b, withExamples(b, "change")) }

func BenchmarkRemoteStartAgainstAnEmptyServer(b *testing.B) {
	w := withExamples(b, "change")
	w.joinTeam()
	benchmarkStart(b, w)
}

func benchmarkStart(b *testing.B, w *testWorkspace) {
	w.run("key")
	empty := emptyServer(b)
	var ours, floor []time.Duration
	timeToHandshake := func(cmd *exec.Cmd) time.Duration {
		began := time.Now()
		a := w.connect(cmd, nil)
		defer a.stop()
		return time.Since(began)
	}
	for range 200 {
		ours = append(ours, timeToHandshake(w.command(w.serveArguments()...)))
		floor = append(floor, timeToHandshake(exec.Command(empty)))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(median(ours).Microseconds()), "µs/start")
	reportAgainstLimit(b, "×empty", float64(median(ours))/float64(median(floor)), 3)
}

// size is a measure of what an agent is sent, with its limit.
type size struct {
	unit         string
	count, limit int
}

func sizes(t testing.TB) []size {
	w := withExamples(t, "change")
	elements := `<startEvent id="start"/><endEvent id="end"/>`
	chain := "start"
	for i := range 10 {
		elements += fmt.Sprintf(`<task id="activity-%d" name="Activity %[1]d"><documentation>Carry out part %[1]d of the work.</documentation></task>`, i+1)
		chain += fmt.Sprint(" activity-", i+1)
	}
	w.process("chain-of-ten", elements, chain+" end")
	a := w.serve()
	calls := 1
	views := len(a.ok("start_session", args{"workflow_id": "chain-of-ten"}).Structured)
	for ; a.view.Status != "completed"; calls++ {
		views += len(a.ok("next_activity", a.report(nil)).Structured)
	}
	return []size{
		{"B/tools-list", len(must(a.client.Request("tools/list", args{}))), 8000},
		{"B/get_workflow", len(a.ok("get_workflow", args{"session_index": nil, "workflow_id": "change"}).Structured), 1000},
		{"calls/chain", calls, 11},
		{"B/chain-views", views, 5000},
		{"B/chain-tokens", len(strings.Join(a.tokens, "")), 1500},
	}
}

func BenchmarkContextSizes(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, s := range sizes(b) {
		reportAgainstLimit(b, s.unit, float64(s.count), float64(s.limit))
	}
}

func TestWhatAnAgentIsSentStaysSmall(t *testing.T) {
	for _, s := range sizes(t) {
		if s.count > s.limit {
			t.Errorf("%s is %d, over %d", s.unit, s.count, s.limit)
		}
	}
}
