package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/dmn/table"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// tableReader reads one decision table. Cells with the same text share their compiled form.
type tableReader struct {
	*scope
	table.Table
	rules    []Rule
	tests    map[string]*boxed.Tests
	programs map[string]*compile.Program
	cache    compile.Cache
	// broken replaces the table once any part of it has an error.
	broken syntax.Node
}

// table translates a decision table, and reports the overlaps and gaps among its rules.
func (p *scope) table(x *xmldoc.Element) syntax.Node {
	r := &tableReader{scope: p, tests: map[string]*boxed.Tests{}, programs: map[string]*compile.Program{}, cache: compile.Cache{}}
	r.readColumns(x)
	r.readPolicy(x)
	rules := p.all(x, "rule")
	for _, rule := range rules {
		r.readRule(rule)
	}
	if r.broken != nil {
		return r.broken
	}
	r.Prepare()
	r.reportAnalysis(x, rules)
	compiled := &decisionTable{Table: r.Table, element: p.element, id: x.Attr("id"), rules: r.rules}
	return boxed.Native(compiled.evaluate)
}

// fail reports an error in the table's structure, and marks the table as broken.
func (r *tableReader) fail(at *xmldoc.Element, format string, args ...any) {
	r.errorf(at, r.element.key(), codeStructure, format, args...)
	r.markBroken()
}

func (r *tableReader) markBroken() {
	if r.broken == nil {
		r.broken = r.errorExpr()
	}
}

// readPolicy reads and validates the hit policy and the aggregation. The columns must have been
// read.
func (r *tableReader) readPolicy(x *xmldoc.Element) {
	r.HitPolicy = strings.ReplaceAll(cmp.Or(x.Attr("hitPolicy"), table.Unique), "_", " ")
	policies := []string{table.Unique, table.First, table.Priority, table.Any, table.Collect, table.RuleOrder, table.OutputOrder}
	if r.HitPolicy == table.Collect {
		r.Aggregation = x.Attr("aggregation")
	}
	switch {
	case !slices.Contains(policies, r.HitPolicy):
		r.fail(x, "There is no hit policy %q. Use one of %s.", r.HitPolicy, strings.Join(policies, ", "))
	case !slices.Contains([]string{"", "SUM", "COUNT", "MIN", "MAX"}, r.Aggregation):
		r.fail(x, "There is no aggregation %q. Use SUM, COUNT, MIN or MAX.", r.Aggregation)
	case r.Aggregation != "" && len(r.Outputs) > 1:
		r.fail(x, "The aggregation %s needs a table with one output. Remove the other outputs, or the aggregation.", r.Aggregation)
	case (r.HitPolicy == table.Priority || r.HitPolicy == table.OutputOrder) &&
		!slices.ContainsFunc(r.Outputs, func(o table.Output) bool { return o.Allowed != nil }):
		r.warnf(x, r.element.key(), codeStructure, "The hit policy %s ranks by the output values, and no output lists any. The order of the rules decides.", r.HitPolicy)
	}
}

// readColumns reads the table's inputs and outputs.
func (r *tableReader) readColumns(x *xmldoc.Element) {
	for i, input := range r.all(x, "input") {
		expression := r.first(input, "inputExpression")
		if r.text(expression) == "" {
			r.warnf(input, r.element.key(), codeStructure, "Input %d has no expression, so it is null. Say what the column tests.", i+1)
		}
		r.Inputs = append(r.Inputs, table.Input{
			Label:      cmp.Or(r.text(expression), input.Attr("label"), fmt.Sprint("input ", i+1)),
			Expression: r.compileExpression(cmp.Or(expression, input), "The input expression"),
			Type:       r.typeOf(expression, r.element.key()),
			IsInteger:  isIntegerType(expression.Attr("typeRef")),
			Allowed:    r.allowedValues(r.first(input, "inputValues")),
		})
	}
	outputs := r.all(x, "output")
	if len(outputs) == 0 {
		r.fail(x, "The table has no output. Add one.")
	}
	names := map[string]bool{"": true}
	for _, output := range outputs {
		column := table.Output{Name: cmp.Or(output.Attr("name"), output.Attr("label")), Allowed: r.allowedValues(r.first(output, "outputValues"))}
		if len(outputs) > 1 && names[column.Name] {
			r.fail(output, "In a table with several outputs, each needs a name of its own. Name this one.")
		}
		if fallback := r.first(output, "defaultOutputEntry"); r.text(fallback) != "" {
			column.Default = r.compileExpression(fallback, "The default output")
		}
		r.Outputs = append(r.Outputs, column)
		names[column.Name] = true
	}
}

// allowedValues compiles a column's list of allowed values, or returns nil if it has none.
func (r *tableReader) allowedValues(x *xmldoc.Element) *boxed.Tests {
	if r.text(x) == "" {
		return nil
	}
	return r.compileTests(x, "The list of allowed values")
}

// readRule compiles the cells of one rule, and keeps their text for outcomes.
func (r *tableReader) readRule(x *xmldoc.Element) {
	info := Rule{ID: x.Attr("id"), Index: len(r.rules) + 1, Line: x.Line}
	when := r.all(x, "inputEntry")
	then := r.all(x, "outputEntry")
	if len(when) != len(r.Inputs) || len(then) != len(r.Outputs) {
		r.fail(x, "Rule %d has %d input and %d output entries, but the table has %d inputs and %d outputs. Give it one entry for each; - matches anything.",
			info.Index, len(when), len(then), len(r.Inputs), len(r.Outputs))
	}
	var rule table.Rule
	what := fmt.Sprintf("In rule %d, the entry", info.Index)
	for _, cell := range when {
		rule.When = append(rule.When, r.compileTests(cell, what))
		info.When = append(info.When, cmp.Or(r.text(cell), "-"))
	}
	for _, cell := range then {
		rule.Then = append(rule.Then, r.compileExpression(cell, what))
		info.Then = append(info.Then, r.text(cell))
	}
	notes := []string{strings.TrimSpace(r.first(x, "description").Text())}
	for _, annotation := range r.all(x, "annotationEntry") {
		notes = append(notes, r.text(annotation))
	}
	info.Note = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
	r.Rules = append(r.Rules, rule)
	r.rules = append(r.rules, info)
}

// compileTests compiles a cell that holds unary tests. On an error it reports a problem that starts
// with what, and returns nil.
func (r *tableReader) compileTests(x *xmldoc.Element, what string) *boxed.Tests {
	text := r.text(x)
	if !r.checkLanguage(x, r.element.key()) {
		r.markBroken()
		return nil
	}
	if r.tests[text] == nil {
		tests, uses, err := r.vocab.CompileTests(text, r.cache)
		if err != nil {
			r.reportSyntaxError(x, r.element.key(), what, err)
			r.markBroken()
		}
		r.recordUses(x, uses)
		r.tests[text] = tests
	}
	return r.tests[text]
}

// compileExpression compiles a cell that holds an expression. On an error it reports a problem that
// starts with what, and returns nil.
func (r *tableReader) compileExpression(x *xmldoc.Element, what string) *compile.Program {
	text := r.text(x)
	if program := r.programs[text]; program != nil && x.Attr("expressionLanguage") == "" {
		return program
	}
	// Tools write a dash for an output that does not apply.
	expression := boxed.Constant(feel.Value{})
	ok := true
	if text != "-" {
		expression, ok = r.literal(x, r.element.key(), what)
	}
	if !ok {
		r.markBroken()
		return nil
	}
	r.programs[text] = r.compileProgram(x, expression)
	return r.programs[text]
}

// reportAnalysis warns of the table's overlapping rules and gaps.
func (r *tableReader) reportAnalysis(x *xmldoc.Element, rules []*xmldoc.Element) {
	analysis := r.Analyse()
	id := r.element.key()
	for _, o := range analysis.Overlaps {
		r.warnf(rules[o.Second], id, codeOverlap, "Rules %d and %d both match when %s, which the hit policy %s makes an error. Narrow one, or use FIRST.",
			o.First+1, o.Second+1, o.Example, r.HitPolicy)
	}
	for _, gap := range analysis.Gaps {
		r.warnf(x, id, codeGap, "No rule matches when %s, so the result is null. Add a rule or a default output, or list the allowed inputs.", gap)
	}
	if analysis.Unfinished {
		r.warnf(x, id, codeLimit, "The table is too complex to check fully for overlaps and gaps. Split it to have it checked.")
	}
}
