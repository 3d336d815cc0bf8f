package values

// Range is an interval such as [1..5), or a comparison such as < 5.
type Range struct {
	opaque
	metrics
	// Operator is empty for an interval, and otherwise one of < <= > >= = !=.
	Operator                   string
	Start, End                 Value
	StartIncluded, EndIncluded bool
}

// Interval returns the range between two values.
func Interval(start, end Value, startIncluded, endIncluded bool) Value {
	for _, endpoint := range [...]Value{start, end} {
		if !IsNull(endpoint) && !IsOrdered(endpoint.Kind()) {
			return Nullf("a range cannot start or end at a %s", endpoint.Kind())
		}
	}
	if !IsNull(start) && !IsNull(end) && start.Kind() != end.Kind() {
		return Nullf("a range cannot run from a %s to a %s", start.Kind(), end.Kind())
	}
	return newRange(Range{Start: start, End: end, StartIncluded: startIncluded, EndIncluded: endIncluded})
}

// Comparison returns the range of the values x for which "x operator endpoint" holds.
func Comparison(operator string, endpoint Value) Value {
	r := Range{Operator: operator}
	switch operator {
	case "<", "<=":
		r.End = endpoint
		r.EndIncluded = operator == "<="
	case ">", ">=":
		r.Start = endpoint
		r.StartIncluded = operator == ">="
	case "=", "!=":
		r.Start = endpoint
		r.End = endpoint
		r.StartIncluded = operator == "="
		r.EndIncluded = operator == "="
	default:
		return Nullf("%q is not a comparison", operator)
	}
	return newRange(r)
}

// newRange computes the metrics of r and returns it as a value.
func newRange(r Range) Value {
	r.size = 1
	r.add(r.Start)
	r.add(r.End)
	return Value{&r}
}

// Endpoint returns the operand of a comparison.
func (r *Range) Endpoint() Value {
	if r.NoStart() {
		return r.End
	}
	return r.Start
}

// NoStart reports whether the range is unbounded below.
func (r *Range) NoStart() bool { return r.Operator == "<" || r.Operator == "<=" }

// NoEnd reports whether the range is unbounded above.
func (r *Range) NoEnd() bool { return r.Operator == ">" || r.Operator == ">=" }

// Includes returns whether x is in the range, or null if x cannot be compared with the endpoints.
func (r *Range) Includes(x Value) Value {
	switch r.Operator {
	case "=":
		return Equals(x, r.Start)
	case "!=":
		return NotEquals(x, r.Start)
	}
	fromStart := Bool(true)
	toEnd := Bool(true)
	switch {
	case r.StartIncluded:
		fromStart = GreaterOrEqual(x, r.Start)
	case !r.NoStart():
		fromStart = Greater(x, r.Start)
	}
	switch {
	case r.EndIncluded:
		toEnd = LessOrEqual(x, r.End)
	case !r.NoEnd():
		toEnd = Less(x, r.End)
	}
	if IsNull(toEnd) {
		return toEnd
	}
	if IsTrue(fromStart) {
		return toEnd
	}
	return fromStart
}

// Satisfies tests x against the value of a unary test: a range that must
// include it, a list that must hold it, or a value that must equal it.
func Satisfies(x, test Value) Value {
	switch t := test.cel.(type) {
	case *Range:
		if x.Kind() != KindRange {
			return t.Includes(x)
		}
	case *list:
		for _, item := range t.items {
			if r, ok := As[*Range](item); x.Equal(item) || ok && IsTrue(r.Includes(x)) {
				return Bool(true)
			}
		}
		return Bool(x.Equal(test))
	}
	return Equals(x, test)
}
