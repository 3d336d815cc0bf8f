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

const mostModels = 256

// Loaded is what takes a case up to the head of its record.
type Loaded struct {
	Head trace.Head
	// Continues means that the lines follow the case that the asker has. Otherwise they follow Saved, or begin the record.
	Continues  bool
	Saved      []byte
	Digest     string
	WorkflowID string
	Lines      []byte
}

// Load returns what a case that stands at have lacks. With whole, it is the record from its first row.
func (s *State) Load(index string, have trace.Head, whole bool) (loaded Loaded, err error) {
	err = s.use(func() error {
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
	loaded = (Loaded{Head: r.Head, Continues: have == r.Head})
	if loaded.Continues {
		return loaded, nil
	}
	if have.Seq > 0 && r.Head.Seq-have.Seq < saveEvery {
		lines, err := s.rows(r, have.Seq, math.MaxInt)
		last, rest, _ := bytes.Cut(lines, []byte("\n"))
		if err == nil && bytes.HasSuffix(last, []byte(have.Hash.String()+`"}`)) {
			loaded.Continues = true
			loaded.Lines = rest
			return loaded, nil
		}
	}
	saved := r.saved
	if saved == nil && r.Head.Seq >= saveEvery && !whole {
		saved, err = s.get(caseKey(r.index))
		if err != nil {
			return loaded, err
		}
	}
	var from trace.Head
	if !whole && len(saved) > 0 && saved[0] == caseFormat {
		fields := reader{rest: saved[1:]}
		from = fields.head()
		loaded.Saved = bytes.Clone(fields.rest)
		loaded.Digest = r.Summary.Digest
		loaded.WorkflowID = r.Summary.WorkflowID
	}
	loaded.Lines, err = s.rows(r, from.Seq+1, math.MaxInt)
	return loaded, err
}

// Models keeps the workflows of pinned bundles compiled. It is safe for concurrent use.
type Models struct {
	states   host.StateFactory
	compiled *lru.Cache[[2]string, *workflows.Workflow]
}

// Bundles gives a pinned bundle as JSON.
type Bundles func(digest string) ([]byte, error)

// NewModels returns an empty cache.
func NewModels(states host.StateFactory) *Models {
	compiled, _ := lru.New[[2]string, *workflows.Workflow](mostModels) // fails only for a size below 1
	return &Models{states: states, compiled: compiled}
}

// Remember saves compiling a workflow again.
func (m *Models) Remember(workflow *workflows.Workflow) {
	m.compiled.Add([2]string{workflow.Digest, workflow.ID()}, workflow)
}

func (m *Models) workflow(digest, id string, bundles Bundles) (*workflows.Workflow, error) {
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
	if err != nil { // another node has run it
		return nil, fmt.Errorf("this Lockstep cannot run the pinned model (%w): %w", err, errLater)
	}
	m.Remember(workflow)
	return workflow, nil
}

func (m *Models) newCase(first trace.StoredRow, bundles Bundles) (host.State, error) {
	start := trace.StartOf(first)
	workflow, err := m.workflow(start.Digest, start.WorkflowID, bundles)
	if err != nil {
		return nil, err
	}
	return m.states.New(workflow), nil
}

// Fold brings a case, or nil, up to the head of its record. After an error, the case that it was given is of no use.
func (m *Models) Fold(c host.State, load func(have trace.Head, whole bool) (Loaded, error), bundles Bundles) (host.State, error) {
	var have trace.Head
	if c != nil {
		have = c.Head()
	}
	loaded, err := load(have, false)
	if err != nil {
		return nil, err
	}
	if !loaded.Continues {
		c = nil
	}
	if loaded.Saved != nil {
		workflow, err := m.workflow(loaded.Digest, loaded.WorkflowID, bundles)
		if err != nil {
			return nil, err
		}
		c, err = m.states.Restore(workflow, loaded.Saved)
		if err != nil { // it only saves time
			c = nil
			loaded, err = load(trace.Head{}, true)
			if err != nil {
				return nil, err
			}
		}
	}
	for row, err := range Parse(loaded.Lines) {
		if err == nil {
			c, err = m.Follow(c, row, bundles)
		}
		if err != nil {
			return nil, err
		}
	}
	if c == nil || c.Head() != loaded.Head {
		return nil, host.Damage(fmt.Sprintf("its rows do not end in row %d as it was written", loaded.Head.Seq))
	}
	return c, nil
}

// Follow is [host.State.Follow], and makes the case at a record's first row.
func (m *Models) Follow(c host.State, row trace.StoredRow, bundles Bundles) (_ host.State, err error) {
	if c == nil {
		c, err = m.newCase(row, bundles)
		if err != nil {
			return nil, err
		}
	}
	return c, c.Follow(row)
}
