package guest

import (
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

type savedRun struct {
	State json.RawMessage `json:"state"`
	Given engine.Stored   `json:"given"`
	Keys  [][2]engine.Key `json:"keys,omitempty"` // the workflow's own, and the caller's
}

// Save writes the run as JSON, for the caller's snapshot. A nil run gives nil.
func (r *Run) Save() (json.RawMessage, error) {
	if r == nil {
		return nil, nil
	}
	state, err := r.state.MarshalJSON()
	if err != nil {
		return nil, err
	}
	saved := savedRun{State: state, Given: engine.Stored{Value: r.given}}
	for it := r.outer.Iterator(); !it.Done(); {
		own, key, _ := it.Next()
		saved.Keys = append(saved.Keys, [2]engine.Key{own, key})
	}
	return json.Marshal(saved)
}

// Restore reads what [Run.Save] wrote.
func Restore(workflow *Workflow, data []byte) (*Run, error) {
	var saved savedRun
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	state, err := workflow.Restore(saved.State)
	if err != nil {
		return nil, err
	}
	r := &Run{workflow: workflow, state: state, given: saved.Given.Value, outer: newKeys(), inner: newKeys()}
	for _, pair := range saved.Keys {
		if state.Waits().Get(pair[0]) == nil {
			return nil, fmt.Errorf("the saved call of %s has no wait %d", workflow.ID, pair[0])
		}
		r.outer, r.inner = r.outer.Set(pair[0], pair[1]), r.inner.Set(pair[1], pair[0])
	}
	return r, nil
}

// Activity returns the [engine.Wait.Activity] of one of the caller's waits, or nil if the run does not have the wait.
func (r *Run) Activity(key engine.Key) *engine.Activity {
	if !r.Has(key) {
		return nil
	}
	own, _ := r.inner.Get(key)
	return r.withRules(r.state.Waits().Get(own).Activity)
}
