// Package builtin has the operations that every program can call: http, command, fs, git and mcp.
//
// Their arguments may come from a model or an agent, so none of them runs a program or reaches a
// host that the trusted config does not name, or touches a file outside the session's workspace.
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
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	// mostText bounds a text in a result. Escaped for JSON at six bytes for one, it still fits a result.
	mostText = 128 << 10
	// mostJSON bounds a document that is passed on whole, since a part of one is of no use.
	mostJSON = 768 << 10
	// mostQuoted bounds what an error's message quotes of a reply or an output.
	mostQuoted = 2 << 10
)

// The codes that several operations share, beside those of package connector.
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

// New makes a set. The home holds the key, so no operation reads it even where it lies in a workspace.
func New(home string) *Set {
	s := &Set{files: files{home: home}}
	s.servers.web = &s.web
	return s
}

// Operations lists them.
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

func needWorkspace(call connector.Call) error {
	if call.Workspace == "" {
		return connector.Errorf(notConfigured, "The session has no workspace. Start it in a project's folder.")
	}
	return nil
}

// configured finds a command or a server by its name in the config.
func configured[T any](kind, section, name string, known map[string]T) (T, error) {
	found, ok := known[name]
	if !ok {
		return found, connector.Errorf(notConfigured, "There is no %s %.80q.%s A person adds one under %s in %s, and runs `lockstep trust`.",
			kind, name, near.Hint(name, slices.Sorted(maps.Keys(known))), section, config.Path)
	}
	return found, nil
}

// clip cuts a text between characters, and makes it valid UTF-8.
func clip(text string, size int) (clipped string, cut bool) {
	text = strings.ToValidUTF8(text, "\ufffd")
	if len(text) <= size {
		return text, false
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size], true
}

// byItsMark decodes UTF-8 and UTF-16 that begin with a byte order mark, and leaves all else as it is.
func byItsMark() transform.Transformer { return unicode.BOMOverride(encoding.Nop.NewDecoder()) }

// sniffed is how much of a file's beginning tells whether it is text, as for git.
const sniffed = 8000

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffed)], 0) >= 0 }
