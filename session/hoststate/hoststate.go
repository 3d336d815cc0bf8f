// Package hoststate presents an [enforcement.Session] to a host as a [host.State], so that hosts can store sessions
// without importing the enforcement layers. [Wrap] and [Unwrap] convert between the two, and [Factory] creates
// states for a host. It only adapts, and must never decide anything itself.
//
// This package is not part of the promised API.
package hoststate

import (
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxInFlight limits how many of one session's commands run at once. The others enter the backlog as those end.
const maxInFlight = 16

// Factory implements [host.StateFactory].
type Factory struct{}

// New implements [host.StateFactory].
func (Factory) New(workflow *workflows.Workflow) host.State {
	return Wrap(NewSession(workflow))
}

// NewSession returns a session that has no rows yet.
func NewSession(workflow *workflows.Workflow) *enforcement.Session {
	return &enforcement.Session{Workflow: workflow, UserHome: homepath.Dir()}
}

// Restore implements [host.StateFactory].
func (Factory) Restore(workflow *workflows.Workflow, snapshot []byte) (host.State, error) {
	c, err := enforcement.Restore(workflow, snapshot)
	if err != nil {
		return nil, err
	}
	return Wrap(c), nil
}

// Wrap returns a view of the case for a host. A change to either is a change to both.
func Wrap(c *enforcement.Session) host.State { return state{c} }

// Unwrap returns the case behind a state that came from [Wrap] or [Factory].
func Unwrap(s host.State) *enforcement.Session { return s.(state).c }

// Session returns the case of a locked session.
func Session(locked host.Locked) *enforcement.Session { return Unwrap(locked.State()) }

// state implements [host.State].
type state struct{ c *enforcement.Session }

func (s state) Workflow() *workflows.Workflow    { return s.c.Workflow }
func (s state) Start() trace.Start               { return s.c.Start }
func (s state) Head() trace.Head                 { return s.c.Head }
func (s state) Epoch() int64                     { return s.c.Epoch }
func (s state) Ended() bool                      { return s.c.Ended() }
func (s state) Follow(row trace.StoredRow) error { return s.c.ApplyRow(row) }
func (s state) Snapshot() ([]byte, error)        { return s.c.Snapshot() }

func (s state) Append(row engine.Row, at time.Time) trace.StoredRow { return s.c.Append(row, at) }

func (s state) Advance(event engine.Event) ([]engine.Row, error) {
	step, err := s.c.Workflow.Advance(s.c.State, event)
	if err != nil {
		return nil, err
	}
	s.c.ApplyStep(step)
	return step.Rows, nil
}

func (s state) Entry() host.Entry {
	start := &s.c.Start
	entry := host.Entry{
		Place:      host.Place{Started: start.Time.UnixMilli(), Index: start.Session},
		WorkflowID: start.WorkflowID,
		Owner:      start.Owner,
		Status:     s.c.Status(),
		Open:       !s.c.Ended(),
	}
	for range s.c.Checkpoints() {
		entry.Asking = true
		break
	}
	return entry
}

func (s state) Backlog() host.Backlog {
	var backlog host.Backlog
	waits := s.c.State.Waits()
	if waits.Count(engine.WaitConnector) > 0 { // Most sessions have no commands, and iterating allocates.
		backlog.Commands = s.oldestCommands()
	}
	if timer := waits.NextTimer(); timer != nil {
		backlog.Due = timer.Due
	}
	return backlog
}

// oldestCommands returns the keys of at most maxInFlight open commands.
func (s state) oldestCommands() []engine.Key {
	var keys []engine.Key
	for wait := range s.c.Commands() {
		keys = append(keys, wait.Key)
		if len(keys) == maxInFlight {
			break
		}
	}
	return keys
}
