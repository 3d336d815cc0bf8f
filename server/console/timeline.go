package console

import (
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/trace"
)

const rowsPerPage = 100

// timeline is a page of a record, the latest row first: as a story or, if Raw, row by row.
type timeline struct {
	Days               []day
	First, Last, Total int64
	Raw                bool
	Toggle             string
	Pager              pager
}

// day has no name where it is the first on the page, and the one that the session started on.
type day struct {
	Name    string
	Moments template.HTML
}

// toldRow is a row's moments, rendered.
type toldRow struct {
	seq     int64
	time    time.Time
	moments template.HTML
}

// timeline gives the page that ends at the parameter upto.
func (d *digest) timeline(r *http.Request, start trace.Start) (t timeline, err error) {
	t = timeline{Last: d.head.Seq, Total: d.head.Seq, Raw: r.FormValue("rows") == "all", Toggle: changed(r.URL, "rows", "all")}
	if upto, err := strconv.ParseInt(r.FormValue("upto"), 10, 64); err == nil && upto > 0 {
		t.Last = min(upto, t.Last)
	}
	t.First = max(1, t.Last-rowsPerPage+1)
	t.Pager = pagerOf(r.URL, "upto", "")
	if t.First > 1 {
		t.Pager = pagerOf(r.URL, "upto", strconv.FormatInt(t.First-1, 10))
	}
	var rows []toldRow
	switch {
	case t.Raw:
		t.Toggle = changed(r.URL, "rows", "")
		rows, err = t.fill(r, start.Session, nil, rawMoment)
	case t.Last < t.Total:
		rows, err = t.fill(r, start.Session, nil, d.describedMoment)
	default: // the page that is watched, on which a row is rendered only once
		d.latest = slices.DeleteFunc(d.latest, func(row toldRow) bool { return row.seq < t.First })
		d.latest, err = t.fill(r, start.Session, d.latest, d.describedMoment)
		rows = d.latest
	}
	t.Days = byDay(rows, start.Time)
	return t, err
}

// fill adds the rest of the page's rows to those that it begins with.
func (t timeline) fill(r *http.Request, index string, rows []toldRow, tell func(trace.StoredRow) *moment) ([]toldRow, error) {
	for after := t.First - 1 + int64(len(rows)); after < t.Last; {
		history, err := guard.Scope(r).History(r.Context(), index, after, int(t.Last-after))
		if err != nil || len(history.Rows) == 0 {
			return rows, err
		}
		for _, row := range history.Rows {
			moments, err := render("moments", tell(row))
			if err != nil {
				return rows, err
			}
			rows = append(rows, toldRow{row.Seq, row.Time, moments})
			after = row.Seq
		}
	}
	return rows, nil
}

func byDay(rows []toldRow, started time.Time) (days []day) {
	sameDay := func(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }
	for end := len(rows); end > 0; {
		var moments strings.Builder
		on := rows[end-1].time.Local()
		for ; end > 0 && sameDay(rows[end-1].time.Local(), on); end-- {
			moments.WriteString(string(rows[end-1].moments))
		}
		name := on.Format("Monday 2 January 2006")
		if len(days) == 0 && sameDay(on, started.Local()) {
			name = ""
		}
		if moments.Len() > 0 {
			days = append(days, day{name, template.HTML(moments.String())}) // each part came from a template
		}
	}
	return days
}
