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
	Input   RowKind = "input"   // an event that the case received
	Derived RowKind = "derived" // what the engine derived from an event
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

// WholeLoop is a flag on a [StateTransition] row that is about an entire loop or multi-instance.
// Each iteration has separate rows under the same element id.
const WholeLoop = "loop"

// Unstarted is a flag on a derived row whose element has not begun its work, such as
// a plan item that is only created, or dropped unused. The run has not reached it.
const Unstarted = "unstarted"

// ReachedIDs returns the ids of the elements, flows and criteria that a derived row shows the case to
// have reached. It leaves out those of called workflows. A boundary event that is only awaited has
// not been reached, nor has a flow whose condition was only evaluated.
func (r Row) ReachedIDs() []string {
	origin := OriginOf(r.Attrs)
	if r.Kind != Derived || origin.Workflow != "" {
		return nil
	}
	var transition TransitionPayload
	if r.Type == StateTransition {
		transition = TransitionOf(r.Attrs)
	}
	var reached []string
	if r.Type != ConditionEvaluated && !r.IsOptionalWait() && !origin.Unstarted {
		reached = append(reached, transition.Flows...)
		reached = append(reached, r.ElementID)
	}
	if fired := cmp.Or(transition.Criterion, transition.Sentry); fired != "" {
		reached = append(reached, fired)
	}
	return reached
}

// Key returns the key of the wait that the row is about, or zero if it is about none.
func (r Row) Key() Key { return Event{Attrs: r.Attrs}.Key() }

// IsOptionalWait reports whether the row opens a wait that the case can go on without, such as a boundary event's.
func (r Row) IsOptionalWait() bool {
	return r.Type == CommandDispatched && DispatchOf(r.Attrs).Optional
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

// Attrs are a row's attributes, in order. The With methods append an attribute, and all but With
// itself skip an empty value. The other methods return the zero value for a missing attribute.
type Attrs []feel.Entry

// With adds a value, even a null.
func (a Attrs) With(name string, value feel.Value) Attrs {
	return append(a, feel.Entry{Name: name, Value: value})
}

// WithString adds a string, unless it is empty.
func (a Attrs) WithString(name, value string) Attrs {
	if value == "" {
		return a
	}
	return a.With(name, feel.String(value))
}

// WithInt adds an integer, unless it is zero.
func (a Attrs) WithInt(name string, value int64) Attrs {
	if value == 0 {
		return a
	}
	return a.With(name, feel.Int(value))
}

// WithFlag adds the value true, or nothing if the value is false.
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

// Lookup returns the named value, and whether it is present.
func (a Attrs) Lookup(name string) (feel.Value, bool) {
	for i := range a {
		if a[i].Name == name {
			return a[i].Value, true
		}
	}
	return feel.Value{}, false
}

// Get returns the named value, or null.
func (a Attrs) Get(name string) feel.Value {
	value, _ := a.Lookup(name)
	return value
}

// String returns the named string.
func (a Attrs) String(name string) string {
	value, _ := a.Get(name).AsString()
	return value
}

// Int returns the named integer.
func (a Attrs) Int(name string) int64 {
	value, _ := a.Get(name).AsInt()
	return value
}

// Flag returns the named boolean.
func (a Attrs) Flag(name string) bool {
	value, _ := a.Get(name).AsBool()
	return value
}

// Strings returns the named list of strings.
func (a Attrs) Strings(name string) []string {
	var values []string
	for _, item := range a.Get(name).Items() {
		value, _ := item.AsString()
		values = append(values, value)
	}
	return values
}

// Attrs returns the entries of the named context.
func (a Attrs) Attrs(name string) Attrs { return AttrsOf(a.Get(name)) }

// Each returns the entries of each context in the named list.
func (a Attrs) Each(name string) []Attrs {
	var each []Attrs
	for _, item := range a.Get(name).Items() {
		each = append(each, AttrsOf(item))
	}
	return each
}

// AttrsOf returns a context's entries. Appending to the result does not modify the context.
func AttrsOf(context feel.Value) Attrs { return slices.Clip(context.Entries()) }
