package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Repair implements [host.Host].
func (h *Host) Repair(ctx context.Context, index string, how host.Repairer) (*host.Repaired, error) {
	s, err := h.acquire(ctx, index, true)
	if err != nil {
		return nil, err
	}
	defer s.Release()
	damage := s.load()
	if !host.IsDamage(damage) {
		return nil, damage
	}
	kept, lost, err := s.salvage(ctx, how)
	if err != nil {
		return nil, err
	}
	now := h.now()
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: kept.head.Seq, RowsLost: lost,
		Aside: filepath.Join(s.paths.folder, "damaged", now.UTC().Format("20060102T150405.000"))}
	history, err := s.setAside(repaired.Aside)
	if err != nil {
		return nil, err
	}
	// The repair's row goes in with the cut, so that no crash leaves a shorter record that says nothing of it.
	history = append(history[:kept.size], s.batch([]trace.StoredRow{kept.c.Append(how.Row(repaired), now)})...)
	if err := s.home.Replace(s.paths.history, history); err != nil {
		return nil, err
	}
	s.stored = position{kept.c.Head(), int64(len(history))}
	err = errors.Join(s.home.FS.RemoveAll(s.paths.snapshot), s.home.FS.RemoveAll(s.paths.seal),
		s.home.Replace(s.paths.anchor, s.anchorText(anchor{s.stored.head, s.stored.size})))
	if err != nil {
		return nil, err
	}
	err = s.load()
	if err == nil {
		s.list()
	}
	return &repaired, err
}

// salvage folds the part of the record that verifies, and tells whether there was more.
func (s *session) salvage(ctx context.Context, how host.Repairer) (kept reading, lost bool, err error) {
	anchored, _ := s.readAnchor()
	snapshotted, _ := s.readSnapshot()
	missing := map[trace.Head]bool{anchored.synced: true, snapshotted.Head: true}
	delete(missing, trace.Head{})
	kept.scanned, err = s.scan(position{}, func(l line) error {
		delete(missing, l.head)
		return kept.follow(l, s.host.states, func(start trace.Start) (*workflows.Workflow, error) { return s.host.repin(ctx, start, how) })
	})
	if err == nil && kept.c == nil {
		err = host.Damage("the very first rows of history.jsonl are damaged, so there is nothing to rebuild from")
	}
	return kept, kept.brokenAt > 0 || len(missing) > 0, err
}

// repin makes sure of the pinned bundle, from its source if need be.
func (h *Host) repin(ctx context.Context, start trace.Start, how host.Repairer) (*workflows.Workflow, error) {
	if _, err := h.readBundle(start.Digest); host.IsDamage(err) {
		bundle, _ := how.Source(start)
		if bundle.Digest() != start.Digest {
			return nil, host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
		}
		if err := h.pin(ctx, bundle); err != nil {
			return nil, err
		}
	}
	return h.workflow(start)
}

// setAside copies the session's files as they are, and returns the record's.
func (s *session) setAside(folder string) (history []byte, err error) {
	for name, path := range map[string]string{
		"history.jsonl": s.paths.history, "session.json": s.paths.snapshot, "session-token": s.paths.seal, "anchor": s.paths.anchor,
	} {
		text, err := s.home.Read(path)
		if err == nil && text != nil {
			err = s.home.Replace(filepath.Join(folder, name), text)
		}
		if err != nil {
			return nil, err
		}
		if path == s.paths.history {
			history = text
		}
	}
	return history, nil
}
