package session

import (
	"context"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
)

// callsPerPage keeps a page of the trace within what clients pass to a model.
const callsPerPage = 100

// Trace is a session's calls, or a page of them.
type Trace struct {
	Session string       `json:"session_index"`
	Events  []trace.Call `json:"events"`
	// Complete means that the token which ended the session is among those read.
	Complete   bool     `json:"complete"`
	Tokens     []string `json:"trace_tokens,omitempty"`
	NextCursor string   `json:"next_cursor,omitempty"`
	warned
}

// TraceQuery asks for a trace: that of the request's session, or that which the tokens hold.
type TraceQuery struct {
	Tokens        []string
	IncludeTokens bool
	Cursor        string
}

// GetTrace gives a page of a *[Trace]. Tokens need only the key: not the session, nor its folder.
func (s *Service) GetTrace(ctx context.Context, req Request, query TraceQuery) (reply Reply) {
	var page *Trace
	op := operation{tool: "get_trace",
		evidence: func(t *turn) error {
			after, err := parseCursor(query.Cursor)
			if err == nil {
				page, err = s.readTrace(t.locked, after, callsPerPage, query.IncludeTokens)
			}
			return err
		},
		reply: func(*turn) any { return page },
	}
	if len(query.Tokens) == 0 && req.Session != "" {
		return s.call(ctx, req, op)
	}
	t := s.newTurn(ctx, req, op)
	defer t.survive(&reply)
	after, err := parseCursor(query.Cursor)
	if err == nil {
		page, err = s.ResolveTokens(query.Tokens)
	}
	if err != nil {
		return t.logged(nil, err)
	}
	if req.Session != "" && req.Session != page.Session {
		return t.logged(nil, enforcement.BadToken.Refuse("These tokens are from session %s, not from the one named. Pass either the session or its tokens.", page.Session))
	}
	t.warn(page.Warnings...)
	page.Events = slices.DeleteFunc(page.Events, func(call trace.Call) bool { return call.Seq <= after })
	if len(page.Events) > callsPerPage {
		page.Events = page.Events[:callsPerPage]
		page.NextCursor = strconv.FormatInt(page.Events[callsPerPage-1].Seq, 10)
	}
	if query.IncludeTokens {
		page.Tokens = query.Tokens
	}
	return t.logged(page, nil)
}

// ResolveTokens gives all that some trace tokens hold.
func (s *Service) ResolveTokens(tokens []string) (*Trace, error) {
	if len(tokens) == 0 {
		return nil, enforcement.InvalidArgument.Refuse("Pass session_index or trace_tokens.")
	}
	resolved, warnings, err := enforcement.ResolveTokens(s.keys, tokens)
	return &Trace{Session: resolved.Session, Events: resolved.Calls, Complete: resolved.Complete, warned: warned{warnings}}, err
}

// readTrace lists up to limit calls after the one numbered after, with the tokens that end among them.
func (s *Service) readTrace(locked host.Locked, after int64, limit int, withTokens bool) (*Trace, error) {
	c := hoststate.Case(locked)
	page := &Trace{Session: c.Start.Session, Events: []trace.Call{}, Complete: c.Ended()}
	var issuer trace.Issuer
	for row, err := range locked.Rows(1) {
		if err != nil {
			return nil, err
		}
		if row.Type != trace.ToolCall {
			continue
		}
		if len(page.Events) == limit {
			page.NextCursor = strconv.FormatInt(page.Events[limit-1].Seq, 10)
			break
		}
		cut := withTokens && issuer.Follow(c.Start.Session, c.Start.WorkflowID, row)
		if call := trace.CallOf(row, c.Start.WorkflowID); call.Seq > after {
			page.Events = append(page.Events, call)
			if cut {
				page.Tokens = append(page.Tokens, issuer.Token(s.keys))
			}
		}
	}
	return page, nil
}
