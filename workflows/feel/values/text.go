package values

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
)

// Text returns FEEL's string() of v, except that null is "null".
func (v Value) Text() string {
	switch x := v.cel.(type) {
	case types.String:
		return string(x)
	case *Moment:
		return x.String()
	case *Duration:
		return x.String()
	}
	return v.Literal()
}

// Literal writes v as FEEL source text.
func (v Value) Literal() string { return string(appendLiteral(nil, v, -1)) }

// String is Literal, so that values print well.
func (v Value) String() string { return v.Literal() }

const briefLength = 60

// Brief returns v as FEEL source text, truncated for a message.
func Brief(v Value) string { return shorten(string(appendLiteral(nil, v, briefLength+1))) }

// Describe names a value and its kind for a message.
func Describe(v Value) string {
	if IsNull(v) {
		return "null"
	}
	return "the " + v.Kind().String() + " " + Brief(v)
}

// shorten truncates s to briefLength bytes at a character boundary, and marks the cut with an
// ellipsis.
func shorten(s string) string {
	if len(s) <= briefLength {
		return s
	}
	end := briefLength
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "…"
}

// appendLiteral appends v as FEEL source text. Unless limit is negative, it may stop once dst holds
// limit bytes.
func appendLiteral(dst []byte, v Value, limit int) []byte {
	clip := func(s string) string {
		if limit >= 0 && len(s) > limit+utf8.UTFMax {
			return s[:limit+utf8.UTFMax]
		}
		return s
	}
	full := func() bool { return limit >= 0 && len(dst) >= limit }
	switch x := v.cel.(type) {
	case types.String:
		return appendQuoted(dst, clip(string(x)), false)
	case *list:
		dst = append(dst, '[')
		for i := 0; i < len(x.items) && !full(); i++ {
			dst = appendLiteral(appendSeparator(dst, i, ", "), x.items[i], limit)
		}
		return append(dst, ']')
	case *context:
		dst = append(dst, '{')
		for i := 0; i < len(x.entries) && !full(); i++ {
			dst = appendKey(appendSeparator(dst, i, ", "), clip(x.entries[i].Name))
			dst = appendLiteral(append(dst, ": "...), x.entries[i].Value, limit)
		}
		return append(dst, '}')
	case *Moment, *Duration:
		return appendQuoted(append(dst, '@'), v.Text(), false)
	case *Range:
		if x.Operator != "" {
			dst = append(dst, "("+x.Operator+" "...)
			dst = appendLiteral(dst, x.Endpoint(), limit)
			return append(dst, ')')
		}
		opening, closing := x.brackets()
		dst = append(dst, opening)
		dst = appendLiteral(dst, x.Start, limit)
		dst = append(dst, ".."...)
		dst = appendLiteral(dst, x.End, limit)
		return append(dst, closing)
	case *Function:
		return append(dst, x.String()...)
	}
	return appendScalar(dst, v)
}

// brackets returns the characters around an interval, which show whether each end is included.
func (r *Range) brackets() (opening, closing byte) {
	opening = '('
	closing = ')'
	if r.StartIncluded {
		opening = '['
	}
	if r.EndIncluded {
		closing = ']'
	}
	return opening, closing
}

// appendSeparator appends the separator unless index is that of the first item.
func appendSeparator(dst []byte, index int, separator string) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, separator...)
}

// appendScalar writes null, a boolean or a number, which FEEL and JSON spell alike.
func appendScalar(dst []byte, v Value) []byte {
	switch x := v.cel.(type) {
	case types.Bool:
		return strconv.AppendBool(dst, bool(x))
	case types.Int:
		return strconv.AppendInt(dst, int64(x), 10)
	case *decimal:
		return appendDecimal(dst, &x.d)
	}
	return append(dst, "null"...)
}

// appendKey appends the key of a context entry, in quotes unless it is a plain identifier.
func appendKey(dst []byte, name string) []byte {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == "" {
		return append(dst, name...)
	}
	return appendQuoted(dst, name, false)
}

// appendQuoted writes a string as RFC 8785 does. FEEL differs only in having no \b and \f.
func appendQuoted(dst []byte, s string, json bool) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		if short := strings.IndexByte("\"\\\n\r\t\b\f", c); short >= 0 && (json || short < 5) {
			dst = append(dst, '\\', `"\nrtbf`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	dst = append(dst, s[start:]...)
	return append(dst, '"')
}
