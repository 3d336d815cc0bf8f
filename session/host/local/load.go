package local

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/stamp"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows"
)

// load verifies all of the session's files, and folds the record into a case.
func (s *session) load() error {
	s.c = nil
	s.closeWriters()
	if !s.exists() {
		return host.ErrNotFound
	}
	// Stamped before they are read, so that a change meanwhile shows on the next call.
	for i, path := range s.guarded() {
		s.stamps[i] = stamp.Of(s.home.FS.Stat(path))
		if s.stamps[i].Fresh(time.Now()) {
			s.restamp(i)
		}
	}
	read, err := s.read()
	if err != nil {
		return err
	}
	if read.brokenAt > 0 {
		if err := s.truncate(read.size); err != nil {
			return fmt.Errorf("dropping a batch that a crash tore: %w", err)
		}
		s.restamp(0)
	}
	s.told = read.told
	s.epoch = read.c.Epoch()
	s.stored = read.position
	s.c = read.c
	s.anchor = read.anchor
	s.snapshotSeq = read.from.Head.Seq
	s.marks = read.marks
	s.listed = host.Entry{}
	// What follows is only for others to read, or to save time, so a full disk does not stop a load.
	if s.anchor.written > s.stored.size {
		s.moveAnchor(false)
	}
	if s.snapshotSeq == 0 {
		_ = s.settle()
	}
	_ = s.mark()
	s.findMarkers()
	s.offerWork()
	s.retell()
	return nil
}

// reading is the fold of a record, from a snapshot or from its start.
type reading struct {
	scanned
	anchor anchor
	from   snapshot
	c      host.State
	told   int64
}

// read changes nothing. Its error is a [host.Damage] for anything that no crash could have left.
func (s *session) read() (r reading, err error) {
	r.anchor, err = s.readAnchor()
	if err != nil {
		return r, err
	}
	r.from, err = s.readSnapshot()
	if err != nil {
		return r, err
	}
	// The record must still hold each of these rows: the anchor's, the snapshot's, and the last that this process saw.
	known := [...]trace.Head{r.anchor.synced, r.from.Head, s.stored.head}
	var held [len(known)]bool
	r.scanned, err = s.scan(position{}, func(l line) error {
		for i, head := range known {
			held[i] = held[i] || head == l.head
		}
		return r.follow(l, s.host.states, s.host.workflow)
	})
	if err != nil {
		return r, err
	}
	// A repair by another process drops rows that this one saw, and says so.
	held[2] = held[2] || r.c != nil && r.c.Epoch() > s.epoch
	for i, head := range known {
		if head.Seq > 0 && !held[i] || r.c == nil {
			if r.brokenAt > 0 {
				return r, damagedRow(r.brokenAt)
			}
			return r, host.Damage(fmt.Sprintf("history.jsonl no longer holds row %d as it was written: it was cut short, or an older copy was put back", max(head.Seq, 1)))
		}
	}
	if r.brokenAt > 0 && !r.blank && r.size < r.anchor.written && r.anchor.written <= stamp.Of(s.home.FS.Stat(s.paths.history)).Size {
		return r, damagedRow(r.brokenAt)
	}
	return r, nil
}

// follow parses only the first row, and those after the snapshot.
func (r *reading) follow(l line, states host.StateFactory, pinned func(trace.Start) (*workflows.Workflow, error)) error {
	if l.head.Seq > 1 && l.head.Seq <= r.from.Head.Seq {
		return nil
	}
	row, err := l.row()
	if err != nil {
		return err
	}
	if row.Seq == 1 {
		workflow, err := pinned(trace.StartOf(row))
		if err != nil {
			return err
		}
		if r.from.Head.Seq > 0 {
			r.c, err = states.Restore(workflow, r.from.Case)
			if err == nil {
				r.told = r.from.Told
				return nil
			}
		}
		r.c = states.New(workflow)
		r.from = snapshot{}
	}
	r.told += int64(len(narrative.AppendMarkdown(nil, row)))
	return r.c.Follow(row)
}
