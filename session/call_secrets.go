package session

import (
	"sync"

	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// newFilter returns the filter for the call's rows. The session may be one that the call is about to start.
func (c *call) newFilter(start trace.Start) secrets.Filter {
	filter := secrets.Filter{Redactor: sync.OnceValue(func() redact.Redactor {
		return c.service.machine.Redactor(start.Workspace).WithHomes(c.req.remoteHome())
	})}
	if len(c.session.Workflow.Connectors) > 0 {
		filter.Vault = &secrets.Vault{Keys: c.service.keys, Session: start.Session}
	}
	return filter
}

// appendRow adds a row to the session. An input was redacted before the engine saw it, and what is derived from inputs
// must stay as replay would derive it, so only audit rows are redacted here.
func (c *call) appendRow(row engine.Row) trace.StoredRow {
	if row.Kind == engine.Audit && row.Type != trace.ChangeJudged {
		row.Attrs = c.filter.Attrs(row.Attrs)
	}
	return c.session.Append(row, c.time)
}

// withoutHome returns a start as the record keeps it.
func (r Request) withoutHome(start trace.Start) trace.Start {
	start.Source = homepath.Shorten(start.Source, homepath.Spellings()...)
	start.Workspace = homepath.Shorten(start.Workspace, homepath.Dir())
	start.Folder = homepath.Shorten(start.Folder, r.remoteHome())
	return start
}

// remoteHome returns the user's home directory on the caller's machine, or "" if the call is not from a remote runner.
func (r Request) remoteHome() string {
	if r.Submission == nil {
		return ""
	}
	return r.Submission.UserHome
}
