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
	"took":      took,
	"ms":        func(ms int64) string { return took(time.Duration(ms) * time.Millisecond) },
	"number":    number,
	"count":     count,
	"money":     money,
	"tone":      toneOf,
	"words":     words,
	"checkTone": toneOfCheck,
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
	session.AtIncident: bad, session.Damaged: bad, "failed": bad, "completed": good}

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

func took(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// number writes any kind of whole number, with commas between the thousands.
func number(n any) string {
	text := fmt.Sprint(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func count(n any, singular string) string {
	if text := number(n); text != "1" {
		return text + " " + singular + "s"
	}
	return "1 " + singular
}

// money has no sign, since a spec's prices name no currency.
func money(amount float64) string {
	switch {
	case amount >= 1:
		return fmt.Sprintf("%.2f", amount)
	case amount >= 0.0001:
		return fmt.Sprintf("%.4f", amount)
	}
	return "< 0.0001"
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
