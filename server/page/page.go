// Package page is the frame that the console's pages and the modeller share:
// the navigation, the style sheet, and the content security policy. A page
// loads nothing from another origin, and runs no script that stands in its markup.
//
// This package is not part of the promised API.
package page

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

	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/session/auth"
)

// The parts of the navigation, by their paths.
const (
	Sessions  = "/"
	Inbox     = "/inbox"
	Workflows = "/workflows"
	Tokens    = "/trace"
	Modeller  = "/modeller"
)

// mostCounted is where the count beside the inbox stops.
const mostCounted = 99

const (
	basePolicy   = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
	pagePolicy   = basePolicy + "script-src 'self'; connect-src 'self'; img-src data:; style-src 'self'"
	editorPolicy = basePolicy + "script-src 'self'; connect-src 'self'; worker-src 'self'; style-src 'self'; font-src data:; img-src data:"
)

var (
	//go:embed frame.html
	frameText string
	//go:embed style.css
	style string
	// The script is TypeScript that needs no annotation, and so is served as it is written.
	//go:embed live.ts
	script string

	frame   = sync.OnceValue(func() *template.Template { return template.Must(template.New("frame").Parse(frameText)) })
	edition = sync.OnceValue(func() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(style+script))) })
)

// Page is what goes into the frame.
type Page struct {
	Title string
	// Section is the part of the navigation that it belongs to.
	Section string
	Head    template.HTML
	// Body goes into the main element.
	Body template.HTML
	// Style is a rule or two of the page's own, which must hold nobody's text.
	Style template.CSS
	// Status is 200 unless set.
	Status int
	// Live keeps the elements that have an id and the attribute data-live up to date. If one is aria-busy, the first update comes at once.
	Live bool
	// Reloads has a browser that runs no script load the page anew every few seconds.
	Reloads bool
	// Editor gives the body the whole window, and allows what diagram editors need: a worker and embedded fonts.
	Editor bool
}

// IsUpdate tells a request of a page that is already shown, for which nobody waits, from a person's.
func IsUpdate(r *http.Request) bool { return r.Header.Get("Lockstep-Update") != "" }

type link struct{ Path, Name, Count string }

type framed struct {
	Page
	Edition string
	Caller  auth.Caller
	Links   []link
}

// Write replies with a page, to a request that [guard.Guard.Admit] has admitted.
func Write(w http.ResponseWriter, r *http.Request, p Page) {
	scope := guard.Scope(r)
	count := ""
	// Where the sessions cannot be listed, the inbox itself says why.
	if asking, _ := scope.CountAsking(r.Context(), mostCounted+1); asking > mostCounted {
		count = fmt.Sprint(mostCounted, "+")
	} else if asking > 0 {
		count = fmt.Sprint(asking)
	}
	policy := pagePolicy
	if p.Editor {
		policy = editorPolicy
	} else if p.Style != "" {
		policy += " " + hashOf(p.Style)
	}
	write(w, policy, framed{Page: p, Edition: edition(), Caller: scope.Caller(), Links: []link{
		{Sessions, "Sessions", ""}, {Inbox, "Inbox", count}, {Workflows, "Workflows", ""}, {Tokens, "Traces", ""}, {Modeller, "Modeller", ""}}})
}

// WriteBare replies to someone who is not signed in, and so cannot fetch the style sheet.
func WriteBare(w http.ResponseWriter, p Page) {
	p.Style = template.CSS(strings.ReplaceAll(style, "\r", "")) // a browser hashes it with its line ends mended
	write(w, basePolicy+"img-src data:; style-src "+hashOf(p.Style), framed{Page: p})
}

func hashOf(css template.CSS) string {
	sum := sha256.Sum256([]byte(css))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func write(w http.ResponseWriter, policy string, f framed) {
	var text bytes.Buffer
	if err := frame().Execute(&text, f); err != nil {
		http.Error(w, "Lockstep could not draw this page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, _ = w.Write(text.Bytes())
}

// ServeAssets adds the routes of the frame's own files.
func ServeAssets(mux *http.ServeMux) {
	serve := func(path, mediaType, text string) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
			w.Header().Set("Cache-Control", "private, max-age=86400") // the frame names the edition
			_, _ = w.Write([]byte(text))
		})
	}
	serve("/assets/style.css", "text/css", style)
	serve("/assets/live.js", "text/javascript", script)
}
