package process

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/enforcement/checkrun"
)

// output hashes, filters and searches a command's output as it arrives, and keeps its tail. It uses
// constant memory.
type output struct {
	hash       hash.Hash
	size       int64
	filter     controlCodeFilter
	tail       []byte
	maxTail    int
	truncated  bool
	toMatcher  *io.PipeWriter
	matched    chan bool
	transcript io.Writer
}

func newOutput(pattern *regexp.Regexp, maxTail int) *output {
	o := &output{hash: sha256.New(), maxTail: maxTail}
	if pattern != nil {
		reader, writer := io.Pipe()
		o.toMatcher = writer
		o.matched = make(chan bool, 1)
		go func() {
			o.matched <- pattern.MatchReader(bufio.NewReaderSize(reader, 32<<10))
			reader.Close()
		}()
	}
	return o
}

func (o *output) write(chunk []byte) {
	o.hash.Write(chunk)
	o.size += int64(len(chunk))
	chunk = o.filter.strip(chunk)
	if o.toMatcher != nil && len(chunk) > 0 {
		_, _ = o.toMatcher.Write(chunk) // fails once the pattern has matched
	}
	if o.transcript != nil {
		_, _ = o.transcript.Write(chunk) // a transcript that fails must not stop the command
	}
	o.tail = append(o.tail, chunk...)
	if extra := len(o.tail) - o.maxTail; extra > 0 {
		o.tail = append(o.tail[:0], o.tail[extra:]...)
		o.truncated = true
	}
}

// finish fills in the fields of a result that describe the output.
func (o *output) finish(r *checkrun.Result) {
	if o.toMatcher != nil {
		o.toMatcher.Close()
		r.Matched = <-o.matched
	}
	tail := string(o.tail)
	if o.truncated {
		tail = fromRuneStart(tail)
	}
	tail = strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(tail, "\ufffd"))
	if extra := len(tail) - o.maxTail; extra > 0 { // a replacement is longer than the byte it stands for
		tail = fromRuneStart(tail[extra:])
		o.truncated = true
	}
	r.Tail = tail
	r.Truncated = o.truncated
	r.OutputSHA256 = hex.EncodeToString(o.hash.Sum(nil))
	r.OutputBytes = o.size
}

// fromRuneStart drops the remains of a character that was cut off at the start of s.
func fromRuneStart(s string) string {
	for i := 1; i < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}

// controlCodeFilter removes terminal escape sequences and control codes, and converts each line end to
// LF. It keeps state because a sequence may be split between chunks.
type controlCodeFilter struct {
	state   int
	afterCR bool
}

// The states of a controlCodeFilter.
const (
	inText     = iota
	inEscape   // after ESC
	inSequence // after ESC [, up to a final letter
	inString   // after ESC ] and its like, up to BEL or ESC \
)

const (
	escape = 0x1b
	bell   = 0x07
)

// strip returns the chunk without control codes. It overwrites the chunk.
func (p *controlCodeFilter) strip(chunk []byte) []byte {
	kept := chunk[:0]
	for _, c := range chunk {
		switch {
		case c == escape:
			p.state = inEscape
		case c == '\n' || c == '\r': // also ends a sequence that was left open
			if !p.afterCR {
				kept = append(kept, '\n')
			}
			p.state = inText
			p.afterCR = c == '\r'
		case p.state == inText:
			if c >= ' ' && c != 0x7f || c == '\t' {
				kept = append(kept, c)
				p.afterCR = false
			}
		case p.state == inEscape && c == '[':
			p.state = inSequence
		case p.state == inEscape && strings.IndexByte("]PX^_", c) >= 0:
			p.state = inString
		case p.state == inEscape && c >= '0', p.state == inSequence && c >= '@', p.state == inString && c == bell:
			p.state = inText
		}
	}
	return kept
}
