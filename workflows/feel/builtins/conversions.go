package builtins

import (
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// unknownZoneCost is the number of steps counted for a text that does not parse, since it may have
// caused a search of all the time zones.
const unknownZoneCost = 300

func defineConversions(l library) {
	parsing := func(parse func(string) value) body {
		return func(run *values.Run, a []value) value {
			run.Spend(8 + values.Cost(a[0]))
			v := parse(text(a[0]))
			if values.IsNull(v) {
				run.Spend(unknownZoneCost)
			}
			return v
		}
	}
	part := func(kind values.Kind) body {
		return withReadCost(func(a []value) value {
			m := asMoment(values.DateToDateTime(a[0]))
			return values.NewMoment(kind, m.Wall, m.Zone)
		})
	}
	l.define("date(from: string)", parsing(values.ParseDate))
	l.define("date(from: date|date and time)", part(values.KindDate))
	l.define("date(year: number, month: number, day: number)", withReadCost(dateFromParts))
	l.define("time(from: string)", parsing(values.ParseTime))
	l.define("time(from: time|date and time|date)", part(values.KindTime))
	l.define("time(hour: number, minute: number, second: number, offset?: days and time duration|null)", withReadCost(timeFromParts))
	l.define("date and time(from: string)", parsing(values.ParseDateTime))
	l.define("date and time(date: date|date and time, time: time)", withReadCost(func(a []value) value {
		day := asMoment(a[0])
		clock := asMoment(a[1])
		return values.NewMoment(values.KindDateTime, day.Wall.Add(clock.SinceMidnight()-day.SinceMidnight()), clock.Zone)
	}))
	l.define("duration(from: string)", parsing(values.ParseDuration))
	l.define("years and months duration(from: date|date and time, to: date|date and time)", withReadCost(monthsBetween))
	l.define("number(from: string, grouping separator: string|null, decimal separator: string|null)", withReadCost(parseNumber))
	l.define("number(from: string)", withReadCost(func(a []value) value { return parseNumber([]value{a[0], {}, {}}) }))
	l.define("string(from)", func(run *values.Run, a []value) value {
		if values.IsNull(a[0]) {
			return a[0]
		}
		run.Spend(2 + 2*values.Cost(a[0]))
		return values.String(a[0].Text())
	})
	l.define("not(negand: boolean)", withReadCost(func(a []value) value { return values.Not(a[0]) }))
	l.define("is(value1?, value2?)", withReadCost(func(a []value) value { return values.Bool(isSame(a[0], a[1])) }))
}

// asMoment returns v as a date, time or date and time, or nil if it is none of those.
func asMoment(v value) *values.Moment {
	m, _ := values.As[*values.Moment](v)
	return m
}

func dateFromParts(a []value) value {
	year, yearOK := a[0].AsInt()
	month, monthOK := a[1].AsInt()
	day, dayOK := a[2].AsInt()
	if !yearOK || !monthOK || !dayOK {
		return values.Nullf("a year, month and day must be whole numbers")
	}
	return values.NewDate(year, month, day)
}

// timeFromParts implements time(hour, minute, second, offset).
func timeFromParts(a []value) value {
	hour, hourOK := a[0].AsInt()
	minute, minuteOK := a[1].AsInt()
	if !hourOK || !minuteOK || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
		values.Sign(a[2]) < 0 || !values.IsTrue(values.Less(a[2], values.Int(60))) {
		return values.Nullf("there is no time of hour %s, minute %s and second %s", a[0], a[1], a[2])
	}
	var zone values.Zone
	if offset, ok := values.As[*values.Duration](a[3]); ok {
		if max(offset.Units, -offset.Units) > values.MaxOffset || offset.Nanos != 0 {
			return values.Nullf("an offset must be whole seconds and at most 14 hours, but is %s", offset)
		}
		zone = values.Zone{Known: true, Offset: int(offset.Units)}
	}
	nanos, _ := truncate(values.Multiply(a[2], values.Int(1_000_000_000)))
	return values.NewMoment(values.KindTime, time.Unix(hour*3600+minute*60, nanos).UTC(), zone)
}

// monthsBetween counts whole months on the calendar, and so ignores the times of day.
func monthsBetween(a []value) value {
	from := asMoment(a[0]).Wall
	to := asMoment(a[1]).Wall
	months := (int64(to.Year())-int64(from.Year()))*12 + int64(to.Month()-from.Month())
	switch {
	case months > 0 && to.Day() < from.Day():
		months--
	case months < 0 && to.Day() > from.Day():
		months++
	}
	return values.Months(months)
}

// parseNumber implements number(from, grouping separator, decimal separator).
func parseNumber(a []value) value {
	digits := strings.TrimSpace(text(a[0]))
	grouping := text(a[1])
	point := text(a[2])
	switch {
	case !values.IsNull(a[1]) && grouping != " " && grouping != "," && grouping != ".":
		return values.Nullf("the grouping separator must be a space, a comma, a point or null")
	case !values.IsNull(a[2]) && (point != "," && point != "." || point == grouping):
		return values.Nullf("the decimal separator must be a comma, a point or null, and not the grouping separator")
	}
	if grouping != "" {
		digits = strings.ReplaceAll(digits, grouping, "")
	}
	if point == "," {
		digits = strings.NewReplacer(",", ".", ".", ",").Replace(digits)
	}
	n, err := values.ParseNumber(digits)
	if err != nil {
		return values.Nullf("%v", err)
	}
	return n
}

// isSame implements is(). It is stricter than =, for which the same instant in two zones is equal.
func isSame(a, b value) bool {
	x := asMoment(a)
	y := asMoment(b)
	if x != nil && y != nil {
		return x.String() == y.String() && x.Zone.Offset == y.Zone.Offset
	}
	return a.Equal(b)
}
