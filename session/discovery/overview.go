package discovery

import (
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// maxMenuTextBytes limits a description in the list of prompts, which a client shows as a menu.
const maxMenuTextBytes = 200

// Overview is a workflow without its steps. In a list it has no rules or activities either.
type Overview struct {
	ID          string          `json:"id"`
	Title       string          `json:"title"`
	Version     string          `json:"version"`
	Description string          `json:"description"`
	Rules       []string        `json:"rules,omitzero"`
	Inputs      []view.Variable `json:"inputs,omitzero"`
	Activities  []view.Item     `json:"activities,omitzero"`
	// HidesBundled means that the workflow has the id of a bundled one, and is not that one.
	HidesBundled bool `json:"hides_bundled,omitempty"`
	view.WarningList
}

// briefOverview returns an overview with no rules or activities.
func briefOverview(workflow *workflows.Workflow) Overview {
	return Overview{ID: workflow.ID(), Title: workflow.Title, Version: workflow.Version, Description: workflow.Description, Inputs: inputsOf(workflow)}
}

func inputsOf(workflow *workflows.Workflow) []view.Variable {
	var inputs []view.Variable
	for _, declared := range workflow.Inputs {
		input := view.VariableOf(declared)
		input.Required = declared.Required && declared.Default == nil
		inputs = append(inputs, input)
	}
	return inputs
}

// OverviewOf returns a workflow's rules, inputs and activities. None of the lists is nil, so that JSON shows an empty one.
func OverviewOf(workflow *workflows.Workflow, hidesBundled bool) *Overview {
	overview := briefOverview(workflow)
	overview.HidesBundled = hidesBundled
	overview.Rules = append([]string{}, workflow.Rules...)
	overview.Inputs = append([]view.Variable{}, overview.Inputs...)
	overview.Activities = make([]view.Item, len(workflow.Activities))
	for i, activity := range workflow.Activities {
		overview.Activities[i] = view.Item{ActivityID: activity.ID, Name: activity.Name, Checkpoint: activity.Checkpoint != nil}
	}
	return &overview
}

// Menu returns a short overview of each workflow, for a client's list of prompts.
func Menu(listing catalog.Listing) []Overview {
	overviews := []Overview{}
	for _, entry := range listing.Entries {
		overview := briefOverview(entry.Workflow)
		overview.Title = trace.MarkWorkflow(overview.Title, entry.HidesBundled())
		overview.Description = clip.Text(overview.Description, maxMenuTextBytes)
		for i, input := range overview.Inputs {
			overview.Inputs[i].Description = clip.Text(input.Description, maxMenuTextBytes)
		}
		overviews = append(overviews, overview)
	}
	return overviews
}
