package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/text/width"

	"github.com/lockstep/lockstep/session/view"
)

// Claude Code shows only the first rows of a dialog's message, and cuts a field's value at the edge of the terminal.
const (
	claudeMessageRows = 3
	// rowColumns leaves room for the dialog's frame in a terminal of 80 columns.
	rowColumns = 58
)

// formField is one field of a dialog's form.
type formField struct {
	name   string
	schema map[string]any
}

// formFields encode as a JSON object that keeps their order, in which most clients show them.
type formFields []formField

func (fields formFields) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, field := range fields {
		member, err := json.Marshal(map[string]any{field.name: field.schema})
		if err != nil {
			return nil, err
		}
		members = append(members, member[1:len(member)-1])
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

// dialogForm returns the form for a dialog. It has no default, so that a client which accepts defaults automatically answers
// nothing.
func dialogForm(dialog *view.Dialog, clientName string) mcp.ElicitationParams {
	ids := []string{view.NoAnswer}
	labels := []string{"Decide later"}
	for _, option := range dialog.Options {
		ids = append(ids, option.ID)
		labels = append(labels, option.Label)
	}
	message := dialog.Message
	var fields formFields
	// The rows become fields above the answer, so that the person sees each of them on the way to it.
	if rows := wrapRows(message); clientName == claudeCode && len(rows) > claudeMessageRows {
		message = "Read the question below, and move down to Answer with the arrow keys."
		for i, row := range slices.DeleteFunc(rows, func(row string) bool { return row == "" }) {
			fields = append(fields, formField{name: fmt.Sprintf("line_%04d", i+1), schema: map[string]any{"type": "string", "title": strconv.Itoa(i + 1), "default": row}})
		}
	}
	fields = append(fields,
		formField{name: "option_id", schema: map[string]any{"type": "string", "title": "Answer", "enum": ids, "enumNames": labels}},
		formField{name: "comment", schema: map[string]any{"type": "string", "title": "Comment"}})
	return mcp.ElicitationParams{Message: message, RequestedSchema: map[string]any{"type": "object", "properties": fields, "required": []string{"option_id"}}}
}

// wrapRows splits a text into rows of at most rowColumns, between words where it can.
func wrapRows(text string) []string {
	var rows []string
	for line := range strings.Lines(text) {
		rest := []rune(strings.TrimRightFunc(strings.ReplaceAll(line, "\t", "  "), unicode.IsSpace))
		if len(rest) == 0 {
			rows = append(rows, "")
		}
		for len(rest) > 0 {
			length := rowLength(rest)
			rows = append(rows, strings.TrimRight(string(rest[:length]), " "))
			rest = rest[length:]
		}
	}
	return rows
}

// rowLength returns how many of a line's characters go in its first row.
func rowLength(line []rune) int {
	columns := 0
	afterSpace := 0
	for i, character := range line {
		columns++
		if kind := width.LookupRune(character).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns++
		}
		switch {
		case columns > rowColumns && afterSpace > 0:
			return afterSpace
		case columns > rowColumns:
			return i
		case character == ' ' && i > 0 && line[i-1] != ' ':
			afterSpace = i + 1
		}
	}
	return len(line)
}
