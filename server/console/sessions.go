package console

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/server/page"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	sessionsPerPage = 20
	mostVariables   = 30
)

func listSessions(w http.ResponseWriter, r *http.Request) error {
	scope := guard.Scope(r)
	filter := query.Filter{WorkflowID: r.FormValue("workflow"), Status: session.Status(r.FormValue("status")), Cursor: r.FormValue("cursor"), Limit: sessionsPerPage}
	summaries, next, err := scope.Sessions(r.Context(), filter)
	if err != nil {
		return err
	}
	listing, _ := scope.Catalog(r.Context()) // it only fills the filter, and the page of workflows says what is wrong
	ids := []string{filter.WorkflowID}
	for _, entry := range listing.Entries {
		ids = append(ids, entry.ID())
	}
	for _, summary := range summaries { // whose workflow may be another workspace's
		ids = append(ids, summary.WorkflowID)
	}
	slices.Sort(ids)
	return show(w, r, page.Page{Title: "Sessions", Section: page.Sessions, Live: true}, "sessions", map[string]any{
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
	// Reopenable says that it is a case that has ended, and that nobody has closed.
	Reopenable bool

	Replayed, Diverged int
	Timeline           timeline
	// Rest is the address of the whole page, if this one lacks all that comes from the rows: the totals, the route so far, the replay and the timeline.
	Rest string
}

// StatusTone is the colour of the session's status. A completed session takes that of a verdict that is not clean.
func (p sessionPage) StatusTone() string {
	tone := toneOf(p.View.Status)
	if tone == good && p.Change != nil && p.Change.Unsettled {
		return p.Change.Tone
	}
	return tone
}

func (p *sessionPage) stand(r *http.Request, standing query.Snapshot, d *digest) {
	p.Snapshot, p.Drawing, p.NameOf = standing, d.route(standing.State), d.nameOf
	p.Title = cmp.Or(standing.Workflow.Title, standing.Workflow.ID())
	p.Questions, p.Variables = questionsOf(standing.Checkpoints, r, false), valuesOf(engine.AttrsOf(standing.State.Variables()), mostVariables)
	if standing.Ended {
		_, refused := standing.Workflow.Advance(standing.State, engine.Close()) // which only tries it
		p.Reopenable = refused == nil
	}
}

// fill leaves out the rows of a long record that has not been read yet, unless the request will wait for them.
func (p *sessionPage) fill(r *http.Request, kept *digests) error {
	scope := guard.Scope(r)
	index := r.PathValue("session")
	if !page.IsUpdate(r) && r.FormValue("whole") == "" {
		standing, err := scope.Snapshot(r.Context(), index)
		if err != nil {
			return err
		}
		if kept.farBehind(index, standing.Head) {
			p.stand(r, standing, newDigest(standing.Workflow))
			p.Rest = changed(r.URL, "whole", "yes")
			if standing.View.Examined != "" {
				p.Change = new(report.ViewOf(standing.View.Summary, false))
			}
			return nil
		}
	}
	return kept.read(r.Context(), scope, index, func(standing query.Snapshot, d *digest) (err error) {
		p.stand(r, standing, d)
		replayed, divergences, rejected := d.replayer.Findings()
		p.totals, p.Took, p.Replayed, p.Diverged = d.totals, d.ended.Sub(standing.Start.Time), replayed, len(divergences)+len(rejected)
		p.Diverged += d.findings.divergences()
		p.Change = new(report.ViewOf(d.ledger.Summary(), p.Diverged == 0))
		p.Timeline, err = d.timeline(r, standing.Start)
		return err
	})
}

func (c *console) showSession(w http.ResponseWriter, r *http.Request) error {
	index := r.PathValue("session")
	p := sessionPage{Caller: guard.Scope(r).Caller()}
	err := p.fill(r, &c.digests)
	if err != nil && refusals.From(err).Code == enforcement.NotFound.Name { // whose own advice is for agents
		return enforcement.NotFound.Refuse("This server has no session %.40q. If you have its trace tokens, the page Traces still reads them.", index)
	} else if err != nil {
		return err
	}
	title := p.Title + " · " + string(p.View.Status)
	awaitsWaiver := p.View.Verdict == verdict.Review
	return show(w, r, page.Page{Title: title, Section: page.Sessions, Style: p.Drawing.style,
		Live: !p.Ended || p.Reopenable || awaitsWaiver || p.Rest != "", Reloads: !p.Ended && len(p.Questions)+len(p.View.Incidents) == 0 && p.Timeline.Pager.Newest == ""}, "session", p)
}

func (c *console) showReport(w http.ResponseWriter, r *http.Request) error {
	export, err := guard.Scope(r).Export(r.Context(), r.PathValue("session"))
	var text bytes.Buffer
	if err == nil {
		err = report.New(export, []trace.PublicKey{c.service.AsOwner().PublicKey()}, findings.Replay).WriteHTML(&text)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// The report's own policy, in its head, narrows this to its one style sheet.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	_, _ = w.Write(text.Bytes())
	return nil
}

func cancel(w http.ResponseWriter, r *http.Request) error {
	_, err := guard.Scope(r).Cancel(r.Context(), r.PathValue("session"), typed(r, "comment"))
	return goBack(w, r, "/sessions/"+r.PathValue("session"), err)
}

func retry(w http.ResponseWriter, r *http.Request) error {
	variables, err := tools.Variables([]byte(typed(r, "variables")))
	if err == nil {
		_, err = guard.Scope(r).Resolve(r.Context(), r.PathValue("session"), r.PostFormValue("element"), variables)
	}
	return goBack(w, r, "/sessions/"+r.PathValue("session"), err)
}

func reactivate(w http.ResponseWriter, r *http.Request) error {
	variables, err := tools.Variables([]byte(typed(r, "variables")))
	if err == nil {
		_, err = guard.Scope(r).Reactivate(r.Context(), r.PathValue("session"), variables)
	}
	return goBack(w, r, "/sessions/"+r.PathValue("session"), err)
}

func closeCase(w http.ResponseWriter, r *http.Request) error {
	_, err := guard.Scope(r).CloseCase(r.Context(), r.PathValue("session"))
	return goBack(w, r, "/sessions/"+r.PathValue("session"), err)
}

// goBack ends a form that went through with a redirect, so that a reload does not send it again.
func goBack(w http.ResponseWriter, r *http.Request, path string, err error) error {
	if err == nil {
		http.Redirect(w, r, local(path), http.StatusSeeOther)
	}
	return err
}
