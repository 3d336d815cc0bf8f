package session

import (
	"context"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
)

const mostHistoryBytes = 4 << 20

// History is a page of a session's record.
type History struct {
	Rows []trace.StoredRow `json:"rows"`
	// Head is the end of the record, which may lie beyond the page.
	Head  trace.Head `json:"head"`
	Ended bool       `json:"ended"`
}

// History gives up to limit rows after the one numbered after, and fewer where they are large.
func (s Scoped) History(ctx context.Context, index string, after int64, limit int) (history History, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		history = History{Rows: []trace.StoredRow{}, Head: t.c.Head, Ended: t.c.Ended()}
		if after >= t.c.Head.Seq {
			return nil
		}
		size := 0
		for row, err := range t.locked.Rows(after + 1) {
			if err != nil {
				return err
			}
			history.Rows, size = append(history.Rows, row), size+len(row.Canonical())
			if len(history.Rows) == limit || size > mostHistoryBytes {
				break
			}
		}
		return nil
	})
	return history, err
}

// Replay replays a session's record on its pinned model.
func (s Scoped) Replay(ctx context.Context, index string) (trace.ReplayResult, error) {
	standing, err := s.Standing(ctx, index)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	export, err := s.Export(ctx, index)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	return trace.Replay(export, standing.Workflow, []trace.PublicKey{s.service.VerificationKey()}).With(findings.Replay(export.Rows)), nil
}
