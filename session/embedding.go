package session

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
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
	// Key, if set, makes the start idempotent: the same caller, key and arguments get the same session.
	Key string

	// Parent, if set, is the session that this one does a part of. It is not part of the promised API.
	Parent string
	// Model, if set, is run in place of the catalog's workflow of that id. It is not part of the promised API.
	Model *catalog.Entry
	// Base, if set, is what the change is measured from, in place of the workspace as it is. It is not part of the promised API.
	Base *evidence.Origin

	// claim makes this process run the session's connectors, even if it does not [Service.Work].
	claim bool
}

// Following says how [Service.Run] and [Service.Resume] wait for a session.
type Following struct {
	// Timers is how long, in all, to wait for timers while no connector runs. It also limits the wait for a connector that
	// cannot start, as under a config that is not trusted.
	Timers time.Duration
	// Row, if set, is given each new row of the record, in order. No lock is held meanwhile.
	Row func(trace.StoredRow)
}

// Run starts a session and runs its connectors, until it ends or needs a person, an agent or an event.
// It does no other session's work. If ctx ends first, it returns the view with that error: the session is kept,
// and a connector in flight goes on until the service is closed.
func (s *Service) Run(ctx context.Context, starting Starting, how Following) (*View, error) {
	ctx, span := s.telemetry.Start(ctx, "run "+starting.WorkflowID)
	defer span.End()
	starting.Variables = attrsOf(starting.Variables)
	starting.claim = true
	s.store.Host.Work(s.worker)
	started, err := s.StartSession(ctx, Request{}, starting).view()
	if err != nil {
		return nil, err
	}
	if !s.worker.HasClaimed(started.Session) { // its key had started it before
		return s.Resume(ctx, started.Session, how)
	}
	return s.follow(ctx, started.Session, 1, how)
}

// Resume is [Service.Run] for a session that is under way. Unless [Service.Work] has been called,
// call it after an answer, an event or a resolved incident, to run the connectors that follow.
func (s *Service) Resume(ctx context.Context, index string, how Following) (*View, error) {
	ctx, span := s.telemetry.Start(ctx, "resume")
	defer span.End()
	var nextRow int64
	err := s.AsOwner().Inspect(ctx, index, func(locked host.Locked) error {
		session := hoststate.Session(locked)
		nextRow = session.Head.Seq + 1
		if session.Ended() {
			return nil
		}
		return s.worker.RequireReady(session.Workflow, session.Start.Workspace)
	})
	if err != nil {
		return nil, err
	}
	s.telemetry.SetCause(ctx, index)
	s.worker.Claim(index)
	s.store.Host.Work(s.worker)
	return s.follow(ctx, index, nextRow, how)
}

// follow waits for a claimed session. It stays claimed if ctx ends first, so that its connectors go on.
func (s *Service) follow(ctx context.Context, index string, firstRow int64, how Following) (*View, error) {
	full, err := s.AsOwner().Follow(ctx, index, firstRow, how.Timers, how.Row)
	if err == nil || !errors.Is(err, ctx.Err()) {
		s.worker.Unclaim(index)
	}
	return viewOf(full, err)
}

// Status returns where a session stands.
func (s *Service) Status(ctx context.Context, index string) (*View, error) {
	return viewOf(s.AsOwner().Status(ctx, index))
}

// Answering is a person's answer to a checkpoint.
type Answering struct {
	CheckpointID string
	OptionID     string
	Comment      string

	// Visit, unless 0, keeps the answer from counting if the checkpoint has been asked again since. It is not part of the promised API.
	Visit int64
}

// Answer answers an open checkpoint, and is recorded as `lockstep approve` is: the program vouches
// that a person chose. It cannot answer one that needs an identified approver.
func (s *Service) Answer(ctx context.Context, index string, given Answering) (*View, error) {
	return viewOf(s.AsOwner().Answer(ctx, index, given))
}

// SendEvent delivers a message, a signal or a user event, by its name.
func (s *Service) SendEvent(ctx context.Context, index, name string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.AsOwner().SendEvent(ctx, index, name, attrsOf(variables)))
}

// Resolve sets variables, and retries the element that an incident stopped.
func (s *Service) Resolve(ctx context.Context, index, elementID string, variables ...feel.Entry) (*View, error) {
	return viewOf(s.AsOwner().Resolve(ctx, index, elementID, attrsOf(variables)))
}

// Cancel terminates a session.
func (s *Service) Cancel(ctx context.Context, index, reason string) (*View, error) {
	return viewOf(s.AsOwner().Cancel(ctx, index, reason))
}

// Trust does as `lockstep trust` does: it trusts a workspace's .lockstep/config.yaml as it is now, with the commands
// that it names and the hosts that it allows. It also trusts the workflows in .lockstep/workflows.
// Call it only for files that no agent can have edited.
func (s *Service) Trust(ctx context.Context, folder string) error {
	cfg, err := workspace.Inspect(folder)
	if err != nil {
		return err
	}
	if err := s.TrustConfig(ctx, folder, cfg); err != nil {
		return err
	}
	return s.InspectWorkflows(folder).Trust(s.options.Home)
}

// Export writes a session's signed record, for package trace or `lockstep replay`.
func (s *Service) Export(ctx context.Context, index string, out io.Writer) error {
	export, err := s.AsOwner().Export(ctx, index)
	if err != nil {
		return err
	}
	return export.Write(out)
}

// PublicKey returns the key that verifies the exports that are made now, or nil if the storage cannot be read.
func (s *Service) PublicKey() ed25519.PublicKey {
	keys, err := s.Keyring().PublicKeys(context.Background())
	if err != nil {
		return nil
	}
	return keys[0]
}

// attrsOf turns a program's variables into those of a context.
func attrsOf(entries []feel.Entry) engine.Attrs { return engine.AttrsOf(feel.Context(entries...)) }
