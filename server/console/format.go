package console

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/narrative"
)

// These limit how much of one text a page shows. The export has all of it.
const (
	maxNameBytes = 160
	maxTextBytes = 2000
)

var templateFuncs = template.FuncMap{
	"name":          func(text string) string { return clip.Text(text, maxNameBytes) },
	"clip":          func(text string) string { return clip.Text(text, maxTextBytes) },
	"prose":         prose,
	"path":          breakablePath,
	"firstSentence": firstSentence,
	"short":         func(hash string) string { return fmt.Sprintf("%.12s", hash) },
	"segment":       url.PathEscape,
	"clock":         func(t time.Time) string { return t.Local().Format(time.TimeOnly) },
	"date":          func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04 MST") },
	"ago":           ago,
	"took":          narrative.Duration,
	"ms":            func(ms int64) string { return narrative.Duration(time.Duration(ms) * time.Millisecond) },
	"number":        narrative.Number,
	"count":         narrative.Count,
	"money":         narrative.Money,
	"tone":          toneOf,
	"joinArgv":      joinArgv,
	"checkTone":     narrative.CheckTone,
}

// prose escapes a text, and renders what is in backticks as code, which is how messages and instructions are written.
func prose(text string) template.HTML {
	escaped := template.HTMLEscapeString(clip.Text(text, maxTextBytes))
	return template.HTML(inBackticks.ReplaceAllString(escaped, "<code>$1</code>"))
}

var inBackticks = regexp.MustCompile("`([^`\n]+)`")

// breakablePath escapes a path, and lets a line break after a folder rather than in the middle of a name.
func breakablePath(path string) template.HTML {
	return template.HTML(afterFolders.Replace(template.HTMLEscapeString(clip.Text(path, maxTextBytes))))
}

var afterFolders = strings.NewReplacer(`/`, `/<wbr>`, `\`, `\<wbr>`)

// firstSentence returns a message's first sentence, which says what happened. The rest tells the agent what to do.
func firstSentence(message string) string {
	if first, _, cut := strings.Cut(message, ". "); cut {
		message = first + "."
	}
	return clip.Text(message, 2*maxNameBytes)
}

// The classes that give an element a colour.
const (
	good  = "good"
	warn  = "warn"
	bad   = "bad"
	busy  = "busy"
	plain = "plain"
)

var tones = map[session.Status]string{session.Active: busy, session.Checking: busy, session.AtCheckpoint: warn,
	session.AtIncident: bad, view.Damaged: bad, "failed": bad, "completed": good}

func toneOf(status session.Status) string { return cmp.Or(tones[status], plain) }

// ago formats a past time. Its text changes at most once a minute, so that a live page does not keep updating.
func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%d min ago", since/time.Minute)
	case since < 24*time.Hour:
		return fmt.Sprintf("%d h ago", since/time.Hour)
	}
	return t.Local().Format("2 Jan 2006")
}

// joinArgv joins a command's arguments, and quotes those whose boundaries would otherwise be unclear.
func joinArgv(argv []string) string {
	quoted := make([]string, len(argv))
	for i, word := range argv {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// withQuery returns an address with some query parameters set, given as alternating names and values. An empty value removes
// a parameter.
func withQuery(address *url.URL, pairs ...string) string {
	query := address.Query()
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return (&url.URL{Path: address.Path, RawPath: address.RawPath, RawQuery: query.Encode()}).String()
}

// pager links a page to the one after it, and back to the first.
type pager struct{ Newest, Older string }

func pagerOf(address *url.URL, parameter, next string) (p pager) {
	if address.Query().Get(parameter) != "" {
		p.Newest = withQuery(address, parameter, "")
	}
	if next != "" {
		p.Older = withQuery(address, parameter, next)
	}
	return p
}
