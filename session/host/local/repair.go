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
func (h *Host) Repair(ctx context.Context, index string, repairer host.Repairer) (*host.Repaired, error) {
	s, err := h.acquire(ctx, index, true)
	if err != nil {
		return nil, err
	}
	defer s.Release()
	damage := s.load()
	if !host.IsDamage(damage) {
		return nil, damage
	}
	kept, lost, err := s.loadVerifiedPrefix(ctx, repairer)
	if err != nil {
		return nil, err
	}
	now := h.now()
	repaired := host.Repaired{Damage: damage.Error(), RowsKept: kept.head.Seq, RowsLost: lost,
		Aside: filepath.Join(s.paths.folder, "damaged", now.UTC().Format("20060102T150405.000"))}
	history, err := s.copyFilesTo(repaired.Aside)
	if err != nil {
		return nil, err
	}
	// Truncate and add the repair's row in one write, so that a crash never leaves a shortened record without that row.
	history = history[:kept.size]
	repairRow := kept.state.Append(repairer.Row(repaired), now)
	history = append(history, s.batch([]trace.StoredRow{repairRow})...)
	if err := s.home.Replace(s.paths.history, history); err != nil {
		return nil, err
	}
	s.stored = position{kept.state.Head(), int64(len(history))}
	if err := s.removeAll(s.paths.snapshot, s.paths.seal); err != nil {
		return nil, err
	}
	if err := s.home.Replace(s.paths.anchor, s.anchorText(anchor{synced: s.stored.head, written: s.stored.size})); err != nil {
		return nil, err
	}
	err = s.load()
	if err == nil {
		s.updateIndex()
	}
	return &repaired, err
}

// loadVerifiedPrefix rebuilds the state from the part of the record that verifies, and reports whether any rows were
// lost.
func (s *session) loadVerifiedPrefix(ctx context.Context, repairer host.Repairer) (kept loadResult, lost bool, err error) {
	storedAnchor, anchorErr := s.readAnchor()
	storedSnapshot, _ := s.readSnapshot()
	missing := map[trace.Head]bool{storedAnchor.synced: true, storedSnapshot.Head: true}
	delete(missing, trace.Head{})
	kept.scanResult, err = s.scan(position{}, func(l line) error {
		delete(missing, l.head)
		return kept.follow(l, s.host.states, func(start trace.Start) (*workflows.Workflow, error) {
			return s.host.restorePinned(ctx, start, repairer)
		})
	})
	if err == nil && kept.state == nil {
		err = host.Damage("the very first rows of history.jsonl are damaged, so there is nothing to rebuild from")
	}
	// Without its anchor, nothing shows that the record had no more rows.
	return kept, kept.brokenAt > 0 || len(missing) > 0 || errors.Is(anchorErr, errNoAnchor), err
}

// restorePinned returns the session's workflow. If the pinned bundle is damaged, it first pins it again from its
// source.
func (h *Host) restorePinned(ctx context.Context, start trace.Start, repairer host.Repairer) (*workflows.Workflow, error) {
	if _, err := h.readBundle(start.Digest); host.IsDamage(err) {
		bundle, _ := repairer.Source(start)
		if bundle.Digest() != start.Digest {
			return nil, host.Damage(fmt.Sprintf("%v, and %s is no longer what the session began with", err, start.Source))
		}
		if err := h.pin(ctx, bundle); err != nil {
			return nil, err
		}
	}
	return h.workflow(start)
}

// copyFilesTo copies the session's files into a folder unchanged, and returns the content of history.jsonl.
func (s *session) copyFilesTo(folder string) (history []byte, err error) {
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
