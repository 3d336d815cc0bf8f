package session

import (
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Status is where a session stands.
type Status = view.Status

// The statuses of a session that has not ended.
const (
	Active       = view.Active
	AtCheckpoint = view.AtCheckpoint
	Checking     = view.Checking
	Waiting      = view.Waiting
	AtIncident   = view.AtIncident
)

// The statuses of a session that has ended.
const (
	Completed  = view.Completed
	Failed     = view.Failed
	Terminated = view.Terminated
)

// View is where a session stands, for a program that embeds Lockstep.
type View struct {
	// Session is its index, by which the other methods and the lockstep command know it.
	Session string
	Status  Status
	// Variables is a context of its variables, once it has ended.
	Variables feel.Value
	// Checkpoint is the question that it has stopped at, or nil.
	Checkpoint *Checkpoint
	Incidents  []Incident

	full *view.View
}

// Full returns all that `lockstep status` shows. It is not part of the promised API.
func (v *View) Full() *view.View { return v.full }

// Checkpoint is a question for a person.
type Checkpoint struct {
	ID      string
	Message string
	Options []workflows.Option
}

// Incident is an element that cannot go on.
type Incident struct {
	ElementID string
	Reason    string
}

// viewOf converts a method's results. A view that comes with an error is kept.
func viewOf(full *view.View, err error) (*View, error) {
	if full == nil {
		return nil, err
	}
	result := &View{Session: full.Session, Status: full.Status, Variables: full.Variables, full: full}
	if checkpoint := full.Checkpoint; checkpoint != nil {
		result.Checkpoint = &Checkpoint{ID: checkpoint.CheckpointID, Message: checkpoint.Message}
		for _, option := range checkpoint.Options {
			result.Checkpoint.Options = append(result.Checkpoint.Options, workflows.Option(option))
		}
	}
	for _, incident := range full.Incidents {
		result.Incidents = append(result.Incidents, Incident(incident))
	}
	return result, err
}
