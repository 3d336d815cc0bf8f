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

// The bounds that keep a long session's page usable. The page says what it leaves out.
const (
	entriesAtEachEnd = 60
	mostNotable      = 120 // between those
	mostListed       = 100 // in any other list
	mostDrawn        = 2000
	textBudget       = 400_000 // characters, shared out among the entries
	longestText      = 20_000
)

// page is what the template reads.
type page struct {
	*Report
	*story
	Start                     trace.Start
	Export                    *trace.Export
	Title, Tone, Took         string
	Vouched, Simulated        bool
	ChangeView                ChangeView
	Inputs                    engine.Attrs
	Shown                     []*entry
	Activities                int
	Diagram                   template.HTML
	NoDiagram, Policy, Status string
	Style                     template.CSS
}

// WriteHTML writes the page.
func (r *Report) WriteHTML(w io.Writer) error {
	p := r.page()
	limit := min(longestText, textBudget/max(1, len(p.Shown)))
	t, err := template.New("page").Funcs(template.FuncMap{
		"clip":  func(text string) string { return clip(text, limit) },
		"name":  func(text string) string { return clip(text, 200) },
		"tail":  func(text string) string { return tail(text, limit) },
		"few":   few,
		"rest":  func(list any) int { return max(0, reflect.ValueOf(list).Len()-mostListed) },
		"shown": func(e *entry) bool { return e != nil && slices.Contains(p.Shown, e) },
		"clock": func(at time.Time) string { return clock(at, p.Start.Time) },
		"proof": p.proof,
		"seen":  p.seen,
		"count": count,
		"short": short,
		"join":  strings.Join,
	}).Parse(layout)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := t.Execute(&text, p); err != nil {
		return err
	}
	_, err = io.WriteString(w, strings.Map(visible, text.String()))
	return err
}

// visible keeps text from hiding or turning around what stands beside it.
func visible(r rune) rune {
	switch {
	case r == '\r':
		return -1
	case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
		return unicode.ReplacementChar
	}
	return r
}

func (r *Report) page() *page {
	start := r.export.Started()
	rows := r.export.Rows
	p := &page{Report: r, story: r.story, Start: start, Export: r.export, Title: start.WorkflowID, Status: r.Status, Tone: r.tone(),
		Vouched: r.vouched(), Simulated: r.simulated(), Inputs: rows[0].Event().Variables(), Shown: selected(r.story.Entries, r.Concerns)}
	p.ChangeView = ViewOf(r.Change, r.Sound)
	end := rows[len(rows)-1].Time
	for _, row := range rows {
		if row.Type == engine.CaseCompleted && r.Status != string(engine.Running) {
			end = row.Time
		}
	}
	p.Took = span(end.Sub(start.Time))
	for _, e := range r.story.Entries {
		if e.Kind == activity || e.Kind == connector {
			p.Activities++
		}
	}
	var decisions tables
	for _, e := range p.Shown {
		for i := range e.Rules[:min(len(e.Rules), mostListed)] {
			if decisions == nil {
				decisions = tablesOf(r.export.Bundle)
			}
			decisions.fill(&e.Rules[i])
		}
	}
	if r.workflow != nil {
		p.Title = cmp.Or(r.workflow.Title, p.Title)
	}
	css := strings.Map(visible, style)
	if svg, err := r.draw(); err != nil {
		p.NoDiagram = err.Error()
	} else {
		// Below about two thirds of its size a label cannot be read, so from there the drawing scrolls.
		var width int
		_, size, _ := strings.Cut(svg, ` width="`)
		_, _ = fmt.Sscanf(size, "%d", &width)
		p.Diagram, css = template.HTML(svg), css+fmt.Sprintf("@media screen { .diagram svg { min-width: %dpx } }\n", width*2/3)
	}
	digest := sha256.Sum256([]byte(css))
	p.Style = template.CSS(css)
	p.Policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'; base-uri 'none'; form-action 'none'"
	return p
}

func (r *Report) tone() string {
	switch {
	case !r.Sound || r.Status == string(engine.Failed) || r.Status == string(engine.Terminated) || r.Change.Verdict == verdict.Failed:
		return "bad"
	case len(r.Concerns) > 0 || ViewOf(r.Change, r.Sound).Unsettled:
		return "warn"
	}
	return "good"
}

// proof is the label of what the server saw for itself.
func (p *page) proof() template.HTML {
	if p.Vouched {
		return `<span class="tag good">proven</span>`
	}
	return `<span class="tag">unverified</span>`
}

// seen is the label of evidence from the workspace, which the server sees only if that is on its own disk.
func (p *page) seen() template.HTML {
	if p.Start.Remote() {
		return `<span class="tag">submitted</span>`
	}
	return p.proof()
}

func (r *Report) draw() (svg string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("Lockstep failed to draw it (%v).", fault)
		}
	}()
	if r.workflow == nil {
		return "", r.modelFault
	}
	if n := len(r.workflow.Elements); n > mostDrawn {
		return "", fmt.Errorf("The workflow has %d elements, which is too many to read.", n)
	}
	return diagram.SVG(r.workflow, diagram.Marks{Visited: slices.Collect(maps.Keys(r.story.passed)), Current: r.story.current()})
}

// selected keeps both ends of a long story, what the verdict points to, and the first notable entries between.
func selected(entries []*entry, concerns []Note) (shown []*entry) {
	omitted := 0
	notable := 0
	for i, e := range entries {
		keep := i < entriesAtEachEnd || i >= len(entries)-entriesAtEachEnd ||
			len(e.Checks) > 0 && slices.ContainsFunc(concerns, func(n Note) bool { return n.Anchor == e.Anchor() })
		if !keep && notable < mostNotable && e.notable() {
			keep = true
			notable = notable + 1
		}
		if !keep {
			omitted++
			continue
		}
		e.Omitted, omitted, shown = omitted, 0, append(shown, e)
	}
	return shown
}

func (e *entry) notable() bool {
	return e.RefusedCount > 0 || len(e.Warnings) > 0 || e.Kind == command || e.Kind == incident ||
		e.Outcome == engine.StateFailed || e.Answer != nil && e.Answer.Direct()
}

// few is the start of a list of any type.
func few(list any) any {
	items := reflect.ValueOf(list)
	return items.Slice(0, min(items.Len(), mostListed)).Interface()
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return fmt.Sprintf("%s… (%d more characters in the record)", string(runes[:limit]), len(runes)-limit)
	}
	return text
}

func tail(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return "…" + string(runes[len(runes)-limit:])
	}
	return text
}

// clock leaves the date out on the session's first day.
func clock(at, start time.Time) string {
	if at.Format(time.DateOnly) == start.Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format(time.DateTime)
}
