package cmmn_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// eventFeeder feeds a case one event after another, and starts again from the first state when the
// case has ended.
type eventFeeder struct {
	workflow     *workflows.Workflow
	first, state engine.State
	spent        time.Duration
	events       int64
}

func (m *eventFeeder) run(b *testing.B, events int) {
	began := time.Now()
	for range events {
		if m.state == nil || m.state.Status() != engine.Running {
			m.state = m.first
		}
		var event engine.Event
		if wait := m.state.Waits().First(engine.WaitActivity); wait != nil {
			event = engine.Complete(wait, engine.Attrs{}.WithInt("n", m.events+1))
		} else {
			wait = m.state.Waits().First(engine.WaitChoice)
			event = engine.Pick(wait, wait.Options[0].ID)
		}
		step, err := m.workflow.Advance(m.state, event)
		if err != nil {
			b.Fatal(err)
		}
		m.state = step.State
		m.events++
	}
	m.spent += time.Since(began)
}

// BenchmarkEventInALargeCase compares an event in a case of 1,000 plan items with one in a case of 100, in turns. The bar is 2.
func BenchmarkEventInALargeCase(b *testing.B) {
	id := func(i int) string { return fmt.Sprint("t", i) }
	for _, shape := range []struct {
		name string
		item func(i int) string
	}{
		{"chain", func(i int) string { // every sentry reads the variable that every event sets
			if i == 0 {
				return task(id(i))
			}
			return task(id(i), required, entry(id(i-1)+".complete", "?n > 0"))
		}},
		{"all_active", func(i int) string { return task(id(i)) }},
		{"all_enabled", func(i int) string { return task(id(i), manual, required) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var feeders [2]eventFeeder
			for i, size := range []int{100, 1000} {
				items := make([]string, size)
				for j := range items {
					items[j] = shape.item(j)
				}
				workflow := load(b, plan(items...))
				sim, err := scenario.Start(workflow, nil)
				if err != nil {
					b.Fatal(err)
				}
				feeders[i] = eventFeeder{workflow: workflow, first: sim.State()}
			}
			for b.Loop() {
				feeders[0].run(b, 100)
				feeders[1].run(b, 100)
			}
			b.ReportMetric(float64(feeders[0].spent.Nanoseconds())/float64(feeders[0].events), "ns/event@100")
			b.ReportMetric(float64(feeders[1].spent.Nanoseconds())/float64(feeders[1].events), "ns/event@1000")
			b.ReportMetric(float64(feeders[1].spent)/float64(feeders[0].spent), "1000/100")
		})
	}
}
