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

// rowBytes formats rows for comparison, one to a line.
func rowBytes(rows []engine.Row) []byte {
	var text []byte
	for _, row := range rows {
		text = append(text, row.Type+" "+row.ElementID+" "...)
		text = row.Attrs.Value().AppendRecord(text, true)
		text = append(text, '\n')
	}
	return text
}

// snapshotOf returns a state's JSON, or nil for no state.
func snapshotOf(t testing.TB, state engine.State) []byte {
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

// checkReplay feeds a run's events, in the form that a record stores, to a newly compiled workflow.
// Each event must produce the recorded rows and the same next state, both from the live state and
// from one restored from a snapshot. It must not modify the state that it is given.
func checkReplay(t testing.TB, workflow *workflows.Workflow, turns []scenario.Turn) {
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
			got := rowBytes(steps[j].Rows)
			want := rowBytes(turn.Rows)
			if !bytes.Equal(got, want) {
				t.Fatalf("event %d (loaded: %t) gave\n%swant\n%s", i, j == 1, got, want)
			}
		}
		if !bytes.Equal(snapshotOf(t, live), before) {
			t.Fatalf("event %d changed the state that it was given", i)
		}
		live = steps[0].State
		before = snapshotOf(t, steps[0].State)
		if other := snapshotOf(t, steps[1].State); !bytes.Equal(before, other) {
			t.Fatalf("after event %d the live state is\n%s\nand the loaded one\n%s", i, before, other)
		}
		loaded, err = workflow.Machine.Restore(before)
		if err != nil {
			t.Fatalf("after event %d: %v", i, err)
		}
	}
}
