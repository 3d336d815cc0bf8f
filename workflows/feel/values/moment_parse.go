package values

import (
	"strconv"
	"strings"
	"time"
)

// MaxOffset is the largest offset from UTC, in seconds, that XML Schema allows.
const MaxOffset = 14 * 3600

// ParseTemporal reads whichever temporal value the text spells, as @"..." does.
func ParseTemporal(text string) Value {
	head, _, _ := strings.Cut(text, "@")
	switch {
	case strings.HasPrefix(text, "P"), strings.HasPrefix(text, "-P"):
		return ParseDuration(text)
	case strings.Index(head, "T") > 0:
		return ParseDateTime(text)
	case strings.Contains(head, ":"):
		return ParseTime(text)
	}
	return ParseDate(text)
}

// ParseDate reads a date such as 2026-01-31.
func ParseDate(text string) Value {
	year, rest, _ := strings.Cut(strings.TrimPrefix(text, "-"), "-")
	month, day, _ := strings.Cut(rest, "-")
	yearFits := allDigits(year) && (len(year) == 4 || len(year) > 4 && len(year) <= 9 && year[0] != '0')
	if !yearFits || twoDigits(month) < 0 || twoDigits(day) < 0 {
		return Nullf("%s is not a date such as 2026-01-31", Brief(String(text)))
	}
	y, _ := strconv.ParseInt(year, 10, 64)
	if text[0] == '-' {
		y = -y
	}
	return NewDate(y, int64(twoDigits(month)), int64(twoDigits(day)))
}

// ParseTime reads a time such as 13:20:00, 13:20:00+01:00 or 13:20:00@Europe/Paris.
func ParseTime(text string) Value { return parseTime(text, false) }

// parseTime is ParseTime. If recorded is set, it also accepts the zones that only the record has:
// see parseZone.
func parseTime(text string, recorded bool) Value {
	clock, zone, ok := parseClock(strings.TrimPrefix(text, "T"), recorded)
	if !ok {
		return Nullf("%s is not a time such as 13:20:00, 13:20:00+01:00 or 13:20:00@Europe/Paris", Brief(String(text)))
	}
	return NewMoment(KindTime, time.Unix(0, 0).UTC().Add(clock), zone)
}

// ParseDateTime reads a date and time. A date alone stands for its midnight.
func ParseDateTime(text string) Value { return parseDateTime(text, false) }

// parseDateTime is ParseDateTime. If recorded is set, it keeps the offset in the text instead of
// computing it from the zone's rules.
func parseDateTime(text string, recorded bool) Value {
	dateText, clockText, hasClock := strings.Cut(text, "T")
	if !hasClock {
		clockText = "00:00:00"
	}
	date, isDate := As[*Moment](ParseDate(dateText))
	clock, zone, isClock := parseClock(clockText, recorded)
	if !isDate || !isClock {
		return Nullf("%s is not a date and time such as 2026-01-31T13:20:00, with Z, +01:00 or @Europe/Paris if it has a zone",
			Brief(String(text)))
	}
	if recorded {
		return checkedMoment(KindDateTime, date.Wall.Add(clock), zone)
	}
	return NewMoment(KindDateTime, date.Wall.Add(clock), zone)
}

// parseClock parses hh:mm:ss with an optional fraction and an optional zone.
func parseClock(text string, recorded bool) (sinceMidnight time.Duration, zone Zone, ok bool) {
	end := strings.IndexAny(text, "Zz+-@")
	if end < 0 {
		end = len(text)
	}
	whole, fraction, hasFraction := strings.Cut(text[:end], ".")
	seconds := clockSeconds(whole)
	if seconds < 0 || hasFraction && !allDigits(fraction) {
		return 0, zone, false
	}
	sinceMidnight = time.Duration(seconds)*time.Second + time.Duration(nanoseconds(fraction))
	zone, ok = parseZone(text[end:], recorded)
	return sinceMidnight, zone, ok && sinceMidnight <= 24*time.Hour
}

// parseZone parses an offset or an "@" and a zone name. If recorded is set, it also accepts both
// together, and the offsets beyond 14 hours that some zones had long ago.
func parseZone(text string, recorded bool) (Zone, bool) {
	offset, name, named := strings.Cut(text, "@")
	zone := Zone{Known: text != ""}
	if named {
		zone.Location = loadLocation(name)
		if zone.Location == nil || offset != "" && !recorded {
			return zone, false
		}
	}
	if offset == "" || offset == "Z" || offset == "z" {
		return zone, true
	}
	if len(offset) == len("+01:00") {
		offset += ":00"
	}
	seconds := clockSeconds(offset[1:])
	zone.Offset = seconds
	if offset[0] == '-' {
		zone.Offset = -seconds
	}
	return zone, (offset[0] == '-' || offset[0] == '+') && seconds >= 0 && (seconds <= MaxOffset || recorded)
}

// clockSeconds reads hh:mm:ss, or returns -1.
func clockSeconds(s string) int {
	if len(s) != 8 || s[2] != ':' || s[5] != ':' {
		return -1
	}
	hour := twoDigits(s[:2])
	minute := twoDigits(s[3:5])
	second := twoDigits(s[6:])
	if min(hour, minute, second) < 0 || max(minute, second) > 59 {
		return -1
	}
	return hour*3600 + minute*60 + second
}

// twoDigits parses exactly two digits, or returns -1.
func twoDigits(s string) int {
	if len(s) != 2 || !allDigits(s) {
		return -1
	}
	return int(s[0]-'0')*10 + int(s[1]-'0')
}

// nanoseconds reads the digits after a decimal point, dropping those past the ninth.
func nanoseconds(fraction string) int64 {
	n, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	return n
}
