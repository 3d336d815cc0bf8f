package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Damaged is the status in a [Summary] of a session that cannot be loaded.
const Damaged Status = "damaged"

// Summary is a session in a list.
type Summary struct {
	Session    string `json:"session_index"`
	WorkflowID string `json:"workflow_id,omitempty"`
	Status     Status `json:"status"`
	// At is the activity or the checkpoint that the session stands at.
	At        string `json:"at,omitempty"`
	AtName    string `json:"-"` // for people
	Goal      string `json:"goal,omitempty"`
	Parent    string `json:"parent_session,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Machine is the one that holds the workspace, if that is not the server.
	Machine string    `json:"machine,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	Calls   int64     `json:"calls,omitempty"`
	Problem string    `json:"problem,omitempty"`

	ended bool
}

// inspect lets a person's command look at a session, and records no call.
func (s *Service) inspect(ctx context.Context, index string, look func(*turn) error) error {
	return s.As(Caller{}).inspect(ctx, index, look)
}

func (s Scoped) inspect(ctx context.Context, index string, look func(*turn) error) error {
	t := s.service.newTurn(ctx, Request{Caller: s.caller, Session: index}, operation{tool: "lockstep"})
	t.view = viewOptions{first: true, whole: true, observed: true}
	if err := t.lockAndLoad(); err != nil {
		return t.logged(nil, err).Err()
	}
	defer t.locked.Release()
	if err := look(t); err != nil {
		return RefusalOf(err)
	}
	return nil
}

// commit stores an audit row on its own.
func (t *turn) commit(row engine.Row) error {
	return t.locked.Commit([]trace.StoredRow{t.c.Append(row, t.at)}, true)
}

// summarise reports false for a session that the caller may not see, or that is gone.
func (s *Service) summarise(ctx context.Context, caller Caller, index string) (Summary, bool) {
	locked, err := s.lock(ctx, caller, index)
	if err != nil {
		refusal := RefusalOf(err)
		return Summary{Session: index, Status: Damaged, Problem: refusal.Error()}, caller.Role != Agent && refusal.Code != enforcement.NotFound.Name
	}
	defer locked.Release()
	return summaryOf(hoststate.Case(locked)), true
}

func summaryOf(c *enforcement.Case) Summary {
	summary := Summary{Session: c.Start.Session, WorkflowID: c.Start.WorkflowID, Status: statusOf(c), Goal: enforcement.Clip(c.Start.Goal, 200),
		Parent: c.Start.Parent, Workspace: c.Start.Workspace, Started: c.Start.Time, Updated: c.Updated, Calls: c.Calls, ended: c.Ended()}
	if c.Start.Remote() {
		summary.Workspace = c.Start.Folder
		summary.Machine = c.Start.Machine
	}
	if active := c.Active(); active != nil {
		summary.At = active.ElementID
	} else {
		for wait := range c.State.Waits().Of() {
			if !wait.Optional { // such as an item of a case that is only on offer
				summary.At = wait.ElementID
				break
			}
		}
	}
	if i := slices.IndexFunc(c.Workflow.Elements, func(e engine.Element) bool { return e.ID == summary.At }); i >= 0 {
		summary.AtName = c.Workflow.Elements[i].Name
	}
	return summary
}

// Sessions lists up to limit sessions, the latest started first, and counts the rest. A limit of 0 is none.
func (s *Service) Sessions(ctx context.Context, onlyOpen bool, limit int) (summaries []Summary, more int, err error) {
	indexes, err := s.host.List(ctx, host.Query{Open: onlyOpen})
	summaries = []Summary{}
	for i, index := range indexes {
		if limit > 0 && len(summaries) == limit {
			return summaries, len(indexes) - i, err
		}
		if summary, ok := s.summarise(ctx, Caller{}, index); ok && !(onlyOpen && summary.ended) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, 0, err
}

// Latest is the session that was started last.
func (s *Service) Latest(ctx context.Context) (string, error) {
	indexes, err := s.host.List(ctx, host.Query{})
	if err == nil && len(indexes) == 0 {
		where := "in " + s.home.Dir
		if s.options.Host != nil {
			where = "on this host"
		}
		err = errors.New("there is no session yet " + where + "; an agent starts one with start_session")
	}
	if err != nil {
		return "", err
	}
	return indexes[0], nil
}

// SessionView gives a session's whole view as a person sees it, with no handles.
func (s *Service) SessionView(ctx context.Context, index string) (*AgentView, error) {
	return s.As(Caller{}).Status(ctx, index)
}

// Status is [Service.SessionView], of a session that the caller may see.
func (s Scoped) Status(ctx context.Context, index string) (view *AgentView, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		view = t.buildView()
		return nil
	})
	return view, err
}

// Trace gives all of a session's calls, with its trace tokens if asked.
func (s *Service) Trace(ctx context.Context, index string, withTokens bool) (*Trace, error) {
	return s.As(Caller{}).Trace(ctx, index, withTokens)
}

// Trace is [Service.Trace], of a session that the caller may see.
func (s Scoped) Trace(ctx context.Context, index string, withTokens bool) (all *Trace, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		// A session that a timer ended has had no call to carry its last token.
		if t.c.Ended() && !t.c.Tokens.Closed {
			t.entry.Tool = "lockstep trace"
			row, _ := t.c.Record(t.entry)
			if err := t.commit(row); err != nil {
				return err
			}
		}
		all, err = t.readTrace(t.locked, 0, -1, withTokens)
		return err
	})
	return all, err
}

// ExportRecord signs a session's record as it stands.
func (s *Service) ExportRecord(ctx context.Context, index string) (*trace.Export, error) {
	return s.As(Caller{}).Export(ctx, index)
}

// Export is [Service.ExportRecord], of a session that the caller may see.
func (s Scoped) Export(ctx context.Context, index string) (export *trace.Export, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		var rows []trace.StoredRow
		for row, err := range t.locked.Rows(1) {
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		export = trace.NewExport(t.keys, index, t.c.Workflow.Bundle, rows)
		return nil
	})
	return export, err
}
