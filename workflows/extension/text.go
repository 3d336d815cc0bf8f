package extension

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// MaxPlaceholders is the most {{ expressions }} that one text may hold. It bounds the parsing time,
// because each one that is not closed is scanned to the end of the text.
const MaxPlaceholders = 200

// TooManyPlaceholders is the format of the message for a text that exceeds [MaxPlaceholders].
const TooManyPlaceholders = "This text has more than %d {{ expressions }}. Split it, or move it to a technique."

// Template compiles text with {{ expressions }} in it.
func (r *Reader) Template(at *xmldoc.Element, id, text string) engine.Template {
	if strings.Count(text, "{{") > MaxPlaceholders {
		r.report(engine.Error, at, id, CodeLimit, fmt.Sprintf(TooManyPlaceholders, MaxPlaceholders))
		return nil
	}
	var template engine.Template
	for text = Dedent(text); text != ""; {
		before, rest, _ := strings.Cut(text, "{{")
		end := closingBraces(rest)
		if end < 0 {
			return append(template, engine.TemplatePart{Text: text})
		}
		if before != "" {
			template = append(template, engine.TemplatePart{Text: before})
		}
		template = append(template, engine.TemplatePart{Text: rest[:end], Expression: r.Expression(at, id, rest[:end])})
		text = rest[end+2:]
	}
	return template
}

// closingBraces returns the index of the }} that ends an expression, skipping braces inside its
// strings and contexts. It returns -1 if there is none.
func closingBraces(text string) int {
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return strings.Index(text, "}}")
}

// Dedent trims text, and removes the indentation that the XML layout added to its lines.
func Dedent(text string) string {
	lines := strings.Split(strings.TrimRight(text, " \t\n"), "\n")
	if strings.TrimSpace(lines[0]) != "" {
		// Text that starts on the tag's own line was not laid out, so its indentation is the author's.
		return strings.TrimSpace(text)
	}
	margin := len(text)
	for _, line := range lines {
		if body := strings.TrimLeft(line, " \t"); body != "" {
			margin = min(margin, len(line)-len(body))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// OneLine returns a name with each run of white space replaced by one space. Modelling tools keep
// the line breaks of a label.
func OneLine(name string) string { return strings.Join(strings.Fields(name), " ") }
