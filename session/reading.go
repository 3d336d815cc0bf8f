package session

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/workflows/engine"
)

// pollEvery is how often a waiting call looks whether another process has moved the session.
const pollEvery = 200 * time.Millisecond

// GetActivity gives the whole view, from which a session can be resumed. With
// wait, it first waits a while for checks, commands, timers, events and people.
func (s *Service) GetActivity(ctx context.Context, req Request, wait bool, cursor string) Reply {
	if wait {
		s.awaitChange(ctx, req)
	}
	return s.call(ctx, req, operation{tool: "get_activity",
		gate: func(t *turn) error {
			after, err := parseCursor(cursor)
			t.view = viewOptions{first: true, whole: true, resend: true, after: engine.Key(after)}
			if err != nil || !req.Caller.works() {
				return err
			}
			t.catchUp("")
			return nil
		},
		validate: func(t *turn) { t.checkWorkflow("") },
	})
}

var errBadCursor = enforcement.InvalidArgument.Refuse("This cursor is not one of ours. Pass the next_cursor of the reply before, or none to start over.")

func parseCursor(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	after, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || after < 0 {
		return 0, errBadCursor
	}
	return after, nil
}

func (s *Service) awaitChange(ctx context.Context, req Request) {
	ctx, stop := context.WithTimeout(ctx, s.options.Patience)
	defer stop()
	s.moves.until(ctx, req.Session, func() bool {
		if !s.stalled(ctx, req) {
			return true
		}
		running := s.jobs.running(req.Session)
		if len(running) > 0 {
			running[0].wait(ctx, req.Progress)
		}
		return len(running) > 0
	})
}

// stalled tells whether the agent can do nothing but wait.
func (s *Service) stalled(ctx context.Context, req Request) bool {
	locked, err := s.lock(ctx, req.Caller, req.Session)
	if err != nil {
		return false
	}
	defer locked.Release()
	c := hoststate.Case(locked)
	if c.Active() != nil && len(s.jobs.of(req.Session, completingKey)) > 0 {
		return len(s.jobs.running(req.Session)) > 0
	}
	if active := c.Active(); active != nil {
		return active.Presented != nil && !active.Relayable()
	}
	return len(s.jobs.running(req.Session)) > 0 || statusOf(c) == Waiting
}

// Document is a technique or a resource.
type Document struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Interrupted is as in a [AgentView].
	Interrupted []string `json:"interrupted,omitempty"`
	warned
}

// GetTechnique gives a *[Document]: the technique of that id, or else that of the step.
func (s *Service) GetTechnique(ctx context.Context, req Request, id, stepID string) Reply {
	document := &Document{ID: id}
	return s.call(ctx, req, operation{tool: "get_technique",
		evidence: func(t *turn) (err error) {
			if id == "" {
				document.ID, err = techniqueOfStep(t.c, stepID)
				if err != nil {
					return err
				}
			}
			var found bool
			document.Text, found = t.c.Workflow.Bundle.Technique(document.ID)
			if !found {
				return enforcement.Unknown("technique", document.ID, t.c.Workflow.Bundle.TechniquesLike(document.ID), "Use an id from the activity's steps.")
			}
			return nil
		},
		validate: func(t *turn) {
			if req.Caller.works() {
				t.warn(t.c.CheckTechnique(document.ID)...)
			}
		},
		reply: func(t *turn) any {
			if req.Caller.works() {
				t.entry.Techniques = []string{document.ID}
			}
			document.Interrupted = t.interruptions()
			return document
		},
	})
}

// techniqueOfStep looks among the open steps first, since ids repeat from one activity to the next.
func techniqueOfStep(c *enforcement.Case, stepID string) (string, error) {
	if stepID == "" {
		return "", enforcement.InvalidArgument.Refuse("Pass technique_id or step_id.")
	}
	var known []string
	for wait := range c.State.Waits().Of(engine.WaitActivity) {
		for _, step := range wait.Steps {
			if step.Technique != "" && step.ID == stepID {
				return step.Technique, nil
			} else if step.Technique != "" && !slices.Contains(known, step.ID) {
				known = append(known, step.ID)
			}
		}
	}
	for _, activity := range c.Workflow.Activities {
		for _, step := range activity.Steps {
			if step.Technique != "" && step.ID == stepID {
				return step.Technique, nil
			}
		}
	}
	return "", enforcement.Unknown("technique for the step", stepID, known, "Only a step that names a technique has one.")
}

// GetResource gives a *[Document].
func (s *Service) GetResource(ctx context.Context, req Request, id string) Reply {
	document := &Document{ID: id}
	return s.call(ctx, req, operation{tool: "get_resource",
		evidence: func(t *turn) error {
			if id == "" {
				return enforcement.InvalidArgument.Refuse("resource_id is missing. Pass one from the activity's resources.")
			}
			var found bool
			document.Text, found = t.c.Workflow.Bundle.Resource(id)
			if !found {
				return enforcement.Unknown("resource", id, t.c.Workflow.Bundle.ResourcesLike(id), "Use an id from the activity's resources.")
			}
			t.entry.Details = t.entry.Details.WithString("resource", id)
			return nil
		},
		reply: func(t *turn) any {
			document.Interrupted = t.interruptions()
			return document
		},
	})
}
