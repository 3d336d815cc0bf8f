// Package console is the pages on which people watch sessions, answer their
// checkpoints and audit them. They are rendered here, so that they need no build
// step, and work with no script. What an agent or a model's author wrote stays
// text, and what a person may see or do is package session's to say.
//
// This package is not part of the promised API.
package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/server/page"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/refusals"
)

// mostFormBytes leaves room for the trace tokens of a long session.
const mostFormBytes = 4 << 20

//go:embed pages
var pageFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(pageFiles, "pages/*.html"))
})

type console struct {
	service *session.Service
	guard   *guard.Guard
	digests digests
}

func (c *console) routes() map[string]handler {
	return map[string]handler{
		"GET /{$}":                            listSessions,
		"GET /sessions/{session}":             c.showSession,
		"GET /sessions/{session}/report":      c.showReport,
		"POST /sessions/{session}/answer":     answer,
		"POST /sessions/{session}/cancel":     cancel,
		"POST /sessions/{session}/retry":      retry,
		"POST /sessions/{session}/reactivate": reactivate,
		"POST /sessions/{session}/close":      closeCase,
		"GET /inbox":                          showInbox,
		"GET /trace":                          c.resolveTokens,
		"POST /trace":                         c.resolveTokens,
		"GET /workflows":                      listWorkflows,
		"GET /workflows/{id}":                 c.showWorkflow,
		"POST /workflows/{id}/activate":       activate,
		"POST /signout":                       c.signOut,
	}
}

// Routes lists the patterns of the pages and forms that need a sign-in.
func Routes() []string { return slices.Sorted(maps.Keys(new(console).routes())) }

// New returns the console, having added its pages to those in signedIn. Only someone who is signed in reaches any of them.
func New(service *session.Service, door *guard.Guard, signedIn *http.ServeMux) http.Handler {
	c := &console{service: service, guard: door}
	page.ServeAssets(signedIn)
	for pattern, handle := range c.routes() {
		signedIn.Handle(pattern, handle)
	}
	signedIn.Handle("/", handler(func(http.ResponseWriter, *http.Request) error {
		return enforcement.NotFound.Refuse("There is no such page.")
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /signin", door.Limit(http.HandlerFunc(c.signInByLink)))
	mux.Handle("POST /signin", door.Limit(http.HandlerFunc(c.signInByToken)))
	mux.Handle("/", door.Admit(door.Limit(signedIn), door.Limit(http.HandlerFunc(askToSignIn))))
	return http.MaxBytesHandler(mux, mostFormBytes)
}

// Prepare has the host read its index of the sessions, which every page needs, before anyone asks for one.
func Prepare(ctx context.Context, service *session.Service) {
	_, _ = service.AsOwner().CountAsking(ctx, 1) // a page that needs the index says what is wrong with it
}

// handler writes a page, or gives the error to show in its place.
type handler func(http.ResponseWriter, *http.Request) error

func (handle handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := r.ParseForm()
	if err != nil {
		err = enforcement.InvalidArgument.Refuse("The form or the address cannot be read: %v. Go back, and send at most %d MiB.", err, mostFormBytes>>20)
	} else {
		err = handle(w, r)
	}
	if err != nil {
		refusal := refusals.From(err)
		status := guard.StatusOf(refusal)
		shown := struct {
			*enforcement.Refusal
			Typed string // so that it is not lost
		}{refusal, cmp.Or(typed(r, "comment"), typed(r, "variables"))}
		if err := show(w, r, page.Page{Title: http.StatusText(status), Status: status}, "refusal", shown); err != nil {
			guard.Refuse(w, refusal)
		}
	}
}

func render(name string, data any) (template.HTML, error) {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		return "", enforcement.Unavailable.Refuse("Lockstep could not draw this page (%v). Please report this.", err)
	}
	return template.HTML(text.String()), nil
}

func show(w http.ResponseWriter, r *http.Request, p page.Page, name string, data any) (err error) {
	p.Body, err = render(name, data)
	if err == nil {
		page.Write(w, r, p)
	}
	return err
}
