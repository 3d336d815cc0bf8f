package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxMomentValues is the most values that one moment shows.
const maxMomentValues = 10

// moment is one entry of a session's timeline.
type moment struct {
	narrative.Description
	Seq    int64
	Time   time.Time
	Values []value
}

// Meta joins the notes into the small print beside the sentence.
func (m moment) Meta() string { return strings.Join(m.Notes, " · ") }

// value is a variable or an attribute, as text.
type value struct{ Name, Text string }

// valuesOf returns the first attributes as text, and counts those beyond the limit in a last value.
func valuesOf(attrs engine.Attrs, limit int) []value {
	var values []value
	for _, entry := range attrs[:min(len(attrs), limit)] {
		values = append(values, value{entry.Name, entry.Value.Text()})
	}
	if omitted := len(attrs) - limit; omitted > 0 {
		values = append(values, value{"…", fmt.Sprintf("and %d more", omitted)})
	}
	return values
}

// describedMoment returns a row's entry in the timeline, or nil for a minor row, as most rows are.
func (d *digest) describedMoment(row trace.StoredRow) *moment {
	description := d.describer.Describe(row)
	if description.Minor {
		return nil
	}
	values := valuesOf(slices.Concat(description.Variables, description.Data), maxMomentValues)
	return &moment{Description: description, Seq: row.Seq, Time: row.Time, Values: values}
}

// rawMoment shows a row as the record holds it.
func rawMoment(row trace.StoredRow) *moment {
	description := narrative.Description{Subject: row.Type, Predicate: row.ElementID, Notes: []string{fmt.Sprintf("%s row %d", row.Kind, row.Seq)}}
	return &moment{Description: description, Seq: row.Seq, Time: row.Time, Values: valuesOf(row.Attrs, maxVariables)}
}
