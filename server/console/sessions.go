package console

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	sessionsPerPage = 20
	maxVariables    = 30
)

func listSessions(w http.ResponseWriter, r *http.Request) error {
	scope := middleware.Scope(r)
	filter := query.Filter{WorkflowID: r.FormValue("workflow"), Status: session.Status(r.FormValue("status")), Cursor: r.FormValue("cursor"), Limit: sessionsPerPage}
	summaries, next, err := scope.Sessions(r.Context(), filter)
	if err != nil {
		return err
	}
	listing, _ := scope.Catalog(r.Context()) // This only fills the filter. The workflows page reports any error.
	ids := []string{filter.WorkflowID}
	for _, entry := range listing.Entries {
		ids = append(ids, entry.ID())
	}
	for _, summary := range summaries { // A session's workflow may belong to another workspace.
		ids = append(ids, summary.WorkflowID)
	}
	slices.Sort(ids)
	return show(w, r, layout.Page{Title: "Sessions", Section: layout.Sessions, Live: true}, "sessions", map[string]any{
		"Sessions": summaries, "Filter": filter, "Statuses": query.Statuses(), "Pager": pagerOf(r.URL, "cursor", next),
		"Workflows": slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })})
}

// sessionPage is all that one session's page shows.
type sessionPage struct {
	query.Snapshot
	totals
	Title string
	// Change is nil while the verdict is not known yet.
	Change    *report.ChangeView
	Took      time.Duration
	Drawing   drawing
	Questions []question
	Variables []value
	NameOf    func(id string) string
	Caller    auth.Caller
	// Reopenable is true for a case that has ended and has not been closed.
	Reopenable bool

	Replayed, Diverged int
	Timeline           timeline
	// FullPageURL is set if the page leaves out everything that is computed from the rows: the totals, the route so far, the
	// replay and the timeline. It is the address of the page that has them.
	FullPageURL string
}

// StatusTone returns the colour of the session's status. A completed session whose verdict is not clean has the verdict's
// colour.
func (p sessionPage) StatusTone() string {
	tone := toneOf(p.View.Status)
	if tone == good && p.Change != nil && p.Change.Unsettled {
		return p.Change.Tone
	}
	return tone
}

// setState fills in the parts of the page that come from the session's current state.
func (p *sessionPage) setState(r *http.Request, snapshot query.Snapshot, d *digest) {
	p.Snapshot = snapshot
	p.Drawing = d.route(snapshot.State)
	p.NameOf = d.nameOf
	p.Title = cmp.Or(snapshot.Workflow.Title, snapshot.Workflow.ID())
	p.Questions = questionsOf(snapshot.Checkpoints, r, false)
	p.Variables = valuesOf(engine.AttrsOf(snapshot.State.Variables()), maxVariables)
	if snapshot.Ended {
		_, err := snapshot.Workflow.Advance(snapshot.State, engine.Close()) // Advance is pure, so this closes nothing.
		p.Reopenable = err == nil
	}
}

// load fills in the page. For a long record that has not been read yet it leaves out what comes from the rows, unless the
// request is a background update or asks for the full page.
func (p *sessionPage) load(r *http.Request, cache *digestCache) error {
	scope := middleware.Scope(r)
	index := r.PathValue("session")
	if !layout.IsUpdate(r) && r.FormValue("whole") == "" {
		snapshot, err := scope.Snapshot(r.Context(), index)
		if err != nil {
			return err
		}
		if cache.isFarBehind(index, snapshot.Head) {
			p.setState(r, snapshot, newDigest(snapshot.Workflow))
			p.FullPageURL = withQuery(r.URL, "whole", "yes")
			if snapshot.View.Examined != "" {
				p.Change = new(report.ViewOf(snapshot.View.Summary, false))
			}
			return nil
		}
	}
	return cache.read(r.Context(), scope, index, func(snapshot query.Snapshot, d *digest) (err error) {
		p.setState(r, snapshot, d)
		replayed, divergences, rejected := d.replayer.Findings()
		p.totals = d.totals
		p.Took = d.ended.Sub(snapshot.Start.Time)
		p.Replayed = replayed
		p.Diverged = len(divergences) + len(rejected) + d.findings.divergences()
		p.Change = new(report.ViewOf(d.ledger.Summary(), p.Diverged == 0))
		p.Timeline, err = d.timeline(r, snapshot.Start)
		return err
	})
}

func (c *console) showSession(w http.ResponseWriter, r *http.Request) error {
	index := r.PathValue("session")
	p := sessionPage{Caller: middleware.Scope(r).Caller()}
	err := p.load(r, &c.digests)
	if err != nil && refusals.From(err).Code == enforcement.NotFound.Name { // That refusal's own advice is for agents.
		return enforcement.NotFound.Refuse("This server has no session %.40q. If you have its trace tokens, the page Traces still reads them.", index)
	}
	if err != nil {
		return err
	}
	title := p.Title + " · " + string(p.View.Status)
	awaitsWaiver := p.View.Verdict == verdict.Review
	mayChange := !p.Ended || p.Reopenable || awaitsWaiver || p.FullPageURL != ""
	hasForm := len(p.Questions)+len(p.View.Incidents) > 0 // A reload would lose what is being typed.
	reloads := !p.Ended && !hasForm && p.Timeline.Pager.Newest == ""
	return show(w, r, layout.Page{Title: title, Section: layout.Sessions, Style: p.Drawing.style, Live: mayChange, Reloads: reloads}, "session", p)
}

func (c *console) showReport(w http.ResponseWriter, r *http.Request) error {
	export, err := middleware.Scope(r).Export(r.Context(), r.PathValue("session"))
	if err != nil {
		return err
	}
	keys, err := middleware.Scope(r).PublicKeys(r.Context())
	if err != nil {
		return err
	}
	var text bytes.Buffer
	err = report.New(export, keys, findings.Replay).WriteHTML(&text)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// The report's own policy, in its head, narrows this to its one style sheet.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	_, _ = w.Write(text.Bytes())
	return nil
}

func cancelSession(w http.ResponseWriter, r *http.Request) error {
	_, err := middleware.Scope(r).Cancel(r.Context(), r.PathValue("session"), formText(r, "comment"))
	return redirectOnSuccess(w, r, "/sessions/"+r.PathValue("session"), err)
}

func retryIncident(w http.ResponseWriter, r *http.Request) error {
	variables, err := tools.Variables([]byte(formText(r, "variables")))
	if err != nil {
		return err
	}
	_, err = middleware.Scope(r).Resolve(r.Context(), r.PathValue("session"), r.PostFormValue("element"), variables)
	return redirectOnSuccess(w, r, "/sessions/"+r.PathValue("session"), err)
}

func reactivateCase(w http.ResponseWriter, r *http.Request) error {
	variables, err := tools.Variables([]byte(formText(r, "variables")))
	if err != nil {
		return err
	}
	_, err = middleware.Scope(r).Reactivate(r.Context(), r.PathValue("session"), variables)
	return redirectOnSuccess(w, r, "/sessions/"+r.PathValue("session"), err)
}

func closeCase(w http.ResponseWriter, r *http.Request) error {
	_, err := middleware.Scope(r).CloseCase(r.Context(), r.PathValue("session"))
	return redirectOnSuccess(w, r, "/sessions/"+r.PathValue("session"), err)
}

// redirectOnSuccess returns err if it is not nil. Otherwise it redirects to the path, so that a reload does not send the form again.
func redirectOnSuccess(w http.ResponseWriter, r *http.Request, path string, err error) error {
	if err != nil {
		return err
	}
	http.Redirect(w, r, localPath(path), http.StatusSeeOther)
	return nil
}
