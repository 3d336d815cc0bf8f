package values

import (
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// SeriesCost is the number of steps that a logarithm, a root or an exponential counts as.
const SeriesCost = 4000

// wide has guard digits and room beyond decimal128, for results that are rounded to it afterwards.
func wide() *apd.Context {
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
		return Blame([]Value{a, b}, "cannot raise %s to the power of %s", Describe(a), Describe(b))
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
		return wholePower(base, n)
	}
	run.Spend(2 * SeriesCost)
	var logarithm apd.Decimal
	steps := apd.MakeErrDecimal(wide())
	steps.Mul(&logarithm, steps.Ln(&logarithm, logarithm.Abs(base)), exponent)
	if steps.Err() != nil {
		return outOfRange()
	}
	result := Exp(&logarithm)
	if base.Negative && exponent.Exponent == 0 && exponent.Coeff.Bit(0) == 1 {
		return Negate(result)
	}
	return result
}

// wholePower squares and multiplies, and gives up as soon as the result is out of range.
func wholePower(base *apd.Decimal, n int64) Value {
	steps := apd.MakeErrDecimal(wide())
	result := apd.New(1, 0)
	square := new(apd.Decimal).Set(base)
	for rest := max(n, -n); rest > 0 && steps.Err() == nil; rest >>= 1 {
		if rest&1 == 1 {
			steps.Mul(result, result, square)
		}
		if rest > 1 {
			steps.Mul(square, square, square)
		}
	}
	if n < 0 {
		steps.Quo(result, apd.New(1, 0), result)
	}
	if steps.Err() == nil {
		return Number(result)
	}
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
	steps := apd.MakeErrDecimal(wide())
	steps.QuoInteger(&k, x, ln10)
	steps.Sub(&rest, x, steps.Mul(&rest, &k, ln10))
	result := steps.Exp(new(apd.Decimal), &rest)
	result.Exponent += int32(steps.Int64(&k))
	if steps.Err() != nil {
		return outOfRange()
	}
	return Number(result)
}

// Ln returns the natural logarithm of a positive x.
func Ln(x *apd.Decimal) Value {
	var result apd.Decimal
	if _, err := wide().Ln(&result, x); err != nil {
		return outOfRange()
	}
	return Number(&result)
}
