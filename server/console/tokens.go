package console

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
)

// maxCalls limits the table of the calls in the tokens.
const maxCalls = 1000

// resolveTokens needs no session: whoever holds a token may read it, as with get_trace.
func (c *console) resolveTokens(w http.ResponseWriter, r *http.Request) error {
	data := struct {
		Typed   string
		Trace   *query.Trace
		More    int
		Refusal *enforcement.Refusal
	}{Typed: formText(r, "tokens")}
	p := layout.Page{Title: "Trace tokens", Section: layout.Tokens}
	if r.Method != http.MethodPost {
		return show(w, r, p, "tokens", data)
	}
	// People paste lines, lists and JSON arrays.
	tokens := strings.FieldsFunc(data.Typed, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\ufeff,;[]\"'`“”", r) })
	if len(tokens) == 0 {
		data.Refusal = enforcement.InvalidArgument.Refuse("There is no token here. Paste one or more.")
		p.Status = http.StatusBadRequest
		return show(w, r, p, "tokens", data)
	}
	resolved, err := c.service.AsOwner().ResolveTokens(tokens)
	if err != nil {
		data.Refusal = refusals.From(err)
		p.Status = http.StatusBadRequest
		return show(w, r, p, "tokens", data)
	}
	data.Trace = resolved
	data.More = max(0, len(resolved.Events)-maxCalls)
	resolved.Events = resolved.Events[:len(resolved.Events)-data.More]
	return show(w, r, p, "tokens", data)
}
