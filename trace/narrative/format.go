package narrative

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace/verdict"
)

// Number formats an integer of any type, with commas between the thousands.
// It takes any type so that templates can call it.
func Number(n any) string {
	text := fmt.Sprint(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Count formats an integer with a noun, as in "1 check" or "2 checks". Pass a plural only if it is irregular.
func Count(n any, singular string, plural ...string) string {
	number := Number(n)
	switch {
	case number == "1":
		return "1 " + singular
	case len(plural) > 0:
		return number + " " + plural[0]
	}
	return number + " " + singular + "s"
}

// Duration formats a duration in its one or two largest units. A negative duration counts as zero.
func Duration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// Money formats an amount with no currency sign, since an agent spec's prices name no currency.
func Money(amount float64) string {
	switch {
	case amount >= 1:
		return fmt.Sprintf("%.2f", amount)
	case amount >= 0.0001:
		return fmt.Sprintf("%.4f", amount)
	}
	return "< 0.0001"
}

// ChangeSize says how large a change is, as in "11 lines in 2 files".
func ChangeSize(change verdict.Change) string {
	return Count(change.Lines, "line") + " in " + Count(change.Files, "file")
}

// List joins names in sorted order, without repeats. It shortens a long list.
func List(names []string) string {
	sorted := slices.Sorted(slices.Values(names))
	return suggest.List(slices.Compact(sorted))
}
