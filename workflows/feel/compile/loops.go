package compile

import (
	"iter"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

func (l *lowering) filter(x *syntax.Filter) ast.Expr {
	list := l.expression(x.X)
	condition, cost := l.measured(x.Condition)
	return l.form("filter", func(s *Scope, operands []step) values.Value {
		source := s.eval(operands[0])
		if values.IsNull(source) {
			return source
		}
		return filter(s, values.AsList(source), operands[1], cost)
	}, list, condition)
}

// filter selects by index if the condition turns out to be a number.
func filter(s *Scope, items []values.Value, condition step, cost int) values.Value {
	if len(items) == 0 {
		if v := s.With("item", values.Value{}).eval(condition); v.Kind() == values.KindNumber {
			return s.Run.Charge(index(items, v))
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
			return s.Run.Charge(index(items, v))
		case isNeitherBooleanNorNull(v):
			return s.Run.Charge(values.NotBoolean(v))
		}
	}
	return s.Run.Admit(values.List(kept))
}

func index(items []values.Value, position values.Value) values.Value {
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
	body, cost := l.measured(x.Body)
	compiled := loop{Loop: x, costs: append(costs[1:], cost)}
	if x.Keyword == "for" {
		return l.form("for", compiled.collect, append(operands, body)...)
	}
	return l.form(x.Keyword, compiled.quantify, append(operands, body)...)
}

func (l loop) collect(s *Scope, operands []step) values.Value {
	var results []values.Value
	size := 0
	failure, _ := l.each(s, operands, 0, func(inner *Scope, body step) bool {
		if l.UsesPartial {
			s.Run.Spend(len(results) / 8)
			inner = inner.With("partial", s.Run.Admit(values.List(results)))
		}
		result := inner.eval(body)
		size += values.Size(result)
		s.Run.AdmitSize(size)
		results = append(results, result)
		return true
	})
	if values.Reason(failure) != "" {
		return failure
	}
	return s.Run.Admit(values.List(results))
}

func (l loop) quantify(s *Scope, operands []step) values.Value {
	decisive := l.Keyword == "some"
	result := values.Bool(!decisive)
	failure, _ := l.each(s, operands, 0, func(inner *Scope, body step) bool {
		v := inner.eval(body)
		if isNeitherBooleanNorNull(v) {
			result = s.Run.Charge(values.NotBoolean(v))
			return false
		}
		result = s.Run.Charge(values.Junction(decisive, result, v))
		return result != values.Bool(decisive)
	})
	if values.Reason(failure) != "" {
		return failure
	}
	return result
}

// each visits every combination of the iterators from the given one on, until
// visit returns false. A domain that cannot be looped over stops it too, and
// its null is the failure.
func (l loop) each(s *Scope, operands []step, level int, visit func(*Scope, step) bool) (failure values.Value, stopped bool) {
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
		return s.Run.Charge(failure), true
	}
	for v := range domain {
		s.Run.Spend(2 + l.costs[level] + values.ScalarCost(v))
		failure, stopped = l.each(s.With(l.Iterators[level].Name, v), operands, level+1, visit)
		if stopped {
			break
		}
	}
	return failure, stopped
}

func itemsOf(domain values.Value) (iter.Seq[values.Value], values.Value) {
	switch domain.Kind() {
	case values.KindNull:
		return nil, values.Blame([]values.Value{domain}, "cannot loop over null")
	case values.KindRange:
		r, _ := values.As[*values.Range](domain)
		return within(r)
	}
	return slices.Values(values.AsList(domain)), values.Value{}
}

// within counts up through what a range includes.
func within(r *values.Range) (iter.Seq[values.Value], values.Value) {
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

// countFrom counts up or down through whole numbers or days, both ends included.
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
		return nil, values.Blame([]values.Value{from, to}, "cannot count from %s to %s; both must be dates, or whole numbers below 2^63",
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
