package session

import (
	"context"
	"crypto/ed25519"
	"io"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/workflows/engine"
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

// Run starts a session and carries out its connectors, until it ends or needs a person, an agent or an event.
// If ctx ends first, it returns the view with that error: the session is kept, and a connector in flight
// goes on until the service is closed.
func (s *Service) Run(ctx context.Context, starting Starting, how Following) (*View, error) {
	return viewOf(s.RunSession(ctx, StartRequest{WorkflowID: starting.WorkflowID, Variables: attrsOfEntries(starting.Variables),
		Goal: starting.Goal, Workspace: starting.Workspace, Key: starting.Key}, how))
}

// Resume is [Service.Run] for a session that is under way. Unless the service is at [Service.Work],
// call it after an answer, an event or a resolved incident, to carry out the connectors that follow.
func (s *Service) Resume(ctx context.Context, index string, how Following) (*View, error) {
	return viewOf(s.ResumeSession(ctx, index, how))
}

// Status says where a session stands.
func (s *Service) Status(ctx context.Context, index string) (*View, error) {
	return viewOf(s.SessionView(ctx, index))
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
	return viewOf(s.As(Caller{}).Answer(ctx, index,
		AnswerRequest{CheckpointID: given.CheckpointID, Option: given.OptionID, Comment: given.Comment}))
}

// SendEvent delivers a message, a signal or a user event, by its name.
func (s *Service) SendEvent(ctx context.Context, index, name string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.As(Caller{}).SendEvent(ctx, index, name, attrsOfEntries(variables)))
}

// Resolve sets variables, and retries the element that an incident stopped.
func (s *Service) Resolve(ctx context.Context, index, elementID string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.ResolveIncident(ctx, index, elementID, attrsOfEntries(variables)))
}

// Cancel terminates a session.
func (s *Service) Cancel(ctx context.Context, index, reason string) (*View, error) {
	return viewOf(s.CancelSession(ctx, index, reason))
}

// Trust does as `lockstep trust` does: it trusts a workspace's .lockstep/config.yaml as it is now, with the commands
// that it names and the hosts that it allows. Call it only for a config that no agent can have edited.
func (s *Service) Trust(ctx context.Context, folder string) error {
	config, err := workspace.Inspect(folder)
	if err != nil {
		return err
	}
	return s.TrustConfig(ctx, folder, config)
}

// Export writes a session's signed record, for package trace or `lockstep replay`.
func (s *Service) Export(ctx context.Context, index string, out io.Writer) error {
	export, err := s.ExportRecord(ctx, index)
	if err != nil {
		return err
	}
	return export.Write(out)
}

// PublicKey verifies the exports of this home.
func (s *Service) PublicKey() ed25519.PublicKey { return ed25519.PublicKey(s.VerificationKey()) }

func attrsOfEntries(entries []feel.Entry) engine.Attrs {
	return engine.AttrsOf(feel.Context(entries...))
}
