package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
)

// cronPattern matches text that has the shape of a cron expression.
var cronPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([\d*][\d*,/-]*\s+){2}(\S+\s+){2,4}\S+$`)
})

// nextOfCron returns the next firing of a cron expression in UTC. It has five fields, or six with
// the seconds first. It rejects forms that Quartz and Spring, the dialects of modelling tools,
// interpret differently.
func nextOfCron(text string, now time.Time) (next Firing, err error) {
	fields := strings.Fields(text)
	anyDay := func(field string) bool { return field == "*" || field == "?" }
	if len(fields) == 6 {
		if strings.ContainsAny(fields[5], "0123456789") {
			return next, fmt.Errorf("tools differ on what the day of the week in %.60q means; use names alone, such as MON-FRI", text)
		}
		if !anyDay(fields[3]) && !anyDay(fields[5]) {
			return next, fmt.Errorf("%.60q has a day of the month and a day of the week, on which tools differ; put ? for one", text)
		}
	}
	times, err := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		return next, fmt.Errorf("%.60q is no cron expression such as \"0 0 9 * * MON-FRI\", with no year, L, W or #", text)
	}
	next.Due = times.Next(now)
	if next.Due.IsZero() {
		return next, fmt.Errorf("%.60q names no day in the next five years", text)
	}
	next.Repeat = text
	next.Due, err = checkYear(next.Due)
	return next, err
}
