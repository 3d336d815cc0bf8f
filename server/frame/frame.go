// Package frame bounds a JSON-RPC message before mcp-go reads it, which on
// stdio has no limit at all. Arguments that are too large or too deep are
// swapped for a marker, in constant memory, so that the call still gets a
// refusal under its own id and its client does not hang.
//
// This package is not part of the promised API.
package frame

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// MaxCallBytes bounds a call's arguments.
	MaxCallBytes = 4 << 20
	// maxDepth is far above what a tool accepts, and below what encoding/json gives up at.
	maxDepth        = 1000
	maxMessageBytes = MaxCallBytes + 1<<20
	argumentsKey    = `"arguments"`
	// paramsDepth is that of the members of a request's params.
	paramsDepth = 2
)

// Dropped stands for arguments that were too large or too deep.
const Dropped = `{"lockstep/dropped":true}`

// ErrTooLarge is for a message that is too large even without its arguments.
var ErrTooLarge = errors.New("the message is too large")

// trimmer follows a JSON text just far enough to know where a call's arguments are.
type trimmer struct {
	kept            []byte
	depth           int
	quoted, escaped bool
	argumentsAt     int // where in kept they start; 0 outside them
	dropping        bool
	overflowed      bool
}

func (t *trimmer) Write(text []byte) (int, error) {
	for _, c := range text {
		opensArguments := t.follow(c)
		if t.dropping || t.overflowed {
			continue
		}
		t.kept = append(t.kept, c)
		switch {
		case opensArguments:
			t.argumentsAt = len(t.kept)
		case t.argumentsAt > 0 && (len(t.kept)-t.argumentsAt > MaxCallBytes || t.depth > maxDepth):
			t.kept = append(t.kept[:t.argumentsAt], Dropped...)
			t.dropping = true
		case len(t.kept) > maxMessageBytes:
			t.kept = nil
			t.overflowed = true
		}
	}
	return len(text), nil
}

func (t *trimmer) follow(c byte) (opensArguments bool) {
	switch {
	case t.escaped:
		t.escaped = false
	case t.quoted:
		t.escaped = c == '\\'
		t.quoted = c != '"'
	case c == '"':
		t.quoted = true
	case c == '{' || c == '[':
		t.depth++
	case c == ':':
		return t.depth == paramsDepth && bytes.HasSuffix(bytes.TrimSpace(t.kept), []byte(argumentsKey))
	case c == ',' || c == '}' || c == ']':
		if t.depth == paramsDepth {
			t.argumentsAt = 0
			t.dropping = false
		}
		if c != ',' {
			t.depth--
		}
	}
	return false
}

// Message reads one message to the end of its input.
func Message(r io.Reader) ([]byte, error) {
	var t trimmer
	if _, err := io.Copy(&t, r); err != nil {
		return nil, err
	}
	if t.overflowed {
		return nil, ErrTooLarge
	}
	return t.kept, nil
}

// newLines reads one message from each line. One that is too large becomes a line that does not parse.
func newLines(r io.Reader, seen func(line []byte)) *lines {
	return &lines{in: bufio.NewReaderSize(r, 16<<10), seen: seen}
}

type lines struct {
	in     *bufio.Reader
	seen   func(line []byte)
	unread []byte
	err    error
}

func (l *lines) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.next()
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func (l *lines) next() {
	line, err := l.in.ReadSlice('\n')
	if len(line) > maxDepth {
		var t trimmer
		for _, _ = t.Write(line); errors.Is(err, bufio.ErrBufferFull); _, _ = t.Write(line) {
			line, err = l.in.ReadSlice('\n')
		}
		line = t.kept
		if t.overflowed || t.dropping {
			line = []byte("{\n")
		}
	}
	// PowerShell puts a byte order mark before what it pipes, and a blank line is no message.
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if len(bytes.TrimSpace(line)) == 0 {
		line = nil
	}
	l.seen(line)
	l.unread = line
	l.err = err
}
