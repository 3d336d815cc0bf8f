package builtins

import (
	"time"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineCalendar(l library) {
	define := func(name string, part func(time.Time) value) {
		l.define(name+"(date: date|date and time)", reading(func(a []value) value { return part(moment(a[0]).Wall) }))
	}
	define("day of year", func(t time.Time) value { return values.Int(t.YearDay()) })
	define("day of week", func(t time.Time) value { return values.String(t.Weekday().String()) })
	define("month of year", func(t time.Time) value { return values.String(t.Month().String()) })
	define("week of year", func(t time.Time) value {
		_, week := t.ISOWeek()
		return values.Int(week)
	})
	l.define("now()", clock(values.KindDateTime))
	l.define("today()", clock(values.KindDate))
}

func clock(kind values.Kind) body {
	return func(run *values.Run, _ []value) value {
		_, offset := run.Now.Zone()
		wall := run.Now.UTC().Add(time.Duration(offset) * time.Second)
		return values.NewMoment(kind, wall, values.Zone{Known: true, Offset: offset})
	}
}
