package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// These limits keep a long session's page usable. The page says what it leaves out.
const (
	entriesAtEachEnd   = 60
	maxNotableEntries  = 120 // between the two ends
	maxListItems       = 100 // in any other list
	maxDiagramElements = 2000
	maxNameLength      = 200
	maxTextLength      = 20_000
	// textBudget is a number of characters that is divided among the entries shown.
	textBudget = 400_000
)

// page is the data of page.html.
type page struct {
	*Report
	*timeline
	Start  trace.Start
	Export *trace.Export
	// Status is repeated here because both embedded types have it.
	Status                string
	Title, Tone, Duration string
	IsVerified            bool
	ChangeView            ChangeView
	Inputs                engine.Attrs
	// Shown are the timeline's entries that the page has room for.
	Shown []*entry
	// Activities counts the visits of activities and connectors.
	Activities int
	Diagram    template.HTML
	// DiagramError says why there is no Diagram.
	DiagramError string
	Style        template.CSS
	// Policy is the content security policy, which allows Style and nothing else.
	Policy string
}

// WriteHTML writes the page.
func (r *Report) WriteHTML(w io.Writer) error {
	p := r.newPage()
	textLimit := min(maxTextLength, textBudget/max(1, len(p.Shown)))
	t, err := template.New("page").Funcs(template.FuncMap{
		"clip":         func(text string) string { return clip(text, textLimit) },
		"name":         func(text string) string { return clip(text, maxNameLength) },
		"tail":         func(text string) string { return tail(text, textLimit) },
		"firstItems":   firstItems,
		"countOmitted": func(list any) int { return max(0, reflect.ValueOf(list).Len()-maxListItems) },
		"isShown":      func(e *entry) bool { return e != nil && slices.Contains(p.Shown, e) },
		"clock":        func(at time.Time) string { return clock(at, p.Start.Time) },
		"provenTag":    p.provenTag,
		"workspaceTag": p.workspaceTag,
		"count":        narrative.Count,
		"shortHash":    shortHash,
		"join":         strings.Join,
	}).Parse(layout)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := t.Execute(&text, p); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.Map(sanitizeRune, text.String()))
	return err
}

// sanitizeRune removes or replaces the control characters with which text could hide or reorder the text around it.
func sanitizeRune(r rune) rune {
	switch {
	case r == '\r':
		return -1
	case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
		return unicode.ReplacementChar
	}
	return r
}

// newPage prepares the report for the template.
func (r *Report) newPage() *page {
	start := r.export.Started()
	p := &page{
		Report:     r,
		timeline:   r.timeline,
		Start:      start,
		Export:     r.export,
		Title:      start.WorkflowID,
		Status:     r.Status,
		Tone:       r.tone(),
		Duration:   narrative.Duration(r.endTime().Sub(start.Time)),
		IsVerified: r.isVerified(),
		ChangeView: ViewOf(r.Change, r.Sound),
		Inputs:     engine.StartOf(r.export.Rows[0].Attrs).Variables,
		Shown:      selectEntries(r.timeline.Entries, r.Concerns),
	}
	if r.workflow != nil {
		p.Title = cmp.Or(r.workflow.Title, p.Title)
	}
	for _, e := range r.timeline.Entries {
		if e.Kind == kindActivity || e.Kind == kindConnector {
			p.Activities++
		}
	}
	fillRules(p.Shown, r.export.Bundle)

	css := strings.Map(sanitizeRune, style)
	svg, err := r.drawDiagram()
	if err != nil {
		p.DiagramError = err.Error()
	} else {
		p.Diagram = template.HTML(svg)
		css += diagramStyle(svg)
	}
	digest := sha256.Sum256([]byte(css))
	p.Style = template.CSS(css)
	p.Policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'; base-uri 'none'; form-action 'none'"
	return p
}

// endTime returns when the session last completed or, if it is still running, the time of its last row.
func (r *Report) endTime() time.Time {
	rows := r.export.Rows
	for _, row := range slices.Backward(rows) {
		if row.Type == engine.CaseCompleted && r.Status != string(engine.Running) {
			return row.Time
		}
	}
	return rows[len(rows)-1].Time
}

// diagramStyle returns CSS that makes a diagram scroll rather than shrink
// below two thirds of its width, where its labels could no longer be read.
func diagramStyle(svg string) string {
	var width int
	_, size, _ := strings.Cut(svg, ` width="`)
	_, _ = fmt.Sscanf(size, "%d", &width)
	return fmt.Sprintf("@media screen { .diagram svg { min-width: %dpx } }\n", width*2/3)
}

// tone returns the CSS class of the page's headline.
func (r *Report) tone() string {
	switch {
	case !r.Sound || r.Status == string(engine.Failed) || r.Status == string(engine.Terminated) || r.Change.Verdict == verdict.Failed:
		return "bad"
	case len(r.Concerns) > 0 || ViewOf(r.Change, r.Sound).Unsettled:
		return "warn"
	}
	return "good"
}

// provenTag returns the label for something that the server saw or did itself.
func (p *page) provenTag() template.HTML {
	if p.IsVerified {
		return `<span class="tag good">proven</span>`
	}
	return `<span class="tag">unverified</span>`
}

// workspaceTag returns the label for evidence from the workspace, which is proven only if the workspace is on the server's disk.
func (p *page) workspaceTag() template.HTML {
	if p.Start.Remote() {
		return `<span class="tag">submitted</span>`
	}
	return p.provenTag()
}

// drawDiagram draws the workflow with the route taken. A panic becomes an error, so that the rest of the page is still written.
func (r *Report) drawDiagram() (svg string, err error) {
	defer func() {
		if panicValue := recover(); panicValue != nil {
			err = fmt.Errorf("Lockstep failed to draw it (%v).", panicValue)
		}
	}()
	if r.workflow == nil {
		return "", r.modelErr
	}
	if n := len(r.workflow.Elements); n > maxDiagramElements {
		return "", fmt.Errorf("The workflow has %d elements, which is too many to read.", n)
	}
	return diagram.SVG(r.workflow, diagram.Marks{Visited: slices.Collect(maps.Keys(r.timeline.reached)), Current: r.timeline.currentElements()})
}

// selectEntries returns the entries that the page shows: both ends of a long timeline,
// the checks that a concern links to, and the first notable entries in between.
func selectEntries(entries []*entry, concerns []Note) []*entry {
	var shown []*entry
	omitted := 0
	notable := 0
	for i, e := range entries {
		isNearEnd := i < entriesAtEachEnd || i >= len(entries)-entriesAtEachEnd
		isLinked := len(e.Checks) > 0 && slices.ContainsFunc(concerns, func(n Note) bool { return n.Anchor == e.Anchor() })
		switch {
		case isNearEnd || isLinked:
		case notable < maxNotableEntries && e.isNotable():
			notable++
		default:
			omitted++
			continue
		}
		e.Omitted = omitted
		omitted = 0
		shown = append(shown, e)
	}
	return shown
}

// isNotable reports whether something went wrong in the entry, or a person took part in it.
func (e *entry) isNotable() bool {
	return e.RefusedCount > 0 || len(e.Warnings) > 0 || e.Kind == kindCommand || e.Kind == kindIncident ||
		e.Outcome == engine.StateFailed || e.Answer != nil && e.Answer.IsDirect()
}

// firstItems returns at most maxListItems items of a slice of any type.
func firstItems(list any) any {
	items := reflect.ValueOf(list)
	return items.Slice(0, min(items.Len(), maxListItems)).Interface()
}

// clip returns at most the first limit characters of a text, and says how many it left out.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return fmt.Sprintf("%s… (%d more characters in the record)", string(runes[:limit]), len(runes)-limit)
	}
	return text
}

// tail returns at most the last limit characters of a text.
func tail(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return "…" + string(runes[len(runes)-limit:])
	}
	return text
}

// clock formats a time, with its date unless that is the day on which the session started.
func clock(at, start time.Time) string {
	if at.Format(time.DateOnly) == start.Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format(time.DateTime)
}
