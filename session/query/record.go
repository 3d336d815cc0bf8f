package query

import (
	"context"
	"crypto/ed25519"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// maxHistoryBytes ends a page of the record early where its rows are large.
const maxHistoryBytes = 4 << 20

// History is a page of a session's record.
type History struct {
	Rows []trace.StoredRow `json:"rows"`
	// Head is the end of the record, which may lie beyond the page.
	Head  trace.Head `json:"head"`
	Ended bool       `json:"ended"`
}

// History returns up to limit rows after the one numbered after, and fewer where they are large.
func (r Reader) History(ctx context.Context, index string, after int64, limit int) (history History, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		c := hoststate.Session(locked)
		history = History{Rows: []trace.StoredRow{}, Head: c.Head, Ended: c.Ended()}
		if after >= c.Head.Seq {
			return nil
		}
		size := 0
		for row, err := range locked.Rows(after + 1) {
			if err != nil {
				return err
			}
			history.Rows = append(history.Rows, row)
			size += len(row.Canonical())
			if len(history.Rows) == limit || size > maxHistoryBytes {
				break
			}
		}
		return nil
	})
	return history, err
}

// Export returns a session's record as it now is, signed.
func (r Reader) Export(ctx context.Context, index string) (*trace.Export, error) {
	export, _, err := r.exportWithWorkflow(ctx, index)
	return export, err
}

func (r Reader) exportWithWorkflow(ctx context.Context, index string) (export *trace.Export, workflow *workflows.Workflow, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		rows, err := store.ReadRows(locked, 1)
		if err != nil {
			return err
		}
		workflow = hoststate.Session(locked).Workflow
		export = trace.NewExport(r.source.Keys, index, workflow.Bundle, rows)
		return nil
	})
	return export, workflow, err
}

// PublicKey returns the key that verifies the exports.
func (r Reader) PublicKey() ed25519.PublicKey { return r.source.Keys.Public() }

// Replay replays a session's record on the workflow that it started with.
func (r Reader) Replay(ctx context.Context, index string) (trace.ReplayResult, error) {
	export, workflow, err := r.exportWithWorkflow(ctx, index)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	return trace.Replay(export, workflow, []ed25519.PublicKey{r.PublicKey()}).With(findings.Replay(export.Rows)), nil
}
