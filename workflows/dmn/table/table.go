// Package table evaluates and analyses decision tables whose cells are already compiled. It knows
// nothing of XML or of the model around a table.
//
// Start with [Table.Evaluate] in table.go. atoms.go divides the values of each input column into
// intervals at the constants in its cells. index.go uses those to skip rules that cannot match, and
// analysis.go to find overlaps and gaps.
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
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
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
	Expression *compile.Program
	Type       *values.Type
	IsInteger  bool         // its numbers have no fractions
	Allowed    *boxed.Tests // may be nil
}

// Output is an output column.
type Output struct {
	Name    string
	Allowed *boxed.Tests     // in order of priority; may be nil
	Default *compile.Program // may be nil
}

// Rule is a row, with one cell for each column.
type Rule struct {
	When []*boxed.Tests
	Then []*compile.Program
}

// Hit is the value of a table, with the inputs and rules that produced it.
type Hit struct {
	Value  feel.Value
	Inputs []feel.Value
	// Rules are the indexes of the rules that produced the value or, with a Violation, of those in
	// conflict.
	Rules []int
	// Violation says how the table broke its hit policy or its allowed values, in which case Value
	// is null.
	Violation string
}

// Evaluate evaluates the table in a scope.
func (t *Table) Evaluate(s *compile.Scope) Hit {
	hit := Hit{Inputs: make([]feel.Value, len(t.Inputs))}
	for i, input := range t.Inputs {
		v := boxed.ParseTemporals(s.Run, input.Type, input.Expression.Eval(s))
		hit.Inputs[i] = v
		if hit.Violation == "" && !isAllowed(s, input.Allowed, v) {
			hit.fail("%s is %s, which is not among its allowed values", input.Label, values.Brief(v))
		}
	}
	if hit.Violation != "" {
		return hit
	}
	tested := make([]testedInput, len(t.Inputs))
	for i, input := range hit.Inputs {
		tested[i] = testedInput{input: input, scope: s.With("?", input)}
	}
	for _, rule := range t.candidates(s.Run, hit.Inputs) {
		if t.Rules[rule].matches(s.Run, tested) {
			hit.Rules = append(hit.Rules, int(rule))
			if t.HitPolicy == First {
				break
			}
		}
	}
	if len(hit.Rules) == 0 {
		hit.Value = t.valueWithoutMatch(s, hit.Inputs)
	} else {
		t.applyPolicy(s, &hit)
	}
	hit.Value = s.Run.CheckLimits(hit.Value)
	return hit
}

// isAllowed reports whether v is among a column's allowed values. Null always is, as for an item
// definition.
func isAllowed(s *compile.Scope, allowed *boxed.Tests, v feel.Value) bool {
	if allowed == nil || v.Kind() == feel.KindNull || allowed.Match(s, v) {
		return true
	}
	// For a list, the allowed values are those of its items.
	return v.Kind() == feel.KindList && !slices.ContainsFunc(v.Items(), func(item feel.Value) bool { return !allowed.Match(s, item) })
}

// fail records a violation, and makes the value null.
func (h *Hit) fail(format string, args ...any) {
	h.Violation = fmt.Sprintf(format, args...)
	h.Value = values.Nullf("%s", h.Violation)
}

// testedInput is an input that is being matched against the rules. Neighbouring rules often share a
// cell, so it caches the last result.
type testedInput struct {
	input       feel.Value
	scope       *compile.Scope
	lastTests   *boxed.Tests
	lastMatched bool
}

// matches reports whether every input passes the rule's cell in its column.
func (r *Rule) matches(run *values.Run, inputs []testedInput) bool {
	run.Spend(1 + len(r.When)/8)
	for i, tests := range r.When {
		s := &inputs[i]
		if s.lastTests != tests {
			s.lastTests = tests
			s.lastMatched = tests.Match(s.scope, s.input)
		}
		if !s.lastMatched {
			return false
		}
	}
	return true
}

// isSingleHit reports whether the hit policy returns the output of one rule, instead of a list or
// an aggregate.
func (t *Table) isSingleHit() bool {
	return t.HitPolicy != Collect && t.HitPolicy != RuleOrder && t.HitPolicy != OutputOrder
}

func (t *Table) hasDefault() bool {
	return slices.ContainsFunc(t.Outputs, func(o Output) bool { return o.Default != nil })
}

// valueWithoutMatch returns the table's value when no rule matches: the default outputs, a count of
// zero, an empty list, or a null whose reason shows the inputs.
func (t *Table) valueWithoutMatch(s *compile.Scope, inputs []feel.Value) feel.Value {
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
	case !t.isSingleHit() && t.Aggregation == "":
		return feel.List()
	}
	s.Run.Spend(10 * len(inputs))
	var described []string
	for i, v := range inputs {
		described = append(described, t.Inputs[i].Label+" = "+values.Brief(v))
		if reason := values.Reason(v); reason != "" {
			return values.Nullf("no rule matches, and %s is null: %.200s", t.Inputs[i].Label, reason)
		}
	}
	return values.Nullf("no rule matches %s", cmp.Or(strings.Join(described, ", "), "at all"))
}

// rowValue returns the value of one rule's output cells: the only cell, or a context of several.
func (t *Table) rowValue(s *compile.Scope, cells []feel.Value) feel.Value {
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

// applyPolicy evaluates the outputs of the rules that matched, orders them by priority if the hit
// policy says so, and sets the hit's value.
func (t *Table) applyPolicy(s *compile.Scope, hit *Hit) {
	if t.HitPolicy == Unique && len(hit.Rules) > 1 {
		hit.fail("rules %s all match, but the hit policy UNIQUE allows only one", ruleNumbers(hit.Rules))
		return
	}
	ranked := t.HitPolicy == Priority || t.HitPolicy == OutputOrder
	matches := make([]match, len(hit.Rules))
	for m, rule := range hit.Rules {
		cells := make([]feel.Value, len(t.Outputs))
		for i, output := range t.Outputs {
			cells[i] = t.Rules[rule].Then[i].Eval(s)
			if !isAllowed(s, output.Allowed, cells[i]) {
				hit.fail("rule %d gives %s, which is not among the allowed outputs", rule+1, values.Brief(cells[i]))
				return
			}
			if ranked && output.Allowed != nil {
				matches[m].ranks = append(matches[m].ranks, output.Allowed.Rank(s, cells[i]))
			}
		}
		matches[m].rule = rule
		matches[m].value = t.rowValue(s, cells)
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

// combine sets the hit's value from the outputs of the matching rules: the first, an aggregate or
// the list of all.
func (t *Table) combine(s *compile.Scope, hit *Hit, results []feel.Value) {
	hit.Value = results[0]
	switch {
	case t.HitPolicy == Priority:
		hit.Rules = hit.Rules[:1]
	case t.HitPolicy == Any:
		for _, other := range results[1:] {
			s.Run.Spend(values.Size(other))
			if !other.Equal(results[0]) {
				hit.fail("rules %s all match and their outputs differ, which the hit policy ANY forbids", ruleNumbers(hit.Rules))
				return
			}
		}
	case t.Aggregation == "COUNT":
		hit.Value = feel.Int(int64(len(results)))
	case t.Aggregation != "":
		hit.Value = boxed.CallBuiltin(s.Run, strings.ToLower(t.Aggregation), feel.List(results...))
	case !t.isSingleHit():
		hit.Value = feel.List(results...)
	}
}

// ruleNumbers formats two or more rule indexes for a message, as in "1, 2 and 5".
func ruleNumbers(rules []int) string {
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
