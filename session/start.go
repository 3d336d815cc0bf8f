package session

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

// StartRequest is what a session is started with.
type StartRequest struct {
	WorkflowID string
	Variables  engine.Attrs
	Goal       string
	Workspace  string
	Parent     string
	// Key, if set, makes the start idempotent: with the same caller, key and arguments, it gives the same session.
	Key string
	// Model, if set, is run in place of the catalog's workflow of that id.
	Model *catalog.Entry

	run bool // this process is to do its work: see [Service.RunSession]
}

// StartSession starts a session. With nothing to lock or gate yet, it joins the common path at the evidence.
func (s *Service) StartSession(ctx context.Context, req Request, starting StartRequest) (reply Reply) {
	if req.From != nil {
		starting.Key = req.From.Key // a request for evidence names the index, so it must be the same when the call comes again
	}
	if starting.Key != "" {
		return s.startOnce(ctx, req, starting)
	}
	for {
		t := s.newTurn(ctx, req, startOperation)
		if reply, taken := t.start(newIndex(), starting); !taken {
			return reply
		}
	}
}

var startOperation = operation{tool: "start_session", access: drives}

func (t *turn) start(index string, starting StartRequest) (reply Reply, indexTaken bool) {
	defer t.survive(&reply)
	t.entry.WorkflowID = enforcement.Clip(starting.WorkflowID, 80)
	t.entry.Token = true
	t.view.first = true
	err := t.pass(t.traced("evidence", func(t *turn) error { return t.prepare(index, starting) }), t.traced("engine", (*turn).advance))
	var created enforcement.Case // as it is before the host has it, and its commands can move it
	if t.need != nil {
		return Reply{Need: t.need}, false
	}
	if err == nil {
		defer t.sealing().End()
		var rows []trace.StoredRow
		reply, rows = t.append(nil)
		created = *t.c
		t.noteSpan()
		if starting.run {
			t.runs.Store(index, true)
		}
		err = t.host.Create(t.ctx, hoststate.Wrap(t.c), rows)
		if err != nil && starting.run {
			t.runs.Delete(index)
		}
	}
	if errors.Is(err, host.ErrExists) {
		return reply, true
	}
	if err != nil {
		t.tidy(index)
		return t.logged(nil, err), false
	}
	t.meters.Load().start(&created)
	t.meters.Load().call(t, reply)
	return reply, false
}

func (t *turn) prepare(index string, starting StartRequest) error {
	if err := t.req.Caller.may(t.op.access, t.op.tool); err != nil {
		return err
	}
	folder, err := t.workspaceFor(t.req, starting.Workspace)
	if err != nil {
		return err
	}
	if starting.Parent != "" {
		parent, err := t.lock(t.ctx, t.req.Caller, starting.Parent)
		if err != nil {
			return err
		}
		if starting.Workspace == "" && t.req.From == nil && t.mayEnter(hoststate.Case(parent).Start) {
			folder = hoststate.Case(parent).Start.Workspace
		}
		parent.Release()
	}
	entry, notice, err := t.modelFor(starting, folder)
	if err != nil {
		return err
	}
	variables := enforcement.Unquote(entry.Inputs, starting.Variables)
	if err := enforcement.CheckInputs(entry.Definition, variables); err != nil {
		return err
	}
	if err := t.readyToCall(entry.Workflow, folder); err != nil {
		return err
	}
	t.c = &enforcement.Case{Workflow: entry.Workflow}
	t.view.notice = notice
	start := trace.Start{Session: index, Version: entry.Version, Digest: entry.Digest, Source: entry.Source, Workspace: folder,
		Goal: starting.Goal, Parent: starting.Parent, Owner: t.req.Caller.ID, Strict: t.options.Strict || entry.Strict, Request: starting.request()}
	baseline, err := t.beginEvidence(&start)
	event := engine.Start(entry.ID(), variables, notesFolder(index))
	event.Attrs = append(append(event.Attrs, start.Attrs()...), baseline...)
	t.events = append(t.events, event)
	return err
}

func (t *turn) modelFor(starting StartRequest, folder string) (entry catalog.Entry, notice string, err error) {
	if starting.Model != nil {
		return *starting.Model, "", nil
	}
	return t.find(t.ctx, folder, starting.WorkflowID)
}

func notesFolder(index string) string { return ".lockstep/notes/" + index }

// newIndex has 30 random bits. It starts with a letter, so that no client takes it for a number.
func newIndex() string {
	for {
		if index := strings.ToLower(rand.Text()[:6]); fitIndex(index) {
			return index
		}
	}
}

func fitIndex(index string) bool { return index[0] >= 'a' && index != "latest" }

// EndSession terminates a session, on the record.
func (s *Service) EndSession(ctx context.Context, req Request, reason string) Reply {
	return s.call(ctx, req, operation{tool: "end_session", access: drives, ends: true, gate: func(t *turn) error {
		if err := t.c.RequireOpen(); err != nil {
			return err
		}
		if strings.TrimSpace(reason) == "" {
			return enforcement.InvalidArgument.Refuse("reason is missing. Say why the session ends early: the person will read it.")
		}
		t.move(engine.Cancel(reason))
		return nil
	}})
}

// move hands the engine an event of the agent's, whose reply then carries a trace token.
func (t *turn) move(event engine.Event) {
	t.events = append(t.events, event)
	t.entry.Token = true
}

// tidy drops what only a running session needs.
func (s *Service) tidy(index string) {
	s.jobs.cancel(index)
	s.builtin.Forget(index)
	s.machine.End(index)
	_ = s.home.FS.RemoveAll(s.home.Path("hooks", index))
}
