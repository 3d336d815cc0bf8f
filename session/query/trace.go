package query

import (
	"context"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// Trace is a session's calls, or a page of them.
type Trace struct {
	Session string       `json:"session_index"`
	Events  []trace.Call `json:"events"`
	// Complete means that the token which ended the session is among those read.
	Complete   bool     `json:"complete"`
	Tokens     []string `json:"trace_tokens,omitempty"`
	NextCursor string   `json:"next_cursor,omitempty"`
	view.WarningList
}

// TracePage picks calls from a trace.
type TracePage struct {
	// After is the number of the last call of the previous page.
	After int64
	// Limit is the largest number of calls; 0 for all.
	Limit int
	// WithTokens asks for the trace tokens that end among these calls.
	WithTokens bool
}

// Trace returns all of a session's calls, with its trace tokens if asked.
func (r Reader) Trace(ctx context.Context, index string, withTokens bool) (calls *Trace, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		if err := r.issueLastToken(locked); err != nil {
			return err
		}
		calls, err = ReadTrace(locked, r.source.Keys, TracePage{WithTokens: withTokens})
		return err
	})
	return calls, err
}

// issueLastToken records one call in a session that a timer ended, since that has had no call to carry its last trace token.
func (r Reader) issueLastToken(locked host.Locked) error {
	c := hoststate.Session(locked)
	if !c.Ended() || c.Tokens.Closed {
		return nil
	}
	var entry enforcement.CallEntry
	entry.Tool = "lockstep trace"
	row, _ := c.CallRow(entry)
	return r.source.Store.CommitRow(locked, row)
}

// ReadTrace reads a page of a locked session's calls.
func ReadTrace(locked host.Locked, keys *trace.Keys, page TracePage) (*Trace, error) {
	c := hoststate.Session(locked)
	result := &Trace{Session: c.Start.Session, Events: []trace.Call{}, Complete: c.Ended()}
	var issuer trace.Issuer
	for row, err := range locked.Rows(1) {
		if err != nil {
			return nil, err
		}
		if row.Type != trace.ToolCall {
			continue
		}
		if page.Limit > 0 && len(result.Events) == page.Limit {
			result.NextCursor = strconv.FormatInt(result.Events[page.Limit-1].Seq, 10)
			break
		}
		endsToken := false
		if page.WithTokens {
			endsToken = issuer.Follow(c.Start.Session, c.Start.WorkflowID, row)
		}
		call := trace.CallOf(row, c.Start.WorkflowID)
		if call.Seq <= page.After {
			continue
		}
		result.Events = append(result.Events, call)
		if endsToken {
			result.Tokens = append(result.Tokens, issuer.Token(keys))
		}
	}
	return result, nil
}

// ResolveTokens returns the calls that some trace tokens hold. It needs only the key, and not the session.
func (r Reader) ResolveTokens(tokens []string) (*Trace, error) {
	if len(tokens) == 0 {
		return nil, enforcement.InvalidArgument.Refuse("Pass session_index or trace_tokens.")
	}
	resolved, warnings, err := enforcement.ResolveTokens(r.source.Keys, tokens)
	result := &Trace{Session: resolved.Session, Events: resolved.Calls, Complete: resolved.Complete}
	result.Warnings = warnings
	return result, err
}

// KeepPage drops the calls that are not on a page.
func (t *Trace) KeepPage(page TracePage) {
	t.Events = slices.DeleteFunc(t.Events, func(call trace.Call) bool { return call.Seq <= page.After })
	if page.Limit > 0 && len(t.Events) > page.Limit {
		t.Events = t.Events[:page.Limit]
		t.NextCursor = strconv.FormatInt(t.Events[page.Limit-1].Seq, 10)
	}
}
