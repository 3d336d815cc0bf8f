package query

import (
	"context"
	"crypto/ed25519"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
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
		history = History{Head: c.Head, Ended: c.Ended()}
		history.Rows, err = readPage(locked, after, limit, maxHistoryBytes)
		return err
	})
	return history, err
}

// Export is [Reader.StreamExport] for a caller that needs all the rows in memory.
func (r Reader) Export(ctx context.Context, index string) (*trace.Export, error) {
	stream, err := r.StreamExport(ctx, index)
	if err != nil {
		return nil, err
	}
	return stream.Collect()
}

// PublicKeys returns the keys that verify exports: the current one, and then the earlier ones that are not retired.
func (r Reader) PublicKeys(ctx context.Context) ([]ed25519.PublicKey, error) {
	keys, err := r.source.Signing.PublicKeys(ctx)
	if err != nil {
		return nil, refusals.From(err)
	}
	return keys, nil
}

// Replay replays a session's record on the workflow that it started with.
func (r Reader) Replay(ctx context.Context, index string) (trace.ReplayResult, error) {
	snapshot, err := r.Snapshot(ctx, index)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	stream, err := r.StreamExport(ctx, index)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	keys, err := r.PublicKeys(ctx)
	if err != nil {
		return trace.ReplayResult{}, err
	}
	return findings.ReplayStream(stream, snapshot.Workflow, keys)
}
