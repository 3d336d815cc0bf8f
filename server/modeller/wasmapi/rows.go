package wasmapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// These limit the rows that are described for one move, and the bytes of one value.
const (
	maxRows      = 200
	maxTextBytes = 2000
)

// rowDescriber describes rows, and maps them to the elements in a workflow's file.
type rowDescriber struct {
	names  map[string]string
	inFile map[string]bool // by workflow id
}

func newRowDescriber(workflow *workflows.Workflow) rowDescriber {
	t := rowDescriber{names: map[string]string{}, inFile: map[string]bool{"": true}}
	compiled, _ := workflows.Compile(workflow.Bundle)
	for _, other := range append(compiled, workflow) {
		t.inFile[other.ID()] = true
		t.names[other.ID()] = other.Title
		for _, element := range other.Elements {
			t.names[element.ID] = element.Name
		}
	}
	return t
}

func (t rowDescriber) name(id string) string { return cmp.Or(t.names[id], id) }

// element returns the id of the row's element, or "" if the element is in another file.
func (t rowDescriber) element(row engine.Row) string {
	if !t.inFile[engine.OriginOf(row.Attrs).Workflow] {
		return ""
	}
	return row.ElementID
}

type describedRows struct {
	Rows    []describedRow `json:"rows"`
	Omitted int            `json:"omitted"`
}

type describedRow struct {
	Kind    engine.RowKind `json:"kind"`
	Type    string         `json:"type"`
	Element string         `json:"element"`
	Name    string         `json:"name"`
	Text    string         `json:"text"`
}

// describeAll describes the rows of one move, the minor ones too.
func (t rowDescriber) describeAll(rows []engine.Row) describedRows {
	first := rows[:min(len(rows), maxRows)]
	described := describedRows{Rows: make([]describedRow, len(first)), Omitted: len(rows) - len(first)}
	for i, row := range first {
		described.Rows[i] = t.describe(row)
	}
	return described
}

func (t rowDescriber) describe(row engine.Row) describedRow {
	element := t.element(row)
	if element != row.ElementID { // The names are those of this file, so another file's element goes by its workflow and id.
		row.ElementID = engine.OriginOf(row.Attrs).Workflow + "/" + row.ElementID
	}
	description := narrative.Describer{Names: t.names}.Describe(trace.StoredRow{Row: row})
	text := description.PredicateWithNotes()
	if description.Text != "" {
		text += ": " + description.Text
	}
	if values := slices.Concat(description.Variables, description.Data); len(values) > 0 {
		text += " " + values.Value().Literal()
	}
	return describedRow{Kind: row.Kind, Type: row.Type, Element: element, Name: clipped(description.Subject), Text: clipped(text)}
}

// route is where a run has been, by element id.
type route struct {
	Passed []string `json:"passed"`
	Fired  []string `json:"fired"` // by the last move
	// Conditions has the latest result of each, and States the latest state of each element.
	Conditions map[string]string `json:"conditions"`
	States     map[string]string `json:"states"`
}

// route returns where a run has been, given the rows of its last move and those before.
func (t rowDescriber) route(earlier, last []engine.Row) route {
	r := route{Conditions: map[string]string{}, States: map[string]string{}}
	r.Passed = t.followRoute(&r, earlier)
	r.Fired = t.followRoute(&r, last)
	return r
}

// followRoute updates the route's conditions and states, and returns the sorted ids of what the rows reached.
func (t rowDescriber) followRoute(r *route, rows []engine.Row) []string {
	reached := map[string]bool{}
	for _, row := range rows {
		id := t.element(row)
		if id == "" || row.Kind != engine.Derived {
			continue
		}
		ids := []string{id}
		switch row.Type {
		case engine.ConditionEvaluated:
			r.Conditions[id] = engine.ConditionOf(row.Attrs).Result.Text()
			continue
		case engine.CommandDispatched:
			if engine.DispatchOf(row.Attrs).Optional {
				continue
			}
		case engine.StateTransition:
			transition := engine.TransitionOf(row.Attrs)
			r.States[id] = transition.State
			ids = append(ids, transition.Sentry)
			ids = append(ids, transition.Flows...)
		}
		if engine.OriginOf(row.Attrs).Unstarted {
			continue
		}
		for _, id := range ids {
			reached[id] = true
		}
	}
	delete(reached, "")
	return nonNil(slices.Sorted(maps.Keys(reached)))
}

// clipped cuts a value to what the page shows of it.
func clipped(text string) string { return clip.Text(text, maxTextBytes) }
