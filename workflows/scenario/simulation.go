// Package scenario runs workflows with no agent, on a virtual clock.
//
// A [Simulation] is one case; start reading there. It is stepped by hand or by [Auto], which picks
// from the moves in moves.go and the sample values in samples.go. A scenario [File] holds scripted
// runs: steps.go and complete.go read its actions, and expect.go its expectations.
//
// Both use only the engine's contract. Nothing here runs a check, reads a clock, or knows which
// notation a workflow is drawn in.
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
	// maxFirings limits the timers that fire while time passes once, since a timer cycle may be
	// endless.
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

// Start begins a case at [Epoch]. A required input that is left out gets a sample value.
func Start(workflow *workflows.Workflow, variables engine.Attrs) (*Simulation, error) {
	return startAt(workflow, newSamples(workflow.Definition), variables, Epoch())
}

// startAt is [Start] with a given source of samples and a given time.
func startAt(workflow *workflows.Workflow, sampler *samples, variables engine.Attrs, at time.Time) (*Simulation, error) {
	s := &Simulation{workflow: workflow, now: at, samples: sampler}
	variables = slices.Clip(variables)
	for _, input := range workflow.Inputs {
		if value, given := variables.Lookup(input.Name); given {
			if err := checkValue(input, value); err != nil {
				return nil, fmt.Errorf("The input %w", err)
			}
		} else if input.Required && input.Default == nil {
			variables = variables.With(input.Name, sampler.valuesFor(input)[0])
		}
	}
	if err := s.checkUnprotected(variables, workflow.Inputs); err != nil {
		return nil, err
	}
	return s, s.Apply(engine.Start(workflow.ID(), variables, notesFolder))
}

// State returns the engine's current state of the case.
func (s *Simulation) State() engine.State { return s.state }

// Now returns the virtual time.
func (s *Simulation) Now() time.Time { return s.now }

// Turns returns the run so far. Each event's row, followed by its derived rows, makes a record that
// replays.
func (s *Simulation) Turns() []Turn { return slices.Clip(s.turns) }

// Status returns the status that a view would show: active, checkpoint, waiting, incident,
// completed, failed or terminated.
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

// Apply passes events to the engine, and then fires the timers that are already due. An event with
// no time happens now. After an error, nothing has changed.
func (s *Simulation) Apply(events ...engine.Event) error {
	return s.atomically(func() error {
		for _, event := range events {
			if err := s.advance(event); err != nil {
				return err
			}
		}
		return s.advanceClock(s.now)
	})
}

// Pass lets time go by, and fires each timer as it falls due.
func (s *Simulation) Pass(duration time.Duration) error {
	if duration < 0 {
		return errors.New("Time cannot go backwards.")
	}
	return s.atomically(func() error { return s.advanceClock(s.now.Add(duration).Truncate(time.Millisecond)) })
}

// atomically calls change, and restores the simulation if that fails.
func (s *Simulation) atomically(change func() error) error {
	before := *s
	err := change()
	if err != nil {
		*s = before
	}
	return err
}

// advanceClock moves the clock to until, and fires each timer that falls due on the way.
func (s *Simulation) advanceClock(until time.Time) error {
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

// advance passes one event to the engine, and records the turn.
func (s *Simulation) advance(event engine.Event) error {
	if event.Time.IsZero() {
		event.Time = s.now
	}
	event = s.simulateMeasurement(event)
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

// checkUnprotected returns an error for a variable that only some element may set, unless it is
// among those allowed. The server has the same rule.
func (s *Simulation) checkUnprotected(variables engine.Attrs, allowed []engine.Variable) error {
	for _, entry := range variables {
		owner, owned := s.workflow.Owners[entry.Name]
		if owned && !slices.ContainsFunc(allowed, func(v engine.Variable) bool { return v.Name == entry.Name }) {
			return fmt.Errorf("%s is protected: only %s sets it.", entry.Name, owner)
		}
	}
	return nil
}
