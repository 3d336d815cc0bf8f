// Package textio turns bytes into text and limits how much is read. Start at [Decode].
//
// It never guesses an encoding and never replaces a byte that it cannot decode. It opens no file,
// so that pure packages can use it; package textfile does that.
package textio

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EncodingError reports the first character of a file that is not valid in the file's encoding.
type EncodingError struct {
	Line, Column int
	Encoding     string
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("line %d is not valid %s text; save the file as UTF-8", e.Line, e.Encoding)
}

// Sentence is the message for a caller that shows the position separately.
func (e *EncodingError) Sentence() string {
	return fmt.Sprintf("This is not valid %s text. Save the file as UTF-8.", e.Encoding)
}

// Decode returns data as UTF-8 with LF line ends and no byte order mark. The data must be UTF-8,
// or UTF-16 with a byte order mark. The error is an [*EncodingError].
func Decode(data []byte) ([]byte, error) {
	return DecodeAs(data, encoding.Nop, "UTF-8")
}

// DecodeAs is like [Decode] for data that declares its encoding, whose name is for the error.
// A byte order mark overrides the declared encoding.
func DecodeAs(data []byte, declared encoding.Encoding, name string) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(declared.NewDecoder()), data)
	source, name := encodingInUse(data, declared, name)
	if err != nil {
		return nil, &EncodingError{Line: 1, Column: 1, Encoding: name}
	}
	text := decoded
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}

	// The library's decoders write U+FFFD for what they cannot decode, but a file may also hold that character.
	hasReplacements := source != encoding.Nop && bytes.ContainsRune(decoded, utf8.RuneError) && !encodesTo(source, decoded, data)
	if offset := firstInvalid(text, hasReplacements); offset >= 0 {
		before := text[:offset]
		lineStart := bytes.LastIndexByte(before, '\n') + 1
		return nil, &EncodingError{Line: 1 + bytes.Count(before, []byte("\n")), Column: 1 + utf8.RuneCount(before[lineStart:]), Encoding: name}
	}
	return text, nil
}

// encodingInUse returns the encoding that [unicode.BOMOverride] applies to data, which it does not report itself.
func encodingInUse(data []byte, declared encoding.Encoding, name string) (encoding.Encoding, string) {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return encoding.Nop, "UTF-8"
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-16"
	}
	return declared, name
}

// encodesTo reports whether encoding the text gives back the original bytes.
func encodesTo(e encoding.Encoding, text, original []byte) bool {
	encoded, err := e.NewEncoder().Bytes(text)
	return err == nil && bytes.Equal(encoded, original)
}

// firstInvalid returns the offset of the first character that is not text, or -1. NUL is not text:
// it is what a binary file, or UTF-16 without a byte order mark, looks like as UTF-8.
func firstInvalid(text []byte, hasReplacements bool) int {
	if !hasReplacements && utf8.Valid(text) {
		return bytes.IndexByte(text, 0)
	}
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || r == utf8.RuneError && (size == 1 || hasReplacements) {
			return offset
		}
		offset += size
	}
	return -1
}
