package values

import (
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// SeriesCost is the number of steps that a logarithm, a root or an exponential counts as.
const SeriesCost = 4000

// wideContext returns a context with more digits and a larger range than decimal128, for
// intermediate results.
func wideContext() *apd.Context {
	return &apd.Context{
		Precision:   Digits + 16,
		MaxExponent: 4 * maxExponent,
		MinExponent: 4 * minExponent,
		Rounding:    apd.RoundHalfEven,
		Traps:       apd.DefaultTraps,
	}
}

// Power is the operator **.
func Power(run *Run, a, b Value) Value {
	base, aIsNumber := Decimal(a)
	exponent, bIsNumber := Decimal(b)
	switch {
	case !aIsNumber || !bIsNumber:
		return PropagateNull([]Value{a, b}, "cannot raise %s to the power of %s", Describe(a), Describe(b))
	case exponent.IsZero():
		return Int(1)
	case base.IsZero() && exponent.Negative:
		return Nullf("cannot divide by zero")
	case base.IsZero():
		return a
	case base.Negative && exponent.Exponent < 0:
		return Nullf("a negative number has no power %s", Brief(b))
	}
	if n, ok := b.AsInt(); ok && n > -1e9 && n < 1e9 {
		run.Spend(20 * bits.Len64(uint64(max(n, -n))))
		return integerPower(base, n)
	}
	run.Spend(2 * SeriesCost)
	var logarithm apd.Decimal
	calc := apd.MakeErrDecimal(wideContext())
	calc.Mul(&logarithm, calc.Ln(&logarithm, logarithm.Abs(base)), exponent)
	if calc.Err() != nil {
		return outOfRange()
	}
	result := Exp(&logarithm)
	if base.Negative && exponent.Exponent == 0 && exponent.Coeff.Bit(0) == 1 {
		return Negate(result)
	}
	return result
}

// integerPower computes base to the power n by repeated squaring. It stops as soon as the result is
// out of range.
func integerPower(base *apd.Decimal, n int64) Value {
	calc := apd.MakeErrDecimal(wideContext())
	result := apd.New(1, 0)
	square := new(apd.Decimal).Set(base)
	for rest := max(n, -n); rest > 0 && calc.Err() == nil; rest >>= 1 {
		if rest&1 == 1 {
			calc.Mul(result, result, square)
		}
		if rest > 1 {
			calc.Mul(square, square, square)
		}
	}
	if n < 0 {
		calc.Quo(result, apd.New(1, 0), result)
	}
	if calc.Err() == nil {
		return Number(result)
	}
	// The result either overflowed, or is too close to zero to represent.
	if grows := square.Abs(base).Cmp(apd.New(1, 0)) > 0; grows == (n > 0) {
		return outOfRange()
	}
	return Int(0)
}

// Exp returns e to the power of x.
func Exp(x *apd.Decimal) Value {
	// The series is slow for a large x, so take out whole powers of ten: e^x = 10^k * e^(x - k ln 10).
	const beyondRange = 15000
	var k, rest apd.Decimal
	if rest.Abs(x).Cmp(apd.New(beyondRange, 0)) > 0 {
		if x.Negative {
			return Int(0)
		}
		return outOfRange()
	}
	if x.NumDigits()+int64(x.Exponent) < -2*Digits {
		return Int(1)
	}
	ln10, _, _ := apd.NewFromString("2.302585092994045684017991454684364207601101488628772976033")
	calc := apd.MakeErrDecimal(wideContext())
	calc.QuoInteger(&k, x, ln10)
	calc.Sub(&rest, x, calc.Mul(&rest, &k, ln10))
	result := calc.Exp(new(apd.Decimal), &rest)
	result.Exponent += int32(calc.Int64(&k))
	if calc.Err() != nil {
		return outOfRange()
	}
	return Number(result)
}

// Ln returns the natural logarithm of a positive x.
func Ln(x *apd.Decimal) Value {
	var result apd.Decimal
	if _, err := wideContext().Ln(&result, x); err != nil {
		return outOfRange()
	}
	return Number(&result)
}
