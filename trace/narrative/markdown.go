package narrative

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// AppendMarkdown appends a row's part of the session's trace.md to dst. The text
// depends on that row alone, so the file can grow with the record and be rebuilt from it.
func AppendMarkdown(dst []byte, row trace.StoredRow) []byte {
	d := Describer{}.Describe(row)
	heading := headingOf(row)
	if d.Minor && heading == "" {
		return dst
	}
	dst = append(dst, heading...)

	sentence := escape(d.Sentence())
	if row.Type == trace.ToolCall { // Refusals and warnings should catch the eye.
		sentence = "**" + sentence + "**"
	}
	line := sentence + ". " + escape(cmp.Or(d.Text, d.Prompt))
	dst = appendItem(dst, "- "+row.Time.Format(time.TimeOnly)+" ", line)
	for _, variable := range d.Variables {
		dst = appendItem(dst, "  - ", escape(variable.Name+" = "+variable.Value.Literal()))
	}
	for _, detail := range d.Details {
		dst = appendItem(dst, "  - ", escape(detail))
	}
	return dst
}

// headingOf returns the Markdown that opens a new section before a row, or "" if the row opens none.
func headingOf(row trace.StoredRow) string {
	switch row.Type {
	case engine.CaseStarted:
		start := trace.StartOf(row)
		workflow := strings.TrimSpace(start.WorkflowID + " " + start.Version)
		return fmt.Sprintf("# Session %s: %s\n\nLockstep writes this page from the record. Times are UTC, from %s.\n\n",
			start.Session, escape(workflow), start.Time.Format(time.DateOnly))
	case engine.CommandDispatched:
		// The steps of an agent's loop stay under the heading of their task.
		if _, wait := WaitOf(row); !wait.InAgentLoop {
			return "\n## " + escape(cmp.Or(wait.Name, row.ElementID)) + "\n\n"
		}
	case engine.CaseReactivated:
		return "\n## Reactivated\n\n"
	case engine.CaseCompleted:
		if engine.CompletionOf(row.Attrs).Workflow == "" {
			return "\n## End\n\n"
		}
	}
	return ""
}

func appendItem(dst []byte, prefix, markdown string) []byte {
	dst = append(dst, prefix...)
	dst = append(dst, strings.TrimSpace(markdown)...)
	return append(dst, '\n')
}

// escape keeps text on one line and out of the markup, so that an agent's words cannot pose as the server's.
func escape(text string) string {
	escaped := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case r == '\\', r == '`', r == '*', r == '[', r == ']', r == '<':
			escaped = append(escaped, '\\')
		case unicode.IsControl(r) || unicode.IsSpace(r):
			r = ' '
		}
		escaped = utf8.AppendRune(escaped, r)
	}
	return string(escaped)
}
