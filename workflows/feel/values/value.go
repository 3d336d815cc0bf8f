// Package values defines FEEL's values, their operators, their types and their text forms. Every
// value is also a CEL value. Values never change once built, and nothing here does I/O or reads a
// clock.
//
// Start with value.go. An operation that fails returns a null that carries a reason ([Nullf]), not
// an error. Only an exceeded limit ends an evaluation; run.go counts the work. The other files each
// cover one kind of value (number.go, collections.go, moment.go, duration.go, range.go,
// function.go), a group of operators (arithmetic.go, power.go, compare.go, property.go), types
// (type.go) or a format (text.go, json_read.go, json_write.go, cel.go).
//
// This package is not part of the promised API.
package values

import (
	"fmt"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// Kind is the broad type of a value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBoolean
	KindNumber
	KindString
	KindList
	KindContext
	KindDate
	KindTime
	KindDateTime
	KindDayDuration
	KindMonthDuration
	KindRange
	KindFunction
)

var kindNames = [...]string{
	"null", "boolean", "number", "string", "list", "context", "date", "time", "date and time",
	"days and time duration", "years and months duration", "range", "function",
}

// String returns the kind's name in FEEL.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", k)
	}
	return kindNames[k]
}

// Value is a FEEL value. It is immutable and safe to share; the zero Value is null.
//
// Its methods are the public API of feel.Value. What only the evaluator needs
// is a function of this package instead.
type Value struct{ cel ref.Val }

// nullWithReason is a null that records why an operation failed.
type nullWithReason struct {
	opaque
	reason string
}

// Nullf returns a null with a reason.
func Nullf(format string, args ...any) Value {
	return Value{&nullWithReason{reason: fmt.Sprintf(format, args...)}}
}

// Reason returns why v is null, or "" if v is not null or the reason is unknown.
func Reason(v Value) string {
	if null, ok := v.cel.(*nullWithReason); ok {
		return null.reason
	}
	return ""
}

// PropagateNull returns the null for an operation that failed on its operands. If an operand is
// itself a null with a reason, it returns that operand, which names the root cause. Otherwise it
// formats a new reason.
func PropagateNull(operands []Value, format string, args ...any) Value {
	for _, v := range operands {
		if Reason(v) != "" {
			return v
		}
	}
	return Nullf(format, args...)
}

// IsNull reports whether v is null.
func IsNull(v Value) bool {
	_, hasReason := v.cel.(*nullWithReason)
	return hasReason || v.cel == nil
}

// IsTrue reports whether v is the boolean true.
func IsTrue(v Value) bool {
	b, ok := v.cel.(types.Bool)
	return ok && bool(b)
}

// As returns the representation of v if it is a T, such as a *Moment.
func As[T ref.Val](v Value) (T, bool) {
	t, ok := v.cel.(T)
	return t, ok
}

// Bool returns a boolean.
func Bool(b bool) Value { return Value{types.Bool(b)} }

// Int returns a number.
func Int[T int | int64](n T) Value { return Value{types.Int(n)} }

// String returns a string. The text must be valid UTF-8; see ValidText.
func String(s string) Value { return Value{types.String(s)} }

// ValidText replaces each byte that is not UTF-8 with U+FFFD.
func ValidText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// Kind returns the kind of v.
func (v Value) Kind() Kind {
	switch x := v.cel.(type) {
	case types.Bool:
		return KindBoolean
	case types.Int, *decimal:
		return KindNumber
	case types.String:
		return KindString
	case *list:
		return KindList
	case *context:
		return KindContext
	case *Moment:
		return x.Kind
	case *Duration:
		return x.Kind
	case *Range:
		return KindRange
	case *Function:
		return KindFunction
	}
	return KindNull
}

// AsBool returns the value of a boolean.
func (v Value) AsBool() (value, ok bool) {
	b, ok := v.cel.(types.Bool)
	return bool(b), ok
}

// AsString returns the text of a string.
func (v Value) AsString() (string, bool) {
	s, ok := v.cel.(types.String)
	return string(s), ok
}

// AsInt returns the value of a whole number that fits an int64.
func (v Value) AsInt() (int64, bool) {
	n, ok := v.cel.(types.Int)
	return int64(n), ok
}

// Items returns the items of a list, or nil. The caller must not change them.
func (v Value) Items() []Value {
	if l, ok := v.cel.(*list); ok {
		return l.items
	}
	return nil
}

// Entries returns the entries of a context in order, or nil. The caller must not change them.
func (v Value) Entries() []Entry {
	if c, ok := v.cel.(*context); ok {
		return c.entries
	}
	return nil
}

// Get returns the entry of a context that has the given name.
func (v Value) Get(name string) (Value, bool) {
	if c, ok := v.cel.(*context); ok {
		return c.Get(name)
	}
	return Value{}, false
}

// Lookup is Get, so that a context can serve as the variables of an expression.
func (v Value) Lookup(name string) (Value, bool) { return v.Get(name) }

// Equal reports whether FEEL's = is true of v and other.
func (v Value) Equal(other Value) bool {
	equal, _ := equals(v, other)
	return equal
}
