package engines

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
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
		t.inFile[other.ID()], t.names[other.ID()] = true, other.Title
		for _, element := range other.Elements {
			t.names[element.ID] = element.Name
		}
	}
	return t
}

func (t teller) name(id string) string { return cmp.Or(t.names[id], id) }

// element is the id of the row's element, or "" for one of another file.
func (t teller) element(row engine.Row) string {
	if !t.inFile[row.Attrs.String(engine.InWorkflow)] {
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

func (t teller) tell(rows []engine.Row) happenings {
	told := happenings{Rows: []happening{}, Omitted: max(len(rows)-mostTold, 0)}
	for _, row := range rows[:min(len(rows), mostTold)] {
		name := t.name(row.ElementID)
		if t.element(row) == "" {
			name = strings.TrimPrefix(row.Attrs.String(engine.InWorkflow)+"/"+row.ElementID, "/")
		}
		told.Rows = append(told.Rows, happening{row.Kind, row.Type, t.element(row), name, shown(inWords(row))})
	}
	return told
}

// shown cuts a value to what the page shows of it.
func shown(text string) string { return clip.Text(text, mostShown) }

func inWords(row engine.Row) string {
	a := row.Attrs
	switch row.Type {
	case engine.ConditionEvaluated:
		return a.String("expression") + " → " + a.Get("result").Literal()
	case engine.DecisionEvaluated:
		var rules []string
		for _, rule := range a.Each("rules") {
			rules = append(rules, fmt.Sprintf("rule %d of %s", rule.Int("index"), rule.String("decision")))
		}
		return strings.TrimSuffix(fmt.Sprintf("%s → %s, by %s", a.String("decision"), a.Get("result").Literal(), strings.Join(rules, ", ")), ", by ")
	case engine.StateTransition:
		if sentry := a.String("sentry"); sentry != "" {
			return a.String("state") + ", by the sentry " + sentry
		}
		return a.String("state")
	case engine.CommandDispatched:
		return "opens: " + cmp.Or(a.String("operation"), a.String("command"))
	case engine.CaseCompleted:
		return "ended: " + a.String("status")
	}
	words := strings.ReplaceAll(row.Type, ".", " ")
	switch row.Type {
	case engine.CaseStarted:
		a = a.Attrs("variables")
	case engine.HumanGate:
		return "answered " + a.String("option")
	case engine.CommandResult:
		words = "returned"
	}
	a = slices.DeleteFunc(slices.Clone(a), func(e feel.Entry) bool { return e.Name == "key" })
	if len(a) == 1 && a[0].Name == "variables" {
		a = a.Attrs("variables")
	}
	if len(a) > 0 {
		words += " " + a.Value().Literal()
	}
	return words
}

// route is where a run has been, by element id.
type route struct {
	Passed []string `json:"passed"`
	Fired  []string `json:"fired"` // by the last move
	// Conditions has the latest result of each, and States the latest state of each element.
	Conditions map[string]string `json:"conditions"`
	States     map[string]string `json:"states"`
}

func (t teller) route(earlier, last []engine.Row) route {
	r := route{Conditions: map[string]string{}, States: map[string]string{}}
	follow := func(rows []engine.Row) []string {
		reached := map[string]bool{}
		for _, row := range rows {
			id := t.element(row)
			switch {
			case id == "" || row.Kind != engine.Derived:
				continue
			case row.Type == engine.ConditionEvaluated:
				r.Conditions[id] = row.Attrs.Get("result").Text()
				continue
			case row.Type == engine.StateTransition:
				r.States[id] = row.Attrs.String("state")
			}
			if row.Attrs.Flag("optional") || row.Attrs.Flag(engine.Unstarted) {
				continue
			}
			for _, passed := range append(row.Attrs.Strings("flows"), id, row.Attrs.String("sentry")) {
				reached[passed] = true
			}
		}
		delete(reached, "")
		return list(slices.Sorted(maps.Keys(reached)))
	}
	r.Passed = follow(earlier)
	r.Fired = follow(last)
	return r
}
