package hosttest

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

var (
	roundLength = flag.Duration("slice", 500*time.Millisecond, "how long each round of a measurement lasts")
	waiting     = flag.Int("waiting", 100_000, "how many sessions wait in BenchmarkWaitingSessions")
)

const (
	maxCallers = 256
	// The measurements that are compared take this many alternating rounds, so that a change in the machine's load affects
	// both.
	rounds = 6
)

func indexOf(n int) string { return fmt.Sprint("s", n) }

// timing is the calls of one kind.
type timing struct {
	took []time.Duration
	wall time.Duration
}

// runRound has each caller call without a pause for one round.
func (t *timing) runRound(b *testing.B, callers int, call func(caller int) error) {
	each := make([][]time.Duration, callers)
	errs := make([]error, callers)
	began := time.Now()
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for at := time.Now(); errs[caller] == nil && (at.Sub(began) < *roundLength || each[caller] == nil); at = time.Now() {
				errs[caller] = call(caller)
				each[caller] = append(each[caller], time.Since(at))
			}
		})
	}
	group.Wait()
	t.wall += time.Since(began)
	t.took = append(t.took, slices.Concat(each...)...)
	if err := errors.Join(errs...); err != nil {
		b.Fatal(err)
	}
}

func (t *timing) rate() float64 { return float64(len(t.took)) / t.wall.Seconds() }

func (t *timing) milliseconds(quantile float64) float64 {
	slices.Sort(t.took)
	return t.took[int(quantile*float64(len(t.took)-1))].Seconds() * 1000
}

func compare(b *testing.B, callers int, first, second func(caller int) error) (one, other timing) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as serve does
	new(timing).runRound(b, callers, first)           // connections and caches
	new(timing).runRound(b, callers, second)
	for range rounds {
		one.runRound(b, callers, first)
		other.runRound(b, callers, second)
	}
	b.ReportMetric(0, "ns/op")
	return one, other
}

// BenchmarkCalls completes activities in several sessions at once. The result includes the work of the engine and the
// hash chain.
func BenchmarkCalls(b *testing.B) {
	for _, r := range hostKinds {
		b.Run(r.name, func(b *testing.B) {
			s := r.openEmpty(b)
			for n := range maxCallers {
				if err := create(b, s, loop, trace.Start{Session: indexOf(n)}); err != nil {
					b.Fatal(err)
				}
			}
			for _, callers := range []int{1, 16, maxCallers} {
				b.Run(fmt.Sprint("sessions=", callers), func(b *testing.B) {
					calls, floor := compare(b, callers, func(caller int) error { return call(b, s, indexOf(caller), completion) }, s.floor)
					b.ReportMetric(calls.rate(), "calls/s")
					b.ReportMetric(calls.milliseconds(0.99), "p99-ms")
					b.ReportMetric(floor.rate(), "floor/s")
					b.ReportMetric(floor.milliseconds(0.99), "floor-p99-ms")
					b.ReportMetric(calls.rate()/floor.rate(), "of-floor")
				})
			}
		})
	}
}

// BenchmarkWaitingSessions compares a call on a host with many waiting sessions to one on a host with 100. Each
// waiting session has a timer.
func BenchmarkWaitingSessions(b *testing.B) {
	for _, r := range hostKinds {
		b.Run(r.name, func(b *testing.B) {
			few, fewGrowth := populated(b, r, 100)
			callOn := func(h host.Host) func(int) error {
				return func(int) error { return call(b, h, "busy", completion) }
			}
			// What a host does in the background for its many sessions slows both sides of a comparison, so the few are first timed alone.
			_, alone := compare(b, 1, callOn(few), callOn(few))
			many, manyGrowth := populated(b, r, *waiting)
			small, large := compare(b, 1, callOn(few), callOn(many))
			b.ReportMetric(small.milliseconds(0.5), "ms-beside-100")
			b.ReportMetric(large.milliseconds(0.5), "ms-beside-many")
			b.ReportMetric(small.rate()/large.rate(), "times-slower")
			b.ReportMetric(alone.rate()/large.rate(), "times-slower-than-before")
			b.ReportMetric(fewGrowth.heap, "heap-MB-100")
			b.ReportMetric(manyGrowth.heap, "heap-MB-many")
			b.ReportMetric(manyGrowth.stacks, "stacks-MB-many")
			b.ReportMetric(manyGrowth.goroutines, "goroutines-many")
		})
	}
}

// populated returns a working host with the given number of waiting sessions, and how much they have grown the
// process.
func populated(b *testing.B, r hostKind, sessions int) (host.Host, footprint) {
	const creators = maxCallers
	s := r.openEmpty(b)
	s.Work(&countingWorker{})
	before := measure()
	errs := [creators]error{create(b, s, loop, trace.Start{Session: "busy"})}
	var group sync.WaitGroup
	for creator := range creators {
		group.Go(func() {
			for n := creator; n < sessions && errs[creator] == nil; n += creators {
				errs[creator] = create(b, s, sleeper, trace.Start{Session: indexOf(n)})
			}
		})
	}
	group.Wait()
	if errors.Join(errs[:]...) != nil {
		b.Fatal(errors.Join(errs[:]...))
	}
	time.Sleep(time.Second) // for the host to look for work
	after := measure()
	return s, footprint{after.heap - before.heap, after.stacks - before.stacks, after.goroutines - before.goroutines}
}

// footprint is in MB. Stacks stand apart, since Go keeps the thread of each creator that waited for a sync.
type footprint struct{ heap, stacks, goroutines float64 }

func measure() footprint {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return footprint{float64(stats.HeapAlloc) / 1e6, float64(stats.StackInuse) / 1e6, float64(runtime.NumGoroutine())}
}
