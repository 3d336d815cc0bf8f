package builtins

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineNumbers(l library) {
	l.define("decimal(n: number, scale: number)", rounding(apd.RoundHalfEven))
	l.define("floor(n: number, scale?: number)", rounding(apd.RoundFloor))
	l.define("ceiling(n: number, scale?: number)", rounding(apd.RoundCeiling))
	l.define("round up(n: number, scale?: number)", rounding(apd.RoundUp))
	l.define("round down(n: number, scale?: number)", rounding(apd.RoundDown))
	l.define("round half up(n: number, scale?: number)", rounding(apd.RoundHalfUp))
	l.define("round half down(n: number, scale?: number)", rounding(apd.RoundHalfDown))
	l.define("abs(n: number|days and time duration|years and months duration)", withReadCost(func(a []value) value {
		if d, isDuration := values.As[*values.Duration](a[0]); values.Sign(a[0]) < 0 || isDuration && d.IsNegative() {
			return values.Negate(a[0])
		}
		return a[0]
	}))
	l.define("modulo(dividend: number, divisor: number)", withReadCost(func(a []value) value { return modulo(a[0], a[1]) }))
	l.define("odd(number: number)", parity(1))
	l.define("even(number: number)", parity(0))
	l.define("sqrt(number: number)", sqrt)
	l.define("log(number: number)", func(run *values.Run, a []value) value {
		if values.Sign(a[0]) <= 0 {
			return values.Nullf("%s has no logarithm", a[0])
		}
		run.Spend(values.SeriesCost)
		return values.Ln(asDecimal(a[0]))
	})
	l.define("exp(number: number)", func(run *values.Run, a []value) value {
		run.Spend(values.SeriesCost)
		return values.Exp(asDecimal(a[0]))
	})
}

// asDecimal returns a number as a decimal, which the caller must not change.
func asDecimal(v value) *apd.Decimal {
	d, _ := values.Decimal(v)
	return d
}

// truncate drops the fraction of a number. It fails on other values, and beyond an int64.
func truncate(v value) (int64, bool) {
	if n, ok := v.AsInt(); ok || v.Kind() != values.KindNumber {
		return n, ok
	}
	return round(asDecimal(v), 0, apd.RoundDown).AsInt()
}

// The scales that decimal128 has.
const (
	minScale = -6111
	maxScale = 6176
)

// rounding returns the body of a function that rounds its first argument in this mode, to the scale
// in its second.
func rounding(mode apd.Rounder) body {
	return withReadCost(func(a []value) value {
		scale, ok := truncate(a[1])
		if !values.IsNull(a[1]) && (!ok || scale < minScale || scale > maxScale) {
			return values.Nullf("the scale %s is not from %d to %d", a[1], minScale, maxScale)
		}
		return round(asDecimal(a[0]), int32(scale), mode)
	})
}

// round rounds d to scale digits after the decimal point. A negative scale rounds to tens, hundreds
// and so on.
func round(d *apd.Decimal, scale int32, mode apd.Rounder) value {
	dropped := -scale - d.Exponent
	if dropped <= 0 {
		return values.Number(d)
	}
	// Dropping far more digits than there are is the same as dropping two more.
	var unit, rest apd.BigInt
	unit.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(min(dropped, values.Digits+2))), nil)
	result := apd.Decimal{Negative: d.Negative, Exponent: -scale}
	result.Coeff.QuoRem(&d.Coeff, &unit, &rest)
	if rest.Sign() != 0 && mode.ShouldAddOne(&result.Coeff, d.Negative, rest.Add(&rest, &rest).Cmp(&unit)) {
		result.Coeff.Add(&result.Coeff, apd.NewBigInt(1))
	}
	return values.Number(&result)
}

// modulo returns the remainder of a division, with the sign of the divisor.
func modulo(dividend, divisor value) value {
	if values.Sign(divisor) == 0 {
		return values.Nullf("cannot divide by zero")
	}
	var remainder value
	x, xIsInt := dividend.AsInt()
	if y, yIsInt := divisor.AsInt(); xIsInt && yIsInt {
		remainder = values.Int(x % y)
	} else {
		// The precision must hold every digit of the quotient, however far apart the exponents are.
		exact := apd.BaseContext.WithPrecision(2*maxScale + 2*values.Digits)
		var rest apd.Decimal
		if _, err := exact.Rem(&rest, asDecimal(dividend), asDecimal(divisor)); err != nil {
			return values.Nullf("cannot take %s modulo %s: %v", dividend, divisor, err)
		}
		remainder = values.Number(&rest)
	}
	if values.Sign(remainder)*values.Sign(divisor) < 0 {
		return values.Add(remainder, divisor)
	}
	return remainder
}

// parity returns the body of odd for the remainder 1, and of even for 0.
func parity(remainder int) body {
	return withReadCost(func(a []value) value {
		if !values.IsInteger(a[0]) {
			return values.Nullf("%s is not a whole number, so neither odd nor even", a[0])
		}
		return values.Bool(modulo(a[0], values.Int(2)).Equal(values.Int(remainder)))
	})
}

func sqrt(run *values.Run, a []value) value {
	if values.Sign(a[0]) < 0 {
		return values.Nullf("%s has no square root", a[0])
	}
	run.Spend(values.SeriesCost / 10)
	var root apd.Decimal
	if _, err := apd.BaseContext.WithPrecision(2*values.Digits).Sqrt(&root, asDecimal(a[0])); err != nil {
		return values.Nullf("cannot take the square root of %s: %v", a[0], err)
	}
	return values.Number(&root)
}
