// Package table evaluates and analyses decision tables whose cells are already
// compiled. It knows nothing of XML or of the model around a table.
//
// This package is not part of the promised API.
package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
)

// The hit policies, as DMN spells them.
const (
	Unique      = "UNIQUE"
	First       = "FIRST"
	Priority    = "PRIORITY"
	Any         = "ANY"
	Collect     = "COLLECT"
	RuleOrder   = "RULE ORDER"
	OutputOrder = "OUTPUT ORDER"
)

// Table is a decision table. Once Prepare has run it is immutable.
type Table struct {
	HitPolicy   string
	Aggregation string // SUM, COUNT, MIN, MAX or empty
	Inputs      []Input
	Outputs     []Output
	Rules       []Rule
	columns     []column
}

// Input is an input column.
type Input struct {
	Label      string
	Expression *boxed.Program
	Type       *boxed.Type
	Whole      bool         // its numbers have no fractions
	Allowed    *boxed.Tests // may be nil
}

// Output is an output column.
type Output struct {
	Name    string
	Allowed *boxed.Tests   // in order of priority; may be nil
	Default *boxed.Program // may be nil
}

// Rule is a row, with one cell for each column.
type Rule struct {
	When []*boxed.Tests
	Then []*boxed.Program
}

// Hit is how a table came to its value.
type Hit struct {
	Value  feel.Value
	Inputs []feel.Value
	// Rules are the indexes of the rules that gave the value or, with a Fault, of those in conflict.
	Rules []int
	// Fault says how the table broke its own rules, in which case Value is null.
	Fault string
}

// Evaluate evaluates the table in a scope.
func (t *Table) Evaluate(s *boxed.Scope) Hit {
	hit := Hit{Inputs: make([]feel.Value, len(t.Inputs))}
	for i, input := range t.Inputs {
		v := boxed.Adopt(s.Run, input.Type, input.Expression.Eval(s))
		hit.Inputs[i] = v
		if hit.Fault == "" && !allows(s, input.Allowed, v) {
			hit.fail("%s is %s, which is not among its allowed values", input.Label, boxed.Brief(v))
		}
	}
	if hit.Fault != "" {
		return hit
	}
	subjects := make([]subject, len(t.Inputs))
	for i, input := range hit.Inputs {
		subjects[i] = subject{input: input, scope: s.With("?", input)}
	}
	for _, rule := range t.candidates(s.Run, hit.Inputs) {
		if t.Rules[rule].matches(s.Run, subjects) {
			hit.Rules = append(hit.Rules, int(rule))
			if t.HitPolicy == First {
				break
			}
		}
	}
	if len(hit.Rules) == 0 {
		hit.Value = t.withoutMatch(s, hit.Inputs)
	} else {
		t.applyPolicy(s, &hit)
	}
	hit.Value = s.Run.Admit(hit.Value)
	return hit
}

// allows lets null through, as an item definition does.
func allows(s *boxed.Scope, allowed *boxed.Tests, v feel.Value) bool {
	if allowed == nil || v.Kind() == feel.KindNull || allowed.Match(s, v) {
		return true
	}
	// For a list, the allowed values are those of its items.
	return v.Kind() == feel.KindList && !slices.ContainsFunc(v.Items(), func(item feel.Value) bool { return !allowed.Match(s, item) })
}

func (h *Hit) fail(format string, args ...any) {
	h.Fault = fmt.Sprintf(format, args...)
	h.Value = boxed.Nullf("%s", h.Fault)
}

// subject is an input under test. Neighbouring rules often share a cell, so it keeps the last verdict.
type subject struct {
	input   feel.Value
	scope   *boxed.Scope
	last    *boxed.Tests
	verdict bool
}

func (r *Rule) matches(run *boxed.Run, subjects []subject) bool {
	run.Spend(1 + len(r.When)/8)
	for i, tests := range r.When {
		s := &subjects[i]
		if s.last != tests {
			s.last, s.verdict = tests, tests.Match(s.scope, s.input)
		}
		if !s.verdict {
			return false
		}
	}
	return true
}

func (t *Table) singleHit() bool {
	return t.HitPolicy != Collect && t.HitPolicy != RuleOrder && t.HitPolicy != OutputOrder
}

func (t *Table) hasDefault() bool {
	return slices.ContainsFunc(t.Outputs, func(o Output) bool { return o.Default != nil })
}

func (t *Table) withoutMatch(s *boxed.Scope, inputs []feel.Value) feel.Value {
	switch {
	case t.hasDefault():
		cells := make([]feel.Value, len(t.Outputs))
		for i, output := range t.Outputs {
			if output.Default != nil {
				cells[i] = output.Default.Eval(s)
			}
		}
		return t.rowValue(s, cells)
	case t.Aggregation == "COUNT":
		return feel.Int(0)
	case !t.singleHit() && t.Aggregation == "":
		return feel.List()
	}
	s.Run.Spend(10 * len(inputs))
	var given []string
	for i, v := range inputs {
		given = append(given, t.Inputs[i].Label+" = "+boxed.Brief(v))
		if reason := boxed.Reason(v); reason != "" {
			return boxed.Nullf("no rule matches, and %s is null: %.200s", t.Inputs[i].Label, reason)
		}
	}
	return boxed.Nullf("no rule matches %s", cmp.Or(strings.Join(given, ", "), "at all"))
}

// rowValue is the only output, or a context of several.
func (t *Table) rowValue(s *boxed.Scope, cells []feel.Value) feel.Value {
	if len(cells) == 1 {
		return cells[0]
	}
	s.Run.Spend(len(cells))
	entries := make([]feel.Entry, len(cells))
	for i, v := range cells {
		entries[i] = feel.Entry{Name: t.Outputs[i].Name, Value: v}
	}
	return feel.Context(entries...)
}

// match is a rule that matched, with its outputs.
type match struct {
	rule  int
	value feel.Value
	ranks []int // of each output among its allowed values, where the policy asks
}

func (t *Table) applyPolicy(s *boxed.Scope, hit *Hit) {
	if t.HitPolicy == Unique && len(hit.Rules) > 1 {
		hit.fail("rules %s all match, but the hit policy UNIQUE allows only one", numbers(hit.Rules))
		return
	}
	ranked := t.HitPolicy == Priority || t.HitPolicy == OutputOrder
	matches := make([]match, len(hit.Rules))
	for m, rule := range hit.Rules {
		cells := make([]feel.Value, len(t.Outputs))
		for i, output := range t.Outputs {
			cells[i] = t.Rules[rule].Then[i].Eval(s)
			if !allows(s, output.Allowed, cells[i]) {
				hit.fail("rule %d gives %s, which is not among the allowed outputs", rule+1, boxed.Brief(cells[i]))
				return
			}
			if ranked && output.Allowed != nil {
				matches[m].ranks = append(matches[m].ranks, output.Allowed.Rank(s, cells[i]))
			}
		}
		matches[m].rule, matches[m].value = rule, t.rowValue(s, cells)
	}
	if ranked {
		slices.SortStableFunc(matches, func(a, b match) int { return slices.Compare(a.ranks, b.ranks) })
	}
	results := make([]feel.Value, len(matches))
	for m := range matches {
		hit.Rules[m] = matches[m].rule
		results[m] = matches[m].value
	}
	t.combine(s, hit, results)
}

func (t *Table) combine(s *boxed.Scope, hit *Hit, results []feel.Value) {
	hit.Value = results[0]
	switch {
	case t.HitPolicy == Priority:
		hit.Rules = hit.Rules[:1]
	case t.HitPolicy == Any:
		for _, other := range results[1:] {
			s.Run.Spend(boxed.Size(other))
			if !other.Equal(results[0]) {
				hit.fail("rules %s all match and their outputs differ, which the hit policy ANY forbids", numbers(hit.Rules))
				return
			}
		}
	case t.Aggregation == "COUNT":
		hit.Value = feel.Int(int64(len(results)))
	case t.Aggregation != "":
		hit.Value = boxed.CallBuiltin(s.Run, strings.ToLower(t.Aggregation), feel.List(results...))
	case !t.singleHit():
		hit.Value = feel.List(results...)
	}
}

func numbers(rules []int) string {
	const shown = 10
	var texts []string
	for _, rule := range rules[:min(len(rules), shown)] {
		texts = append(texts, strconv.Itoa(rule+1))
	}
	if len(rules) > shown {
		texts = append(texts, fmt.Sprintf("%d more", len(rules)-shown))
	}
	last := len(texts) - 1
	return strings.Join(texts[:last], ", ") + " and " + texts[last]
}
