// Package schedule works out when a timer fires, from an ISO 8601 date, duration or cycle, or from
// a cron expression. [First] is the entry point. It must never read a clock: the caller passes the time.
//
// This package is not part of the promised API.
package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Firing is when a timer is next due, and the cycle that is left after that.
type Firing struct {
	Due    time.Time // in UTC, truncated to a millisecond
	Repeat string    // pass it to [First] with the due time; "" for none
}

// First returns the first firing after now of a date, a duration, a cycle or a cron expression. A
// time in the past is due now.
func First(text string, now time.Time) (next Firing, err error) {
	now = now.UTC()
	switch {
	case strings.HasPrefix(text, "R"):
		next, err = nextOfCycle(text, now)
	case strings.HasPrefix(text, "P"), strings.HasPrefix(text, "-P"):
		next.Due, err = addDuration(now, text)
	case cronPattern().MatchString(text):
		next, err = nextOfCron(text, now)
	default:
		next.Due, err = parseTime(text)
	}
	if next.Due.Before(now) {
		next.Due = now
	}
	next.Due = next.Due.Truncate(time.Millisecond)
	return next, err
}

// nextOfCycle returns the next firing of a cycle of the form R[count]/[start/]period[/end].
func nextOfCycle(text string, now time.Time) (next Firing, err error) {
	parts := strings.Split(text, "/")
	count := -1
	if parts[0] != "R" {
		count, err = strconv.Atoi(parts[0][1:])
	}
	// The start may hold "/P" itself, in a time zone such as Europe/Paris, so look for the "/P" that
	// begins a duration.
	start, rest, _ := strings.Cut(strings.TrimPrefix(text, parts[0]), "/P")
	for !durationPattern().MatchString("P"+strings.Split(rest, "/")[0]) && strings.Contains(rest, "/P") {
		var more string
		more, rest, _ = strings.Cut(rest, "/P")
		start += "/P" + more
	}
	period, end, hasEnd := strings.Cut("P"+rest, "/")
	if err != nil || count == 0 || count < -1 {
		return next, fmt.Errorf("%.60q is not a cycle such as R3/PT10M", text)
	}
	next.Due, err = addDuration(now, period)
	if err != nil {
		return next, err
	}
	if next.Due.Sub(now) < time.Millisecond {
		return next, fmt.Errorf("the cycle %.60q has no length", text)
	}
	if start != "" {
		next.Due, err = parseTime(start[1:])
		if err != nil {
			return next, err
		}
	}
	if hasEnd {
		last, err := parseTime(end)
		if err != nil {
			return next, err
		}
		if following, _ := addDuration(next.Due, period); following.After(last) {
			count = 1
		}
	}
	next.Due = next.Due.Truncate(time.Millisecond)
	if count > 1 {
		next.Repeat = fmt.Sprintf("R%d/P%s", count-1, rest)
	} else if count < 0 {
		next.Repeat = "R/P" + rest
	}
	return next, nil
}

// durationPattern matches an ISO 8601 duration, with one group for each unit from years to seconds.
var durationPattern = sync.OnceValue(func() *regexp.Regexp {
	const n = `(?:(\d{1,12}(?:[.,]\d+)?)%s)?`
	return regexp.MustCompile(fmt.Sprintf(`^-?P`+strings.Repeat(n, 4)+`(?:T`+strings.Repeat(n, 3)+`)?$`, "Y", "M", "W", "D", "H", "M", "S"))
})

// addDuration adds an ISO 8601 duration to a time. A day that the resulting month lacks becomes its
// last day, and a negative duration adds nothing.
func addDuration(from time.Time, duration string) (time.Time, error) {
	match := durationPattern().FindStringSubmatch(duration)
	if match == nil || strings.Join(match[1:], "") == "" || strings.ContainsAny(match[1]+match[2], ".,") {
		return from, fmt.Errorf("%.60q is not a duration such as PT30M or P2D", duration)
	}
	if duration[0] == '-' {
		return from, nil
	}
	var months, millis int64
	// Years and months are counted in months, and the other units in milliseconds.
	for i, unit := range []int64{12, 1, 7 * 86_400_000, 86_400_000, 3_600_000, 60_000, 1000} {
		amount, _ := strconv.ParseFloat(strings.Replace(match[i+1], ",", ".", 1), 64)
		// The conversion keeps the product from being fused, so that every processor rounds alike.
		rounded := int64(min(float64(amount*float64(unit)), 1e15) + 0.5)
		if i < 2 {
			months += min(rounded, 1e6)
		} else {
			millis += rounded
		}
	}
	moved := from.AddDate(0, int(months), 0)
	if moved.Day() != from.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return checkYear(time.UnixMilli(moved.UnixMilli() + millis))
}

// checkYear returns the time in UTC, with an error if it is after the year 9999.
func checkYear(at time.Time) (time.Time, error) {
	at = at.UTC()
	if at.Year() > 9999 {
		return at, errors.New("it lies past the year 9999")
	}
	return at, nil
}

// sinceEpoch is a FEEL expression for the duration from 1970 to a time. It is used for times in a
// named zone, because package feel has the time zone data.
var sinceEpoch = sync.OnceValues(func() (*feel.Expression, error) {
	return feel.Compile(`date and time(text) - date and time("1970-01-01T00:00:00Z")`)
})

// parseTime parses a date, or a date and time. A time with no zone is in UTC.
func parseTime(text string) (time.Time, error) {
	plain, _, _ := strings.Cut(text, "[") // the offset before a [zone] is enough
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, plain); err == nil {
			return checkYear(at)
		}
	}
	if expression, err := sinceEpoch(); err == nil && strings.Contains(text, "@") {
		result, _ := expression.Eval(feel.Env{Variables: feel.Context(feel.Entry{Name: "text", Value: feel.String(text)})})
		if result.Value.Kind() == feel.KindDayDuration {
			return addDuration(time.Unix(0, 0).UTC(), result.Value.Text())
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is no date (2026-01-31T09:00:00Z), duration (PT30M), cycle (R3/PT10M) or cron expression (0 9 * * MON)", text)
}
