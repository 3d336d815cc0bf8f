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

// Extent is the inputs that tests match, where those are constants or compare "?" with some.
type Extent struct {
	// Of the inputs that can be compared with the spans' ends, those inside a
	// span match or, if Negated, those outside them all.
	Spans   []Span
	Negated bool
	Null    bool // whether null matches
}

// Extent describes the tests, unless they depend on more than their input's order.
func (t *Tests) Extent() (Extent, bool) {
	extent := Extent{Negated: t.negated || t.Any()}
	for _, test := range t.tests {
		if test.compared != nil {
			extent.Spans = append(extent.Spans, test.compared...)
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
	_, err := Evaluate(feel.Env{}, nil, func(s *Scope) feel.Value {
		extent.Null = t.Match(s, feel.Value{})
		return feel.Value{}
	})
	return extent, err == nil
}

func appendSpans(spans []Span, v feel.Value) ([]Span, bool) {
	scalar := func(v feel.Value) bool { return values.Ordered(v.Kind()) || v.Kind() == feel.KindBoolean }
	r, isRange := values.As[*values.Range](v)
	switch {
	case values.IsNull(v):
		return spans, true
	case !isRange:
		return append(spans, Span{v, v, true, true}), scalar(v)
	case r.Operator == "!=":
		return append(spans, Span{High: r.Start}, Span{Low: r.Start}), scalar(r.Start)
	case r.Operator == "=":
		return append(spans, Span{r.Start, r.End, true, true}), scalar(r.Start)
	}
	bounded := (r.NoStart() || values.Ordered(r.Start.Kind())) && (r.NoEnd() || values.Ordered(r.End.Kind()))
	return append(spans, Span{r.Start, r.End, r.StartIncluded, r.EndIncluded}), bounded
}

// comparedSpans describes a test that only compares "?" with constants, such as `? >= 1 and ? < 5`.
// It gives nil for any other. For an input that can be compared with those constants, the test is never null.
func comparedSpans(node syntax.Node) []Span {
	switch x := node.(type) {
	case *syntax.Between:
		return bothBounds(comparisonSpans(x.X, ">=", x.Low), comparisonSpans(x.X, "<=", x.High))
	case *syntax.Binary:
		switch x.Operator {
		case "and":
			return bothBounds(comparedSpans(x.X), comparedSpans(x.Y))
		case "or":
			if a, b := comparedSpans(x.X), comparedSpans(x.Y); a != nil && b != nil {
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

func isInput(node syntax.Node) bool {
	name, isName := node.(*syntax.Name)
	return isName && name.Name == "?"
}

func mirrored(operator string) string {
	switch operator[0] {
	case '<':
		return ">" + operator[1:]
	case '>':
		return "<" + operator[1:]
	}
	return operator
}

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

// bothBounds joins a lower bound and an upper one, in either order.
func bothBounds(a, b []Span) []Span {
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
	return []Span{{from.Low, to.High, from.LowIncluded, to.HighIncluded}}
}
