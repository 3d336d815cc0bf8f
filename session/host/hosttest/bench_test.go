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
	slice   = flag.Duration("slice", 500*time.Millisecond, "how long each turn of a measurement lasts")
	waiting = flag.Int("waiting", 100_000, "how many sessions wait in BenchmarkWaitingSessions")
)

const (
	mostCallers = 256
	// turns alternate between the things compared, so that a change in the machine's load falls on both.
	turns = 6
)

func indexOf(n int) string { return fmt.Sprint("s", n) }

// timing is the calls of one kind.
type timing struct {
	took []time.Duration
	wall time.Duration
}

// turn has each caller call without a pause for one slice.
func (t *timing) turn(b *testing.B, callers int, call func(caller int) error) {
	each := make([][]time.Duration, callers)
	errs := make([]error, callers)
	began := time.Now()
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for at := time.Now(); errs[caller] == nil && (at.Sub(began) < *slice || each[caller] == nil); at = time.Now() {
				errs[caller] = call(caller)
				each[caller] = append(each[caller], time.Since(at))
			}
		})
	}
	group.Wait()
	t.wall = t.wall + time.Since(began)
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
	new(timing).turn(b, callers, first)               // connections and caches
	new(timing).turn(b, callers, second)
	for range turns {
		one.turn(b, callers, first)
		other.turn(b, callers, second)
	}
	b.ReportMetric(0, "ns/op")
	return one, other
}

// BenchmarkCalls completes an activity in each of so many sessions at once. The engine's and the chain's work is in the figure.
func BenchmarkCalls(b *testing.B) {
	for _, r := range rows {
		b.Run(r.name, func(b *testing.B) {
			s := r.fresh(b)
			for n := range mostCallers {
				if err := create(b, s, loop, trace.Start{Session: indexOf(n)}); err != nil {
					b.Fatal(err)
				}
			}
			for _, callers := range []int{1, 16, mostCallers} {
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

// BenchmarkWaitingSessions compares a call beside many waiting sessions with one beside 100. Each of them has a timer.
func BenchmarkWaitingSessions(b *testing.B) {
	for _, r := range rows {
		b.Run(r.name, func(b *testing.B) {
			few, fewGrowth := populated(b, r, 100)
			beside := func(h host.Host) func(int) error {
				return func(int) error { return call(b, h, "busy", completion) }
			}
			// What a host does in the background for its many sessions slows both sides of a comparison, so the few are first timed alone.
			_, alone := compare(b, 1, beside(few), beside(few))
			many, manyGrowth := populated(b, r, *waiting)
			small, large := compare(b, 1, beside(few), beside(many))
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

// populated returns a working host with so many waiting sessions, and by how much they have grown the process.
func populated(b *testing.B, r row, sessions int) (host.Host, footprint) {
	const creators = mostCallers
	s := r.fresh(b)
	s.Work(&watcher{})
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
