package workflows

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Event is an input to a run, such as a completed activity or a person's answer. Make one with
// [Complete], [Answer], [Send] or another function of this package, and apply it with
// [State.Advance]. The zero value is not valid.
type Event struct {
	// resolve returns the engine's event for the state that the event is applied to.
	resolve func(engine.State) (engine.Event, error)
}

// Complete returns the event that ends an activity and sets its outputs.
func Complete(wait Wait, outputs ...feel.Entry) Event {
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Complete(w, toAttrs(outputs)) }, WaitActivity)
}

// Checked returns the event that reports the verdict of a check of an open activity. The activity
// stays open. It is needed only if the workflow stores the verdict in a variable.
func Checked(wait Wait, name string, passed bool) Event {
	check := engine.Attrs{}.WithString("name", name).With("passed", feel.Bool(passed))
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Checked(w, check) }, WaitActivity)
}

// Return returns the event that ends a connector with the result of its operation.
func Return(wait Wait, result feel.Value) Event {
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Return(w, result) }, WaitConnector)
}

// Fail returns the event that ends an activity or a connector with an error. An error boundary
// event can catch the error by its code.
func Fail(wait Wait, code, message string) Event {
	failure := engine.Failure{Code: code, Message: message}
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Fail(w, failure) }, WaitActivity, WaitConnector)
}

// Answer returns the event that ends a checkpoint with one of its options. The comment may be
// empty.
func Answer(wait Wait, optionID, comment string) Event {
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Answer(w, optionID, comment) }, WaitCheckpoint)
}

// Fire returns the event that ends a timer. It happens at the timer's due time, whatever time is
// passed to [State.Advance].
func Fire(wait Wait) Event { return eventFor(wait, engine.Fire, WaitTimer) }

// Resolve returns the event that sets variables and retries the element that an incident stopped.
func Resolve(wait Wait, variables ...feel.Entry) Event {
	return eventFor(wait, func(w *engine.Wait) engine.Event { return engine.Resolve(w, toAttrs(variables)) }, WaitIncident)
}

// Choose returns the event that picks an option of the oldest choice that offers it. If a choice
// allows several options at once, separate their ids with commas.
func Choose(optionID string) Event {
	return Event{func(state engine.State) (engine.Event, error) { return engine.Choose(state, optionID) }}
}

// Send returns the event that delivers a message, a signal or a user event, given its name or its
// element's id. A signal ends every wait of that name. A message ends the wait that the variable
// correlation_key selects, or else the oldest.
func Send(name string, variables ...feel.Entry) Event {
	return Event{func(state engine.State) (engine.Event, error) { return engine.Send(state, name, toAttrs(variables)) }}
}

// Cancel returns the event that terminates a run.
func Cancel(reason string) Event {
	return Event{func(engine.State) (engine.Event, error) { return engine.Cancel(reason), nil }}
}

// eventFor returns an event for a wait. Applying it fails unless the wait is still open and is of
// one of the given kinds.
func eventFor(wait Wait, event func(*engine.Wait) engine.Event, kinds ...WaitKind) Event {
	return Event{func(state engine.State) (engine.Event, error) {
		open := state.Waits().Get(engine.Key(wait.Key))
		if open == nil {
			return engine.Event{}, fmt.Errorf("wait %d, at %q, is not open in this state", wait.Key, wait.ElementID)
		}
		if !slices.Contains(kinds, open.Kind) {
			return engine.Event{}, fmt.Errorf("the wait at %q is of the kind %s, and this event is for %v", open.ElementID, open.Kind, kinds)
		}
		return event(open), nil
	}}
}

// toAttrs converts entries to attributes by way of a FEEL context, so that each name appears once.
func toAttrs(entries []feel.Entry) engine.Attrs { return engine.AttrsOf(feel.Context(entries...)) }
