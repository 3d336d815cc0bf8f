package graph

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/dmn/table"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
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
	// Faults are the first few violations: an input of the wrong type, or a table that broke its
	// hit policy or its allowed values. Each resulted in a null.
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
	// Rules are the rules that produced the value, in its order. If Fault is set, they are the
	// rules in conflict.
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

// The limits on the detail in an Outcome.
const (
	maxDetails    = 1000
	maxDetailSize = 100_000
	maxFaults     = 10
)

// reserveDetail reports whether the outcome has room for one more table or required decision, of
// this size. If not, it counts the detail as omitted.
func (v *evaluation) reserveDetail(size int) bool {
	if len(v.Tables)+len(v.Required) >= maxDetails || v.detailSize > maxDetailSize {
		v.Omitted++
		return false
	}
	v.detailSize += size
	return true
}

// addFault adds a message to the outcome's Faults, unless it is there already or the list is full.
func (v *evaluation) addFault(message string) {
	if len(v.Faults) < maxFaults && !slices.Contains(v.Faults, message) {
		v.Faults = append(v.Faults, message)
	}
}

// decisionTable is a compiled table, with what an Outcome reports about it.
type decisionTable struct {
	table.Table
	element *Element
	id      string
	rules   []Rule
}

// evaluate evaluates the table, and records the match in the outcome of the current run.
func (t *decisionTable) evaluate(s *compile.Scope) feel.Value {
	hit := t.Evaluate(s)
	v := s.Run.Host.(*evaluation)
	if hit.Violation != "" {
		hit.Value = values.Nullf("in %q, %s", t.element.Name, hit.Violation)
		v.addFault(values.Reason(hit.Value))
	}
	size := len(hit.Rules) + values.Size(hit.Value)
	for _, input := range hit.Inputs {
		size += values.Size(input)
	}
	// The table of the decision that was asked for ends last, and matters most.
	if isRootTable := t.element == v.root && !v.hasRootTable; !isRootTable && !v.reserveDetail(size) {
		return hit.Value
	}
	v.hasRootTable = v.hasRootTable || t.element == v.root
	match := Match{
		Element: t.element.key(), Name: t.element.Name, Table: t.id, HitPolicy: t.HitPolicy,
		Inputs: make([]feel.Entry, len(hit.Inputs)), Value: values.Detach(hit.Value), Fault: hit.Violation,
	}
	for i, input := range hit.Inputs {
		match.Inputs[i] = feel.Entry{Name: t.Inputs[i].Label, Value: values.Detach(s.Run.CheckLimits(input))}
	}
	for _, rule := range hit.Rules {
		match.Rules = append(match.Rules, t.rules[rule])
	}
	v.Tables = append(v.Tables, match)
	return hit.Value
}
