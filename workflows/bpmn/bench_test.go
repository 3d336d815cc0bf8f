package bpmn_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// sequenceModel returns a process with that many tasks in sequence.
func sequenceModel(tasks int) string {
	var model strings.Builder
	model.WriteString(`<process id="p"><startEvent id="t0"/>`)
	for i := 1; i <= tasks; i++ {
		fmt.Fprintf(&model, `<task id="t%d" name="Task"/><sequenceFlow id="f%[1]d" sourceRef="t%d" targetRef="t%[1]d"/>`, i, i-1)
	}
	return model.String() + "</process>"
}

// multiInstanceModel returns a process with one task that has that many parallel instances.
func multiInstanceModel(count int) string {
	return fmt.Sprintf(`<process id="p"><task id="t"><multiInstanceLoopCharacteristics><loopCardinality>%d</loopCardinality></multiInstanceLoopCharacteristics></task></process>`, count)
}

func advance(b testing.TB, workflow *workflows.Workflow, state engine.State, event engine.Event) engine.Step {
	step, err := workflow.Advance(state, event)
	if err != nil {
		b.Fatal(err)
	}
	return step
}

func runToEnd(b testing.TB, workflow *workflows.Workflow) {
	state := advance(b, workflow, nil, engine.Start("p", nil, "")).State
	for state.Status() == engine.Running {
		state = advance(b, workflow, state, engine.Complete(state.Waits().First(engine.WaitActivity), nil)).State
	}
}

// medianTimeRatio times two jobs alternately, so that a busy machine slows both, and returns the
// median ratio of their times.
func medianTimeRatio(b *testing.B, numerator, denominator func()) float64 {
	timed := func(job func()) float64 {
		runtime.GC()
		start := time.Now()
		job()
		return float64(time.Since(start))
	}
	var ratios []float64
	for b.Loop() {
		for range 21 { // a second of pairs is too few for a steady median
			ratios = append(ratios, timed(numerator)/timed(denominator))
		}
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// benchmarkScaling reports how much longer a model of size 10,000 takes than one of size 1,000.
func benchmarkScaling(b *testing.B, model func(int) string) {
	small := load(b, model(1000))
	large := load(b, model(10_000))
	b.ReportMetric(10*medianTimeRatio(b, func() { runToEnd(b, large) }, func() {
		for range 10 {
			runToEnd(b, small)
		}
	}), "10000/1000(bar:12)")
}

func BenchmarkMultiInstance(b *testing.B) { benchmarkScaling(b, multiInstanceModel) }

func BenchmarkChain(b *testing.B) { benchmarkScaling(b, sequenceModel) }

// BenchmarkCompletion compares the reducer with encoding/json on the derived rows that it yields.
func BenchmarkCompletion(b *testing.B) {
	workflow := load(b, sequenceModel(3))
	state := advance(b, workflow, nil, engine.Start("p", nil, "")).State
	event := engine.Complete(state.Waits().First(engine.WaitActivity), nil)
	type plainRow struct {
		Kind      string         `json:"kind"`
		Type      string         `json:"type"`
		ElementID string         `json:"elementID"`
		Attrs     map[string]any `json:"attrs"`
	}
	var rows []plainRow
	for _, row := range advance(b, workflow, state, event).Rows {
		plain := plainRow{Kind: string(row.Kind), Type: row.Type, ElementID: row.ElementID}
		if err := json.Unmarshal(row.Attrs.Value().AppendRecord(nil, true), &plain.Attrs); err != nil {
			b.Fatal(err)
		}
		rows = append(rows, plain)
	}
	const batch = 2000
	b.ReportMetric(medianTimeRatio(b, func() {
		for range batch {
			advance(b, workflow, state, event)
		}
	}, func() {
		for range batch {
			var back []plainRow
			if data, err := json.Marshal(rows); err != nil || json.Unmarshal(data, &back) != nil {
				b.Fatal(err)
			}
		}
	}), "reducer/json(bar:1)")
}
