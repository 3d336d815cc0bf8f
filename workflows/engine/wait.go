package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/keymap"
)

// Key identifies a wait or a token within its case. Keys count up from 1 and are never reused.
type Key int64

// WaitKind says who or what ends a wait.
type WaitKind string

// The kinds of wait.
const (
	WaitActivity   WaitKind = "activity"
	WaitCheckpoint WaitKind = "checkpoint"
	WaitIncident   WaitKind = "incident"
	WaitChoice     WaitKind = "choice"  // the agent picks among its Options: see [Choose]
	WaitTimer      WaitKind = "timer"   // see [Waits.NextTimer] and [Fire]
	WaitMessage    WaitKind = "message" // see [Send], for this and the next two
	WaitSignal     WaitKind = "signal"
	WaitUserEvent  WaitKind = "event"     // a CMMN user event, or an event that a drawing only describes
	WaitConnector  WaitKind = "connector" // the host carries out its Call
)

var waitKinds = [...]WaitKind{WaitActivity, WaitCheckpoint, WaitIncident, WaitChoice, WaitTimer, WaitMessage, WaitSignal, WaitUserEvent, WaitConnector}

// Wait is something that a case waits for at one of its elements, such as the agent's work, an
// answer or a timer. It is never modified once the machine has returned it.
type Wait struct {
	Key       Key       `json:"key"`
	Kind      WaitKind  `json:"kind"`
	ElementID string    `json:"element"`
	Owner     Key       `json:"owner,omitempty"` // the token or plan item instance that waits
	Activity  *Activity `json:"-"`               // for an activity or a checkpoint
	Call      *Call     `json:"call,omitempty"`  // for a connector
	// Text is the instructions, the question, an incident's reason, or an event's label.
	Text    string     `json:"text,omitempty"`
	Steps   []OpenStep `json:"steps,omitempty"`
	Inputs  Stored     `json:"inputs,omitzero"`
	Options []Option   `json:"options,omitempty"`
	// Catches lists the error codes that the activity may end with; [AnyError] stands for all.
	Catches []string `json:"catches,omitempty"`
	// Lane is the lane or role that the element is drawn in.
	Lane string `json:"lane,omitempty"`
	// Optional marks a wait that the case can go on without, such as a boundary event.
	Optional bool `json:"optional,omitempty"`
	// Many is true if several options of a choice may be picked at once.
	Many bool `json:"many,omitempty"`
	// Grant marks a choice whose options start optional work, such as the activities of an ad-hoc
	// subprocess. The model of an agent:run task may start these too.
	Grant bool `json:"grant,omitempty"`
	// Due is when a timer fires, in UTC and truncated to a millisecond.
	Due time.Time `json:"due,omitzero"`
	// Name is the name of a message, a signal or a user event.
	Name string `json:"name,omitempty"`
	// Correlation distinguishes waits for the same message. It is the value of the expression
	// CorrelatedBy.
	Correlation  Stored `json:"correlation,omitzero"`
	CorrelatedBy string `json:"correlatedBy,omitempty"`
}

// AnyError in [Wait.Catches] means that every error code is caught.
const AnyError = "*"

// OpenStep is a step of an open activity, with its text filled in.
type OpenStep struct {
	ID        string `json:"id"`
	Text      string `json:"text,omitempty"`
	Technique string `json:"technique,omitempty"`
}

// Option is an answer that a checkpoint offers, or an item of a choice, whose ID is its activity_id.
type Option struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}

// Stored wraps a FEEL value so that it encodes to JSON without loss, in the record's format.
type Stored struct{ Value feel.Value }

// IsZero reports whether the value is null, so that omitzero leaves it out of a snapshot.
func (s Stored) IsZero() bool { return s.Value.Kind() == feel.KindNull }

// MarshalJSON keeps the order of a context's entries.
func (s Stored) MarshalJSON() ([]byte, error) { return s.Value.AppendRecord(nil, false), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Stored) UnmarshalJSON(data []byte) (err error) {
	s.Value, err = feel.FromRecord(data)
	return err
}

// Waits is an immutable set of waits. The zero value is empty.
type Waits struct {
	// byKind holds pointers, because each event copies the set and most kinds are unused.
	byKind [len(waitKinds)]*waitTable
	byDue  *immutable.SortedMap[*Wait, struct{}] // the timers, earliest first
}

type waitTable = keymap.Map[Key, *Wait]

// dueOrder sorts timers by due time, and then by key.
type dueOrder struct{}

func (dueOrder) Compare(a, b *Wait) int {
	return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.Key, b.Key))
}

// KeyOrder sorts keys in a persistent map.
type KeyOrder struct{}

// Compare orders two keys.
func (KeyOrder) Compare(a, b Key) int { return cmp.Compare(a, b) }

func (w *Waits) table(kind WaitKind) (table waitTable) {
	if i := slices.Index(waitKinds[:], kind); i >= 0 && w.byKind[i] != nil {
		table = *w.byKind[i]
	}
	return table
}

func (w *Waits) setTable(kind WaitKind, table waitTable) {
	if i := slices.Index(waitKinds[:], kind); i >= 0 {
		w.byKind[i] = nil
		if table.Len() > 0 {
			w.byKind[i] = new(table)
		}
	}
}

// With returns the set with a wait added.
func (w Waits) With(wait *Wait) Waits {
	w.setTable(wait.Kind, w.table(wait.Kind).Set(wait.Key, wait))
	if wait.Kind == WaitTimer {
		if w.byDue == nil {
			w.byDue = immutable.NewSortedMap[*Wait, struct{}](dueOrder{})
		}
		w.byDue = w.byDue.Set(wait, struct{}{})
	}
	return w
}

// Without returns the set with a wait removed.
func (w Waits) Without(wait *Wait) Waits {
	w.setTable(wait.Kind, w.table(wait.Kind).Delete(wait.Key))
	if wait.Kind == WaitTimer && w.byDue != nil {
		w.byDue = w.byDue.Delete(wait)
	}
	return w
}

// NextTimer returns the timer that is due first, or nil. Of two that are due together, it is the older.
func (w Waits) NextTimer() *Wait {
	if w.byDue == nil {
		return nil
	}
	wait, _, _ := w.byDue.Iterator().Next()
	return wait
}

// Get returns the wait of that key, or nil.
func (w Waits) Get(key Key) *Wait {
	for _, table := range w.byKind {
		if table == nil {
			continue
		}
		if wait, ok := table.Get(key); ok {
			return wait
		}
	}
	return nil
}

// Count returns the number of waits of a kind.
func (w Waits) Count(kind WaitKind) int { return w.table(kind).Len() }

// Len returns the number of waits of all kinds.
func (w Waits) Len() (count int) {
	for _, kind := range waitKinds {
		count += w.Count(kind)
	}
	return count
}

// Empty reports whether nothing is awaited.
func (w Waits) Empty() bool { return w.byKind == [len(waitKinds)]*waitTable{} }

// Of yields the waits of the given kinds, or of all kinds if none is given. Within a kind, the
// oldest comes first.
func (w Waits) Of(kinds ...WaitKind) iter.Seq[*Wait] {
	if len(kinds) == 0 {
		kinds = waitKinds[:]
	}
	return func(yield func(*Wait) bool) {
		for _, kind := range kinds {
			for _, wait := range w.table(kind).All() {
				if !yield(wait) {
					return
				}
			}
		}
	}
}

// First returns the oldest wait of a kind, or nil.
func (w Waits) First(kind WaitKind) *Wait {
	for wait := range w.Of(kind) {
		return wait
	}
	return nil
}
