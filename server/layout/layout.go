// Package layout renders the layout that the console's pages and the modeller share: the navigation, the style sheet, and the
// content security policy.
//
// Start at [Write]. A page must never load anything from another origin, or run an inline script.
//
// This package is not part of the promised API.
package layout

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session/auth"
)

// These are the paths of the navigation's sections.
const (
	Sessions  = "/"
	Inbox     = "/inbox"
	Workflows = "/workflows"
	Tokens    = "/trace"
	Modeller  = "/modeller"
)

// maxInboxCount is the highest number that the inbox's badge shows.
const maxInboxCount = 99

const (
	basePolicy   = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
	pagePolicy   = basePolicy + "script-src 'self'; connect-src 'self'; img-src data:; style-src 'self'"
	editorPolicy = basePolicy + "script-src 'self'; connect-src 'self'; worker-src 'self'; style-src 'self'; font-src data:; img-src data:"
)

var (
	//go:embed layout.html
	layoutHTML string
	//go:embed style.css
	style string
	// The script is TypeScript that needs no annotation, and so is served as it is written.
	//go:embed live.ts
	script string

	layoutTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("layout").Parse(layoutHTML)) })
	assetVersion   = sync.OnceValue(func() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(style+script))) })
)

// Page is the content and the options of one page.
type Page struct {
	Title string
	// Section is the part of the navigation that it belongs to.
	Section string
	Head    template.HTML
	// Body goes into the main element.
	Body template.HTML
	// Style holds CSS rules for this page alone. It must never contain text from a user or an agent.
	Style template.CSS
	// Status is 200 unless set.
	Status int
	// Live keeps the elements that have an id and the attribute data-live up to date. If one is aria-busy, the first update is
	// immediate.
	Live bool
	// Reloads makes a browser without JavaScript reload the page every few seconds.
	Reloads bool
	// Editor gives the body the whole window, and allows what diagram editors need: a worker and embedded fonts.
	Editor bool
}

// IsUpdate reports whether a request is a live page's background update, for which no person is waiting.
func IsUpdate(r *http.Request) bool { return r.Header.Get("Lockstep-Update") != "" }

type link struct{ Path, Name, Count string }

// templateData is the input of layout.html.
type templateData struct {
	Page
	AssetVersion string
	Caller       auth.Caller
	Links        []link
}

// Write replies with a page, to a request that [middleware.Guard.Authenticate] has passed.
func Write(w http.ResponseWriter, r *http.Request, p Page) {
	scope := middleware.Scope(r)
	count := ""
	// If the sessions cannot be listed, the inbox page shows the error.
	if waiting, _ := scope.CountAtCheckpoint(r.Context(), maxInboxCount+1); waiting > maxInboxCount {
		count = fmt.Sprint(maxInboxCount, "+")
	} else if waiting > 0 {
		count = fmt.Sprint(waiting)
	}
	policy := pagePolicy
	if p.Editor {
		policy = editorPolicy
	} else if p.Style != "" {
		policy += " " + hashOf(p.Style)
	}
	write(w, policy, templateData{Page: p, AssetVersion: assetVersion(), Caller: scope.Caller(), Links: []link{
		{Sessions, "Sessions", ""}, {Inbox, "Inbox", count}, {Workflows, "Workflows", ""}, {Tokens, "Traces", ""}, {Modeller, "Modeller", ""}}})
}

// WriteSignedOut replies with a page for someone who is not signed in. It inlines the style sheet, which they cannot fetch.
func WriteSignedOut(w http.ResponseWriter, p Page) {
	p.Style = template.CSS(strings.ReplaceAll(style, "\r", "")) // A browser normalizes line ends before it hashes a style.
	write(w, basePolicy+"img-src data:; style-src "+hashOf(p.Style), templateData{Page: p})
}

func hashOf(css template.CSS) string {
	sum := sha256.Sum256([]byte(css))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func write(w http.ResponseWriter, policy string, data templateData) {
	var text bytes.Buffer
	if err := layoutTemplate().Execute(&text, data); err != nil {
		http.Error(w, "Lockstep could not draw this page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.WriteHeader(cmp.Or(data.Status, http.StatusOK))
	_, _ = w.Write(text.Bytes())
}

// ServeAssets adds the routes of the style sheet and the script.
func ServeAssets(mux *http.ServeMux) {
	serve := func(path, mediaType, text string) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
			w.Header().Set("Cache-Control", "private, max-age=86400") // The URL changes with the content.
			_, _ = w.Write([]byte(text))
		})
	}
	serve("/assets/style.css", "text/css", style)
	serve("/assets/live.js", "text/javascript", script)
}
