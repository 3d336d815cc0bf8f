package engine

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Row is an entry of the record, before it is numbered and chained.
type Row struct {
	Kind      RowKind
	Type      string
	ElementID string
	Attrs     Attrs
}

// RowKind says where a row came from.
type RowKind string

// The kinds of row.
const (
	Input   RowKind = "input"   // what the world handed the case
	Derived RowKind = "derived" // what the engine made of it
	Audit   RowKind = "audit"   // calls, refusals and warnings
)

// The types of derived row.
const (
	ConditionEvaluated = "condition.evaluated"
	CommandDispatched  = "command.dispatched"
	StateTransition    = "state.transition"
	CaseCompleted      = "case.completed"
	DecisionEvaluated  = "decision.evaluated" // with "decision", "inputs", "rules" and "result"
)

// InWorkflow is an attribute of a derived row whose element lies in a called
// workflow, or in another pool. It holds that workflow's id.
const InWorkflow = "workflow"

// WholeLoop is a flag on a [StateTransition] row that is about a loop or a
// multi-instance as a whole. Each of its turns has rows of its own, under the same element.
const WholeLoop = "loop"

// Unstarted is a flag on a derived row whose element has not begun its work, such as
// a plan item that is only created, or dropped unused. The run has not reached it.
const Unstarted = "unstarted"

// Reached lists the elements, flows and criteria of the workflow's own that a derived row shows a run to have got to.
// A boundary event that is only awaited has not been reached, nor has a flow whose condition was only looked at.
func (r Row) Reached() []string {
	if r.Kind != Derived || r.Attrs.String(InWorkflow) != "" {
		return nil
	}
	var reached []string
	if r.Type != ConditionEvaluated && !r.Attrs.Flag("optional") && !r.Attrs.Flag(Unstarted) {
		reached = append(r.Attrs.Strings("flows"), r.ElementID)
	}
	if fired := cmp.Or(r.Attrs.String("criterion"), r.Attrs.String("sentry")); fired != "" {
		reached = append(reached, fired)
	}
	return reached
}

// The values of "state" in a [StateTransition] row.
const (
	StateActive      = "active"
	StateWaiting     = "waiting" // for other branches at a join, for an event, or for a choice
	StateCompleted   = "completed"
	StateSkipped     = "skipped"
	StateFailed      = "failed"
	StateInterrupted = "interrupted"
	StateIncident    = "incident"
)

// Attrs are a row's attributes. The With methods append, and leave out an
// empty value; the others read a missing attribute as the zero value.
type Attrs []feel.Entry

// With adds a value, even a null.
func (a Attrs) With(name string, value feel.Value) Attrs {
	return append(a, feel.Entry{Name: name, Value: value})
}

// WithString adds a string.
func (a Attrs) WithString(name, value string) Attrs {
	if value == "" {
		return a
	}
	return a.With(name, feel.String(value))
}

// WithInt adds a whole number.
func (a Attrs) WithInt(name string, value int64) Attrs {
	if value == 0 {
		return a
	}
	return a.With(name, feel.Int(value))
}

// WithFlag adds true.
func (a Attrs) WithFlag(name string, value bool) Attrs {
	if !value {
		return a
	}
	return a.With(name, feel.Bool(true))
}

// WithStrings adds a list of strings.
func (a Attrs) WithStrings(name string, values []string) Attrs {
	items := make([]feel.Value, len(values))
	for i, value := range values {
		items[i] = feel.String(value)
	}
	return a.withItems(name, items)
}

// WithAttrs adds a context.
func (a Attrs) WithAttrs(name string, inner Attrs) Attrs {
	if len(inner) == 0 {
		return a
	}
	return a.With(name, inner.Value())
}

// WithEach adds a list of contexts.
func (a Attrs) WithEach(name string, each []Attrs) Attrs {
	items := make([]feel.Value, len(each))
	for i, inner := range each {
		items[i] = inner.Value()
	}
	return a.withItems(name, items)
}

func (a Attrs) withItems(name string, items []feel.Value) Attrs {
	if len(items) == 0 {
		return a
	}
	return a.With(name, feel.List(items...))
}

// Value returns the attributes as a context.
func (a Attrs) Value() feel.Value { return feel.Context(a...) }

// Lookup reads a value, and whether it is there.
func (a Attrs) Lookup(name string) (feel.Value, bool) {
	for i := range a {
		if a[i].Name == name {
			return a[i].Value, true
		}
	}
	return feel.Value{}, false
}

// Get reads a value.
func (a Attrs) Get(name string) feel.Value {
	value, _ := a.Lookup(name)
	return value
}

// String reads a string.
func (a Attrs) String(name string) string {
	value, _ := a.Get(name).AsString()
	return value
}

// Int reads a whole number.
func (a Attrs) Int(name string) int64 {
	value, _ := a.Get(name).AsInt()
	return value
}

// Flag reads a boolean.
func (a Attrs) Flag(name string) bool {
	value, _ := a.Get(name).AsBool()
	return value
}

// Strings reads a list of strings.
func (a Attrs) Strings(name string) []string {
	var values []string
	for _, item := range a.Get(name).Items() {
		value, _ := item.AsString()
		values = append(values, value)
	}
	return values
}

// Attrs reads a context.
func (a Attrs) Attrs(name string) Attrs { return AttrsOf(a.Get(name)) }

// Each reads a list of contexts.
func (a Attrs) Each(name string) []Attrs {
	var each []Attrs
	for _, item := range a.Get(name).Items() {
		each = append(each, AttrsOf(item))
	}
	return each
}

// AttrsOf returns a context's entries. Adding to them leaves the context as it was.
func AttrsOf(context feel.Value) Attrs { return slices.Clip(context.Entries()) }
