// Package rpclimit limits the size of a JSON-RPC message before mcp-go reads it, since mcp-go has no limit at all on stdio.
// Arguments that are too large or too deeply nested are replaced by [Dropped], in constant memory, so that the call still
// gets a refusal under its own id and its client does not hang.
//
// Start at [Stdio], or at [Message] for HTTP. The package must never hold an oversized message in memory.
//
// This package is not part of the promised API.
package rpclimit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// MaxCallBytes is the most that a call's arguments may have.
	MaxCallBytes = 4 << 20
	// maxDepth is far above the nesting that a tool accepts, and below encoding/json's own limit.
	maxDepth        = 1000
	maxMessageBytes = MaxCallBytes + 1<<20
	argumentsKey    = `"arguments"`
	// paramsDepth is the nesting depth of the members of a request's params.
	paramsDepth = 2
)

// Dropped replaces arguments that were too large or too deeply nested.
const Dropped = `{"lockstep/dropped":true}`

// ErrTooLarge is returned for a message that is too large even without its arguments.
var ErrTooLarge = errors.New("the message is too large")

// trimmer copies a JSON message, and replaces oversized arguments as it goes. It parses only enough to find them.
type trimmer struct {
	kept            []byte
	depth           int
	quoted, escaped bool
	argumentsAt     int  // the offset in kept where the arguments start, or 0 outside them
	dropping        bool // the rest of the arguments is being skipped
	overflowed      bool // the rest of the message is being skipped
}

func (t *trimmer) Write(text []byte) (int, error) {
	for _, c := range text {
		opensArguments := t.scan(c)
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

// scan updates the parser's state with one byte, and reports whether the value of "arguments" starts after it.
func (t *trimmer) scan(c byte) (opensArguments bool) {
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

// Message reads all of r as one message, and returns it with oversized arguments replaced.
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

// newLineReader returns a reader of one message per line, which calls onLine with each.
func newLineReader(r io.Reader, onLine func(line []byte)) *lineReader {
	return &lineReader{in: bufio.NewReaderSize(r, 16<<10), onLine: onLine}
}

// lineReader trims each line as a message. A line that is still too large becomes one that does not parse.
type lineReader struct {
	in     *bufio.Reader
	onLine func(line []byte)
	unread []byte
	err    error
}

func (l *lineReader) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.readLine()
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

func (l *lineReader) readLine() {
	line, err := l.in.ReadSlice('\n')
	if len(line) > maxDepth { // A shorter line can be neither too large nor too deeply nested.
		var t trimmer
		_, _ = t.Write(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = l.in.ReadSlice('\n')
			_, _ = t.Write(line)
		}
		line = t.kept
		if t.overflowed || t.dropping {
			line = []byte("{\n")
		}
	}
	// PowerShell puts a byte order mark before what it pipes, and a blank line is not a message.
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if len(bytes.TrimSpace(line)) == 0 {
		line = nil
	}
	l.onLine(line)
	l.unread = line
	l.err = err
}
