package fsm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

const maxModels = 256

// Loaded holds what is needed to bring a state up to the head of its record.
type Loaded struct {
	Head trace.Head
	// Continues means that Lines follow the state that the caller already has. Otherwise they follow the snapshot in
	// Saved, or begin the record.
	Continues  bool
	Saved      []byte
	Digest     string
	WorkflowID string
	Lines      []byte
}

// Load returns what a state whose head is have needs to be up to date. If whole is true, it uses no snapshot.
func (s *State) Load(index string, have trace.Head, whole bool) (loaded Loaded, err error) {
	err = s.withLock(func() error {
		r := s.find(index)
		if r == nil {
			return host.ErrNotFound
		}
		loaded, err = s.load(r, have, whole)
		return err
	})
	return loaded, err
}

func (s *State) load(r *record, have trace.Head, whole bool) (loaded Loaded, err error) {
	if r.Damage != "" {
		return loaded, r.Damage
	}
	loaded = Loaded{Head: r.Head, Continues: have == r.Head}
	if loaded.Continues {
		return loaded, nil
	}
	if have.Seq > 0 && r.Head.Seq-have.Seq < snapshotEvery {
		lines, err := s.rows(r, have.Seq, math.MaxInt)
		last, rest, _ := bytes.Cut(lines, []byte("\n"))
		if err == nil && bytes.HasSuffix(last, []byte(have.Hash.String()+`"}`)) {
			loaded.Continues = true
			loaded.Lines = rest
			return loaded, nil
		}
	}
	saved := r.saved
	if saved == nil && r.Head.Seq >= snapshotEvery && !whole {
		saved, err = s.get(stateKey(r.index))
		if err != nil {
			return loaded, err
		}
	}
	var from trace.Head
	if !whole && len(saved) > 0 && saved[0] == stateFormat {
		fields := reader{rest: saved[1:]}
		from = fields.head()
		loaded.Saved = bytes.Clone(fields.rest)
		loaded.Digest = r.Summary.Digest
		loaded.WorkflowID = r.Summary.WorkflowID
	}
	loaded.Lines, err = s.rows(r, from.Seq+1, math.MaxInt)
	return loaded, err
}

// Models caches the compiled workflows of pinned bundles, and builds session states from them. It is safe for
// concurrent use.
type Models struct {
	states   host.StateFactory
	compiled *lru.Cache[[2]string, *workflows.Workflow]
}

// BundleSource returns a pinned bundle as JSON.
type BundleSource func(digest string) ([]byte, error)

// NewModels returns an empty cache.
func NewModels(states host.StateFactory) *Models {
	compiled, _ := lru.New[[2]string, *workflows.Workflow](maxModels) // This fails only for a size below 1.
	return &Models{states: states, compiled: compiled}
}

// Add caches a workflow that is already compiled.
func (m *Models) Add(workflow *workflows.Workflow) {
	m.compiled.Add([2]string{workflow.Digest, workflow.ID()}, workflow)
}

func (m *Models) workflow(digest, id string, bundles BundleSource) (*workflows.Workflow, error) {
	if workflow, ok := m.compiled.Get([2]string{digest, id}); ok {
		return workflow, nil
	}
	text, err := bundles(digest)
	if err != nil {
		return nil, err
	}
	var bundle workflows.Bundle
	if err := json.Unmarshal(text, &bundle); err != nil {
		return nil, err
	}
	workflow, err := workflows.Load(bundle, id)
	if err != nil { // Another node could run it, so this one is too old.
		return nil, fmt.Errorf("this Lockstep cannot run the pinned model (%w): %w", err, errNeedsUpgrade)
	}
	m.Add(workflow)
	return workflow, nil
}

func (m *Models) newState(first trace.StoredRow, bundles BundleSource) (host.State, error) {
	start := trace.StartOf(first)
	workflow, err := m.workflow(start.Digest, start.WorkflowID, bundles)
	if err != nil {
		return nil, err
	}
	return m.states.New(workflow), nil
}

// CatchUp brings a state up to the head of its record. The state may be nil. After an error, the caller must discard
// the state that it passed.
func (m *Models) CatchUp(state host.State, load func(have trace.Head, whole bool) (Loaded, error), bundles BundleSource) (host.State, error) {
	var have trace.Head
	if state != nil {
		have = state.Head()
	}
	loaded, err := load(have, false)
	if err != nil {
		return nil, err
	}
	if !loaded.Continues {
		state = nil
	}
	if loaded.Saved != nil {
		workflow, err := m.workflow(loaded.Digest, loaded.WorkflowID, bundles)
		if err != nil {
			return nil, err
		}
		state, err = m.states.Restore(workflow, loaded.Saved)
		if err != nil { // The snapshot only saves time, so replay the whole record instead.
			state = nil
			loaded, err = load(trace.Head{}, true)
			if err != nil {
				return nil, err
			}
		}
	}
	for row, err := range Parse(loaded.Lines) {
		if err != nil {
			return nil, err
		}
		state, err = m.Follow(state, row, bundles)
		if err != nil {
			return nil, err
		}
	}
	if state == nil || state.Head() != loaded.Head {
		return nil, host.Damage(fmt.Sprintf("its rows do not end in row %d as it was written", loaded.Head.Seq))
	}
	return state, nil
}

// Follow calls [host.State.Follow]. If the state is nil, row must be a record's first row, and Follow creates the
// state.
func (m *Models) Follow(state host.State, row trace.StoredRow, bundles BundleSource) (_ host.State, err error) {
	if state == nil {
		state, err = m.newState(row, bundles)
		if err != nil {
			return nil, err
		}
	}
	return state, state.Follow(row)
}
