// Package builtin has the operations that every program can call: http, command, fs, git and mcp.
//
// Start with [Set.Operations]. The arguments may come from a model or an agent, so an operation must never run a
// program or reach a host that the trusted config does not name, or touch a file outside the session's workspace.
//
// This package is not part of the promised API.
package builtin

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	// maxTextBytes limits a text in a result. It fits in a result even if JSON escapes every byte as six.
	maxTextBytes = 128 << 10
	// maxJSONBytes limits a JSON document, which is returned whole because part of one is useless.
	maxJSONBytes = 768 << 10
	// maxQuotedBytes limits how much of a response or an output an error message quotes.
	maxQuotedBytes = 2 << 10
)

// Several operations share these error codes, in addition to those of package connector.
const (
	notFound      = "NOT_FOUND"
	notConfigured = "NOT_CONFIGURED"
)

// Set is the built-in operations, with the connections that they keep open.
type Set struct {
	files   files
	web     web
	servers servers
}

// New returns the built-in operations. The home folder holds the key, so no operation reads it, even if it is inside a
// workspace.
func New(home string) *Set {
	s := &Set{files: files{home: home}}
	s.servers.web = &s.web
	return s
}

// Operations returns all the operations in the set.
func (s *Set) Operations() []*connector.Operation {
	return slices.Concat(s.web.operations(), commandOperations(), s.files.operations(), gitOperations(), s.servers.operations())
}

// Forget stops, in the background, the MCP servers of a session that has ended.
func (s *Set) Forget(session string) { s.servers.forget(session) }

// Close stops every MCP server, and waits for them. No operation may be running.
func (s *Set) Close() { s.servers.close() }

func readOnly(operation *connector.Operation) *connector.Operation {
	operation.ReadOnly = true
	return operation
}

func requireWorkspace(call connector.Call) error {
	if call.Workspace == "" {
		return connector.Errorf(notConfigured, "The session has no workspace. Start it in a project's folder.")
	}
	return nil
}

// lookUpConfigured returns the command or server with a name in the config, or an error that says how to add it.
func lookUpConfigured[T any](kind, section, name string, known map[string]T) (T, error) {
	found, ok := known[name]
	if !ok {
		return found, connector.Errorf(notConfigured, "There is no %s %.80q.%s A person adds one under %s in %s, and runs `lockstep trust`.",
			kind, name, suggest.Hint(name, slices.Sorted(maps.Keys(known))), section, config.Path)
	}
	return found, nil
}

// truncate makes text valid UTF-8, and shortens it to at most size bytes without splitting a character.
func truncate(text string, size int) (clipped string, cut bool) {
	text = strings.ToValidUTF8(text, "\ufffd")
	if len(text) <= size {
		return text, false
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size], true
}

// bomDecoder decodes UTF-8 and UTF-16 that begin with a byte order mark, and leaves anything else unchanged.
func bomDecoder() transform.Transformer { return unicode.BOMOverride(encoding.Nop.NewDecoder()) }

// sniffLength is how many bytes at the start of a file decide whether it is text. Git uses the same number.
const sniffLength = 8000

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffLength)], 0) >= 0 }
