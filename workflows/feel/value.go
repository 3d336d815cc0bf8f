package feel

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Value is a FEEL value. It is immutable and safe to share; the zero Value is null.
// Its methods are:
//
//	Kind() Kind
//	AsBool() (bool, bool)
//	AsString() (string, bool)
//	AsInt() (int64, bool)             // of an integer that fits
//	Items() []Value                   // of a list; never change the slice
//	Entries() []Entry                 // of a context, in order; never change the slice
//	Get(name string) (Value, bool)    // an entry of a context
//	Lookup(name string) (Value, bool) // the same, so that a context is a Scope
//	Equal(Value) bool                 // FEEL's = is true
//	Text() string                     // as FEEL's string(), but null is "null"
//	Literal() string                  // as FEEL source text; String is the same
//	MarshalJSON() ([]byte, error)     // plain JSON; temporal values are ISO strings
//	AppendRecord(dst []byte, sortKeys bool) []byte // lossless JSON; see FromRecord
type Value = values.Value

// Entry is a named value in a context, with the fields Name and Value.
type Entry = values.Entry

// Kind is the broad type of a value. Its String method returns FEEL's name for it.
type Kind = values.Kind

// The kinds of value.
const (
	KindNull          = values.KindNull
	KindBoolean       = values.KindBoolean
	KindNumber        = values.KindNumber
	KindString        = values.KindString
	KindList          = values.KindList
	KindContext       = values.KindContext
	KindDate          = values.KindDate
	KindTime          = values.KindTime
	KindDateTime      = values.KindDateTime
	KindDayDuration   = values.KindDayDuration
	KindMonthDuration = values.KindMonthDuration
	KindRange         = values.KindRange
	KindFunction      = values.KindFunction
)

// MaxDepth is how deep lists and contexts may nest in JSON input and in results.
const MaxDepth = values.MaxDepth

// ErrLimit is wrapped by every error that reports a limit.
var ErrLimit = values.ErrLimit

// Bool returns a boolean.
func Bool(b bool) Value { return values.Bool(b) }

// Int returns a number.
func Int(n int64) Value { return values.Int(n) }

// String returns a string. Each byte that is not UTF-8 becomes U+FFFD.
func String(s string) Value { return values.String(values.ValidText(s)) }

// List returns a list.
func List(items ...Value) Value { return values.List(slices.Clone(items)) }

// Context returns a context that keeps the order of its entries. If two entries have the same name,
// the later value replaces the earlier.
func Context(entries ...Entry) Value { return values.Context(entries...) }

// FromJSON reads plain JSON. Numbers keep 34 digits. A number out of range, or
// nesting past MaxDepth, is an error that wraps ErrLimit.
func FromJSON(data []byte) (Value, error) { return values.FromJSON(data) }

// FromRecord reads what Value.AppendRecord wrote, in any spelling that JSON allows.
func FromRecord(data []byte) (Value, error) { return values.FromRecord(data) }
