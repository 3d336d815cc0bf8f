package xmldoc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/lockstep/lockstep/internal/textio"
)

// Decode turns an XML file into UTF-8 with LF line ends. A byte order mark decides the file's
// encoding, or else its XML declaration, or else it is UTF-8. The error is an *Error.
//
// The text keeps the original declaration, so pass it to [ParseText] or [AsFile], not to [Parse].
func Decode(data []byte) ([]byte, error) {
	source := encoding.Nop
	name := "UTF-8"
	if declared := declaredLegacyEncoding(data); declared != "" {
		name = declared
		source = encodingNamed(name)
		if source == nil {
			return nil, &Error{Line: 1, Message: fmt.Sprintf(`the file declares the unknown encoding %q; save it as UTF-8 and declare encoding="UTF-8"`, name)}
		}
		// Editors convert a file and leave its declaration. Decoding such a file would garble it without an error.
		if utf8.Valid(data) && utf8.RuneCount(data) < len(data) {
			return nil, &Error{Line: 1, Message: fmt.Sprintf(`the file declares the encoding %s, but its text is UTF-8; declare encoding="UTF-8"`, name)}
		}
	}
	text, err := textio.DecodeAs(data, source, name)
	if invalid, ok := errors.AsType[*textio.EncodingError](err); ok {
		return nil, &Error{Line: invalid.Line, Message: fmt.Sprintf(
			`this is not valid %s text; save the file as UTF-8, or name its real encoding in <?xml version="1.0" encoding="…"?>`, invalid.Encoding)}
	}
	return text, nil
}

// AsFile returns bytes that [Decode] turns back into text. If the text declares an encoding other
// than Unicode, they start with a byte order mark, which overrides the declaration.
// Anything else is returned as it is, including bytes that were never decoded.
func AsFile(text string) []byte {
	data := []byte(text)
	if declaredLegacyEncoding(data) == "" || !utf8.Valid(data) {
		return data
	}
	return slices.Concat([]byte("\ufeff"), data)
}

var encodingDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]{1,40})["']`)
})

// declaredLegacyEncoding returns the encoding that the XML declaration names, unless it is one of Unicode's.
// It finds no declaration after a byte order mark. A declaration of UTF-16 that can be read as ASCII is wrong, and is ignored.
func declaredLegacyEncoding(data []byte) string {
	const maxDeclarationBytes = 200
	match := encodingDeclaration().FindSubmatch(data[:min(len(data), maxDeclarationBytes)])
	if match == nil || strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
		return ""
	}
	return string(match[1])
}
