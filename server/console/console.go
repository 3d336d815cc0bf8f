// Package console serves the pages on which people watch sessions, answer their checkpoints and audit them. The pages are
// rendered on the server, so they need no build step and work without JavaScript.
//
// Start at console.routes; the templates are in pages/. The package must never render text from an agent or a model's author
// as markup, or decide what a person may see or do: package session does that.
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
	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/refusals"
)

// maxFormBytes leaves room for the trace tokens of a long session.
const maxFormBytes = 4 << 20

//go:embed pages
var pageFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs).ParseFS(pageFiles, "pages/*.html"))
})

type console struct {
	service *session.Service
	guard   *middleware.Guard
	digests digestCache
}

func (c *console) routes() map[string]handler {
	return map[string]handler{
		"GET /{$}":                            listSessions,
		"GET /sessions/{session}":             c.showSession,
		"GET /sessions/{session}/report":      c.showReport,
		"POST /sessions/{session}/answer":     answerCheckpoint,
		"POST /sessions/{session}/cancel":     cancelSession,
		"POST /sessions/{session}/retry":      retryIncident,
		"POST /sessions/{session}/reactivate": reactivateCase,
		"POST /sessions/{session}/close":      closeCase,
		"GET /inbox":                          showInbox,
		"GET /trace":                          c.resolveTokens,
		"POST /trace":                         c.resolveTokens,
		"GET /workflows":                      listWorkflows,
		"GET /workflows/{id}":                 c.showWorkflow,
		"POST /workflows/{id}/activate":       activateVersion,
		"POST /signout":                       c.signOut,
	}
}

// Routes lists the patterns of the pages and forms that need a sign-in.
func Routes() []string { return slices.Sorted(maps.Keys(new(console).routes())) }

// New adds the console's pages to signedIn, and returns a handler that serves that mux only to someone who is signed in.
func New(service *session.Service, guard *middleware.Guard, signedIn *http.ServeMux) http.Handler {
	c := &console{service: service, guard: guard}
	layout.ServeAssets(signedIn)
	for pattern, handle := range c.routes() {
		signedIn.Handle(pattern, handle)
	}
	signedIn.Handle("/", handler(func(http.ResponseWriter, *http.Request) error {
		return enforcement.NotFound.Refuse("There is no such page.")
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /signin", guard.Limit(http.HandlerFunc(c.signInByLink)))
	mux.Handle("POST /signin", guard.Limit(http.HandlerFunc(c.signInByToken)))
	mux.Handle("/", guard.Authenticate(guard.Limit(signedIn), guard.Limit(http.HandlerFunc(askToSignIn))))
	return http.MaxBytesHandler(mux, maxFormBytes)
}

// Prepare makes the host load its index of the sessions, which every page needs, before anyone requests a page.
func Prepare(ctx context.Context, service *session.Service) {
	_, _ = service.AsOwner().CountAtCheckpoint(ctx, 1) // A page that needs the index reports any error.
}

// handler writes a page, or returns the error to show instead.
type handler func(http.ResponseWriter, *http.Request) error

func (handle handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		showError(w, r, enforcement.InvalidArgument.Refuse("The form or the address cannot be read: %v. Go back, and send at most %d MiB.", err, maxFormBytes>>20))
		return
	}
	if err := handle(w, r); err != nil {
		showError(w, r, err)
	}
}

// showError writes the page of a refusal. It includes what the person typed, so that the text is not lost.
func showError(w http.ResponseWriter, r *http.Request, err error) {
	refusal := refusals.From(err)
	status := middleware.StatusOf(refusal)
	data := struct {
		*enforcement.Refusal
		Typed string
	}{refusal, cmp.Or(formText(r, "comment"), formText(r, "variables"))}
	if err := show(w, r, layout.Page{Title: http.StatusText(status), Status: status}, "refusal", data); err != nil {
		middleware.Refuse(w, refusal)
	}
}

func render(name string, data any) (template.HTML, error) {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		return "", enforcement.Unavailable.Refuse("Lockstep could not draw this page (%v). Please report this.", err)
	}
	return template.HTML(text.String()), nil
}

// show renders the named template as the body of a page, and writes the page.
func show(w http.ResponseWriter, r *http.Request, p layout.Page, name string, data any) error {
	body, err := render(name, data)
	if err != nil {
		return err
	}
	p.Body = body
	layout.Write(w, r, p)
	return nil
}
