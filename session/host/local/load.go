package local

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows"
)

// load verifies all of the session's files, and rebuilds its state from the record.
func (s *session) load() error {
	s.state = nil
	s.closeWriters()
	if !s.exists() {
		// A session that has lost its anchor too was removed, and a new one may take its index.
		if text, err := s.home.Read(s.paths.anchor); err == nil && text == nil {
			s.stored = position{}
		}
		return host.ErrNotFound
	}
	// Take the stamps before reading, so that the next call notices a change that is made meanwhile.
	for i, path := range s.watchedFiles() {
		s.stamps[i] = filestamp.Of(s.home.FS.Stat(path))
		if s.stamps[i].IsRecent(time.Now()) {
			s.updateStamp(i)
		}
	}
	read, err := s.read()
	if err != nil {
		return err
	}
	if read.brokenAt > 0 {
		if err := s.truncate(read.size); err != nil {
			return fmt.Errorf("dropping a batch that a crash left incomplete: %w", err)
		}
		s.updateStamp(historyStamp)
	}
	s.narrativeSize = read.narrativeSize
	s.epoch = read.state.Epoch()
	s.stored = read.position
	s.state = read.state
	s.anchor = read.anchor
	s.snapshotSeq = read.from.Head.Seq
	s.seekPoints = read.seekPoints
	s.listed = host.Entry{}
	// The remaining writes only help other readers or save time, so a full disk does not fail the load.
	if s.anchor.written > s.stored.size {
		s.moveAnchor(false)
	}
	if s.snapshotSeq == 0 {
		_ = s.flush()
	}
	_ = s.updateOpenMarker()
	s.findMarkers()
	s.offerWork()
	s.rebuildNarrative()
	return nil
}

// loadResult is the state that was rebuilt from a record, starting at a snapshot or at the first row.
type loadResult struct {
	scanResult
	anchor        anchor
	from          snapshot
	state         host.State
	narrativeSize int64
}

// read verifies the session's files and rebuilds its state, without changing anything. It returns a [host.Damage] for
// anything that a crash could not have caused.
func (s *session) read() (r loadResult, err error) {
	r.anchor, err = s.readAnchor()
	if err != nil {
		return r, err
	}
	r.from, err = s.readSnapshot()
	if err != nil {
		return r, err
	}
	// The record must still hold three rows: the anchor's, the snapshot's, and the last that this process saw.
	anchorHead := r.anchor.synced
	snapshotHead := r.from.Head
	var hasAnchor, hasSnapshot, hasLastSeen bool
	r.scanResult, err = s.scan(position{}, func(l line) error {
		hasAnchor = hasAnchor || l.head == anchorHead
		hasSnapshot = hasSnapshot || l.head == snapshotHead
		hasLastSeen = hasLastSeen || l.head == s.stored.head
		return r.follow(l, s.host.states, s.host.workflow)
	})
	if err != nil {
		return r, err
	}
	// A repair by another process may drop rows that this process saw, and then raises the epoch.
	repaired := r.state != nil && r.state.Epoch() > s.epoch
	switch {
	case r.state == nil, anchorHead.Seq > 0 && !hasAnchor:
		return r, r.missingRow(anchorHead.Seq)
	case snapshotHead.Seq > 0 && !hasSnapshot:
		return r, r.missingRow(snapshotHead.Seq)
	case s.stored.head.Seq > 0 && !hasLastSeen && !repaired:
		return r, r.missingRow(s.stored.head.Seq)
	}
	// A crash may lose or zero the rows that were not synced. If they are all there and do not verify, they were changed.
	if r.brokenAt > 0 && !r.zeroFilled && r.size < r.anchor.written && r.anchor.written <= s.historySize() {
		return r, damagedRow(r.brokenAt)
	}
	return r, nil
}

// missingRow returns the error for a record whose verified part lacks a row that it is known to have had.
func (r *loadResult) missingRow(seq int64) host.Damage {
	if r.brokenAt > 0 {
		return damagedRow(r.brokenAt)
	}
	return host.Damage(fmt.Sprintf("history.jsonl no longer holds row %d as it was written: it was cut short, or an older copy was put back", max(seq, 1)))
}

// follow applies one line to the state. It parses only the first row, and the rows after the snapshot.
func (r *loadResult) follow(l line, states host.StateFactory, loadWorkflow func(trace.Start) (*workflows.Workflow, error)) error {
	if l.head.Seq > 1 && l.head.Seq <= r.from.Head.Seq {
		return nil
	}
	row, err := l.row()
	if err != nil {
		return err
	}
	if row.Seq == 1 {
		workflow, err := loadWorkflow(trace.StartOf(row))
		if err != nil {
			return err
		}
		if r.from.Head.Seq > 0 {
			r.state, err = states.Restore(workflow, r.from.Case)
			if err == nil {
				r.narrativeSize = r.from.NarrativeSize
				return nil
			}
		}
		r.state = states.New(workflow)
		r.from = snapshot{}
	}
	r.narrativeSize += int64(len(narrative.AppendMarkdown(nil, row)))
	return r.state.Follow(row)
}
