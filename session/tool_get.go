package session

import (
	"context"
	"strconv"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
)

// callsPerPage keeps a page of the trace within what clients pass to a model.
const callsPerPage = 100

// GetActivity returns the full view, from which a session can be resumed. With
// wait, it first waits a while for checks, connectors, timers, events and people.
func (s *Service) GetActivity(ctx context.Context, req Request, wait bool, cursor string) Reply {
	if wait {
		s.awaitChange(ctx, req)
	}
	return s.handle(ctx, req, operation{tool: "get_activity",
		gate: func(c *call) error {
			after, err := parseCursor(cursor)
			if err != nil {
				return err
			}
			c.view = view.Options{First: true, Full: true, Resend: true, After: engine.Key(after)}
			if req.Caller.DoesActivities() {
				c.addMissedReplies("")
			}
			return nil
		},
		validate: func(c *call) { c.validateWorkflow("") },
	})
}

func parseCursor(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	after, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || after < 0 {
		return 0, refusals.ErrBadCursor
	}
	return after, nil
}

// awaitChange returns once the agent has something to do or a running job has finished, and at the latest after MaxWait.
func (s *Service) awaitChange(ctx context.Context, req Request) {
	ctx, cancel := context.WithTimeout(ctx, s.options.MaxWait)
	defer cancel()
	s.store.WaitUntil(ctx, req.Session, func() bool {
		if !s.canOnlyWait(ctx, req) {
			return true
		}
		running := s.jobs.Running(req.Session, "")
		if len(running) == 0 {
			return false
		}
		running[0].Wait(ctx, req.Progress)
		return true
	})
}

// canOnlyWait reports whether the agent can do nothing but wait.
func (s *Service) canOnlyWait(ctx context.Context, req Request) bool {
	locked, err := s.store.Lock(ctx, req.Caller, req.Session)
	if err != nil {
		return false
	}
	defer locked.Release()
	session := hoststate.Session(locked)
	isChecking := len(s.jobs.Running(req.Session, "")) > 0
	active := session.ActiveCheckpoint()
	switch {
	case active == nil:
		return isChecking || view.StatusOf(session) == Waiting
	case len(s.jobs.List(req.Session, finalChecksHandle)) > 0: // the checkpoint has an answer, which waits for the final checks
		return isChecking
	}
	return active.Presented != nil && !active.Relayable()
}

// GetTechnique returns a *[view.Document]: the technique of that id, or else that of the step.
func (s *Service) GetTechnique(ctx context.Context, req Request, id, stepID string) Reply {
	var document *view.Document
	return s.handle(ctx, req, operation{tool: "get_technique",
		evidence: func(c *call) (err error) {
			document, err = view.FindTechnique(c.session, id, stepID)
			return err
		},
		validate: func(c *call) {
			if req.Caller.DoesActivities() {
				c.warn(c.session.CheckTechnique(document.ID)...)
			}
		},
		result: func(c *call) any {
			if req.Caller.DoesActivities() {
				c.entry.Techniques = []string{document.ID}
			}
			document.Interrupted = c.viewBuilder().Interruptions()
			return document
		},
	})
}

// GetResource returns a *[view.Document].
func (s *Service) GetResource(ctx context.Context, req Request, id string) Reply {
	var document *view.Document
	return s.handle(ctx, req, operation{tool: "get_resource",
		evidence: func(c *call) (err error) {
			document, err = view.FindResource(c.session, id)
			if err != nil {
				return err
			}
			c.entry.Details = c.entry.Details.WithString("resource", id)
			return nil
		},
		result: func(c *call) any {
			document.Interrupted = c.viewBuilder().Interruptions()
			return document
		},
	})
}

// TraceQuery asks for a trace: that of the request's session, or that which the tokens hold.
type TraceQuery struct {
	Tokens        []string
	IncludeTokens bool
	Cursor        string
}

// GetTrace returns a page of a *[query.Trace]. Tokens need only the key: not the session, nor its folder.
func (s *Service) GetTrace(ctx context.Context, req Request, asked TraceQuery) Reply {
	if len(asked.Tokens) > 0 || req.Session == "" {
		return s.withoutSession(ctx, req, "get_trace", asked.resolveTokens)
	}
	var page *query.Trace
	return s.handle(ctx, req, operation{tool: "get_trace",
		evidence: func(c *call) error {
			after, err := parseCursor(asked.Cursor)
			if err != nil {
				return err
			}
			page, err = query.ReadTrace(c.locked, s.keys, query.TracePage{After: after, Limit: callsPerPage, WithTokens: asked.IncludeTokens})
			return err
		},
		result: func(*call) any { return page },
	})
}

// resolveTokens returns a page of the trace that the tokens hold.
func (q TraceQuery) resolveTokens(c *call) (any, error) {
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return nil, err
	}
	page, err := c.service.queries.As(c.req.Caller).ResolveTokens(q.Tokens)
	if err != nil {
		return nil, err
	}
	if c.req.Session != "" && c.req.Session != page.Session {
		return nil, enforcement.BadToken.Refuse("These tokens are from session %s, not from the one named. Pass either the session or its tokens.", page.Session)
	}
	c.warn(page.Warnings...)
	page.KeepPage(query.TracePage{After: after, Limit: callsPerPage})
	if q.IncludeTokens {
		page.Tokens = q.Tokens
	}
	return page, nil
}
