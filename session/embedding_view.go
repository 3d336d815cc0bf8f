package session

import (
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/feel"
)

// View is where a session stands.
type View struct {
	// Session is its index, by which the other methods and the lockstep command know it.
	Session string
	Status  Status
	// Variables is a context of its variables, once it has ended.
	Variables feel.Value
	// Checkpoint is the question that it has stopped at, or nil.
	Checkpoint *Checkpoint
	Incidents  []Incident
}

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

// viewOf keeps a view that comes with an error.
func viewOf(whole *AgentView, err error) (*View, error) {
	if whole == nil {
		return nil, err
	}
	view := &View{Session: whole.Session, Status: whole.Status, Variables: whole.Variables}
	if asked := whole.Checkpoint; asked != nil {
		view.Checkpoint = &Checkpoint{ID: asked.CheckpointID, Message: asked.Message}
		for _, option := range asked.Options {
			view.Checkpoint.Options = append(view.Checkpoint.Options, workflows.Option(option))
		}
	}
	for _, incident := range whole.Incidents {
		view.Incidents = append(view.Incidents, Incident(incident))
	}
	return view, err
}
