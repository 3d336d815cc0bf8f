package graph

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/dmn/table"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
)

// Outcome is the value of a decision, and how it came about.
type Outcome struct {
	Value feel.Value
	// Reason says why Value is null, where that is known. Its wording may change.
	Reason string
	// Inputs are the caller's variables that were read, as given, in the order of first reading.
	Inputs []feel.Entry
	// Required are the other decisions that were evaluated, by name, in order.
	Required []feel.Entry
	// Tables are the evaluations of decision tables, in the order in which they ended.
	Tables []Match
	// Omitted counts what Required and Tables leave out to stay small, as when a loop calls a table.
	Omitted int
	// Faults are the first violations met: an input of the wrong type, or a
	// table that broke its hit policy or its allowed values. Each gave a null.
	Faults []string
}

// Match is one evaluation of a decision table.
type Match struct {
	// Element and Name are the id and name of the decision or knowledge model that holds the table.
	Element, Name string
	Table         string // its id, which may be empty
	HitPolicy     string
	// Inputs are the values of the input expressions, by their text.
	Inputs []feel.Entry
	// Rules gave the value, in its order; or they are in conflict, and Fault says so.
	Rules []Rule
	Value feel.Value
	Fault string
}

// Rule is a row of a decision table. Its slices must not be changed.
type Rule struct {
	ID         string // may be empty
	Index      int    // from 1
	Line       int
	When, Then []string // the text of its cells
	Note       string   // its description and annotations
}

// The bounds of an explanation.
const (
	maxExplained     = 1000
	maxExplainedSize = 100_000
	maxFaults        = 10
)

// explain reports whether the outcome has room for one more part.
func (v *evaluation) explain(size int) bool {
	if len(v.Tables)+len(v.Required) >= maxExplained || v.explained > maxExplainedSize {
		v.Omitted++
		return false
	}
	v.explained += size
	return true
}

func (v *evaluation) fault(message string) {
	if len(v.Faults) < maxFaults && !slices.Contains(v.Faults, message) {
		v.Faults = append(v.Faults, message)
	}
}

type decisionTable struct {
	table.Table
	element *Element
	id      string
	rules   []Rule
}

func (t *decisionTable) evaluate(s *boxed.Scope) feel.Value {
	hit := t.Evaluate(s)
	v := s.Run.Host.(*evaluation)
	if hit.Fault != "" {
		hit.Value = boxed.Nullf("in %q, %s", t.element.Name, hit.Fault)
		v.fault(boxed.Reason(hit.Value))
	}
	size := len(hit.Rules) + boxed.Size(hit.Value)
	for _, input := range hit.Inputs {
		size += boxed.Size(input)
	}
	// The table of the decision that was asked for ends last, and matters most.
	if own := t.element == v.root && !v.ownExplained; !own && !v.explain(size) {
		return hit.Value
	}
	v.ownExplained = v.ownExplained || t.element == v.root
	match := Match{
		Element: t.element.key(), Name: t.element.Name, Table: t.id, HitPolicy: t.HitPolicy,
		Inputs: make([]feel.Entry, len(hit.Inputs)), Value: boxed.Release(hit.Value), Fault: hit.Fault,
	}
	for i, input := range hit.Inputs {
		match.Inputs[i] = feel.Entry{Name: t.Inputs[i].Label, Value: boxed.Release(s.Run.Admit(input))}
	}
	for _, rule := range hit.Rules {
		match.Rules = append(match.Rules, t.rules[rule])
	}
	v.Tables = append(v.Tables, match)
	return hit.Value
}
