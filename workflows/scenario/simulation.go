// Package scenario runs workflows with no agent, on a virtual clock.
//
// A [Simulation] is one case, stepped by hand or by [Auto]. A scenario [File]
// holds scripted runs with their expectations. Both drive the engine alone,
// through its contract: nothing here runs a check, reads a clock, or knows
// which notation a workflow is drawn in.
//
// This package is not part of the promised API.
package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	notesFolder = ".lockstep/notes/simulation"
	// maxFirings bounds one stretch of time, which an endless timer cycle could fill.
	maxFirings = 100_000
)

// Epoch is when a simulation starts: Monday, 5 January 2026, 09:00 UTC.
func Epoch() time.Time { return time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC) }

// Turn is an event, and the rows that the engine derived from it.
type Turn struct {
	Event engine.Event
	Rows  []engine.Row
}

// Simulation is a case on a virtual clock. It is not safe for concurrent use.
type Simulation struct {
	workflow *workflows.Workflow
	state    engine.State
	now      time.Time
	turns    []Turn
	samples  *samples
	change   feel.Value // as last measured, or null
}

// Start begins a case at [Epoch]. A required input that is left out gets a made-up value.
func Start(workflow *workflows.Workflow, variables engine.Attrs) (*Simulation, error) {
	return startAt(workflow, newSamples(workflow.Definition), variables, Epoch())
}

func startAt(workflow *workflows.Workflow, made *samples, variables engine.Attrs, at time.Time) (*Simulation, error) {
	s := &Simulation{workflow: workflow, now: at, samples: made}
	variables = slices.Clip(variables)
	for _, input := range workflow.Inputs {
		if value, given := variables.Lookup(input.Name); given {
			if err := fit(input, value); err != nil {
				return nil, fmt.Errorf("The input %w", err)
			}
		} else if input.Required && input.Default == nil {
			variables = variables.With(input.Name, made.of(input)[0])
		}
	}
	if err := s.unprotected(variables, workflow.Inputs); err != nil {
		return nil, err
	}
	return s, s.Apply(engine.Start(workflow.ID(), variables, notesFolder))
}

// State is the case as it stands.
func (s *Simulation) State() engine.State { return s.state }

// Now is the virtual time.
func (s *Simulation) Now() time.Time { return s.now }

// Turns is the run so far. Each event's row, then its derived rows, make a record that replays.
func (s *Simulation) Turns() []Turn { return slices.Clip(s.turns) }

// Status is the word that a view would give: active, checkpoint, waiting,
// incident, completed, failed or terminated.
func (s *Simulation) Status() string {
	switch waits := s.state.Waits(); {
	case s.state.Status() != engine.Running:
		return string(s.state.Status())
	case waits.Count(engine.WaitIncident) > 0:
		return "incident"
	case waits.Count(engine.WaitActivity) == 0 && waits.Count(engine.WaitCheckpoint) > 0:
		return "checkpoint"
	case waits.Count(engine.WaitActivity)+waits.Count(engine.WaitChoice) > 0:
		return "active"
	}
	return "waiting"
}

// Apply gives the engine some events, then fires the timers that are due
// already. An event with no time happens now. On an error, nothing has changed.
func (s *Simulation) Apply(events ...engine.Event) error {
	return s.atomically(func() error {
		for _, event := range events {
			if err := s.advance(event); err != nil {
				return err
			}
		}
		return s.passTo(s.now)
	})
}

// Pass lets time go by, and fires each timer as it falls due.
func (s *Simulation) Pass(duration time.Duration) error {
	if duration < 0 {
		return errors.New("Time cannot go backwards.")
	}
	return s.atomically(func() error { return s.passTo(s.now.Add(duration).Truncate(time.Millisecond)) })
}

func (s *Simulation) atomically(change func() error) error {
	before := *s
	err := change()
	if err != nil {
		*s = before
	}
	return err
}

func (s *Simulation) passTo(until time.Time) error {
	for fired := 0; ; fired++ {
		timer := s.state.Waits().NextTimer()
		if timer == nil || timer.Due.After(until) {
			s.now = until
			return nil
		}
		if fired == maxFirings {
			return fmt.Errorf("Timers fired %d times, the last at %s. Let less time pass, or bound the cycle.", maxFirings, timer.ElementID)
		}
		if err := s.advance(engine.Fire(timer)); err != nil {
			return err
		}
	}
}

func (s *Simulation) advance(event engine.Event) error {
	if event.Time.IsZero() {
		event.Time = s.now
	}
	event = s.measure(event)
	step, err := s.workflow.Advance(s.state, event)
	if err != nil {
		return err
	}
	if event.Time.After(s.now) {
		s.now = event.Time
	}
	s.state = step.State
	s.turns = append(s.turns, Turn{event, step.Rows})
	return nil
}

// unprotected refuses a variable that some element declares, as the server does.
func (s *Simulation) unprotected(variables engine.Attrs, allowed []engine.Variable) error {
	for _, entry := range variables {
		owner, owned := s.workflow.Owners[entry.Name]
		if owned && !slices.ContainsFunc(allowed, func(v engine.Variable) bool { return v.Name == entry.Name }) {
			return fmt.Errorf("%s is protected: only %s sets it.", entry.Name, owner)
		}
	}
	return nil
}
