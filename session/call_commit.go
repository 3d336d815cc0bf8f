package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/session/worker"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is the end of the call path: the rows are committed, and only then is there a reply.

// appendAndSeal is layer 7. It records the call, whether or not a stage has refused it.
func (c *call) appendAndSeal(refused error) Reply {
	span := c.service.telemetry.StartStage(c.ctx, "layer 7: append and seal")
	defer span.End(nil, nil)
	switch c.op.kind {
	case startsSession:
		return c.commitStart(refused)
	case inBackground:
		return Reply{err: c.commitInBackground(refused)}
	}
	return c.commitCall(refused)
}

func (c *call) commitCall(refused error) Reply {
	reactivates := slices.ContainsFunc(c.events, func(event engine.Event) bool { return event.Type == engine.CaseReactivated })
	hadEnded := c.session.Ended() && !reactivates
	reply, rows := c.apply(refused)
	changed := len(rows) > 1 // the call's own row is always there
	durable := changed || reply.Token != "" || refused != nil && c.op.permission != auth.Read
	err := c.locked.Commit(rows, durable)
	switch {
	case errors.Is(err, host.ErrMoved):
		return Reply{Refusal: refusals.ErrConflict}
	case err != nil && changed:
		return c.replyUnrecorded(nil, err)
	case err != nil:
		// Nothing depended on the row, so the agent can still see where it stands.
		reply.Token = ""
		reply = reply.withWarnings(enforcement.NotRecorded.Warn("This call is not in the record: %v.", err))
	case changed && hadEnded: // closing a case or waiving a finding does not end it a second time
		c.service.store.Notify(c.session.Start.Session)
	case changed:
		c.service.store.Committed(c.session)
	}
	if err == nil {
		hookstate.UpdateCache(c.service.options.Home, c.session)
	}
	c.count(reply)
	return reply
}

// commitInBackground commits the rows, if there are any, without a row for the call.
func (c *call) commitInBackground(refused error) error {
	if refused != nil || len(c.rows) == 0 {
		return refused
	}
	c.rows = append(c.collector.Rows, c.rows...)
	if err := c.locked.Commit(c.applySteps(), true); err != nil {
		return err
	}
	c.service.store.Committed(c.session)
	hookstate.UpdateCache(c.service.options.Home, c.session)
	return nil
}

// updateInBackground is the worker's way onto the path.
func (s *Service) updateInBackground(ctx context.Context, index string, prepare func(*worker.Change) error) error {
	gate := func(c *call) error {
		change := worker.Change{Session: c.session, Time: c.time}
		err := prepare(&change)
		c.rows = change.Rows
		c.events = change.Events
		return err
	}
	return s.handle(ctx, Request{Session: index}, operation{tool: "command", permission: auth.Run, kind: inBackground, waitsForChecks: true, gate: gate}).Err()
}

// apply moves the session on in memory. It returns the reply, and the rows that must be on disk before that is sent.
func (c *call) apply(refused error) (reply Reply, rows []trace.StoredRow) {
	for _, row := range c.collector.Rows {
		rows = append(rows, c.appendRow(row))
	}
	if c.isUnattended || c.req.Submission != nil && c.req.Submission.Unattended {
		c.entry.Token = false // a token that no call carried would be a gap in the agent's trace
	}
	if refused != nil {
		reply = Reply{Refusal: refusals.From(refused), Warnings: c.entry.Warnings}
		c.entry.Error = reply.Refusal.Code
		c.entry.Message = reply.Refusal.Message
		c.entry.Token = false
	} else {
		c.entry.Checks = nil // they have rows of their own
		rows = append(rows, c.applySteps()...)
		reply = c.buildReply()
	}
	start := c.session.Start
	if c.req.Submission != nil && start.Remote() {
		reply.Where = &remoterunner.Location{Session: start.Session, Folder: homepath.Expand(start.Folder, c.req.remoteHome()), Ended: c.session.Ended()}
	}
	c.entry.DurationMs = max(0, c.elapsed().Milliseconds())
	row, endsToken := c.session.CallRow(c.entry)
	rows = append(rows, c.appendRow(row))
	if endsToken {
		reply.Token = c.session.Tokens.Token(c.service.keys)
	}
	// This comes before the commit, after which a connector may start and look for its parent span.
	c.service.telemetry.NameSession(c.ctx, start)
	if len(c.steps) > 0 {
		c.service.telemetry.SetCause(c.ctx, start.Session)
	}
	return reply, rows
}

// applySteps moves the session by the engine's steps, and returns the call's rows in their stored form.
func (c *call) applySteps() (rows []trace.StoredRow) {
	for _, step := range c.steps {
		c.session.ApplyStep(step)
	}
	for _, row := range c.rows {
		rows = append(rows, c.appendRow(row))
	}
	return rows
}

func (c *call) buildReply() Reply {
	reply := Reply{Token: c.missedToken}
	if c.op.result != nil {
		reply.Result = c.op.result(c)
	} else {
		reply.Result = c.viewBuilder().Build()
	}
	if c.opensDialog {
		active := c.session.ActiveCheckpoint()
		reply.Dialog = &view.Dialog{State: c.session.DialogState(c.service.keys), Message: active.Text, Options: active.Options, AutoAdvanceMs: active.Rules.AutoAdvanceMs}
	}
	return reply.withWarnings(slices.Concat(c.missedWarnings, c.entry.Warnings)...)
}

func (c *call) elapsed() time.Duration { return c.service.options.Now().Sub(c.began) }

func (c *call) count(reply Reply) {
	c.service.telemetry.CountCall(c.op.tool, reply.Refusal, c.elapsed(), c.entry.Warnings)
}

// replyUnrecorded ends a call that no session's record can take, and notes it in the home's log.
func (c *call) replyUnrecorded(result any, refused error) Reply {
	if c.op.kind == inBackground {
		return Reply{err: refused}
	}
	reply := Reply{Result: result, Warnings: c.entry.Warnings}
	logged := c.entry.Call
	if refused != nil {
		reply = Reply{Refusal: refusals.From(refused)}
		logged.Error = reply.Refusal.Code
		logged.Message = reply.Refusal.Message
	}
	logged.Time = c.time
	logged.DurationMs = c.elapsed().Milliseconds()
	logged.Status = trace.StatusOf(logged.Error)
	c.service.log.Write(calllog.Entry{Call: logged, Session: c.req.Session, CallerID: c.req.Caller.ID})
	c.count(reply)
	return reply
}

// withoutSession answers a tool call that concerns no stored session, and so has no record to go in.
func (s *Service) withoutSession(ctx context.Context, req Request, tool string, answer func(*call) (any, error)) (reply Reply) {
	c := s.newCall(ctx, req, operation{tool: tool})
	defer c.recoverPanic(&reply)
	return c.replyUnrecorded(answer(c))
}

// refuseUnrecorded logs and returns the refusal of a call that has not reached a session.
func (s *Service) refuseUnrecorded(ctx context.Context, req Request, tool string, refusal error) Reply {
	return s.withoutSession(ctx, req, tool, func(*call) (any, error) { return nil, refusal })
}

func (s *Service) logRefusedRead(caller auth.Caller, index string, refusal error) {
	s.refuseUnrecorded(context.Background(), Request{Caller: caller, Session: index}, "lockstep", refusal)
}

// Refuse records and returns the refusal of a call whose arguments could not be read.
func (s *Service) Refuse(ctx context.Context, req Request, tool string, refusal error) Reply {
	if req.Session == "" {
		return s.refuseUnrecorded(ctx, req, tool, refusal)
	}
	return s.handle(ctx, req, operation{tool: tool, gate: func(*call) error { return refusal }})
}
