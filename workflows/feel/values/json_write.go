package values

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
)

// recordTags are the keys of the one-key objects that stand for the kinds which JSON lacks.
var recordTags = [...]string{
	KindDate:          "$date",
	KindTime:          "$time",
	KindDateTime:      "$dateTime",
	KindDayDuration:   "$duration",
	KindMonthDuration: "$duration",
	KindRange:         "$range",
	KindFunction:      "$function",
}

// MarshalJSON writes plain JSON. Numbers keep all their digits; temporal
// values, ranges and functions become their Text.
func (v Value) MarshalJSON() ([]byte, error) { return jsonWriter{}.value(nil, v), nil }

// AppendRecord appends the lossless compact JSON that FromRecord reads.
// With sortKeys, the keys of contexts are in byte order.
func (v Value) AppendRecord(dst []byte, sortKeys bool) []byte {
	return jsonWriter{record: true, sortKeys: sortKeys}.value(dst, v)
}

// jsonWriter appends values as JSON: in the record's lossless form if record is set, and otherwise
// as plain JSON.
type jsonWriter struct{ record, sortKeys bool }

// value appends any value. The kinds that JSON lacks become strings or, in the record's form,
// tagged objects.
func (w jsonWriter) value(dst []byte, v Value) []byte {
	switch x := v.cel.(type) {
	case types.String:
		return appendQuoted(dst, string(x), true)
	case *list:
		return w.array(dst, x.items)
	case *context:
		return w.object(dst, x.entries)
	case *Moment, *Duration, *Range, *Function:
		if !w.record {
			return appendQuoted(dst, v.Text(), true)
		}
		dst = append(dst, '{')
		dst = appendQuoted(dst, recordTags[v.Kind()], true)
		dst = append(dst, ':')
		dst = w.value(dst, taggedContent(v))
		return append(dst, '}')
	}
	return appendScalar(dst, v)
}

func (w jsonWriter) array(dst []byte, items []Value) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		dst = w.value(appendSeparator(dst, i, ","), item)
	}
	return append(dst, ']')
}

func byName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

// object appends the entries of a context. The record's form doubles a key's leading $, so that the
// key is not read as a tag.
func (w jsonWriter) object(dst []byte, entries []Entry) []byte {
	if w.sortKeys && !slices.IsSortedFunc(entries, byName) {
		var small [12]Entry
		entries = append(small[:0], entries...)
		slices.SortFunc(entries, byName)
	}
	dst = append(dst, '{')
	for i, e := range entries {
		name := e.Name
		if w.record && strings.HasPrefix(name, "$") {
			name = "$" + name
		}
		dst = appendQuoted(appendSeparator(dst, i, ","), name, true)
		dst = w.value(append(dst, ':'), e.Value)
	}
	return append(dst, '}')
}

// taggedContent returns what the record stores under the tag of v.
func taggedContent(v Value) Value {
	switch x := v.cel.(type) {
	case *Moment:
		return String(x.recordText())
	case *Range:
		if x.Operator != "" {
			return List([]Value{String(x.Operator), x.Endpoint()})
		}
		opening, closing := x.brackets()
		return List([]Value{String(string(opening)), x.Start, x.End, String(string(closing))})
	case *Function:
		var names []Value
		for _, name := range x.paramNames() {
			names = append(names, String(name))
		}
		return List(names)
	}
	return String(v.Text())
}

// fromTagged is the inverse of taggedContent. It returns null if the content does not fit the tag.
func fromTagged(tag string, content Value) Value {
	text, _ := content.AsString()
	parts := content.Items()
	switch {
	case tag == "$date":
		return ParseDate(text)
	case tag == "$time":
		return parseTime(text, true)
	case tag == "$dateTime":
		return parseDateTime(text, true)
	case tag == "$duration":
		return ParseDuration(text)
	case tag == "$range" && len(parts) == 2:
		return Comparison(parts[0].Text(), parts[1])
	case tag == "$range" && len(parts) == 4:
		opening := parts[0].Text()
		closing := parts[3].Text()
		if (opening == "[" || opening == "(") && (closing == "]" || closing == ")") {
			return Interval(parts[1], parts[2], opening == "[", closing == "]")
		}
	case tag == "$function" && content.Kind() == KindList:
		names := make([]string, len(parts))
		for i, part := range parts {
			names[i] = part.Text()
		}
		return functionWithoutBody(names)
	}
	return Nullf("%s with %s is not a known kind of value", Brief(String(tag)), Brief(content))
}

// UnmarshalJSON is FromJSON, so that a struct that holds a Value can be read back.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = FromJSON(data)
	return err
}
