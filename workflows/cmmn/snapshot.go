package cmmn

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/subworkflow"
)

// snapshotFormat is the version of a saved case.
const snapshotFormat = 1

// savedState is the JSON form of a case. Indexes and tallies are not saved, but rebuilt on restore.
type savedState struct {
	Format     int              `json:"format"`
	Status     engine.Status    `json:"status"`
	LastKey    engine.Key       `json:"lastKey"`
	Clock      tick             `json:"clock"`
	Variables  engine.Stored    `json:"variables"`
	Given      engine.Stored    `json:"given"`
	Instances  []savedInstance  `json:"instances"`
	Watches    []watch          `json:"watches,omitempty"`
	Waits      []*engine.Wait   `json:"waits,omitempty"`
	Unfinished []unfinishedItem `json:"leftovers,omitempty"`
}

type savedInstance struct {
	instanceData
	Node    int                 `json:"node"`
	Element string              `json:"element"`
	Callee  json.RawMessage     `json:"callee,omitempty"`
	Marks   map[intKey]mark     `json:"marks,omitempty"`
	Slots   map[intKey]itemSlot `json:"slots,omitempty"`
	Fired   map[intKey]tick     `json:"fired,omitempty"`
}

// MarshalJSON returns a snapshot of the case, which [Case.Restore] reads.
func (s *state) MarshalJSON() (data []byte, err error) {
	saved := savedState{Format: snapshotFormat, Status: s.status, LastKey: s.lastKey, Clock: s.clock, Waits: slices.Collect(s.waits.Of()),
		Variables: engine.Stored{Value: contextOf(s.variables)}, Given: engine.Stored{Value: contextOf(s.builtins)}, Unfinished: s.unfinished}
	for _, in := range s.instances.all() {
		entry := savedInstance{instanceData: in.instanceData, Node: in.node.index, Element: in.node.id,
			Marks: maps.Collect(in.marks.all()), Slots: maps.Collect(in.slots.all()), Fired: maps.Collect(in.fired.all())}
		entry.Callee, err = in.callee.Save()
		if err != nil {
			return nil, err
		}
		saved.Instances = append(saved.Instances, entry)
	}
	for w := range s.watches.all() {
		saved.Watches = append(saved.Watches, w)
	}
	return json.Marshal(saved)
}

// Restore reads a saved run of this case.
func (c *Case) Restore(data []byte) (engine.State, error) {
	var saved savedState
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Format != snapshotFormat {
		return nil, fmt.Errorf("the saved case has format %d, and this build reads format %d", saved.Format, snapshotFormat)
	}
	s := &state{model: c, status: saved.Status, lastKey: saved.LastKey, clock: saved.Clock,
		variables: variablesOf(saved.Variables.Value), builtins: variablesOf(saved.Given.Value), unfinished: saved.Unfinished}
	for _, left := range s.unfinished {
		if left.Node < 0 || left.Node >= len(c.nodes) || c.nodes[left.Node].parent != c.nodes[0] || c.nodes[left.Node].behaviour == nil {
			return nil, fmt.Errorf("an item that the saved case left unfinished does not fit %s", c.Definition.ID)
		}
	}
	for _, entry := range saved.Instances {
		if err := s.restoreInstance(entry); err != nil {
			return nil, err
		}
	}
	if s.instances.get(intKey(rootKey)) == nil {
		return nil, errors.New("the saved case has no case plan model")
	}
	for _, w := range saved.Watches {
		in := s.instances.get(intKey(w.Key))
		if in == nil || !c.isValidReview(w.review) {
			return nil, fmt.Errorf("the saved watch of %q does not fit %s", w.Variable, c.Definition.ID)
		}
		in.watches.set(w, struct{}{})
		s.watches.set(w, struct{}{})
	}
	for _, wait := range saved.Waits {
		if wait == nil || s.instances.get(intKey(wait.Owner)) == nil {
			return nil, errors.New("a saved wait has no plan item")
		}
		if owner := s.instances.get(intKey(wait.Owner)); owner.callee.Has(wait.Key) {
			wait.Activity = owner.callee.Activity(wait.Key)
		} else if wait.Kind == engine.WaitActivity || wait.Kind == engine.WaitCheckpoint {
			wait.Activity = owner.node.activity
		}
		s.waits = s.waits.With(wait)
	}
	return s, nil
}

// isValidReview reports whether a saved review's kind and index are in range for this case.
func (c *Case) isValidReview(r review) bool {
	subjects := len(c.nodes)
	if r.Kind == reviewStageStart {
		subjects = len(c.criteria)
	}
	return r.Kind >= 0 && r.Kind < reviewKindCount && r.Index >= 0 && r.Index < subjects
}

// restoreInstance restores one instance and adds it to its stage. Keys count up, so a stage is
// always restored before its children.
func (s *state) restoreInstance(entry savedInstance) (err error) {
	stage := s.instances.get(intKey(entry.Parent))
	nodeMatches := entry.Node >= 0 && entry.Node < len(s.model.nodes) && s.model.nodes[entry.Node].id == entry.Element
	parentMatches := (stage == nil) == (entry.Key == rootKey) // only the root has no stage
	if !nodeMatches || !parentMatches {
		return fmt.Errorf("the saved instance of %q does not fit %s", entry.Element, s.model.Definition.ID)
	}
	in := &instance{instanceData: entry.instanceData, node: s.model.nodes[entry.Node],
		marks: tableOf(entry.Marks), slots: tableOf(entry.Slots), fired: tableOf(entry.Fired)}
	if call, calls := in.node.behaviour.(callTask); calls && entry.Callee != nil {
		in.callee, err = subworkflow.Restore(call.workflow, entry.Callee)
		if err != nil {
			return err
		}
	}
	for _, slot := range in.slots.all() {
		if slot.Offer != 0 {
			in.tally.plannable++
		}
	}
	if stage != nil {
		stage.children.set(childKey(in), struct{}{})
		stage.tally.add(in.tallyShare(), 1)
	}
	s.instances.set(intKey(in.Key), in)
	return nil
}

func tableOf[V any](entries map[intKey]V) (t table[intKey, V]) {
	for key, value := range entries {
		t.set(key, value)
	}
	return t
}

// variablesOf returns a context's entries as a table of variables.
func variablesOf(context feel.Value) (variables table[nameKey, feel.Value]) {
	for _, entry := range context.Entries() {
		variables.set(nameKey(entry.Name), entry.Value)
	}
	return variables
}
