package workflows

import (
	"errors"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// State is a run of a workflow at one moment. It never changes, and is safe for concurrent use.
type State struct {
	machine engine.Machine
	state   engine.State
}

// Step is what one event did.
type Step struct {
	State *State
	// Rows are what the engine derived, as docs/record.md lists them.
	Rows []Row
}

// Row is one thing that the engine derived.
type Row struct {
	Type      string
	ElementID string
	// Attrs is a context.
	Attrs feel.Value
}

// Status says whether a run has ended, and how.
type Status string

// The statuses of a run.
const (
	Running    = Status(engine.Running)
	Completed  = Status(engine.Completed)
	Failed     = Status(engine.Failed)
	Terminated = Status(engine.Terminated)
)

// Start begins a run, and takes it as far as it goes without waiting. It does not check the inputs.
func (w *Workflow) Start(now time.Time, inputs ...feel.Entry) (Step, error) {
	return advance(w.Machine, nil, engine.Start(w.ID(), attrs(inputs), ""), now)
}

// Restore reads what [State.MarshalJSON] wrote of a run of this workflow.
func (w *Workflow) Restore(data []byte) (*State, error) {
	state, err := w.Machine.Restore(data)
	if err != nil {
		return nil, err
	}
	return &State{w.Machine, state}, nil
}

// Advance applies an event, and takes the run as far as it goes without waiting. It returns an error for
// an event that does not apply. Timers fire only when told to: before any other event, [Fire] each that is due.
func (s *State) Advance(now time.Time, event Event) (Step, error) {
	if event.on == nil {
		return Step{}, errors.New("the event is empty; make one with Complete, Answer or the like")
	}
	input, err := event.on(s.state)
	if err != nil {
		return Step{}, err
	}
	return advance(s.machine, s.state, input, now)
}

func advance(machine engine.Machine, state engine.State, event engine.Event, now time.Time) (Step, error) {
	if event.Type != engine.TimerFired {
		event.Time = now.UTC().Truncate(time.Millisecond) // as a record keeps it
	}
	step, err := machine.Advance(state, event)
	if err != nil {
		return Step{}, err
	}
	rows := make([]Row, len(step.Rows))
	for i, row := range step.Rows {
		rows[i] = Row{row.Type, row.ElementID, row.Attrs.Value()}
	}
	return Step{&State{machine, step.State}, rows}, nil
}

// Status says whether the run has ended, and how.
func (s *State) Status() Status { return Status(s.state.Status()) }

// Variables is a context of the run's variables, sorted by name.
func (s *State) Variables() feel.Value { return s.state.Variables() }

// Waits lists what the run waits for: those of the given kinds, or of all, each kind oldest first.
func (s *State) Waits(kinds ...WaitKind) []Wait {
	var waits []Wait
	wanted := make([]engine.WaitKind, len(kinds))
	for i, kind := range kinds {
		wanted[i] = engine.WaitKind(kind)
	}
	for wait := range s.state.Waits().Of(wanted...) {
		waits = append(waits, waitOf(wait))
	}
	return waits
}

// NextTimer returns the timer that is due first, if there is one.
func (s *State) NextTimer() (Wait, bool) {
	if timer := s.state.Waits().NextTimer(); timer != nil {
		return waitOf(timer), true
	}
	return Wait{}, false
}

// MarshalJSON writes the state without loss, for [Workflow.Restore].
func (s *State) MarshalJSON() ([]byte, error) { return s.state.MarshalJSON() }
