package session

import (
	"context"
	"os"
	"os/user"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// operate takes a person's command down the common path. Its call rides in the agent's next trace token.
func (s *Service) operate(ctx context.Context, index, action string, do func(*turn) error) (*AgentView, error) {
	return s.As(Caller{}).operate(ctx, index, action, administers, do)
}

func (s Scoped) operate(ctx context.Context, index, action string, wants access, do func(*turn) error) (*AgentView, error) {
	return s.command(ctx, index, action, wants, func(t *turn) error {
		if err := t.c.RequireOpen(); err != nil {
			return err
		}
		return do(t)
	})
}

// command is operate for a session that may have ended.
func (s Scoped) command(ctx context.Context, index, action string, wants access, do func(*turn) error) (*AgentView, error) {
	tool := "lockstep " + action
	if s.caller.Role != "" && s.from == nil {
		tool = "gateway " + action
	}
	reply := s.service.call(ctx, Request{Caller: s.caller, Session: index, From: s.from}, operation{tool: tool, access: wants, ends: action == "cancel", waitsForChecks: true, gate: func(t *turn) error {
		t.view.observed = true
		return do(t)
	}})
	if reply.Need != nil {
		s.from.need = reply.Need
	}
	view, _ := reply.Result.(*AgentView)
	return view, reply.Err()
}

// actionRow says on the record that someone ran one of the person's commands.
func actionRow(action, detail string, attrs engine.Attrs) engine.Row {
	return engine.Row{Kind: engine.Audit, Type: trace.OperatorAction,
		Attrs: attrs.WithString("action", action).WithString("user", userName()).WithString("detail", detail)}
}

// actionRow is that of a command that came over HTTP or, for the home's owner, from a terminal.
func (c Caller) actionRow(action, detail string) engine.Row {
	if c.Role == "" {
		return actionRow(action, detail, nil)
	}
	return engine.Row{Kind: engine.Audit, Type: trace.OperatorAction,
		Attrs: c.attrs().WithString("action", action).WithString("user", c.Label()).WithString("detail", detail)}
}

// attrs say on the record who called over HTTP.
func (c Caller) attrs() engine.Attrs {
	return engine.Attrs{}.WithString("caller", c.ID).WithString("role", string(c.Role))
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// CancelSession terminates a session for a person.
func (s *Service) CancelSession(ctx context.Context, index, reason string) (*AgentView, error) {
	return s.As(Caller{}).Cancel(ctx, index, reason)
}

// Cancel is [Service.CancelSession], for an admin or for the agent whose session it is.
func (s Scoped) Cancel(ctx context.Context, index, reason string) (*AgentView, error) {
	return s.operate(ctx, index, "cancel", drives, func(t *turn) error {
		t.rows, t.events = append(t.rows, s.caller.actionRow("cancel", "")), append(t.events, engine.Cancel(reason))
		return checkLength("reason", reason)
	})
}

// ResolveIncident sets variables and retries the incident at an element or, for "", the oldest.
func (s *Service) ResolveIncident(ctx context.Context, index, elementID string, variables engine.Attrs) (*AgentView, error) {
	return s.As(Caller{}).Resolve(ctx, index, elementID, variables)
}

// Resolve is [Service.ResolveIncident], for an admin.
func (s Scoped) Resolve(ctx context.Context, index, elementID string, variables engine.Attrs) (*AgentView, error) {
	return s.operate(ctx, index, "resolve", administers, func(t *turn) error {
		var others []string
		for wait := range t.state.Waits().Of(engine.WaitIncident) {
			if elementID == "" || elementID == wait.ElementID {
				t.rows, t.events = append(t.rows, s.caller.actionRow("resolve", wait.Text)), append(t.events, engine.Resolve(wait, variables))
				return nil
			}
			others = append(others, wait.ElementID)
		}
		if len(others) > 0 {
			return enforcement.Unknown("incident at", elementID, others, "")
		}
		return enforcement.NotAvailable.Refuse("Session %s has no incident. `lockstep status %[1]s` shows what it waits for.", index)
	})
}

// Accept takes the workspace as it stands as the person's doing, and returns the paths that were out of scope.
func (s *Service) Accept(ctx context.Context, index string) ([]string, error) {
	return s.As(Caller{}).Accept(ctx, index)
}

// Accept is [Service.Accept], for an admin, or for the token that submits the session's edits in any case.
func (s Scoped) Accept(ctx context.Context, index string) (accepted []string, err error) {
	_, err = s.operate(ctx, index, "accept", drives, func(t *turn) error {
		if err := s.caller.may(administers, t.op.tool); err != nil && !t.c.Start.Remote() {
			return err
		}
		if !t.c.Workflow.NeedsEvidence() {
			return enforcement.NotAvailable.Refuse("%s has no edit scopes, so there is nothing to accept.", t.c.Workflow.ID())
		}
		request := requestFor(t.c)
		request.Freeze = true
		at, err := t.inspectWorkspace(request)
		if at == nil {
			return err
		}
		detail := "The edits could not be listed."
		if changed, err := at.Edits(); err == nil {
			accepted = changed
			if t.state.Waits().Count(engine.WaitActivity) > 0 {
				accepted, err = t.c.OutOfScope(changed, at.config)
				if err != nil {
					return err
				}
			}
			detail = "No edit was out of scope."
			if len(accepted) > 0 {
				detail = "Took on the edits to: " + near.List(accepted)
			}
		}
		// Git's rules as they are now are the person's too, so a file that they have since ignored stays out.
		row := s.caller.actionRow("accept", detail)
		row.Attrs = slices.Concat(row.Attrs, enforcement.Tree(at.FrozenTree, at.FrozenRules), enforcement.BaseAttrs(at.Base, at.Commit)).WithStrings("paths", accepted)
		if t.c.Start.Remote() {
			row.Attrs = append(row.Attrs, t.provenance(at)...)
		}
		t.rows = append(t.rows, row)
		return nil
	})
	return accepted, err
}
