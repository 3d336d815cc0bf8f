package console

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/page"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
)

// mostCalls bounds the table of what some tokens hold.
const mostCalls = 1000

// resolveTokens needs no session: whoever holds a token may read it, as with get_trace.
func (c *console) resolveTokens(w http.ResponseWriter, r *http.Request) error {
	shown := struct {
		Typed   string
		Trace   *query.Trace
		More    int
		Refusal *enforcement.Refusal
	}{Typed: typed(r, "tokens")}
	p := page.Page{Title: "Trace tokens", Section: page.Tokens}
	if r.Method != http.MethodPost {
		return show(w, r, p, "tokens", shown)
	}
	// People paste lines, lists and JSON arrays.
	tokens := strings.FieldsFunc(shown.Typed, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\ufeff,;[]\"'`“”", r) })
	if len(tokens) == 0 {
		shown.Refusal = enforcement.InvalidArgument.Refuse("There is no token here. Paste one or more.")
		p.Status = http.StatusBadRequest
	} else if resolved, err := c.service.AsOwner().ResolveTokens(tokens); err != nil {
		shown.Refusal = refusals.From(err)
		p.Status = http.StatusBadRequest
	} else {
		shown.Trace = resolved
		shown.More = max(0, len(resolved.Events)-mostCalls)
		resolved.Events = resolved.Events[:len(resolved.Events)-shown.More]
	}
	return show(w, r, p, "tokens", shown)
}
