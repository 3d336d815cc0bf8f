package values

import (
	"cmp"

	"github.com/google/cel-go/common/types"
)

// IsOrdered reports whether < applies to values of a kind.
func IsOrdered(k Kind) bool {
	return k == KindNumber || k == KindString || k >= KindDate && k <= KindMonthDuration
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b. It reports false for
// different kinds, for kinds without an order, and for a local time and one with a zone.
func Compare(a, b Value) (order int, ok bool) {
	switch x := a.cel.(type) {
	case types.Int:
		if y, ok := b.cel.(types.Int); ok {
			return cmp.Compare(x, y), true
		}
		if y, ok := b.cel.(*decimal); ok {
			return -y.compareInt(int64(x)), true
		}
	case *decimal:
		if y, ok := b.cel.(types.Int); ok {
			return x.compareInt(int64(y)), true
		}
		if y, ok := b.cel.(*decimal); ok {
			return x.d.Cmp(&y.d), true
		}
	case types.String:
		if y, ok := b.cel.(types.String); ok {
			return cmp.Compare(x, y), true
		}
	case *Moment:
		if y, ok := b.cel.(*Moment); ok && x.Kind == y.Kind && x.Zone.Known == y.Zone.Known {
			// DMN gives times a value in whole seconds.
			return cmp.Compare(x.Instant().Unix(), y.Instant().Unix()), true
		}
	case *Duration:
		if y, ok := b.cel.(*Duration); ok && x.Kind == y.Kind {
			return cmp.Or(cmp.Compare(x.Units, y.Units), cmp.Compare(x.Nanos, y.Nanos)), true
		}
	}
	return 0, false
}

// compareInt compares x with n, without allocating in the common case.
func (x *decimal) compareInt(n int64) int {
	// A typical decimal has few digits and a fraction, so it never equals n and its integer part
	// decides.
	if x.d.Exponent < 0 && x.d.Exponent >= -18 && x.d.Coeff.IsInt64() {
		integerPart := x.d.Coeff.Int64()
		for range -x.d.Exponent {
			integerPart /= 10
		}
		if x.d.Negative {
			return cmp.Or(cmp.Compare(-integerPart, n), -1)
		}
		return cmp.Or(cmp.Compare(integerPart, n), 1)
	}
	var other decimal
	return x.d.Cmp(other.d.SetInt64(n))
}

// equals implements FEEL's =. If ok is false, the values cannot be compared and the result of = is
// null.
func equals(a, b Value) (equal, ok bool) {
	if order, ok := Compare(a, b); ok {
		return order == 0, true
	}
	kind := a.Kind()
	if other := b.Kind(); kind != other {
		return false, kind == KindNull || other == KindNull
	}
	switch x := a.cel.(type) {
	case *list:
		items := b.Items()
		equal = len(x.items) == len(items)
		for i := 0; equal && i < len(items); i++ {
			equal = x.items[i].Equal(items[i])
		}
		return equal, true
	case *context:
		equal = len(x.entries) == len(b.Entries())
		for i := 0; equal && i < len(x.entries); i++ {
			other, found := b.Get(x.entries[i].Name)
			equal = found && x.entries[i].Value.Equal(other)
		}
		return equal, true
	case *Range:
		y, _ := As[*Range](b)
		return x.Operator == y.Operator && x.StartIncluded == y.StartIncluded && x.EndIncluded == y.EndIncluded &&
			x.Start.Equal(y.Start) && x.End.Equal(y.End), true
	case *Function:
		y, _ := As[*Function](b)
		return x == y || x.lacksBody() && y.lacksBody() && x.String() == y.String(), true
	case *Moment:
		return false, false
	}
	return kind == KindNull || a.cel == b.cel, true
}

// incomparable returns a null whose reason says why a and b cannot be compared.
func incomparable(a, b Value) Value {
	if a.Kind() == b.Kind() && IsOrdered(a.Kind()) {
		return Nullf("cannot compare %s with %s, because only one has a zone", Brief(a), Brief(b))
	}
	return PropagateNull([]Value{a, b}, "cannot compare %s with %s", Describe(a), Describe(b))
}

// Equals is the operator =.
func Equals(a, b Value) Value {
	if equal, ok := equals(a, b); ok {
		return Bool(equal)
	}
	return incomparable(a, b)
}

// NotEquals is the operator !=.
func NotEquals(a, b Value) Value {
	if equal, ok := equals(a, b); ok {
		return Bool(!equal)
	}
	return incomparable(a, b)
}

// Less is the operator <.
func Less(a, b Value) Value {
	if order, ok := Compare(a, b); ok {
		return Bool(order < 0)
	}
	return incomparable(a, b)
}

// LessOrEqual is the operator <=.
func LessOrEqual(a, b Value) Value {
	if order, ok := Compare(a, b); ok {
		return Bool(order <= 0)
	}
	return incomparable(a, b)
}

// Greater is the operator >.
func Greater(a, b Value) Value {
	if order, ok := Compare(a, b); ok {
		return Bool(order > 0)
	}
	return incomparable(a, b)
}

// GreaterOrEqual is the operator >=.
func GreaterOrEqual(a, b Value) Value {
	if order, ok := Compare(a, b); ok {
		return Bool(order >= 0)
	}
	return incomparable(a, b)
}

// AndOr implements FEEL's three-valued "or" if decisive is true, and "and" if it is false. If
// either operand equals decisive, that is the result. Otherwise an operand that is not a boolean
// makes the result null.
func AndOr(decisive bool, a, b Value) Value {
	x, aIsBool := a.AsBool()
	y, bIsBool := b.AsBool()
	switch {
	case aIsBool && x == decisive, bIsBool && y == decisive:
		return Bool(decisive)
	case !aIsBool:
		return NotBoolean(a)
	case !bIsBool:
		return NotBoolean(b)
	}
	return a
}

// Not negates a boolean.
func Not(v Value) Value {
	if b, ok := v.AsBool(); ok {
		return Bool(!b)
	}
	return NotBoolean(v)
}

// NotBoolean returns the null that results when a boolean was needed and v was found.
func NotBoolean(v Value) Value {
	return PropagateNull([]Value{v}, "expected true or false, but found %s", Describe(v))
}
