package fsm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows"
)

// Expect readies the state machine for a proposal that this node is about to append, until forget is called.
func (s *State) Expect(p Proposal) (forget func()) {
	if p.worked == nil {
		return func() {}
	}
	id := idOf(p.Data)
	s.worked.Store(id, p.worked)
	return func() { s.worked.Delete(id) }
}

func idOf(data []byte) (id [sha256.Size]byte) {
	copy(id[:], data[max(0, len(data)-len(id)):])
	return id
}

// Apply implements [raft.FSM].
func (s *State) Apply(log *raft.Log) any { return s.ApplyBatch([]*raft.Log{log})[0] }

// ApplyBatch implements [raft.BatchingFSM]. Each result is nil or an error.
func (s *State) ApplyBatch(logs []*raft.Log) []any {
	results := make([]any, len(logs))
	for i, log := range logs {
		results[i] = s.use(func() (result error) {
			// The file may be ahead of where Raft takes up the log, after a restart or a snapshot from the leader.
			if log.Index <= s.applied {
				return nil
			}
			if log.Type == raft.LogCommand && len(log.Data) > 0 {
				result = s.apply(log)
			}
			if s.fault != nil {
				return s.fault
			}
			s.applied = log.Index
			if s.pendingBytes > mostPendingBytes || s.pendingKeys+len(s.changed) > mostPendingKeys {
				_ = s.flush() // the entry is in the log, whatever becomes of this
			}
			return result
		})
	}
	return results
}

func (s *State) apply(log *raft.Log) error {
	expected, own := s.worked.Load(idOf(log.Data))
	worked, _ := expected.(*outcome)
	e, err := decode(s.keys, log.Data, own)
	if err == nil {
		switch e.op {
		case opPut, opDelete:
			return s.putItem(e)
		case opRemove:
			return s.drop(e.name, "")
		}
		err = s.record(e, worked)
		if !errors.Is(err, errLater) {
			return err
		}
	}
	return s.halt(fmt.Errorf("cannot apply entry %d of the log: %w", log.Index, err))
}

// record adds an entry's rows to a session.
func (s *State) record(e entry, worked *outcome) error {
	if e.op == opReplace {
		_ = s.drop(e.name, e.after.Hash.String()[:16])
	}
	r, err := s.target(e)
	if err != nil {
		return err
	}
	s.pin(e.value)
	if worked == nil {
		c, err := s.caseOf(r)
		if err == nil {
			worked, err = s.reduce(c, e, s.bundle)
		}
		if errors.Is(err, errLater) {
			return err
		} else if err != nil {
			return s.spoil(r, err)
		}
	}
	s.extend(r, e.after, worked)
	return nil
}

// target returns the record that an entry's rows are for, if that stands where the entry's maker saw it.
func (s *State) target(e entry) (*record, error) {
	switch r := s.find(e.name); {
	case e.op == opCreate && r != nil:
		return nil, host.ErrExists
	case e.op != opCommit:
		return &record{index: e.name}, nil
	case r == nil:
		return nil, host.ErrNotFound
	case r.Damage != "":
		return nil, r.Damage
	case r.Head != e.before:
		return nil, host.ErrMoved
	default:
		return r, nil
	}
}

// spoil sets one session aside on this node, so that the node can go on with the others.
func (s *State) spoil(r *record, cause error) error {
	r.Damage = host.Damage(fmt.Sprintf("this node could not follow it past row %d: %v", r.Head.Seq, cause))
	s.changed[r.index] = r
	s.putBare(spoiledList+r.index, nil)
	s.log.Error("a session is damaged on this node", "session", r.index, "cause", r.Damage)
	return r.Damage
}

func modelKey(digest string) string { return "model/" + digest }

func (s *State) pin(text []byte) {
	var bundle workflows.Bundle
	if len(text) > 0 && json.Unmarshal(text, &bundle) == nil {
		s.put(modelKey(bundle.Digest()), bytes.Clone(text))
	}
}

func (s *State) bundle(digest string) ([]byte, error) {
	text, err := s.get(modelKey(digest))
	if text == nil {
		err = host.Damage("its pinned model was changed or removed")
	}
	return bytes.Clone(text), err
}

// Bundle returns a pinned bundle as JSON.
func (s *State) Bundle(digest string) (text []byte, err error) {
	err = s.use(func() error {
		text, err = s.bundle(digest)
		return err
	})
	return text, err
}

// Pinned tells whether a sound copy of a bundle is there.
func (s *State) Pinned(digest string) (pinned bool, err error) {
	err = s.use(func() error {
		text, _ := s.get(modelKey(digest))
		pinned = text != nil
		return nil
	})
	return pinned, err
}
