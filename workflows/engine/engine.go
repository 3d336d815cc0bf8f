// Package engine is the contract between the reducers and whatever hosts them.
//
// A host gives a [Machine] an [Event] and gets back a [Step]: the next state,
// the commands to carry out, and the rows to record. An event is an input row
// of the record, so feeding a record's inputs to a fresh machine is all that
// replay is. Everything that a case waits for is a [Wait] with a key, and the
// event that ends the wait names that key.
//
// A machine does no I/O, reads no clock or random source, starts no goroutine,
// does not depend on map order, and never changes the state that it is given.
//
// # What a host does
//
// It gives each event its time, and reads what to offer from [State.Waits]:
//
//	activity     the agent's work               [Checked], then [Complete] or [Fail]
//	checkpoint   a person's answer              [Answer]
//	choice       the view's "available"         [Choose]
//	message, signal, event                      [Send]
//	connector    the host's work, in Call       [Return], [Fail] or [Stall]
//	timer        nothing to offer               [Fire]
//	incident     the reason, in Text            [Resolve]
//
// Timers. Before any other event, and when [Waits.NextTimer] falls due, the host
// applies [Fire] to the next timer for as long as that is due, asking again after
// each: one timer may start or withdraw another. The event keeps the due time as
// its time, so a case runs the same whether or not a server was up.
//
// send_event. [Send] finds the wait by the event's name, or by its element's id.
// A message goes to one wait, and a signal to all of its name.
//
// activity_id. With no handle, it goes to [Choose]. [Waits.Available] lists what
// may be chosen: the branches of a labelled gateway, each under the id of its
// first activity, an ad-hoc activity, an enabled or discretionary item, or a stage
// that may be completed by hand. With a handle, an activity_id that the completion
// makes available is no false claim, and the host may go on to choose it.
//
// Interruptions. A [Command] that is Withdrawn names a wait whose handle is now void.
//
// This package is not part of the promised API.
package engine

import (
	"errors"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Semantics is the engine semantics version. A change to what a machine
// derives raises it, and keeps the old behaviour for records that name an old one.
const Semantics = 1

// StepLimit is how many elements one event may run before the case waits again.
// A loop that never waits ends there, in an incident.
const StepLimit = 100_000

// WorkLimit is how many FEEL steps one event may take in all, so that a loop of costly expressions ends soon too.
const WorkLimit = 20_000_000

// ErrRejected marks an event that does not apply to the state it was given.
var ErrRejected = errors.New("the event does not apply")

// Machine runs one compiled workflow. It is safe for concurrent use.
type Machine interface {
	// Advance applies an event. The state is nil for [CaseStarted].
	Advance(state State, event Event) (Step, error)
	// Restore reads what [State.MarshalJSON] wrote.
	Restore(data []byte) (State, error)
}

// State is an immutable case.
type State interface {
	Status() Status
	Waits() Waits
	// Variables is a context of the case's own variables, sorted by name.
	Variables() feel.Value
	MarshalJSON() ([]byte, error)
}

// Explainer is a [State] that can say why an item cannot be chosen now.
type Explainer interface {
	// WhyUnavailable returns a sentence, or "" for an id that it knows nothing of.
	WhyUnavailable(id string) string
}

// Status says whether a case has ended, and how.
type Status string

// The statuses of a case.
const (
	Running    Status = "running"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Terminated Status = "terminated"
)

// Step is what one event did.
type Step struct {
	State    State
	Commands []Command
	Rows     []Row
}

// Command tells the host that a wait has begun, or has been withdrawn unanswered.
type Command struct {
	Wait      *Wait
	Withdrawn bool
}

// Problem is a fault in a model, found before it runs.
type Problem struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column,omitempty"`
	Element  string   `json:"element"`
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Message  string   `json:"message"`
}

// Severity tells a problem that keeps a model from running from one that does not.
type Severity string

// The severities of a problem.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)
