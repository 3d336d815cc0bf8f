package values

import (
	"math"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/cel-go/common/types"
)

// decimalOperation is a method of apd.Context that takes two operands, such as Add.
type decimalOperation func(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

// applyToNumbers applies an operation to a and b. It reports false unless both are numbers.
func applyToNumbers(operation decimalOperation, a, b Value) (Value, bool) {
	if a.Kind() != KindNumber || b.Kind() != KindNumber {
		return Value{}, false
	}
	x, _ := Decimal(a)
	y, _ := Decimal(b)
	var result apd.Decimal
	if _, err := operation(Decimal128, &result, x, y); err != nil {
		return outOfRange(), true
	}
	return Number(&result), true
}

// smallInts returns a and b as integers if both fit in 32 bits, so that their sum and product
// cannot overflow.
func smallInts(a, b Value) (x, y int64, ok bool) {
	x, xOK := a.AsInt()
	y, yOK := b.AsInt()
	return x, y, xOK && yOK && min(x, y) >= math.MinInt32 && max(x, y) <= math.MaxInt32
}

// Cost returns the number of steps that an operator counts for reading the operand v, in addition
// to the operator's own step.
func Cost(v Value) int {
	switch v.cel.(type) {
	case types.Int, types.Bool:
		return 0
	case *decimal, *Moment, *Duration:
		return ScalarCost(v)
	}
	return Size(v) - 1
}

// ScalarCost returns the Cost of a number or a temporal value, and zero for any other value.
func ScalarCost(v Value) int {
	switch x := v.cel.(type) {
	case *decimal:
		// Adding numbers of very different sizes lines up all the digits between them.
		return 4 + int(max(x.d.Exponent, -x.d.Exponent))/8
	case *Moment:
		return 2
	case *Duration:
		return 6
	}
	return 0
}

// Add is the operator +.
func Add(a, b Value) Value {
	if x, y, ok := smallInts(a, b); ok {
		return Int(x + y)
	}
	if sum, ok := applyToNumbers((*apd.Context).Add, a, b); ok {
		return sum
	}
	if x, ok := a.AsString(); ok {
		if y, ok := b.AsString(); ok {
			return String(x + y)
		}
	}
	if sum, ok := addDuration(a, b); ok {
		return sum
	}
	if sum, ok := addDuration(b, a); ok {
		return sum
	}
	return PropagateNull([]Value{a, b}, "cannot add %s and %s", Describe(a), Describe(b))
}

// addDuration adds a duration to another duration, a date or a time. It reports false if FEEL does
// not define that sum.
func addDuration(to, duration Value) (Value, bool) {
	d, ok := As[*Duration](duration)
	if !ok {
		return Value{}, false
	}
	switch x := to.cel.(type) {
	case *Duration:
		return newDuration(x.Kind, x.Units+d.Units, x.Nanos+d.Nanos), x.Kind == d.Kind
	case *Moment:
		if d.Kind == KindMonthDuration {
			return x.addMonths(d.Units), x.Kind != KindTime
		}
		return x.addSeconds(d.Units, d.Nanos), true
	}
	return Value{}, false
}

// addMonths adds months to a date. It keeps the day of the month, or takes the last day if the new
// month is shorter.
func (m *Moment) addMonths(months int64) Value {
	total := int64(m.Wall.Year())*12 + int64(m.Wall.Month()) - 1 + months
	year := total / 12
	month := total % 12
	if month < 0 {
		year--
		month += 12
	}
	date := NewDate(year, month+1, min(int64(m.Wall.Day()), daysIn(year%400, month+1)))
	if d, ok := As[*Moment](date); ok {
		return NewMoment(m.Kind, d.Wall.Add(m.SinceMidnight()), m.Zone)
	}
	return date
}

// addSeconds adds a days and time duration. A time wraps around at midnight, and a date and time
// follows the offset changes of its zone.
func (m *Moment) addSeconds(seconds, nanos int64) Value {
	if m.Kind == KindTime {
		seconds %= secondsPerDay
	}
	shift := func(t time.Time) time.Time {
		return time.Unix(t.Unix()+seconds, int64(t.Nanosecond())+nanos).UTC()
	}
	if m.Kind == KindDateTime {
		return AtInstant(shift(m.Instant()), m.Zone)
	}
	return NewMoment(m.Kind, shift(m.Wall), m.Zone)
}

// Subtract is the operator -.
func Subtract(a, b Value) Value {
	if x, y, ok := smallInts(a, b); ok {
		return Int(x - y)
	}
	if difference, ok := applyToNumbers((*apd.Context).Sub, a, b); ok {
		return difference
	}
	if _, ok := As[*Duration](b); ok {
		if difference, ok := addDuration(a, Negate(b)); ok {
			return difference
		}
	}
	x, aIsMoment := As[*Moment](DateToDateTime(a))
	y, bIsMoment := As[*Moment](DateToDateTime(b))
	if aIsMoment && bIsMoment && x.Kind == y.Kind {
		if x.Zone.Known != y.Zone.Known {
			return Nullf("cannot subtract %s from %s, because only one has a zone", Brief(b), Brief(a))
		}
		to := x.Instant()
		from := y.Instant()
		return Seconds(to.Unix()-from.Unix(), int64(to.Nanosecond()-from.Nanosecond()))
	}
	return PropagateNull([]Value{a, b}, "cannot subtract %s from %s", Describe(b), Describe(a))
}

// Negate is the unary operator -.
func Negate(v Value) Value {
	if d, ok := As[*Duration](v); ok {
		return newDuration(d.Kind, -d.Units, -d.Nanos)
	}
	if v.Kind() == KindNumber {
		return Subtract(Int(0), v)
	}
	return PropagateNull([]Value{v}, "cannot negate %s", Describe(v))
}

// scaleDuration multiplies or divides a duration by a number. It reports false for operands of
// other kinds.
func scaleDuration(operation decimalOperation, duration, number Value) (Value, bool) {
	d, isDuration := As[*Duration](duration)
	n, isNumber := Decimal(number)
	if !isDuration || !isNumber {
		return Value{}, false
	}
	var amount apd.Decimal
	if _, err := operation(Decimal128, &amount, d.amount(), n); err != nil {
		return durationTooLong(), true
	}
	return durationOf(d.Kind, &amount), true
}

// Multiply is the operator *.
func Multiply(a, b Value) Value {
	if x, y, ok := smallInts(a, b); ok {
		return Int(x * y)
	}
	if product, ok := applyToNumbers((*apd.Context).Mul, a, b); ok {
		return product
	}
	if product, ok := scaleDuration((*apd.Context).Mul, a, b); ok {
		return product
	}
	if product, ok := scaleDuration((*apd.Context).Mul, b, a); ok {
		return product
	}
	return PropagateNull([]Value{a, b}, "cannot multiply %s by %s", Describe(a), Describe(b))
}

// Divide is the operator /.
func Divide(a, b Value) Value {
	if x, ok := As[*Duration](a); ok && a.Kind() == b.Kind() {
		y, _ := As[*Duration](b)
		a = Number(x.amount())
		b = Number(y.amount())
	}
	if n, ok := b.AsInt(); ok && n == 0 {
		return PropagateNull([]Value{a}, "cannot divide by zero")
	}
	if x, y, ok := smallInts(a, b); ok && x%y == 0 {
		return Int(x / y)
	}
	if quotient, ok := applyToNumbers((*apd.Context).Quo, a, b); ok {
		return quotient
	}
	if quotient, ok := scaleDuration((*apd.Context).Quo, a, b); ok {
		return quotient
	}
	return PropagateNull([]Value{a, b}, "cannot divide %s by %s", Describe(a), Describe(b))
}
