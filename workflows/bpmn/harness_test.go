package bpmn_test

import (
	"bytes"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/scenario"
)

const header = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0">`

func bundleOf(t testing.TB, body string) workflows.Bundle {
	t.Helper()
	bundle, err := workflows.ReadBundle(fstest.MapFS{"m.bpmn": {Data: []byte(header + body + "</definitions>")}}, "m.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func load(t testing.TB, body string) *workflows.Workflow {
	t.Helper()
	workflow, err := workflows.Load(bundleOf(t, body), "")
	if err != nil {
		t.Fatal(err, body)
	}
	return workflow
}

func rowBytes(rows []engine.Row) []byte {
	var text []byte
	for _, row := range rows {
		text = append(row.Attrs.Value().AppendRecord(append(text, row.Type+" "+row.ElementID+" "...), true), '\n')
	}
	return text
}

func saved(t testing.TB, state engine.State) []byte {
	t.Helper()
	if state == nil {
		return nil
	}
	data, err := state.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// replay feeds a run's events, as a record holds them, to a workflow compiled anew. Each
// must give the recorded rows and the same state, from the live state and from one that was
// saved and loaded, and must leave the state that it was given as it was.
func replay(t testing.TB, workflow *workflows.Workflow, turns []scenario.Turn) {
	t.Helper()
	var live, loaded engine.State
	var before []byte
	for i, turn := range turns {
		event := turn.Event
		attrs, err := feel.FromRecord(event.Attrs.Value().AppendRecord(nil, false))
		if err != nil {
			t.Fatal(err)
		}
		event.Attrs = engine.AttrsOf(attrs)
		var steps [2]engine.Step
		for j, state := range []engine.State{live, loaded} {
			steps[j], err = workflow.Advance(state, event)
			if err != nil {
				t.Fatalf("event %d: %v", i, err)
			}
			if got, want := rowBytes(steps[j].Rows), rowBytes(turn.Rows); !bytes.Equal(got, want) {
				t.Fatalf("event %d (loaded: %t) gave\n%swant\n%s", i, j == 1, got, want)
			}
		}
		if !bytes.Equal(saved(t, live), before) {
			t.Fatalf("event %d changed the state that it was given", i)
		}
		live = steps[0].State
		before = saved(t, steps[0].State)
		if other := saved(t, steps[1].State); !bytes.Equal(before, other) {
			t.Fatalf("after event %d the live state is\n%s\nand the loaded one\n%s", i, before, other)
		}
		loaded, err = workflow.Machine.Restore(before)
		if err != nil {
			t.Fatalf("after event %d: %v", i, err)
		}
	}
}
