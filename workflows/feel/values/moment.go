package values

import (
	"fmt"
	"strings"
	"time"
)

// Moment is a date, a time, or a date and time.
type Moment struct {
	opaque
	Kind Kind
	// Wall is what the calendar and clock show, kept in UTC whatever the zone.
	// A date is at midnight, and a time is on 1 January 1970.
	Wall time.Time
	Zone Zone
}

// Zone places a moment on the time line. The zero Zone is local time, which has no place on it.
type Zone struct {
	Known    bool
	Offset   int            // seconds east of UTC
	Location *time.Location // set only for an IANA zone
}

// MaxYear bounds years on both sides of zero.
const MaxYear = 999_999_999

const secondsPerDay = 24 * 60 * 60

// NewMoment returns a moment of the given kind, and drops the parts of wall that the kind does not
// have. For an IANA zone it computes the offset.
func NewMoment(kind Kind, wall time.Time, zone Zone) Value {
	switch kind {
	case KindDate:
		wall = time.Date(wall.Year(), wall.Month(), wall.Day(), 0, 0, 0, 0, time.UTC)
		zone = Zone{}
	case KindTime:
		wall = time.Date(1970, 1, 1, wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), time.UTC)
	}
	if zone.Location != nil && kind == KindDateTime {
		return AtInstant(resolveWall(wall, zone.Location), zone)
	}
	if zone.Location != nil {
		// A time has no date to choose an offset by, so a fixed day stands in.
		_, zone.Offset = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).In(zone.Location).Zone()
	}
	return checkedMoment(kind, wall, zone)
}

// checkedMoment returns a moment with exactly these fields, or null if the year is out of range.
func checkedMoment(kind Kind, wall time.Time, zone Zone) Value {
	if year := wall.Year(); year > MaxYear || year < -MaxYear {
		return Nullf("the year is beyond the limit of %d", MaxYear)
	}
	return Value{&Moment{Kind: kind, Wall: wall, Zone: zone}}
}

// resolveWall finds the instant at which a zone's clocks show wall. Where they
// show it twice or skip it, the offset from before the change applies.
func resolveWall(wall time.Time, location *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(location).Zone()
		return time.Duration(seconds) * time.Second
	}
	before := offsetAt(wall.Add(-24 * time.Hour))
	after := offsetAt(wall.Add(24 * time.Hour))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// AtInstant returns the date and time that a zone's clocks show at an instant.
func AtInstant(instant time.Time, zone Zone) Value {
	if zone.Location != nil {
		_, zone.Offset = instant.In(zone.Location).Zone()
	}
	return checkedMoment(KindDateTime, instant.UTC().Add(time.Duration(zone.Offset)*time.Second), zone)
}

// Instant returns the moment's position on the time line. Local time counts as UTC.
func (m *Moment) Instant() time.Time {
	return m.Wall.Add(-time.Duration(m.Zone.Offset) * time.Second)
}

// NewDate returns a date, or null if the calendar has no such day.
func NewDate(year, month, day int64) Value {
	if year < -MaxYear || year > MaxYear || month < 1 || month > 12 || day < 1 || day > daysIn(year, month) {
		return Nullf("there is no day %d in month %d of year %d", day, month, year)
	}
	return checkedMoment(KindDate, time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC), Zone{})
}

func daysIn(year, month int64) int64 {
	return int64(time.Date(int(year), time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day())
}

// SinceMidnight returns the time of day.
func (m *Moment) SinceMidnight() time.Duration {
	hour, minute, second := m.Wall.Clock()
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(m.Wall.Nanosecond())
}

// String writes the moment as ISO 8601 does, with an IANA zone after an @.
func (m *Moment) String() string {
	if m.Zone.Location != nil {
		return m.wallText() + "@" + m.Zone.Location.String()
	}
	return m.wallText() + m.Zone.offsetText()
}

// recordText is like String, but also includes the offset of an IANA zone, in which an hour can
// occur twice.
func (m *Moment) recordText() string {
	if m.Zone.Location != nil && m.Kind == KindDateTime {
		return m.wallText() + m.Zone.offsetText() + "@" + m.Zone.Location.String()
	}
	return m.String()
}

// wallText formats the date, the time or both, without the zone.
func (m *Moment) wallText() string {
	clock := m.Wall.Format("15:04:05.999999999")
	if m.Kind == KindTime {
		return clock
	}
	year, month, day := m.Wall.Date()
	date := fmt.Sprintf("%.4d-%02d-%02d", year, month, day)
	if m.Kind == KindDate {
		return date
	}
	return date + "T" + clock
}

// offsetText formats the offset as "Z" or like "+01:00". It returns "" for local time.
func (z Zone) offsetText() string {
	switch {
	case !z.Known:
		return ""
	case z.Offset == 0:
		return "Z"
	}
	sign := '+'
	seconds := z.Offset
	if seconds < 0 {
		sign = '-'
		seconds = -seconds
	}
	return strings.TrimSuffix(fmt.Sprintf("%c%02d:%02d:%02d", sign, seconds/3600, seconds/60%60, seconds%60), ":00")
}
