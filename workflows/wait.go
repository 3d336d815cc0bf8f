package workflows

import (
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Wait is something that a run waits for at one of its elements, such as an activity, an answer or
// a timer. Its Kind says which events end it.
type Wait struct {
	// Key identifies the wait. It is never used twice in a run.
	Key       int64
	Kind      WaitKind
	ElementID string
	// Text is the instructions, the question, an incident's reason, or an event's label.
	Text string
	// Options are a checkpoint's answers, or what a choice offers.
	Options []Option
	// Name is the name of a message, a signal or a user event, or a connector's operation.
	Name string
	// Inputs is a context of an activity's inputs, or of a connector's arguments.
	Inputs feel.Value
	// Due is when a timer fires.
	Due time.Time
}

// Option is an answer to a checkpoint, or an item of a choice.
type Option struct {
	ID    string
	Label string
}

// WaitKind says which events end a wait. A later release may add kinds.
type WaitKind = engine.WaitKind

// The kinds of wait.
const (
	WaitActivity   = engine.WaitActivity   // see [Checked], [Complete] and [Fail]
	WaitCheckpoint = engine.WaitCheckpoint // see [Answer]
	WaitChoice     = engine.WaitChoice     // see [Choose]
	WaitConnector  = engine.WaitConnector  // see [Return] and [Fail]
	WaitTimer      = engine.WaitTimer      // see [Fire]
	WaitMessage    = engine.WaitMessage    // see [Send], for this and the next two
	WaitSignal     = engine.WaitSignal
	WaitUserEvent  = engine.WaitUserEvent
	WaitIncident   = engine.WaitIncident // see [Resolve]
)

// newWait converts an engine's wait to this package's type.
func newWait(w *engine.Wait) Wait {
	wait := Wait{Key: int64(w.Key), Kind: w.Kind, ElementID: w.ElementID, Text: w.Text, Name: w.Name, Inputs: w.Inputs.Value, Due: w.Due}
	if w.Call != nil {
		wait.Name = w.Call.Operation
		wait.Inputs = w.Call.Arguments.Value
	}
	for _, option := range w.Options {
		wait.Options = append(wait.Options, Option(option))
	}
	return wait
}
