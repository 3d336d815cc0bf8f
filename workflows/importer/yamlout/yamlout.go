// Package yamlout writes YAML as a person would lay it out: in a given order, with
// comments, short values on one line and long text folded. It never reads YAML.
//
// This package is not part of the promised API.
package yamlout

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const width = 120

// A value is a string, a [Raw], a [Map] or a [List].
type (
	// Raw is written as it is: a number, a boolean or null.
	Raw string
	// Map keeps its order.
	Map []Entry
	// List is a sequence.
	List []any
	// Spaced is a list whose items each have their own lines, with an empty one between them.
	Spaced []Item
)

// Entry is a key with its value, and any comment above it.
type Entry struct {
	Key     string
	Value   any
	Comment string
}

// Item is one of a [Spaced] list, with any comment above it.
type Item struct {
	Value   Map
	Comment string
}

// With adds an entry, unless its value is empty.
func (m Map) With(key string, value any) Map {
	switch v := value.(type) {
	case nil:
		return m
	case string:
		if v == "" {
			return m
		}
	case Map:
		if len(v) == 0 {
			return m
		}
	case List:
		if len(v) == 0 {
			return m
		}
	case Spaced:
		if len(v) == 0 {
			return m
		}
	}
	return append(m, Entry{Key: key, Value: value})
}

// Document writes a mapping as a whole file.
func Document(m Map) string {
	var w writer
	w.mapping(m, "", "")
	return w.String()
}

// Inline writes a value on one line.
func Inline(value any) string {
	var parts []string
	switch v := value.(type) {
	case Raw:
		return string(v)
	case string:
		if strings.ContainsAny(v, ",[]{}?:") {
			return quoted(v)
		}
		return scalar(v)
	case List:
		for _, item := range v {
			parts = append(parts, Inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Map:
		for _, e := range v {
			parts = append(parts, Inline(e.Key)+": "+Inline(e.Value))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

type writer struct{ strings.Builder }

// mapping writes its first key after first, and the others after indent.
func (w *writer) mapping(m Map, first, indent string) {
	for _, e := range m {
		w.comment(e.Comment, indent)
		w.value(e.Value, first+scalar(e.Key)+":", indent+"  ")
		first = indent
	}
}

func (w *writer) comment(text, indent string) {
	for paragraph := range strings.Lines(text) {
		for _, line := range wrap(strings.FieldsFunc(paragraph, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), width-len(indent)-2) {
			w.WriteString(indent + "# " + line + "\n")
		}
	}
}

// value writes what follows a key or a dash. indent is that of its further lines.
func (w *writer) value(value any, lead, indent string) {
	if text, ok := value.(string); ok {
		w.text(text, lead, indent)
		return
	}
	if line := lead + " " + Inline(value); isFlat(value) && len(line) <= width {
		w.WriteString(line + "\n")
		return
	}
	switch v := value.(type) {
	case Raw:
		w.WriteString(lead + " " + string(v) + "\n")
	case Map:
		if strings.HasSuffix(lead, "-") && len(v) > 0 {
			w.mapping(v, lead+" ", indent)
			return
		}
		w.WriteString(lead + "\n")
		w.mapping(v, indent, indent)
	case List:
		w.WriteString(lead + "\n")
		for _, item := range v {
			w.value(item, indent+"-", indent+"  ")
		}
	case Spaced:
		w.WriteString(lead + "\n")
		for i, item := range v {
			if i > 0 {
				w.WriteByte('\n')
			}
			w.comment(item.Comment, indent)
			w.mapping(item.Value, indent+"- ", indent+"  ")
		}
	}
}

// isFlat reports whether a value reads well on one line: it has no collection, comment or line
// break in it.
func isFlat(value any) bool {
	simple := func(v any) bool {
		text, isText := v.(string)
		_, isRaw := v.(Raw)
		return isRaw || isText && !strings.Contains(text, "\n")
	}
	switch v := value.(type) {
	case Spaced:
		return false
	case Map:
		for _, e := range v {
			if e.Comment != "" || !simple(e.Value) {
				return false
			}
		}
	case List:
		for _, item := range v {
			if text, _ := item.(string); !simple(item) || strings.Contains(text, " ") {
				return false
			}
		}
	}
	return true
}

// text writes a string after a key or a dash: as a literal block if it has several lines, folded if
// it is long, and otherwise inline.
func (w *writer) text(text, lead, indent string) {
	line := lead + " " + scalar(text)
	lines := strings.Split(text, "\n")
	fitsBlock := text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) && !strings.Contains(text, " \n")
	switch {
	case fitsBlock && len(lines) > 1:
		line = lead + " |-"
	case fitsBlock && len(line) > width && !strings.Contains(text, "  "):
		line = lead + " >-"
		lines = wrap(strings.Split(text, " "), width-len(indent))
	default:
		lines = nil
	}
	w.WriteString(line + "\n")
	for _, line := range lines {
		w.WriteString(strings.TrimRight(indent+line, " ") + "\n")
	}
}

// wrap joins words into lines of at most room bytes. A longer word gets its own line.
func wrap(words []string, room int) (lines []string) {
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

var (
	plainStart = regexp.MustCompile(`^[\pL_(/]`)
	otherType  = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null|nan|s?nan\d+|inf|infinity)$`)
)

// scalar returns text as a YAML scalar, in quotes if YAML could read it as anything else.
func scalar(text string) string {
	if !plainStart.MatchString(text) || otherType.MatchString(text) || strings.Contains(text+" ", ": ") || strings.Contains(text, " #") ||
		strings.HasSuffix(text, " ") || strings.Contains(text, "<<") || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return quoted(text)
	}
	return text
}

// quoted returns text in double quotes. Go's escapes are all valid in YAML.
func quoted(text string) string { return strconv.Quote(text) }
