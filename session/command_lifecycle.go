package session

import (
	"context"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Start starts a session from outside, as the gateway does.
func (s Scoped) Start(ctx context.Context, starting Starting) (*view.View, error) {
	if err := checkLength("goal", starting.Goal); err != nil {
		return nil, err
	}
	return s.service.StartSession(ctx, Request{Caller: s.Caller()}, starting).view()
}

// SendEvent delivers an event from outside. Unlike the agent's own, it is not blocked by an active checkpoint.
func (s Scoped) SendEvent(ctx context.Context, index, name string, variables engine.Attrs) (*view.View, error) {
	return s.commandOnOpen(ctx, index, "event", auth.Run, func(c *call) error {
		return c.addNamedEvent(name, variables, s.Caller().Attrs())
	})
}

// Cancel terminates a session. It is for an admin, or for the agent whose session it is.
func (s Scoped) Cancel(ctx context.Context, index, reason string) (*view.View, error) {
	return s.commandOnOpen(ctx, index, "cancel", auth.Run, func(c *call) error {
		if err := checkLength("reason", reason); err != nil {
			return err
		}
		c.addActionRow("cancel", "")
		c.events = append(c.events, engine.Cancel(reason))
		return nil
	})
}

// Resolve sets variables, and retries the incident at an element or, for "", the oldest. It is for an admin.
func (s Scoped) Resolve(ctx context.Context, index, elementID string, variables engine.Attrs) (*view.View, error) {
	return s.commandOnOpen(ctx, index, "resolve", auth.Administer, func(c *call) error {
		var others []string
		for wait := range c.state.Waits().Of(engine.WaitIncident) {
			if elementID == "" || elementID == wait.ElementID {
				c.addActionRow("resolve", wait.Text)
				event := engine.Resolve(wait, variables)
				c.events = append(c.events, event)
				return c.requireProgress(event)
			}
			others = append(others, wait.ElementID)
		}
		if len(others) > 0 {
			return enforcement.RefuseUnknown("incident at", elementID, others, "")
		}
		return enforcement.NotAvailable.Refuse("Session %s has no incident. `lockstep status %[1]s` shows what it waits for.", index)
	})
}

// requireProgress refuses an event that would only send an endless loop round again, and add all its rows to the record.
func (c *call) requireProgress(event engine.Event) error {
	event.Time = c.time
	if !c.session.Workflow.NeverWaits(c.state, event) {
		return nil
	}
	return enforcement.LimitExceeded.Refuse("The workflow would loop again without waiting for anything. Nothing changed. "+
		"Set a variable that ends the loop, or run `lockstep cancel %s` and fix the model.", c.session.Start.Session)
}

// Reactivate sets variables, and makes a CMMN case active again. It is for an admin.
func (s Scoped) Reactivate(ctx context.Context, index string, variables engine.Attrs) (*view.View, error) {
	return s.command(ctx, index, "reactivate", auth.Administer, func(c *call) error {
		if err := c.addCaseEvent(engine.Reactivate(variables), "reactivated"); err != nil {
			return err
		}
		if err := c.requireProgress(engine.Reactivate(variables)); err != nil {
			return err
		}
		detail := "The session's status was " + c.session.Status() + "."
		var baseline engine.Attrs
		// The copies of the workspace were removed when the session ended, so edits need a new baseline.
		switch start := c.session.Start; {
		case !c.session.Ended() || !c.session.Workflow.NeedsEvidence():
		case start.Remote():
			c.view.Notice = "Before the agent continues, run `lockstep accept " + index + " --remote URL` in the workspace on " + start.Machine + "."
		case s.service.workspaces.MayEnter(start):
			snapshot := s.service.machine.Snapshot(c.ctx, evidence.Request{Session: index, Folder: start.Workspace, Freeze: true})
			if snapshot.Error != nil {
				return snapshot.Error
			}
			baseline = snapshot.FrozenAttrs()
			if snapshot.FrozenTree != c.session.Baseline {
				c.view.Notice = "The workspace had changed since the last activity, and those edits count as the person's."
				detail += " " + c.view.Notice
			}
		}
		c.addActionRow("reactivate", detail, baseline...)
		return nil
	})
}

// CloseCase closes a CMMN case that is not active, so that it cannot be reactivated. It is for an admin.
func (s Scoped) CloseCase(ctx context.Context, index string) (*view.View, error) {
	return s.command(ctx, index, "close", auth.Administer, func(c *call) error {
		c.addActionRow("close", "")
		return c.addCaseEvent(engine.Close(), "closed")
	})
}

// addCaseEvent adds an event if the engine takes it. Otherwise it refuses with the engine's reason, after "cannot be" and the participle.
func (c *call) addCaseEvent(event engine.Event, participle string) error {
	event.Time = c.time
	_, err := c.session.Workflow.Advance(c.state, event)
	if errors.Is(err, engine.ErrRejected) {
		reason := strings.TrimPrefix(err.Error(), engine.ErrRejected.Error()+": ")
		return enforcement.NotAvailable.Refuse("Session %s cannot be %s: %s.", c.session.Start.Session, participle, reason)
	}
	c.events = append(c.events, event)
	return nil
}
