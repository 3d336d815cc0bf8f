package view

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Document is a technique or a resource.
type Document struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Interrupted is as in a [View].
	Interrupted []string `json:"interrupted,omitempty"`
	WarningList
}

// FindTechnique returns the session's technique of that id or, for "", the one that the step names.
func FindTechnique(session *enforcement.Session, id, stepID string) (_ *Document, err error) {
	if id == "" {
		id, err = techniqueOfStep(session, stepID)
		if err != nil {
			return nil, err
		}
	}
	bundle := session.Workflow.Bundle
	text, found := bundle.Technique(id)
	if !found {
		return nil, enforcement.RefuseUnknown("technique", id, bundle.SuggestTechniques(id), "Use an id from the activity's steps.")
	}
	return &Document{ID: id, Text: text}, nil
}

// techniqueOfStep looks among the open steps first, since ids repeat from one activity to the next.
func techniqueOfStep(session *enforcement.Session, stepID string) (string, error) {
	if stepID == "" {
		return "", enforcement.InvalidArgument.Refuse("Pass technique_id or step_id.")
	}
	var openSteps []string
	for wait := range session.State.Waits().Of(engine.WaitActivity) {
		for _, step := range wait.Steps {
			if step.Technique != "" && step.ID == stepID {
				return step.Technique, nil
			}
			if step.Technique != "" && !slices.Contains(openSteps, step.ID) {
				openSteps = append(openSteps, step.ID)
			}
		}
	}
	for _, activity := range session.Workflow.Activities {
		for _, step := range activity.Steps {
			if step.Technique != "" && step.ID == stepID {
				return step.Technique, nil
			}
		}
	}
	return "", enforcement.RefuseUnknown("technique for the step", stepID, openSteps, "Only a step that names a technique has one.")
}

// FindResource returns the session's resource of that id.
func FindResource(session *enforcement.Session, id string) (*Document, error) {
	if id == "" {
		return nil, enforcement.InvalidArgument.Refuse("resource_id is missing. Pass one from the activity's resources.")
	}
	bundle := session.Workflow.Bundle
	text, found := bundle.Resource(id)
	if !found {
		return nil, enforcement.RefuseUnknown("resource", id, bundle.SuggestResources(id), "Use an id from the activity's resources.")
	}
	return &Document{ID: id, Text: text}, nil
}
