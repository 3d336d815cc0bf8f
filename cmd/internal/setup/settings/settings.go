// Package settings edits JSON (with comments) and TOML text in place. It must
// never change a byte outside the value that it was asked to set, so it splices
// text at a parser's offsets and does not print a tree. It does no I/O.
package settings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Path leads to a value: a string for each key, an int for each index.
type Path []any

// With returns a copy of the path with steps appended.
func (p Path) With(steps ...any) Path { return append(p[:len(p):len(p)], steps...) }

func (p Path) String() string {
	steps := make([]string, len(p))
	for i, step := range p {
		steps[i] = fmt.Sprint(step)
	}
	return strings.Join(steps, ".")
}

// Document is a settings file. After an edit fails, later edits do nothing and Text returns the error.
type Document interface {
	// Get returns a value as encoding/json would decode it, or nil.
	Get(path Path) any
	// Set replaces or adds a value, and the objects that lead to it.
	Set(path Path, value any)
	// Append adds to a list.
	Append(path Path, value any)
	// Delete removes a value, if there is one. It undoes the Set or Append that added it.
	Delete(path Path)
	Text() (string, error)
}

// IsEmpty reports whether a value is an object or a list with nothing in it.
func IsEmpty(value any) bool {
	switch container := value.(type) {
	case map[string]any:
		return len(container) == 0
	case []any:
		return len(container) == 0
	}
	return false
}

func lookup(value any, path Path) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			object, _ := value.(map[string]any)
			value = object[step]
		case int:
			list, _ := value.([]any)
			if step >= len(list) {
				return nil
			}
			value = list[step]
		}
	}
	return value
}

// LineEnd returns the line ending that a text uses.
func LineEnd(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// Encode returns a value as JSON on one line, without escaping & and <.
func Encode(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only strings, numbers and their containers are given
	return strings.TrimSuffix(out.String(), "\n")
}

// indentAt returns the indentation of the line that contains offset.
func indentAt(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
