package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Error is a mistake in FEEL text. Line and Column count characters from 1.
type Error struct {
	Line, Column int
	Message      string
}

// Error returns the position and the message.
func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// scanner reads tokens on the parser's demand, since where a name ends depends
// on what is in scope. Between tokens, pos is past all spaces and comments.
type scanner struct {
	source string
	pos    int
}

// failAt panics with a syntax error at pos. The function parse recovers from it.
func (s *scanner) failAt(pos int, format string, args ...any) {
	before := s.source[:pos]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	panic(&Error{
		Line:    1 + strings.Count(before, "\n"),
		Column:  1 + utf8.RuneCountInString(before[lineStart:]),
		Message: fmt.Sprintf(format, args...),
	})
}

// commonMistakes maps what people write out of habit to what FEEL expects. An empty replacement
// marks valid FEEL that starts like a later entry.
var commonMistakes = [...][2]string{
	{"==", "="}, {"&&", "and"}, {"||", "or"}, {"<>", "!="}, {"!=", ""}, {"!", "not(...)"}, {"'", "double quotes"},
	{"“", "straight double quotes"}, {"%", "modulo(a, b)"}, {"^", "**"}, {"AND", "and"}, {"OR", "or"},
	{"not in", "not(x in ...)"}, {"null", "= null"},
}

// failExpected fails with a message that says what was expected and what was found, with a hint for
// a common mistake.
func (s *scanner) failExpected(what string) {
	if s.atEnd() {
		s.failAt(s.pos, "expected %s, but the expression ends", what)
	}
	for _, mistake := range commonMistakes {
		if s.at(mistake[0]) && mistake[1] == "" {
			break
		}
		if s.at(mistake[0]) {
			s.failAt(s.pos, "expected %s, but found %q; in FEEL, write %s", what, mistake[0], mistake[1])
		}
	}
	s.failAt(s.pos, "expected %s, but found %s", what, values.Brief(values.String(firstPart(s.rest()))))
}

func (s *scanner) rest() string { return s.source[s.pos:] }

func (s *scanner) atEnd() bool { return s.pos == len(s.source) }

// at reports whether the symbol comes next.
func (s *scanner) at(symbol string) bool { return strings.HasPrefix(s.rest(), symbol) }

func isSpace(r rune) bool {
	return unicode.IsSpace(r) || r == '\u180E' || r == '\u200B' || r == '\uFEFF'
}

// advance moves past n bytes and the spaces and comments after them.
func (s *scanner) advance(n int) {
	for s.pos += n; ; {
		rest := strings.TrimLeftFunc(s.rest(), isSpace)
		s.pos = len(s.source) - len(rest)
		var closed bool
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, closed = strings.Cut(rest[2:], "*/")
			if !closed {
				s.failAt(s.pos, "this comment has no closing */")
			}
		default:
			return
		}
		s.pos = len(s.source) - len(rest)
	}
}

// accept consumes the symbol if it comes next, and reports whether it did.
func (s *scanner) accept(symbol string) bool {
	if !s.at(symbol) {
		return false
	}
	s.advance(len(symbol))
	return true
}

// expect consumes the symbol, and fails if it does not come next.
func (s *scanner) expect(symbol string) {
	if !s.accept(symbol) {
		s.failExpected(strconv.Quote(symbol))
	}
}

// word returns the run of name characters that comes next, if any.
func (s *scanner) word() string { return firstWord(s.rest()) }

// acceptWords moves past the given words if they all come next.
func (s *scanner) acceptWords(words ...string) bool {
	start := s.pos
	for _, word := range words {
		if !s.at(word) || s.word() != word {
			s.pos = start
			return false
		}
		s.advance(len(word))
	}
	return true
}

func (s *scanner) atWords(words ...string) bool {
	probe := *s
	return probe.acceptWords(words...)
}

// expectWord consumes the word, or panics with a syntax error, which parse recovers.
func (s *scanner) expectWord(word string) {
	if !s.acceptWords(word) {
		s.failExpected(strconv.Quote(word))
	}
}

func (s *scanner) digitAt(pos int) bool {
	return pos < len(s.source) && s.source[pos] >= '0' && s.source[pos] <= '9'
}

func (s *scanner) atNumber() bool { return s.digitAt(s.pos) || s.at(".") && s.digitAt(s.pos+1) }

// number consumes a number literal, with its optional fraction and exponent.
func (s *scanner) number() values.Value {
	end := s.pos
	digitsAfter := func(prefix string) {
		if strings.HasPrefix(s.source[end:], prefix) && s.digitAt(end+len(prefix)) {
			for end += len(prefix); s.digitAt(end); {
				end++
			}
		}
	}
	digitsAfter("")
	digitsAfter(".")
	mantissaEnd := end
	for _, marker := range [...]string{"e", "E", "e+", "E+", "e-", "E-"} {
		if end == mantissaEnd {
			digitsAfter(marker)
		}
	}
	v, err := values.ParseNumber(s.source[s.pos:end])
	if err != nil {
		s.failAt(s.pos, "%v", err)
	}
	s.advance(end - s.pos)
	return v
}

// quoted consumes a string literal, and returns its text with the escapes resolved.
func (s *scanner) quoted() string {
	var text strings.Builder
	for i := s.pos + 1; i < len(s.source); {
		switch c := s.source[i]; c {
		case '"':
			s.advance(i + 1 - s.pos)
			return text.String()
		case '\\':
			r, size := unescape(s.source[i:])
			text.WriteRune(r)
			i += size
		default:
			text.WriteByte(c)
			i++
		}
	}
	s.failAt(s.pos, "this string has no closing quote")
	return ""
}

// unescape reads the escape at the start of s. A backslash that starts none
// stands for itself, so that a pattern such as "\d+" can be written plainly.
func unescape(s string) (r rune, size int) {
	if len(s) > 1 {
		if i := strings.IndexByte(`"'\nrt`, s[1]); i >= 0 {
			return rune("\"'\\\n\r\t"[i]), 2
		}
	}
	if r, ok := hexEscape(s, `\U`, 6); ok {
		return r, 8
	}
	r, ok := hexEscape(s, `\u`, 4)
	if !ok {
		return '\\', 1
	}
	if low, ok := hexEscape(s[6:], `\u`, 4); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 12
	}
	return r, 6
}

// hexEscape parses the prefix and then that many hexadecimal digits at the start of s.
func hexEscape(s, prefix string, digits int) (rune, bool) {
	if !strings.HasPrefix(s, prefix) || len(s) < 2+digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:2+digits], 16, 32)
	return rune(n), err == nil
}
