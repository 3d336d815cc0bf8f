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
	// ChangeObserved records what the host saw of a change. It moves nothing, and no machine is given it.
	ChangeObserved = "change.observed"
)

// ChangeShared is the type of event by which a workflow tells one that it has called of a new [Change]. It is never recorded.
const ChangeShared = "change.shared"

// Failure is a business error, which an error boundary can catch.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Start begins a case. Expressions read notesFolder as notes_folder.
func Start(workflowID string, variables Attrs, notesFolder string) Event {
	return Event{Type: CaseStarted, ElementID: workflowID, Attrs: Attrs{}.
		WithInt("engine", Semantics).WithAttrs("variables", variables).WithString(NotesFolder, notesFolder)}
}

// Complete ends an activity with its outputs.
func Complete(wait *Wait, outputs Attrs) Event {
	return answering(CommandResult, wait, Attrs{}.WithAttrs("variables", outputs))
}

// Fail ends an activity with an error.
func Fail(wait *Wait, failure Failure) Event {
	return answering(CommandResult, wait, Attrs{}.WithAttrs("error",
		Attrs{}.With("code", feel.String(failure.Code)).WithString("message", failure.Message)))
}

// Answer ends a checkpoint with one of its options. A wait with no key is the
// agent's own question: its answer is recorded and moves nothing.
func Answer(wait *Wait, option, comment string) Event {
	return answering(HumanGate, wait, Attrs{}.WithString("option", option).WithString("comment", comment))
}

// Checked reports a check of an open activity. The machine reads its "name",
// and "passed", which is null if it was not run.
func Checked(wait *Wait, check Attrs) Event { return answering(CheckResult, wait, check) }

// Resolve sets variables and retries the element that an incident stopped.
func Resolve(wait *Wait, variables Attrs) Event {
	return answering(IncidentResolved, wait, Attrs{}.WithAttrs("variables", variables))
}

// Fire ends a timer. The event's time is the timer's due time, and the host leaves it so.
func Fire(wait *Wait) Event {
	event := answering(TimerFired, wait, nil)
	event.Time = wait.Due
	return event
}

// Deliver ends the wait for a message or a user event. A signal ends every wait of its name.
func Deliver(wait *Wait, variables Attrs) Event {
	eventType := MessageReceived
	if wait.Kind == WaitSignal {
		eventType = SignalReceived
	}
	return answering(eventType, wait, Attrs{}.WithString("name", wait.Name).WithAttrs("variables", variables))
}

// Pick answers a choice with the ids of some of its options.
func Pick(wait *Wait, options ...string) Event {
	return answering(ChoiceMade, wait, Attrs{}.WithStrings("options", options))
}

// Picked are the options that a [ChoiceMade] takes.
func (e Event) Picked() []string { return e.Attrs.Strings("options") }

// Cancel terminates a case.
func Cancel(reason string) Event {
	return Event{Type: CaseCancelled, Attrs: Attrs{}.WithString("reason", reason)}
}

// Reactivate sets variables, and makes a CMMN case active that has completed, been terminated, failed or been suspended.
func Reactivate(variables Attrs) Event {
	return Event{Type: CaseReactivated, Attrs: Attrs{}.WithAttrs("variables", variables)}
}

// Close puts a CMMN case that is not active beyond [Reactivate].
func Close() Event { return Event{Type: CaseClosed} }

// Addressed gives the wait that an event names, or the event's rejection.
func Addressed(event Event, waits Waits) (*Wait, error) {
	wait := waits.Get(event.Key())
	if wait == nil || wait.ElementID != event.ElementID {
		return nil, fmt.Errorf("%w: nothing waits at %q under key %d", ErrRejected, event.ElementID, event.Key())
	}
	return wait, nil
}

// Misfit is the rejection of an event that names a wait, and is of a type that does not end it.
func Misfit(event Event, wait *Wait) error {
	return fmt.Errorf("%w: %s does not answer the %s at %s", ErrRejected, event.Type, wait.Kind, wait.ElementID)
}

func answering(eventType string, wait *Wait, attrs Attrs) Event {
	return Event{Type: eventType, ElementID: wait.ElementID, Attrs: attrs.WithInt("key", int64(wait.Key))}
}

// Key names the wait that the event is for.
func (e Event) Key() Key { return Key(e.Attrs.Int("key")) }

// Variables are those that the event sets.
func (e Event) Variables() Attrs { return e.Attrs.Attrs("variables") }

// Failure is the error that a [CommandResult] carries, if any.
func (e Event) Failure() (Failure, bool) {
	failure := e.Attrs.Attrs("error")
	return Failure{Code: failure.String("code"), Message: failure.String("message")}, len(failure) > 0
}

// Row is the event as the record holds it.
func (e Event) Row() Row {
	return Row{Kind: Input, Type: e.Type, ElementID: e.ElementID, Attrs: e.Attrs}
}
