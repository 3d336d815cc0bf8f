package console

import (
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/trace"
)

const rowsPerPage = 100

// timeline is one page of a record, the latest row first. It describes the rows in words or, if Raw is set, shows them as
// they are stored.
type timeline struct {
	Days               []day
	First, Last, Total int64
	Raw                bool
	Toggle             string
	Pager              pager
}

// day is the entries of one day. Name is "" if it is the first day on the page and the session started on it.
type day struct {
	Name    string
	Moments template.HTML
}

// renderedRow is a row's entry in the timeline, as HTML.
type renderedRow struct {
	seq     int64
	time    time.Time
	moments template.HTML
}

// timeline returns the page that ends at the row in the query parameter "upto", or else at the last row.
func (d *digest) timeline(r *http.Request, start trace.Start) (t timeline, err error) {
	t = timeline{Last: d.head.Seq, Total: d.head.Seq, Raw: r.FormValue("rows") == "all", Toggle: withQuery(r.URL, "rows", "all")}
	if upto, err := strconv.ParseInt(r.FormValue("upto"), 10, 64); err == nil && upto > 0 {
		t.Last = min(upto, t.Last)
	}
	t.First = max(1, t.Last-rowsPerPage+1)
	t.Pager = pagerOf(r.URL, "upto", "")
	if t.First > 1 {
		t.Pager = pagerOf(r.URL, "upto", strconv.FormatInt(t.First-1, 10))
	}
	var rows []renderedRow
	switch {
	case t.Raw:
		t.Toggle = withQuery(r.URL, "rows", "")
		rows, err = t.renderRest(r, start.Session, nil, rawMoment)
	case t.Last < t.Total:
		rows, err = t.renderRest(r, start.Session, nil, d.describedMoment)
	default: // The latest page is polled, so its rendered rows are cached.
		d.latest = slices.DeleteFunc(d.latest, func(row renderedRow) bool { return row.seq < t.First })
		d.latest, err = t.renderRest(r, start.Session, d.latest, d.describedMoment)
		rows = d.latest
	}
	t.Days = groupByDay(rows, start.Time)
	return t, err
}

// renderRest appends the page's remaining rows to those that are rendered already.
func (t timeline) renderRest(r *http.Request, index string, rows []renderedRow, describe func(trace.StoredRow) *moment) ([]renderedRow, error) {
	for after := t.First - 1 + int64(len(rows)); after < t.Last; {
		history, err := middleware.Scope(r).History(r.Context(), index, after, int(t.Last-after))
		if err != nil || len(history.Rows) == 0 {
			return rows, err
		}
		for _, row := range history.Rows {
			moments, err := render("moments", describe(row))
			if err != nil {
				return rows, err
			}
			rows = append(rows, renderedRow{seq: row.Seq, time: row.Time, moments: moments})
			after = row.Seq
		}
	}
	return rows, nil
}

// groupByDay groups rows by their local date, the latest first.
func groupByDay(rows []renderedRow, started time.Time) (days []day) {
	sameDay := func(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }
	for end := len(rows); end > 0; {
		var moments strings.Builder
		date := rows[end-1].time.Local()
		for ; end > 0 && sameDay(rows[end-1].time.Local(), date); end-- {
			moments.WriteString(string(rows[end-1].moments))
		}
		name := date.Format("Monday 2 January 2006")
		if len(days) == 0 && sameDay(date, started.Local()) {
			name = ""
		}
		if moments.Len() > 0 {
			days = append(days, day{name, template.HTML(moments.String())}) // each part came from a template
		}
	}
	return days
}
