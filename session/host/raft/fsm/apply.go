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

// Expect registers the rows that were already derived for a proposal that this node is about to append, so that
// applying it need not derive them again. Call forget once it has been applied.
func (s *State) Expect(p Proposal) (forget func()) {
	if p.result == nil {
		return func() {}
	}
	id := entryID(p.Data)
	s.expected.Store(id, p.result)
	return func() { s.expected.Delete(id) }
}

// entryID returns the MAC at the end of an entry, which identifies it.
func entryID(data []byte) (id [sha256.Size]byte) {
	copy(id[:], data[max(0, len(data)-len(id)):])
	return id
}

// Apply implements [raft.FSM].
func (s *State) Apply(log *raft.Log) any { return s.ApplyBatch([]*raft.Log{log})[0] }

// ApplyBatch implements [raft.BatchingFSM]. Each result is nil or an error.
func (s *State) ApplyBatch(logs []*raft.Log) []any {
	results := make([]any, len(logs))
	for i, log := range logs {
		results[i] = s.withLock(func() (result error) {
			// The file may be ahead of the index at which Raft resumes, after a restart or a snapshot from the leader.
			if log.Index <= s.applied {
				return nil
			}
			if log.Type == raft.LogCommand && len(log.Data) > 0 {
				result = s.apply(log)
			}
			if s.haltErr != nil {
				return s.haltErr
			}
			s.applied = log.Index
			if s.pendingBytes > maxPendingBytes || s.pendingKeys+len(s.changed) > maxPendingKeys {
				_ = s.flush() // The entry is safe in the log even if this fails.
			}
			return result
		})
	}
	return results
}

func (s *State) apply(log *raft.Log) error {
	expected, trusted := s.expected.Load(entryID(log.Data))
	result, _ := expected.(*derivation)
	e, err := decode(s.keys, log.Data, trusted)
	if err != nil {
		return s.haltAt(log.Index, err)
	}
	switch e.op {
	case opPut, opDelete:
		return s.putItem(e)
	case opRemove:
		return s.deleteSession(e.name, "")
	}
	err = s.applyRows(e, result)
	if errors.Is(err, host.ErrNotFound) {
		s.lateCommits.Add(1)
	}
	if errors.Is(err, errNeedsUpgrade) {
		return s.haltAt(log.Index, err)
	}
	return err
}

func (s *State) haltAt(index uint64, cause error) error {
	return s.halt(fmt.Errorf("cannot apply entry %d of the log: %w", index, cause))
}

// applyRows adds an entry's rows to a session. It derives them first, unless result already holds them.
func (s *State) applyRows(e entry, result *derivation) error {
	if e.op == opReplace {
		_ = s.deleteSession(e.name, e.after.Hash.String()[:16])
	}
	r, err := s.target(e)
	if err != nil {
		return err
	}
	s.pin(e.value)
	if result == nil {
		state, err := s.takeState(r)
		if err == nil {
			result, err = s.derive(state, e, s.bundle)
		}
		if errors.Is(err, errNeedsUpgrade) {
			return err
		} else if err != nil {
			return s.markDamaged(r, err)
		}
	}
	s.appendRows(r, e.after, result)
	return nil
}

// target returns the record that an entry's rows are for, provided that it has not changed since the entry was
// proposed.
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

// markDamaged marks one session as damaged on this node, so that the node can continue with the others.
func (s *State) markDamaged(r *record, cause error) error {
	r.Damage = host.Damage(fmt.Sprintf("this node could not follow it past row %d: %v", r.Head.Seq, cause))
	s.changed[r.index] = r
	s.putUnsealed(damagedList+r.index, nil)
	s.log.Error("a session is damaged on this node", "session", r.index, "cause", r.Damage)
	return r.Damage
}

func modelKey(digest string) string { return "model/" + digest }

// pin stores a bundle under its digest. It ignores empty text.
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
	err = s.withLock(func() error {
		text, err = s.bundle(digest)
		return err
	})
	return text, err
}

// IsPinned reports whether an intact copy of a bundle is stored.
func (s *State) IsPinned(digest string) (pinned bool, err error) {
	err = s.withLock(func() error {
		text, _ := s.get(modelKey(digest))
		pinned = text != nil
		return nil
	})
	return pinned, err
}
