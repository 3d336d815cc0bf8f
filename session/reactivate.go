package session

import (
	"context"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Reactivate sets variables, and makes a CMMN case active again for a person.
func (s *Service) Reactivate(ctx context.Context, index string, variables engine.Attrs) (*AgentView, error) {
	return s.As(Caller{}).Reactivate(ctx, index, variables)
}

// Reactivate is [Service.Reactivate], for an admin.
func (s Scoped) Reactivate(ctx context.Context, index string, variables engine.Attrs) (*AgentView, error) {
	return s.command(ctx, index, "reactivate", administers, func(t *turn) error {
		if err := t.admit(engine.Reactivate(variables), "reactivated"); err != nil {
			return err
		}
		detail := "The session's status was " + string(statusOf(t.c)) + "."
		baseline := engine.Attrs{}
		// The copies of the workspace went when the session ended, so edits need a new baseline.
		switch start := t.c.Start; {
		case !t.c.Ended() || !t.c.Workflow.NeedsEvidence():
		case start.Remote():
			t.view.notice = "Before the agent goes on, run `lockstep accept " + index + " --remote URL` in the workspace on " + start.Machine + "."
		case t.mayEnter(start):
			now := t.machine.Snapshot(t.ctx, evidence.Request{Session: index, Folder: start.Workspace, Freeze: true})
			if now.Fault != nil {
				return now.Fault
			}
			baseline = append(enforcement.Tree(now.FrozenTree, now.FrozenRules), enforcement.BaseAttrs(now.FrozenTree, now.Commit)...)
			if now.FrozenTree != t.c.Baseline {
				t.view.notice = "The workspace had changed since the last activity, and those edits count as the person's."
				detail += " " + t.view.notice
			}
		}
		row := s.caller.actionRow("reactivate", detail)
		row.Attrs = append(row.Attrs, baseline...)
		t.rows = append(t.rows, row)
		return nil
	})
}

// CloseCase puts a CMMN case that is not active beyond reactivation.
func (s *Service) CloseCase(ctx context.Context, index string) (*AgentView, error) {
	return s.As(Caller{}).CloseCase(ctx, index)
}

// CloseCase is [Service.CloseCase], for an admin.
func (s Scoped) CloseCase(ctx context.Context, index string) (*AgentView, error) {
	return s.command(ctx, index, "close", administers, func(t *turn) error {
		t.rows = append(t.rows, s.caller.actionRow("close", ""))
		return t.admit(engine.Close(), "closed")
	})
}

// admit takes a person's event if the case does, and otherwise gives the engine's reason in words for a person.
func (t *turn) admit(event engine.Event, done string) error {
	event.Time = t.at
	if _, err := t.c.Workflow.Advance(t.state, event); errors.Is(err, engine.ErrRejected) {
		return enforcement.NotAvailable.Refuse("Session %s cannot be %s: %s.", t.c.Start.Session, done, strings.TrimPrefix(err.Error(), engine.ErrRejected.Error()+": "))
	}
	t.events = append(t.events, event)
	return nil
}
