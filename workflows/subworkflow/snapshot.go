package subworkflow

import (
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// savedRun is a [Run] in a snapshot.
type savedRun struct {
	State  json.RawMessage `json:"state"`
	Inputs engine.Stored   `json:"given"`
	Keys   [][2]engine.Key `json:"keys,omitempty"` // pairs of the called workflow's key and the caller's
}

// Save returns the run as JSON for the caller's snapshot, or nil for a nil run.
func (r *Run) Save() (json.RawMessage, error) {
	if r == nil {
		return nil, nil
	}
	state, err := r.state.MarshalJSON()
	if err != nil {
		return nil, err
	}
	saved := savedRun{State: state, Inputs: engine.Stored{Value: r.inputs}}
	for it := r.toCaller.Iterator(); !it.Done(); {
		calleeKey, callerKey, _ := it.Next()
		saved.Keys = append(saved.Keys, [2]engine.Key{calleeKey, callerKey})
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
	r := &Run{workflow: workflow, state: state, inputs: saved.Inputs.Value, toCaller: newKeyTable(), toCallee: newKeyTable()}
	for _, pair := range saved.Keys {
		if state.Waits().Get(pair[0]) == nil {
			return nil, fmt.Errorf("the saved call of %s has no wait %d", workflow.ID, pair[0])
		}
		r.toCaller = r.toCaller.Set(pair[0], pair[1])
		r.toCallee = r.toCallee.Set(pair[1], pair[0])
	}
	return r, nil
}

// Activity returns the [engine.Wait.Activity] of one of the caller's waits, or nil if the run does not have the wait.
func (r *Run) Activity(key engine.Key) *engine.Activity {
	if !r.Has(key) {
		return nil
	}
	calleeKey, _ := r.toCallee.Get(key)
	return r.withRules(r.state.Waits().Get(calleeKey).Activity)
}
