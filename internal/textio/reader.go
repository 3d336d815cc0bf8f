package textio

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader is [Decode] and [ReadAtMost] for an input that is too large to hold. It leaves line ends as they are.
// Reading fails with a [TooLargeError] or an [*EncodingError].
func NewReader(r io.Reader, limit int) (io.Reader, error) {
	if isLargerFile(r, limit) {
		return nil, TooLargeError(limit)
	}
	limited := &limitedReader{reader: r, limit: limit}
	decoded := transform.NewReader(limited, unicode.BOMOverride(transform.Nop))
	return transform.NewReader(decoded, &validator{line: 1, column: 1}), nil
}

type limitedReader struct {
	reader       io.Reader
	count, limit int
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	l.count += n
	if l.count > l.limit {
		return 0, TooLargeError(l.limit)
	}
	return n, err
}

// validator copies UTF-8 text, and knows the position of the first character that is not text.
type validator struct {
	transform.NopResetter
	line, column int
}

func (v *validator) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	text, _, hasNUL := bytes.Cut(src, []byte{0})
	written, read, err = encoding.UTF8Validator.Transform(dst, text, atEOF || hasNUL)
	lastLine := text[:read]
	if end := bytes.LastIndexByte(lastLine, '\n'); end >= 0 {
		v.line += bytes.Count(lastLine, []byte("\n"))
		v.column = 1
		lastLine = lastLine[end+1:]
	}
	v.column += utf8.RuneCount(lastLine)
	if errors.Is(err, encoding.ErrInvalidUTF8) || err == nil && hasNUL {
		err = &EncodingError{Line: v.line, Column: v.column, Encoding: "UTF-8"}
	}
	return written, read, err
}
