package values

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/cel-go/common/types"
)

// decimal is a number that has a fraction or does not fit an int64. It has no trailing zeros. Every
// other number is a types.Int, so that each number has exactly one representation.
type decimal struct {
	opaque
	d apd.Decimal
}

// The parameters of IEEE 754 decimal128.
const (
	Digits      = 34
	maxExponent = 6144
	minExponent = -6143
)

// Decimal128 is the context of all arithmetic. It must not be changed.
var Decimal128 = &apd.Context{
	Precision:   Digits,
	MaxExponent: maxExponent,
	MinExponent: minExponent,
	Rounding:    apd.RoundHalfEven,
	Traps:       apd.DefaultTraps &^ (apd.Subnormal | apd.Underflow),
}

// Decimal returns the value of a number, which the caller must not change.
func Decimal(v Value) (*apd.Decimal, bool) {
	switch x := v.cel.(type) {
	case types.Int:
		return apd.New(int64(x), 0), true
	case *decimal:
		return &x.d, true
	}
	return nil, false
}

// Number rounds d to decimal128. It returns null if the result is out of range.
func Number(d *apd.Decimal) Value {
	n := new(decimal)
	if _, err := Decimal128.Round(&n.d, d); err != nil || n.d.Form != apd.Finite {
		return outOfRange()
	}
	if n.d.IsZero() {
		return Int(0)
	}
	n.d.Reduce(&n.d)
	if n.d.Exponent >= 0 && n.d.Exponent <= 18 {
		if whole, err := n.d.Int64(); err == nil {
			return Int(whole)
		}
	}
	return Value{n}
}

func outOfRange() Value {
	return Nullf("the result is beyond the limit of numbers, which is below 1e%d", maxExponent+1)
}

// ParseNumber reads a decimal number with an optional sign and exponent, and
// rounds it to 34 digits. The error wraps ErrLimit if it is out of range.
func ParseNumber(text string) (Value, error) {
	if len(text) <= 20 && !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n), nil
		}
	}
	mantissa := text
	power := "0"
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		mantissa = text[:i]
		power = text[i+1:]
	}
	whole, fraction, _ := strings.Cut(trimSign(mantissa), ".")
	digits := whole + fraction
	if !allDigits(digits) || !allDigits(trimSign(power)) {
		return Value{}, fmt.Errorf("%s is not a number", Brief(String(text)))
	}
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return Int(0), nil
	}
	exponent, _ := strconv.ParseInt(power, 10, 40) // saturates, and is then out of range
	exponent -= int64(len(fraction))
	// Big-number parsing is quadratic, and rounding needs only to know whether the tail is zero.
	if keep := Digits + 2; len(digits) > keep+1 {
		sticky := "0"
		if strings.Trim(digits[keep:], "0") != "" {
			sticky = "1"
		}
		exponent += int64(len(digits) - keep - 1)
		digits = digits[:keep] + sticky
	}
	if exponent <= maxExponent && exponent >= minExponent-3*Digits {
		d := apd.Decimal{Exponent: int32(exponent), Negative: text[0] == '-'}
		d.Coeff.SetString(digits, 10)
		if v := Number(&d); !IsNull(v) && Sign(v) != 0 {
			return v, nil
		}
	}
	return Value{}, fmt.Errorf("%w: the number %s is out of range; its size must be from 1e%d to below 1e%d",
		ErrLimit, shorten(text), minExponent-Digits+1, maxExponent+1)
}

// trimSign removes a leading + or -.
func trimSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// allDigits reports whether s is one or more ASCII digits.
func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// IsInteger reports whether v is a number without a fraction.
func IsInteger(v Value) bool {
	if x, ok := v.cel.(*decimal); ok {
		return x.d.Exponent >= 0
	}
	return v.Kind() == KindNumber
}

// Sign returns -1, 0 or 1 for a number.
func Sign(v Value) int {
	order, _ := Compare(v, Int(0))
	return order
}

// appendDecimal writes the one canonical spelling of a decimal.
func appendDecimal(dst []byte, d *apd.Decimal) []byte {
	if magnitude := int64(d.Exponent) + d.NumDigits() - 1; magnitude >= Digits || magnitude < -Digits {
		return d.Append(dst, 'e')
	}
	return d.Append(dst, 'f')
}
