package engine

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Event is an input row with its time. A host may add attributes as evidence;
// a machine reads only those that the constructors below write.
type Event struct {
	Time      time.Time
	Type      string
	ElementID string
	Attrs     Attrs
}

// The types of event, and so of input row.
const (
	CaseStarted      = "case.started"
	CommandResult    = "command.result"
	HumanGate        = "human.gate"
	CheckResult      = "check.result"
	IncidentResolved = "incident.resolved"
	CaseCancelled    = "case.cancelled"
	CaseReactivated  = "case.reactivated"
	CaseClosed       = "case.closed"
	TimerFired       = "timer.fired"
	MessageReceived  = "message.received" // a user event too
	SignalReceived   = "signal.received"
	ChoiceMade       = "choice.made"
	// ChangeObserved records what the host saw of a change. It does not affect the case, and is
	// never passed to a machine.
	ChangeObserved = "change.observed"
)

// ChangeShared is the type of the event that passes a new value of [Change] from a workflow to one
// that it has called. It is never recorded.
const ChangeShared = "change.shared"

// Failure is a business error, which an error boundary can catch.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Attrs returns the failure as a row holds it.
func (f Failure) Attrs() Attrs {
	return Attrs{}.With("code", feel.String(f.Code)).WithString("message", f.Message)
}

// Start returns the event that begins a case. Expressions read notesFolder as notes_folder.
func Start(workflowID string, variables Attrs, notesFolder string) Event {
	return Event{Type: CaseStarted, ElementID: workflowID, Attrs: Attrs{}.
		WithInt("engine", Semantics).WithAttrs("variables", variables).WithString(NotesFolder, notesFolder)}
}

// Complete returns the event that ends an activity with its outputs.
func Complete(wait *Wait, outputs Attrs) Event {
	return eventFor(CommandResult, wait, Attrs{}.WithAttrs("variables", outputs))
}

// Fail returns the event that ends an activity or a connector with an error.
func Fail(wait *Wait, failure Failure) Event {
	return eventFor(CommandResult, wait, Attrs{}.WithAttrs("error", failure.Attrs()))
}

// Answer returns the event that ends a checkpoint with one of its options. A wait with no key
// stands for a question that the agent asked by itself: the answer is recorded, and does not affect
// the case.
func Answer(wait *Wait, option, comment string) Event {
	return eventFor(HumanGate, wait, Attrs{}.WithString("option", option).WithString("comment", comment))
}

// Checked returns the event that reports a check of an open activity. The machine reads the
// attributes "name" and "passed"; the latter is null if the check was not run.
func Checked(wait *Wait, check Attrs) Event { return eventFor(CheckResult, wait, check) }

// Resolve returns the event that sets variables and retries the element that an incident stopped.
func Resolve(wait *Wait, variables Attrs) Event {
	return eventFor(IncidentResolved, wait, Attrs{}.WithAttrs("variables", variables))
}

// Fire returns the event that ends a timer. Its time is the timer's due time, which the host must
// not overwrite.
func Fire(wait *Wait) Event {
	event := eventFor(TimerFired, wait, nil)
	event.Time = wait.Due
	return event
}

// Deliver returns the event that ends the wait for a message, a signal or a user event. A signal
// also ends every other wait of the same name.
func Deliver(wait *Wait, variables Attrs) Event {
	eventType := MessageReceived
	if wait.Kind == WaitSignal {
		eventType = SignalReceived
	}
	return eventFor(eventType, wait, Attrs{}.WithString("name", wait.Name).WithAttrs("variables", variables))
}

// Pick returns the event that answers a choice with the ids of some of its options.
func Pick(wait *Wait, options ...string) Event {
	return eventFor(ChoiceMade, wait, Attrs{}.WithStrings("options", options))
}

// PickedOptions returns the ids of the options that a [ChoiceMade] event picks.
func (e Event) PickedOptions() []string { return ChoiceOf(e.Attrs).Options }

// Cancel returns the event that terminates a case.
func Cancel(reason string) Event {
	return Event{Type: CaseCancelled, Attrs: Attrs{}.WithString("reason", reason)}
}

// Reactivate returns the event that sets variables and makes a completed, terminated, failed or
// suspended CMMN case active again.
func Reactivate(variables Attrs) Event {
	return Event{Type: CaseReactivated, Attrs: Attrs{}.WithAttrs("variables", variables)}
}

// Close returns the event that closes an inactive CMMN case, after which it cannot be reactivated.
func Close() Event { return Event{Type: CaseClosed} }

// FindWait returns the wait that an event refers to. If there is none, the error matches
// [ErrRejected].
func FindWait(event Event, waits Waits) (*Wait, error) {
	wait := waits.Get(event.Key())
	if wait == nil || wait.ElementID != event.ElementID {
		return nil, fmt.Errorf("%w: nothing waits at %q under key %d", ErrRejected, event.ElementID, event.Key())
	}
	return wait, nil
}

// RejectWrongType returns the error for an event that refers to a wait but is of a type that cannot
// end it.
func RejectWrongType(event Event, wait *Wait) error {
	return fmt.Errorf("%w: %s does not answer the %s at %s", ErrRejected, event.Type, wait.Kind, wait.ElementID)
}

// eventFor returns an event of the given type that refers to the wait.
func eventFor(eventType string, wait *Wait, attrs Attrs) Event {
	return Event{Type: eventType, ElementID: wait.ElementID, Attrs: attrs.WithInt("key", int64(wait.Key))}
}

// Key returns the key of the wait that the event refers to.
func (e Event) Key() Key { return Key(e.Attrs.Int("key")) }

// Variables returns the variables that the event sets.
func (e Event) Variables() Attrs { return e.Attrs.Attrs("variables") }

// Failure returns the error that a [CommandResult] carries, and whether it has one.
func (e Event) Failure() (Failure, bool) {
	failure := e.Attrs.Attrs("error")
	return Failure{Code: failure.String("code"), Message: failure.String("message")}, len(failure) > 0
}

// Row returns the event as an input row of the record.
func (e Event) Row() Row {
	return Row{Kind: Input, Type: e.Type, ElementID: e.ElementID, Attrs: e.Attrs}
}
