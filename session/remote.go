package session

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is what a developer's machine asks of a team's server beside the tools.

// mostSearched bounds how many of a token's open sessions discover looks through for those of one workspace.
const mostSearched = 200

// From is the service for a caller on a developer's machine. One of its methods may then do nothing but leave a request in [Submission.Need].
func (s Scoped) From(from *Submission) Scoped {
	s.from = from
	return s
}

// Post is how a session stands, for a hook. It has the session's view if that is to be recalled.
func (s Scoped) Post(ctx context.Context, index string, recall bool) (post Post, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		post = t.post(recall)
		return nil
	})
	return post, err
}

// IsOpen tells whether a visit of an activity still waits for the agent.
func (s Scoped) IsOpen(ctx context.Context, index string, activity engine.Key) (open bool, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		open = isOpen(t.c, activity)
		return nil
	})
	return open, err
}

// Overviews lists the workflows that the caller can start.
func (s Scoped) Overviews(ctx context.Context) ([]Overview, error) {
	listing, err := s.service.Catalog(ctx, Request{Caller: s.caller, From: s.from}, "")
	return glances(listing), err
}

// NoteTrust puts on a remote session's record that a person has trusted the config which comes with the call.
func (s Scoped) NoteTrust(ctx context.Context, index string) (*AgentView, error) {
	return s.operate(ctx, index, "trust", drives, func(t *turn) error {
		if !t.c.Start.Remote() || s.from == nil || s.from.Seen == nil {
			return enforcement.NotAvailable.Refuse("The workspace of session %s is not on this machine.", index)
		}
		config, err := s.from.Seen.Config()
		row := s.caller.actionRow("trust", trustDetail(config))
		row.Attrs = append(row.Attrs, t.provenance(&inspection{s.from.Seen, &s.from.Submission, config})...)
		t.rows = append(t.rows, row)
		return err
	})
}

// Latest is the last that was started of the caller's own sessions or, if it has none, of those that it may see.
func (s Scoped) Latest(ctx context.Context) (string, error) {
	page, err := s.service.host.Find(ctx, host.Filter{Owner: s.caller.ID, Limit: 1})
	if err == nil && len(page) == 0 {
		page, _, err = s.find(ctx, Filter{Limit: 1}, false)
	}
	if err != nil {
		return "", err
	}
	if len(page) == 0 {
		return "", enforcement.NotFound.Refuse("This token sees no session yet. An agent starts one with start_session.")
	}
	return page[0].Index, nil
}

// openElsewhere lists the caller's open sessions in a folder of its own machine or, for "", in any.
func (s *Service) openElsewhere(ctx context.Context, caller Caller, folder string) (indexes []string, err error) {
	page, err := s.host.Find(ctx, host.Filter{Owner: caller.ID, Open: true, Limit: mostSearched})
	for _, entry := range page {
		summary, _ := s.summarise(ctx, caller, entry.Index)
		// The path may be of another system than this server's.
		rest, within := strings.CutPrefix(summary.Workspace, folder)
		if folder == "" || summary.Machine != "" && within && (rest == "" || slices.Contains([]byte(`/\`), rest[0])) {
			indexes = append(indexes, entry.Index)
			if len(indexes) == mostListed {
				break
			}
		}
	}
	return indexes, err
}
