package session

import (
	"context"
	"time"

	core "github.com/lockstep/lockstep/internal/session"
	"github.com/lockstep/lockstep/internal/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Starting is what a session is started with.
type Starting struct {
	WorkflowID string
	Variables  []feel.Entry
	Goal       string
	// Workspace is the folder that it works in; "" for that of [Options].
	Workspace string
	// Key, if set, makes the start idempotent: with the same key and arguments, it gives the same session.
	Key string
}

// Following says how [Service.Run] and [Service.Resume] stay with a session.
type Following struct {
	// Timers is how long, in all, to wait for timers while no connector runs.
	Timers time.Duration
}

// Run starts a session and carries out its connectors, until it ends or needs a person, an agent or an event.
// If ctx ends first, it returns the view with that error: the session is kept, and a connector in flight
// goes on until the service is closed.
func (s *Service) Run(ctx context.Context, starting Starting, how Following) (*View, error) {
	return viewOf(s.whole().RunSession(ctx, core.StartRequest{WorkflowID: starting.WorkflowID, Variables: attrs(starting.Variables),
		Goal: starting.Goal, Workspace: starting.Workspace, Key: starting.Key}, core.Following{Timers: how.Timers}))
}

// Resume is [Service.Run] for a session that is under way. Unless the service is at [Service.Work],
// call it after an answer, an event or a resolved incident, to carry out the connectors that follow.
func (s *Service) Resume(ctx context.Context, index string, how Following) (*View, error) {
	return viewOf(s.whole().ResumeSession(ctx, index, core.Following{Timers: how.Timers}))
}

// Status says where a session stands.
func (s *Service) Status(ctx context.Context, index string) (*View, error) {
	return viewOf(s.whole().SessionView(ctx, index))
}

// Answering is a person's answer to a checkpoint.
type Answering struct {
	CheckpointID string
	OptionID     string
	Comment      string
}

// Answer answers an open checkpoint, and is recorded as `lockstep approve` is: the program vouches
// that a person chose. It cannot answer one that needs an identified approver.
func (s *Service) Answer(ctx context.Context, index string, given Answering) (*View, error) {
	return viewOf(s.whole().As(core.Caller{}).Answer(ctx, index,
		core.AnswerRequest{CheckpointID: given.CheckpointID, Option: given.OptionID, Comment: given.Comment}))
}

// SendEvent delivers a message, a signal or a user event, by its name.
func (s *Service) SendEvent(ctx context.Context, index, name string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.whole().As(core.Caller{}).SendEvent(ctx, index, name, attrs(variables)))
}

// Resolve sets variables, and retries the element that an incident stopped.
func (s *Service) Resolve(ctx context.Context, index, elementID string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.whole().ResolveIncident(ctx, index, elementID, attrs(variables)))
}

// Cancel terminates a session.
func (s *Service) Cancel(ctx context.Context, index, reason string) (*View, error) {
	return viewOf(s.whole().CancelSession(ctx, index, reason))
}

func attrs(entries []feel.Entry) engine.Attrs { return engine.AttrsOf(feel.Context(entries...)) }
