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

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/narrative"
)

// A page shows this much of one text. The export has all of it.
const (
	mostNameBytes = 160
	mostTextBytes = 2000
)

var formats = template.FuncMap{
	"name":      func(text string) string { return enforcement.Clip(text, mostNameBytes) },
	"clip":      func(text string) string { return enforcement.Clip(text, mostTextBytes) },
	"prose":     prose,
	"path":      breakablePath,
	"opening":   opening,
	"short":     func(hash string) string { return fmt.Sprintf("%.12s", hash) },
	"segment":   url.PathEscape,
	"clock":     func(t time.Time) string { return t.Local().Format(time.TimeOnly) },
	"date":      func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04 MST") },
	"ago":       ago,
	"took":      narrative.Duration,
	"ms":        func(ms int64) string { return narrative.Duration(time.Duration(ms) * time.Millisecond) },
	"number":    narrative.Number,
	"count":     narrative.Count,
	"money":     narrative.Money,
	"tone":      toneOf,
	"words":     words,
	"checkTone": narrative.CheckTone,
}

// prose sets what stands in backticks as code, as messages and instructions are written. All of it stays text.
func prose(text string) template.HTML {
	escaped := template.HTMLEscapeString(enforcement.Clip(text, mostTextBytes))
	return template.HTML(inBackticks.ReplaceAllString(escaped, "<code>$1</code>"))
}

var inBackticks = regexp.MustCompile("`([^`\n]+)`")

// breakablePath lets a line end after a folder, and so not in the middle of a name. All of it stays text.
func breakablePath(path string) template.HTML {
	return template.HTML(afterFolders.Replace(template.HTMLEscapeString(enforcement.Clip(path, mostTextBytes))))
}

var afterFolders = strings.NewReplacer(`/`, `/<wbr>`, `\`, `\<wbr>`)

// opening is a message's first sentence, which says what happened. The rest tells the agent what to do.
func opening(message string) string {
	if first, _, cut := strings.Cut(message, ". "); cut {
		message = first + "."
	}
	return enforcement.Clip(message, 2*mostNameBytes)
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

// ago changes at most once a minute, so that it does not keep a live page moving.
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

// words quotes the arguments that need it, so that their bounds show.
func words(argv []string) string {
	quoted := make([]string, len(argv))
	for i, word := range argv {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// changed is an address with some parameters set, given as names and values in turn. An empty value removes one.
func changed(address *url.URL, pairs ...string) string {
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
		p.Newest = changed(address, parameter, "")
	}
	if next != "" {
		p.Older = changed(address, parameter, next)
	}
	return p
}
