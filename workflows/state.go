package workflows

import (
	"errors"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// State is a run of a workflow at one moment. It is immutable and safe for concurrent use:
// [State.Advance] returns a new state, and the old one stays valid.
type State struct {
	machine engine.Machine
	state   engine.State
}

// Step is the result of starting a run or applying an event.
type Step struct {
	// State is the run after the event.
	State *State
	// Rows are the rows that the engine derived from the event, in order. docs/reference/record.md lists
	// their types.
	Rows []Row
}

// Row describes one thing that happened in a step, such as an element that completed or a condition
// that was evaluated.
type Row struct {
	// Type is the type of row, such as "state.transition".
	Type string
	// ElementID is the id of the model's element that the row is about.
	ElementID string
	// Attrs is a FEEL context whose entries depend on Type.
	Attrs feel.Value
}

// Status says whether a run has ended, and how.
type Status = engine.Status

// The statuses of a run.
const (
	Running    = engine.Running
	Completed  = engine.Completed
	Failed     = engine.Failed     // it ended with an error
	Terminated = engine.Terminated // it was cancelled, or an exit criterion ended it
)

// Start begins a run at the time now, and advances it until it waits or ends. It does not validate
// the inputs against their declarations.
func (w *Workflow) Start(now time.Time, inputs ...feel.Entry) (Step, error) {
	return advance(w.Machine, nil, engine.Start(w.ID(), toAttrs(inputs), ""), now)
}

// Restore returns the state that [State.MarshalJSON] encoded. The data must come from a run of this
// workflow.
func (w *Workflow) Restore(data []byte) (*State, error) {
	state, err := w.Machine.Restore(data)
	if err != nil {
		return nil, err
	}
	return &State{w.Machine, state}, nil
}

// Advance applies an event at the time now, and advances the run until it waits or ends. It returns
// an error if the event does not apply to this state.
//
// Timers never fire by themselves. Before any other event, apply [Fire] to each timer that is due;
// see [State.NextTimer].
func (s *State) Advance(now time.Time, event Event) (Step, error) {
	if event.resolve == nil {
		return Step{}, errors.New("the event is empty; make one with Complete, Answer or the like")
	}
	input, err := event.resolve(s.state)
	if err != nil {
		return Step{}, err
	}
	return advance(s.machine, s.state, input, now)
}

// advance sets the event's time, applies it, and converts the result to this package's types.
func advance(machine engine.Machine, state engine.State, event engine.Event, now time.Time) (Step, error) {
	if event.Type != engine.TimerFired {
		event.Time = now.UTC().Truncate(time.Millisecond) // the precision of a record
	}
	step, err := machine.Advance(state, event)
	if err != nil {
		return Step{}, err
	}
	rows := make([]Row, len(step.Rows))
	for i, row := range step.Rows {
		rows[i] = Row{Type: row.Type, ElementID: row.ElementID, Attrs: row.Attrs.Value()}
	}
	return Step{State: &State{machine: machine, state: step.State}, Rows: rows}, nil
}

// Status returns whether the run has ended, and how.
func (s *State) Status() Status { return s.state.Status() }

// Variables returns the run's variables as a FEEL context, sorted by name.
func (s *State) Variables() feel.Value { return s.state.Variables() }

// Waits returns the open waits of the given kinds, or of all kinds if none is given. Within a kind,
// the oldest comes first.
func (s *State) Waits(kinds ...WaitKind) []Wait {
	var waits []Wait
	for wait := range s.state.Waits().Of(kinds...) {
		waits = append(waits, newWait(wait))
	}
	return waits
}

// NextTimer returns the timer that is due first, if there is one.
func (s *State) NextTimer() (Wait, bool) {
	if timer := s.state.Waits().NextTimer(); timer != nil {
		return newWait(timer), true
	}
	return Wait{}, false
}

// MarshalJSON encodes the state without loss, for [Workflow.Restore].
func (s *State) MarshalJSON() ([]byte, error) { return s.state.MarshalJSON() }
