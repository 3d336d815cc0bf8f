package builtins

import (
	"cmp"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// edge is one end of a range, or a point. An end that is excluded from its range lies just before
// or after its value, so that Allen's interval relations become plain comparisons.
type edge struct {
	at       value
	nudge    int // -1 just before, 1 just after
	infinite int // -1 or 1 where the range has no such end
}

// span is a range or a point, as its two edges.
type span struct{ start, end edge }

// spanOf returns the edges of a range. Any other value is a point, whose two edges are the same.
func spanOf(v value) span {
	r, isRange := values.As[*values.Range](v)
	if !isRange {
		return span{edge{at: v}, edge{at: v}}
	}
	s := span{edge{at: r.Start}, edge{at: r.End}}
	if !r.StartIncluded {
		s.start.nudge = 1
	}
	if !r.EndIncluded {
		s.end.nudge = -1
	}
	if r.NoStart() {
		s.start.infinite = -1
	}
	if r.NoEnd() {
		s.end.infinite = 1
	}
	return s
}

// edgeOrders holds the result of comparing each end of one span with each end of another. For
// example, endStart compares the end of the first with the start of the second.
type edgeOrders struct{ startStart, startEnd, endStart, endEnd int }

// compareSpans compares the ends of a and b, and reports whether they were all comparable.
func compareSpans(a, b span) (o edgeOrders, allOK bool) {
	allOK = true
	compare := func(x, y edge) int {
		if x.infinite != 0 || y.infinite != 0 {
			return cmp.Compare(x.infinite, y.infinite)
		}
		order, ok := values.Compare(x.at, y.at)
		allOK = allOK && ok
		return cmp.Or(order, cmp.Compare(x.nudge, y.nudge))
	}
	o = edgeOrders{
		startStart: compare(a.start, b.start),
		startEnd:   compare(a.start, b.end),
		endStart:   compare(a.end, b.start),
		endEnd:     compare(a.end, b.end),
	}
	return o, allOK
}

// defineRanges adds range(), and the relations between ranges and points.
func defineRanges(l library) {
	const (
		point        = ": number|string|date|time|date and time|days and time duration|years and months duration"
		twoPoints    = "point1" + point + ", point2" + point
		pointInRange = "point" + point + ", range: range"
		rangeAtPoint = "range: range, point" + point
		twoRanges    = "range1: range, range2: range"
	)
	// define adds a relation and, under the second name, its converse.
	define := func(name, converse string, holds func(edgeOrders) bool, forms ...string) {
		for _, form := range forms {
			l.define(name+"("+form+")", relation(holds, 0, 1))
			switch form {
			case pointInRange:
				form = rangeAtPoint
			case rangeAtPoint:
				form = pointInRange
			}
			if converse != "" {
				l.define(converse+"("+form+")", relation(holds, 1, 0))
			}
		}
	}
	define("before", "after", func(o edgeOrders) bool { return o.endStart < 0 }, twoPoints, pointInRange, rangeAtPoint, twoRanges)
	define("meets", "met by", func(o edgeOrders) bool { return o.endStart == 0 }, twoRanges)
	define("overlaps", "", func(o edgeOrders) bool { return o.endStart >= 0 && o.startEnd <= 0 }, twoRanges)
	define("overlaps before", "overlaps after", func(o edgeOrders) bool {
		return o.startStart < 0 && o.endStart >= 0 && o.endEnd <= 0
	}, twoRanges)
	define("finishes", "finished by", func(o edgeOrders) bool { return o.endEnd == 0 && o.startStart >= 0 }, pointInRange, twoRanges)
	define("during", "includes", func(o edgeOrders) bool { return o.startStart >= 0 && o.endEnd <= 0 }, pointInRange, twoRanges)
	define("starts", "started by", func(o edgeOrders) bool { return o.startStart == 0 && o.endEnd <= 0 }, pointInRange, twoRanges)
	define("coincides", "", func(o edgeOrders) bool { return o.startStart == 0 && o.endEnd == 0 }, twoPoints, twoRanges)
	l.define("range(from: string)", parseRange)
}

// relation returns the body of a relation between ranges or points, such as before. The numbers
// first and second are the indexes of its operands among the arguments.
func relation(holds func(edgeOrders) bool, first, second int) body {
	return withReadCost(func(a []value) value {
		o, ok := compareSpans(spanOf(a[first]), spanOf(a[second]))
		for _, arg := range a {
			if r, isRange := values.As[*values.Range](arg); isRange && r.Operator == "!=" {
				ok = false
			}
		}
		if !ok {
			return values.Nullf("cannot compare %s with %s", values.Describe(a[0]), values.Describe(a[1]))
		}
		return values.Bool(holds(o))
	})
}

// parseRange implements range(from), which parses text such as "[1..5)".
func parseRange(run *values.Run, a []value) value {
	run.Spend(20 + 2*len(text(a[0])))
	tree, _, _ := syntax.Parse(strings.TrimSpace(text(a[0])), syntax.Known{})
	if interval, ok := tree.(*syntax.Interval); ok {
		start := literalValue(interval.Start)
		end := literalValue(interval.End)
		if values.IsTrue(values.LessOrEqual(start, end)) {
			return values.Interval(start, end, interval.StartIncluded, interval.EndIncluded)
		}
	}
	return values.Nullf(`%s is not a range such as "[1..5)", from a literal up to another of its kind`, values.Brief(a[0]))
}

// literalValue returns the value of a literal, which includes calls such as date("..."), and null
// for any other node.
func literalValue(node syntax.Node) value {
	switch x := node.(type) {
	case *syntax.Literal:
		return x.Value
	case *syntax.Temporal:
		return values.ParseTemporal(x.Text)
	case *syntax.Call:
		v, _ := TemporalLiteral(x)
		return v
	}
	return value{}
}

// TemporalLiteral returns the value of a call that DMN's grammar counts as a
// literal: date, time, date and time or duration, of one string literal.
func TemporalLiteral(call *syntax.Call) (values.Value, bool) {
	name, isName := call.Callee.(*syntax.Name)
	if !isName || len(call.Args) != 1 || call.Names != nil {
		return value{}, false
	}
	literal, isLiteral := call.Args[0].(*syntax.Literal)
	if !isLiteral || literal.Value.Kind() != values.KindString {
		return value{}, false
	}
	switch name.Name {
	case "date":
		return values.ParseDate(text(literal.Value)), true
	case "time":
		return values.ParseTime(text(literal.Value)), true
	case "date and time":
		return values.ParseDateTime(text(literal.Value)), true
	case "duration":
		return values.ParseDuration(text(literal.Value)), true
	}
	return value{}, false
}
