package engines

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

// The most that is told of one move, and of one value.
const (
	mostTold  = 200
	mostShown = 2000
)

// teller puts rows into words, and onto the elements of a workflow's file.
type teller struct {
	names  map[string]string
	inFile map[string]bool // by workflow id
}

func newTeller(workflow *workflows.Workflow) teller {
	t := teller{map[string]string{}, map[string]bool{"": true}}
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

func (t teller) name(id string) string { return cmp.Or(t.names[id], id) }

// element returns the id of the row's element, or "" if the element is in another file.
func (t teller) element(row engine.Row) string {
	if !t.inFile[engine.OriginOf(row.Attrs).Workflow] {
		return ""
	}
	return row.ElementID
}

type happenings struct {
	Rows    []happening `json:"rows"`
	Omitted int         `json:"omitted"`
}

type happening struct {
	Kind    engine.RowKind `json:"kind"`
	Type    string         `json:"type"`
	Element string         `json:"element"`
	Name    string         `json:"name"`
	Text    string         `json:"text"`
}

// tell describes the rows of one move, the minor ones too.
func (t teller) tell(rows []engine.Row) happenings {
	first := rows[:min(len(rows), mostTold)]
	described := happenings{Rows: make([]happening, len(first)), Omitted: len(rows) - len(first)}
	for i, row := range first {
		described.Rows[i] = t.describe(row)
	}
	return described
}

func (t teller) describe(row engine.Row) happening {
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
	return happening{Kind: row.Kind, Type: row.Type, Element: element, Name: shown(description.Subject), Text: shown(text)}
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
func (t teller) route(earlier, last []engine.Row) route {
	r := route{Conditions: map[string]string{}, States: map[string]string{}}
	r.Passed = t.followRoute(&r, earlier)
	r.Fired = t.followRoute(&r, last)
	return r
}

// followRoute updates the route's conditions and states, and returns the sorted ids of what the rows reached.
func (t teller) followRoute(r *route, rows []engine.Row) []string {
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
			ids = append(transition.Flows, id, transition.Sentry)
		}
		if engine.OriginOf(row.Attrs).Unstarted {
			continue
		}
		for _, id := range ids {
			reached[id] = true
		}
	}
	delete(reached, "")
	return list(slices.Sorted(maps.Keys(reached)))
}

// shown cuts a value to what the page shows of it.
func shown(text string) string { return clip.Text(text, mostShown) }
