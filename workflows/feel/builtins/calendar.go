package builtins

import (
	"time"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineCalendar(l library) {
	define := func(name string, part func(time.Time) value) {
		l.define(name+"(date: date|date and time)", withReadCost(func(a []value) value { return part(asMoment(a[0]).Wall) }))
	}
	define("day of year", func(t time.Time) value { return values.Int(t.YearDay()) })
	define("day of week", func(t time.Time) value { return values.String(t.Weekday().String()) })
	define("month of year", func(t time.Time) value { return values.String(t.Month().String()) })
	define("week of year", func(t time.Time) value {
		_, week := t.ISOWeek()
		return values.Int(week)
	})
	l.define("now()", currentTime(values.KindDateTime))
	l.define("today()", currentTime(values.KindDate))
}

// currentTime returns the body of now() or today(), which reads the run's clock.
func currentTime(kind values.Kind) body {
	return func(run *values.Run, _ []value) value {
		_, offset := run.Now.Zone()
		wall := run.Now.UTC().Add(time.Duration(offset) * time.Second)
		return values.NewMoment(kind, wall, values.Zone{Known: true, Offset: offset})
	}
}
