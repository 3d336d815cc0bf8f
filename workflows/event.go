package workflows

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Event is something that happened in the world, for [State.Advance].
type Event struct {
	on func(engine.State) (engine.Event, error)
}

// Complete ends an activity with its outputs.
func Complete(wait Wait, outputs ...feel.Entry) Event {
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Complete(w, attrs(outputs)) }, WaitActivity)
}

// Checked reports a check of an open activity, for a workflow that keeps the verdict in a variable.
func Checked(wait Wait, name string, passed bool) Event {
	check := engine.Attrs{}.WithString("name", name).With("passed", feel.Bool(passed))
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Checked(w, check) }, WaitActivity)
}

// Return ends a connector with what its operation returned.
func Return(wait Wait, result feel.Value) Event {
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Return(w, result) }, WaitConnector)
}

// Fail ends an activity or a connector with an error, which a boundary can catch by its code.
func Fail(wait Wait, code, message string) Event {
	failure := engine.Failure{Code: code, Message: message}
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Fail(w, failure) }, WaitActivity, WaitConnector)
}

// Answer ends a checkpoint with one of its options.
func Answer(wait Wait, optionID, comment string) Event {
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Answer(w, optionID, comment) }, WaitCheckpoint)
}

// Fire ends a timer. It happens at the timer's due time, whatever time [State.Advance] is given.
func Fire(wait Wait) Event { return ending(wait, engine.Fire, WaitTimer) }

// Resolve sets variables, and retries the element that an incident stopped.
func Resolve(wait Wait, variables ...feel.Entry) Event {
	return ending(wait, func(w *engine.Wait) engine.Event { return engine.Resolve(w, attrs(variables)) }, WaitIncident)
}

// Choose takes an option of the oldest choice that offers it. Where a choice allows several, put commas between their ids.
func Choose(optionID string) Event {
	return Event{func(state engine.State) (engine.Event, error) { return engine.Choose(state, optionID) }}
}

// Send delivers a message, a signal or a user event, by its name or its element's id. A signal ends every wait
// of its name. A message ends the one that the variable correlation_key picks, or else the oldest.
func Send(name string, variables ...feel.Entry) Event {
	return Event{func(state engine.State) (engine.Event, error) { return engine.Send(state, name, attrs(variables)) }}
}

// Cancel terminates a run.
func Cancel(reason string) Event {
	return Event{func(engine.State) (engine.Event, error) { return engine.Cancel(reason), nil }}
}

// ending makes an event for a wait, which must still be open, and of one of the kinds.
func ending(wait Wait, event func(*engine.Wait) engine.Event, kinds ...WaitKind) Event {
	return Event{func(state engine.State) (engine.Event, error) {
		open := state.Waits().Get(engine.Key(wait.Key))
		if open == nil {
			return engine.Event{}, fmt.Errorf("wait %d, at %q, is not open in this state", wait.Key, wait.ElementID)
		}
		if !slices.Contains(kinds, WaitKind(open.Kind)) {
			return engine.Event{}, fmt.Errorf("the wait at %q is of the kind %s, and this event is for %v", open.ElementID, open.Kind, kinds)
		}
		return event(open), nil
	}}
}

func attrs(entries []feel.Entry) engine.Attrs { return engine.AttrsOf(feel.Context(entries...)) }
