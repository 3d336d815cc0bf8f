package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxRecordDepth leaves room for tags, and for the rows and snapshots that hold values.
const maxRecordDepth = 4 * MaxDepth

// FromJSON reads plain JSON.
func FromJSON(data []byte) (Value, error) {
	r := jsonReader{data: bytes.TrimPrefix(data, []byte("\uFEFF")), maxDepth: MaxDepth}
	return r.document()
}

// FromRecord reads what AppendRecord wrote.
func FromRecord(data []byte) (Value, error) {
	r := jsonReader{data: data, maxDepth: maxRecordDepth, record: true}
	return r.document()
}

// jsonReader parses JSON into values. It exists because encoding/json loses the order of keys, and
// its token stream is several times slower than a replay can afford.
type jsonReader struct {
	data     []byte
	pos      int
	maxDepth int
	record   bool // read the record's form, in which keys that start with $ are tags
}

// document parses one value, which must be followed only by white space.
func (r *jsonReader) document() (Value, error) {
	v, err := r.value(0)
	if err != nil {
		return Value{}, err
	}
	r.peek()
	if r.pos < len(r.data) {
		return Value{}, r.expected("the end")
	}
	return v, nil
}

// expected returns a syntax error for the current position.
func (r *jsonReader) expected(what string) error {
	found := "the end"
	if r.pos < len(r.data) {
		c, _ := utf8.DecodeRune(r.data[r.pos:])
		found = fmt.Sprintf("%q", c)
	}
	return fmt.Errorf("invalid JSON at byte %d: expected %s, but found %s", r.pos+1, what, found)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; r.pos < len(r.data); r.pos++ {
		if c := r.data[r.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// accept skips white space, and then consumes c if it comes next. It reports whether it did.
func (r *jsonReader) accept(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.pos++
	return true
}

// acceptText consumes w if it comes next, without skipping white space. It reports whether it did.
func (r *jsonReader) acceptText(w string) bool {
	if len(r.data)-r.pos < len(w) || string(r.data[r.pos:r.pos+len(w)]) != w {
		return false
	}
	r.pos += len(w)
	return true
}

// value parses any JSON value, which is nested in depth arrays and objects.
func (r *jsonReader) value(depth int) (Value, error) {
	switch c := r.peek(); {
	case c == '"':
		s, err := r.quotedString()
		return String(s), err
	case (c == '[' || c == '{') && depth >= r.maxDepth:
		return Value{}, fmt.Errorf("%w: the JSON nests more than %d deep; flatten it", ErrLimit, r.maxDepth)
	case c == '[':
		return r.array(depth + 1)
	case c == '{':
		return r.object(depth + 1)
	case c == '-' || c >= '0' && c <= '9':
		return r.number()
	case r.acceptText("true"):
		return Bool(true), nil
	case r.acceptText("false"):
		return Bool(false), nil
	case r.acceptText("null"):
		return Value{}, nil
	}
	return Value{}, r.expected("a value")
}

// acceptDigits consumes digits, and reports whether there were any.
func (r *jsonReader) acceptDigits() bool {
	start := r.pos
	for r.pos < len(r.data) && r.data[r.pos] >= '0' && r.data[r.pos] <= '9' {
		r.pos++
	}
	return r.pos > start
}

// number checks a number against JSON's grammar, and converts it.
func (r *jsonReader) number() (Value, error) {
	start := r.pos
	r.acceptText("-")
	ok := r.acceptText("0") || r.acceptDigits()
	if ok && r.acceptText(".") {
		ok = r.acceptDigits()
	}
	if ok && (r.acceptText("e") || r.acceptText("E")) {
		if !r.acceptText("+") {
			r.acceptText("-")
		}
		ok = r.acceptDigits()
	}
	if !ok {
		return Value{}, r.expected("a digit")
	}
	return ParseNumber(string(r.data[start:r.pos]))
}

// quotedString parses a string. It leaves one that has escapes to encoding/json.
func (r *jsonReader) quotedString() (string, error) {
	start := r.pos
	escaped := false
	for r.pos++; r.pos < len(r.data) && r.data[r.pos] >= ' '; r.pos++ {
		switch r.data[r.pos] {
		case '\\':
			escaped = true
			r.pos = min(r.pos+1, len(r.data)-1)
		case '"':
			r.pos++
			if !escaped {
				return ValidText(string(r.data[start+1 : r.pos-1])), nil
			}
			var s string
			if err := json.Unmarshal(r.data[start:r.pos], &s); err != nil {
				return "", fmt.Errorf("invalid JSON in the string at byte %d: %w", start+1, err)
			}
			return s, nil
		}
	}
	return "", r.expected("a closing quote")
}

// array parses an array into a list.
func (r *jsonReader) array(depth int) (Value, error) {
	r.pos++
	var items []Value
	for !r.accept(']') {
		if len(items) > 0 && !r.accept(',') {
			return Value{}, r.expected("a comma or ]")
		}
		item, err := r.value(depth)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	return List(items), nil
}

// object parses an object into a context. In the record's form, a key with one leading $ is the tag
// of another kind of value, and a key with two has one of them removed.
func (r *jsonReader) object(depth int) (Value, error) {
	r.pos++
	if r.accept('}') {
		return Context(), nil
	}
	b := NewContextBuilder(4)
	for {
		name, v, err := r.member(depth)
		if err != nil {
			return Value{}, err
		}
		if r.record && strings.HasPrefix(name, "$") {
			if !strings.HasPrefix(name, "$$") {
				return r.tagged(name, v, len(b.entries) == 0)
			}
			name = name[1:]
		}
		// Readers disagree on which of two equal keys counts, and a record must mean one thing.
		if !b.Put(name, v) && r.record {
			return Value{}, fmt.Errorf("invalid record before byte %d: the key %s comes twice", r.pos+1, Brief(String(name)))
		}
		if r.accept('}') {
			return b.Context(), nil
		}
		if !r.accept(',') {
			return Value{}, r.expected("a comma or }")
		}
	}
}

// member parses one "key": value pair of an object.
func (r *jsonReader) member(depth int) (name string, v Value, err error) {
	if r.peek() != '"' {
		return "", v, r.expected("a key in double quotes")
	}
	name, err = r.quotedString()
	if err != nil {
		return "", v, err
	}
	if !r.accept(':') {
		return "", v, r.expected("a colon")
	}
	v, err = r.value(depth)
	return name, v, err
}

// tagged finishes parsing an object such as {"$date": "2026-01-31"}, and returns the value that it
// stands for. The tag must be the object's first and only key.
func (r *jsonReader) tagged(tag string, content Value, first bool) (Value, error) {
	v := fromTagged(tag, content)
	if !first || !r.accept('}') {
		v = Nullf("%s must be the only key of its object", Brief(String(tag)))
	}
	if IsNull(v) {
		return Value{}, fmt.Errorf("invalid record before byte %d: %s", r.pos+1, Reason(v))
	}
	return v, nil
}
