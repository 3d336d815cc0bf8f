package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Span is the values from Low to High. An end that is null is unbounded.
type Span struct {
	Low, High                 feel.Value
	LowIncluded, HighIncluded bool
}

// Extent is the set of inputs that some unary tests match. It exists only for tests that are
// constants, or that compare "?" with constants.
type Extent struct {
	// An input that can be compared with the spans' ends matches if it is inside a span or, if
	// Negated is set, outside all of them.
	Spans   []Span
	Negated bool
	Null    bool // whether null matches
}

// Extent returns the inputs that the tests match. It reports false if that cannot be known without
// evaluating them.
func (t *Tests) Extent() (Extent, bool) {
	extent := Extent{Negated: t.negated || t.MatchesAnything()}
	for _, test := range t.tests {
		if test.spans != nil {
			extent.Spans = append(extent.Spans, test.spans...)
			continue
		}
		constant, ok := test.program.Constant()
		if !ok || values.Reason(constant) != "" {
			return Extent{}, false
		}
		for _, item := range values.AsList(constant) {
			extent.Spans, ok = appendSpans(extent.Spans, item)
			if !ok {
				return Extent{}, false
			}
		}
	}
	_, err := Evaluate(feel.Env{}, nil, func(s *compile.Scope) feel.Value {
		extent.Null = t.Match(s, feel.Value{})
		return feel.Value{}
	})
	return extent, err == nil
}

// appendSpans appends the spans of the inputs that the constant test v matches. It reports false if
// spans cannot describe them.
func appendSpans(spans []Span, v feel.Value) ([]Span, bool) {
	scalar := func(v feel.Value) bool { return values.IsOrdered(v.Kind()) || v.Kind() == feel.KindBoolean }
	r, isRange := values.As[*values.Range](v)
	switch {
	case values.IsNull(v):
		return spans, true
	case !isRange:
		return append(spans, Span{Low: v, High: v, LowIncluded: true, HighIncluded: true}), scalar(v)
	case r.Operator == "!=":
		return append(spans, Span{High: r.Start}, Span{Low: r.Start}), scalar(r.Start)
	case r.Operator == "=":
		return append(spans, Span{Low: r.Start, High: r.End, LowIncluded: true, HighIncluded: true}), scalar(r.Start)
	}
	bounded := (r.NoStart() || values.IsOrdered(r.Start.Kind())) && (r.NoEnd() || values.IsOrdered(r.End.Kind()))
	return append(spans, Span{Low: r.Start, High: r.End, LowIncluded: r.StartIncluded, HighIncluded: r.EndIncluded}), bounded
}

// conditionSpans returns the spans of a test that only compares "?" with constants, such as `? >= 1
// and ? < 5`, and nil for any other test. For an input that can be compared with those constants,
// such a test is never null.
func conditionSpans(node syntax.Node) []Span {
	switch x := node.(type) {
	case *syntax.Between:
		return joinBounds(comparisonSpans(x.X, ">=", x.Low), comparisonSpans(x.X, "<=", x.High))
	case *syntax.Binary:
		switch x.Operator {
		case "and":
			return joinBounds(conditionSpans(x.X), conditionSpans(x.Y))
		case "or":
			a := conditionSpans(x.X)
			b := conditionSpans(x.Y)
			if a != nil && b != nil {
				return append(a, b...)
			}
		case "=", "!=", "<", "<=", ">", ">=":
			if isInput(x.Y) {
				return comparisonSpans(x.Y, mirrored(x.Operator), x.X)
			}
			return comparisonSpans(x.X, x.Operator, x.Y)
		}
	}
	return nil
}

// isInput reports whether the node is "?", the input of a unary test.
func isInput(node syntax.Node) bool {
	name, isName := node.(*syntax.Name)
	return isName && name.Name == "?"
}

// mirrored returns the operator that means the same when its operands are swapped.
func mirrored(operator string) string {
	switch operator[0] {
	case '<':
		return ">" + operator[1:]
	case '>':
		return "<" + operator[1:]
	}
	return operator
}

// comparisonSpans returns the spans of "input operator operand", or nil unless input is "?" and
// operand is a constant.
func comparisonSpans(input syntax.Node, operator string, operand syntax.Node) []Span {
	if !isInput(input) {
		return nil
	}
	program, err := compile.Expression(operand)
	if err != nil {
		return nil
	}
	if constant, ok := program.Constant(); ok && !values.IsNull(constant) {
		if spans, ok := appendSpans(nil, values.Comparison(operator, constant)); ok {
			return spans
		}
	}
	return nil
}

// joinBounds combines a lower bound and an upper bound, in either order, into one span. It returns
// nil for any other pair.
func joinBounds(a, b []Span) []Span {
	if len(a) != 1 || len(b) != 1 {
		return nil
	}
	from := a[0]
	to := b[0]
	if values.IsNull(from.Low) {
		from, to = to, from
	}
	if !values.IsNull(from.High) || !values.IsNull(to.Low) || values.IsNull(from.Low) || values.IsNull(to.High) {
		return nil
	}
	return []Span{{Low: from.Low, High: to.High, LowIncluded: from.LowIncluded, HighIncluded: to.HighIncluded}}
}
