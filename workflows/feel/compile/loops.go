package compile

import (
	"iter"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// filter lowers list[condition].
func (l *lowering) filter(x *syntax.Filter) ast.Expr {
	list := l.expression(x.X)
	condition, cost := l.lowerWithCost(x.Condition)
	return l.customCall("filter", func(s *Scope, operands []planNode) values.Value {
		source := s.eval(operands[0])
		if values.IsNull(source) {
			return source
		}
		return applyFilter(s, values.AsList(source), operands[1], cost)
	}, list, condition)
}

// applyFilter returns the items for which the condition is true. If the condition evaluates to a
// number, it returns the item at that position instead. Each evaluation of the condition counts
// cost steps.
func applyFilter(s *Scope, items []values.Value, condition planNode, cost int) values.Value {
	if len(items) == 0 {
		if v := s.With("item", values.Value{}).eval(condition); v.Kind() == values.KindNumber {
			return s.Run.SpendIfNull(itemAt(items, v))
		}
	}
	var kept []values.Value
	for i, item := range items {
		s.Run.Spend(1 + cost)
		inner := s.With("item", item)
		if item.Kind() == values.KindContext {
			inner.variables = item
		}
		switch v := inner.eval(condition); {
		case values.IsTrue(v):
			kept = append(kept, item)
		case i == 0 && v.Kind() == values.KindNumber:
			return s.Run.SpendIfNull(itemAt(items, v))
		case isNeitherBooleanNorNull(v):
			return s.Run.SpendIfNull(values.NotBoolean(v))
		}
	}
	return s.Run.CheckLimits(values.List(kept))
}

// itemAt returns the item at a position that counts from 1, or back from -1.
func itemAt(items []values.Value, position values.Value) values.Value {
	n, _ := position.AsInt()
	if n < 0 {
		n += int64(len(items)) + 1
	}
	if n < 1 || n > int64(len(items)) {
		return values.Nullf("a list of %d has no item %s; the first is 1 and the last is -1", len(items), values.Brief(position))
	}
	return items[n-1]
}

// loop is a for, some or every. Its operands are each iterator's domain and
// upper bound in turn, and last the body.
type loop struct {
	*syntax.Loop
	// costs holds, for each iterator, the steps of what runs once for each of its values.
	costs []int
}

// loop lowers a for, some or every.
func (l *lowering) loop(x *syntax.Loop) ast.Expr {
	var operands []ast.Expr
	var costs []int
	for _, iterator := range x.Iterators {
		before := l.lastID
		operands = append(operands, l.expression(iterator.Domain))
		if iterator.To != nil {
			operands = append(operands, l.expression(iterator.To))
		}
		costs = append(costs, int(l.lastID-before))
	}
	body, cost := l.lowerWithCost(x.Body)
	compiled := loop{Loop: x, costs: append(costs[1:], cost)}
	if x.Keyword == "for" {
		return l.customCall("for", compiled.evalFor, append(operands, body)...)
	}
	return l.customCall(x.Keyword, compiled.evalQuantifier, append(operands, body)...)
}

// evalFor evaluates a "for": it returns the list of the body's values.
func (l loop) evalFor(s *Scope, operands []planNode) values.Value {
	var results []values.Value
	size := 0
	failure, _ := l.iterate(s, operands, 0, func(inner *Scope, body planNode) bool {
		if l.UsesPartial {
			s.Run.Spend(len(results) / 8)
			inner = inner.With("partial", s.Run.CheckLimits(values.List(results)))
		}
		result := inner.eval(body)
		size += values.Size(result)
		s.Run.CheckSize(size)
		results = append(results, result)
		return true
	})
	if values.Reason(failure) != "" {
		return failure
	}
	return s.Run.CheckLimits(values.List(results))
}

// evalQuantifier evaluates a "some" or an "every". It stops at the first value of the body that
// decides the result.
func (l loop) evalQuantifier(s *Scope, operands []planNode) values.Value {
	decisive := l.Keyword == "some"
	result := values.Bool(!decisive)
	failure, _ := l.iterate(s, operands, 0, func(inner *Scope, body planNode) bool {
		v := inner.eval(body)
		if isNeitherBooleanNorNull(v) {
			result = s.Run.SpendIfNull(values.NotBoolean(v))
			return false
		}
		result = s.Run.SpendIfNull(values.AndOr(decisive, result, v))
		return result != values.Bool(decisive)
	})
	if values.Reason(failure) != "" {
		return failure
	}
	return result
}

// iterate calls visit for every combination of values of the iterators from level on, until visit
// returns false. It also stops at a domain that cannot be iterated, and then returns a null with
// the reason as failure.
func (l loop) iterate(s *Scope, operands []planNode, level int, visit func(*Scope, planNode) bool) (failure values.Value, stopped bool) {
	if level == len(l.Iterators) {
		return values.Value{}, !visit(s, operands[0])
	}
	var domain iter.Seq[values.Value]
	if from := s.eval(operands[0]); l.Iterators[level].To == nil {
		domain, failure = itemsOf(from)
		operands = operands[1:]
	} else {
		domain, failure = countFrom(from, s.eval(operands[1]))
		operands = operands[2:]
	}
	if domain == nil {
		return s.Run.SpendIfNull(failure), true
	}
	for v := range domain {
		s.Run.Spend(2 + l.costs[level] + values.ScalarCost(v))
		failure, stopped = l.iterate(s.With(l.Iterators[level].Name, v), operands, level+1, visit)
		if stopped {
			break
		}
	}
	return failure, stopped
}

// itemsOf returns the values that a loop over domain visits, or nil and a null with the reason.
func itemsOf(domain values.Value) (iter.Seq[values.Value], values.Value) {
	switch domain.Kind() {
	case values.KindNull:
		return nil, values.PropagateNull([]values.Value{domain}, "cannot loop over null")
	case values.KindRange:
		r, _ := values.As[*values.Range](domain)
		return rangeItems(r)
	}
	return slices.Values(values.AsList(domain)), values.Value{}
}

// rangeItems returns the integers or dates that a range includes, in ascending order, or nil and a
// null with the reason.
func rangeItems(r *values.Range) (iter.Seq[values.Value], values.Value) {
	all, failure := countFrom(r.Start, r.End)
	if all == nil {
		return nil, failure
	}
	if values.IsTrue(values.Less(r.End, r.Start)) {
		return nil, values.Nullf("the range %s ends before it starts; to count down, leave out the brackets", values.FromCEL(r))
	}
	return func(yield func(values.Value) bool) {
		for v := range all {
			if values.IsTrue(r.Includes(v)) && !yield(v) {
				return
			}
		}
	}, values.Value{}
}

// countFrom returns the integers or dates from one value up or down to another, both included. For
// values of other kinds it returns nil and a null with the reason.
func countFrom(from, to values.Value) (iter.Seq[values.Value], values.Value) {
	var stride values.Value
	_, fromIsInt := from.AsInt()
	_, toIsInt := to.AsInt()
	switch {
	case fromIsInt && toIsInt:
		stride = values.Int(1)
	case from.Kind() == values.KindDate && to.Kind() == values.KindDate:
		stride = values.Seconds(24*60*60, 0)
	default:
		return nil, values.PropagateNull([]values.Value{from, to}, "cannot count from %s to %s; both must be dates, or whole numbers below 2^63",
			values.Describe(from), values.Describe(to))
	}
	if values.IsTrue(values.Less(to, from)) {
		stride = values.Negate(stride)
	}
	return func(yield func(values.Value) bool) {
		for v := from; yield(v) && !v.Equal(to); {
			v = values.Add(v, stride)
		}
	}, values.Value{}
}
