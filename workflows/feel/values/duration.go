package values

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// Duration is a days and time duration or a years and months duration.
type Duration struct {
	opaque
	Kind Kind
	// Units counts seconds or months, by kind. Nanos never has the opposite sign.
	Units int64
	Nanos int64
}

// maxUnits keeps the sum of two durations within an int64.
const maxUnits = 1 << 61

// Months returns a years and months duration.
func Months(months int64) Value { return newDuration(KindMonthDuration, months, 0) }

// Seconds returns a days and time duration.
func Seconds(seconds, nanos int64) Value { return newDuration(KindDayDuration, seconds, nanos) }

// newDuration returns a duration whose nanoseconds are less than a second and have the sign of its
// units. It returns null if the duration is too long.
func newDuration(kind Kind, units, nanos int64) Value {
	units += nanos / 1e9
	nanos %= 1e9
	switch {
	case units > 0 && nanos < 0:
		units--
		nanos += 1e9
	case units < 0 && nanos > 0:
		units++
		nanos -= 1e9
	}
	if units > maxUnits || units < -maxUnits {
		return durationTooLong()
	}
	return Value{&Duration{Kind: kind, Units: units, Nanos: nanos}}
}

func durationTooLong() Value {
	return Nullf("the duration is beyond the limit of 2^61 seconds or months")
}

// IsNegative reports whether the duration is less than zero.
func (d *Duration) IsNegative() bool { return d.Units < 0 || d.Nanos < 0 }

// amount returns the length of the duration in seconds or months.
func (d *Duration) amount() *apd.Decimal {
	sum := new(apd.Decimal)
	_, _ = Decimal128.Add(sum, apd.New(d.Units, 0), apd.New(d.Nanos, -9)) // 28 digits always fit
	return sum
}

// durationOf is the inverse of amount. It drops what is less than a month or a nanosecond.
func durationOf(kind Kind, amount *apd.Decimal) Value {
	if amount.NumDigits()+int64(amount.Exponent) > 19 {
		return durationTooLong()
	}
	var whole, fraction, nanos apd.Decimal
	amount.Modf(&whole, &fraction)
	units, err := whole.Int64()
	if err != nil || units > maxUnits || units < -maxUnits {
		return durationTooLong()
	}
	if kind == KindMonthDuration {
		return Months(units)
	}
	fraction.Exponent += 9
	fraction.Modf(&nanos, nil)
	n, _ := nanos.Int64() // below 1e9
	return Seconds(units, n)
}

// String writes the duration in the normal form of XML Schema.
func (d *Duration) String() string {
	text := "P"
	units := d.Units
	nanos := d.Nanos
	if d.IsNegative() {
		text = "-P"
		units = -units
		nanos = -nanos
	}
	part := func(n int64, unit string) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatInt(n, 10) + unit
	}
	switch {
	case d.Kind == KindMonthDuration && units == 0:
		return "P0M"
	case d.Kind == KindMonthDuration:
		return text + part(units/12, "Y") + part(units%12, "M")
	case units == 0 && nanos == 0:
		return "PT0S"
	}
	seconds := part(units%60, "S")
	if nanos != 0 {
		seconds = strings.TrimRight(fmt.Sprintf("%d.%09d", units%60, nanos), "0") + "S"
	}
	clock := part(units/3600%24, "H") + part(units/60%60, "M") + seconds
	return text + part(units/secondsPerDay, "D") + strings.TrimSuffix("T"+clock, "T")
}

// ParseDuration reads either kind of duration, such as P1Y6M or P2DT3H.
func ParseDuration(text string) Value {
	body, hasP := strings.CutPrefix(strings.TrimPrefix(text, "-"), "P")
	calendar, clock, hasT := strings.Cut(body, "T")
	var months, seconds, nanos int64
	fits := true
	// take parses a leading "<digits><unit>" of *s, adds it to *total and removes it from *s. It
	// reports whether there was one.
	take := func(s *string, unit string, scale int64, total *int64) bool {
		digits, rest, found := strings.Cut(*s, unit)
		if whole, fraction, _ := strings.Cut(digits, "."); found && unit == "S" && allDigits(fraction+"0") {
			digits = whole
			nanos = nanoseconds(fraction)
		}
		if !found || !allDigits(digits) {
			return false
		}
		n, err := strconv.ParseInt(digits, 10, 64)
		fits = fits && err == nil && n <= (maxUnits-*total)/scale
		*s = rest
		*total += n * scale
		return true
	}
	wellFormed := hasP && body != "" && (!hasT || clock != "")
	hasYears := take(&calendar, "Y", 12, &months)
	hasMonths := take(&calendar, "M", 1, &months)
	hasDays := take(&calendar, "D", secondsPerDay, &seconds)
	take(&clock, "H", 3600, &seconds)
	take(&clock, "M", 60, &seconds)
	take(&clock, "S", 1, &seconds)
	if strings.HasPrefix(text, "-") {
		months = -months
		seconds = -seconds
		nanos = -nanos
	}
	switch {
	case !wellFormed || calendar != "" || clock != "":
		return Nullf("%s is not a duration such as P1Y6M or P2DT3H", Brief(String(text)))
	case !fits:
		return durationTooLong()
	case (hasYears || hasMonths) && (hasDays || hasT):
		return Nullf("%s mixes years or months with days or time; use two durations", Brief(String(text)))
	case hasYears || hasMonths:
		return Months(months)
	}
	return Seconds(seconds, nanos)
}
