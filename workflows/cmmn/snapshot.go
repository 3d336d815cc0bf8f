package cmmn

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/guest"
)

// snapshotFormat is the version of a saved case.
const snapshotFormat = 1

// savedState is a case as a snapshot holds it. Indexes and tallies are rebuilt on restore.
type savedState struct {
	Format    int             `json:"format"`
	Status    engine.Status   `json:"status"`
	LastKey   engine.Key      `json:"lastKey"`
	Clock     tick            `json:"clock"`
	Variables engine.Stored   `json:"variables"`
	Given     engine.Stored   `json:"given"`
	Instances []savedInstance `json:"instances"`
	Watches   []watch         `json:"watches,omitempty"`
	Waits     []*engine.Wait  `json:"waits,omitempty"`
	Leftovers []leftover      `json:"leftovers,omitempty"`
}

type savedInstance struct {
	life
	Node    int             `json:"node"`
	Element string          `json:"element"`
	Callee  json.RawMessage `json:"callee,omitempty"`
	Marks   map[number]mark `json:"marks,omitempty"`
	Slots   map[number]slot `json:"slots,omitempty"`
	Fired   map[number]tick `json:"fired,omitempty"`
}

func (s *state) MarshalJSON() (data []byte, err error) {
	saved := savedState{Format: snapshotFormat, Status: s.status, LastKey: s.lastKey, Clock: s.clock, Waits: slices.Collect(s.waits.Of()),
		Variables: engine.Stored{Value: contextOf(s.variables)}, Given: engine.Stored{Value: contextOf(s.given)}, Leftovers: s.leftovers}
	for _, in := range s.instances.all() {
		entry := savedInstance{life: in.life, Node: in.node.index, Element: in.node.id,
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
		variables: variablesOf(saved.Variables.Value), given: variablesOf(saved.Given.Value), leftovers: saved.Leftovers}
	for _, left := range s.leftovers {
		if left.Node < 0 || left.Node >= len(c.nodes) || c.nodes[left.Node].parent != c.nodes[0] || c.nodes[left.Node].behaviour == nil {
			return nil, fmt.Errorf("an item that the saved case left unfinished does not fit %s", c.Definition.ID)
		}
	}
	for _, entry := range saved.Instances {
		if err := s.restore(entry); err != nil {
			return nil, err
		}
	}
	if s.instances.get(number(rootKey)) == nil {
		return nil, errors.New("the saved case has no case plan model")
	}
	for _, w := range saved.Watches {
		in := s.instances.get(number(w.Key))
		if in == nil || !c.hasSubject(w.review) {
			return nil, fmt.Errorf("the saved watch of %q does not fit %s", w.Variable, c.Definition.ID)
		}
		in.watches.set(w, struct{}{})
		s.watches.set(w, struct{}{})
	}
	for _, wait := range saved.Waits {
		if wait == nil || s.instances.get(number(wait.Owner)) == nil {
			return nil, errors.New("a saved wait has no plan item")
		}
		if owner := s.instances.get(number(wait.Owner)); owner.callee.Has(wait.Key) {
			wait.Activity = owner.callee.Activity(wait.Key)
		} else if wait.Kind == engine.WaitActivity || wait.Kind == engine.WaitCheckpoint {
			wait.Activity = owner.node.activity
		}
		s.waits = s.waits.With(wait)
	}
	return s, nil
}

func (c *Case) hasSubject(r review) bool {
	subjects := len(c.nodes)
	if r.Kind == reviewOpening {
		subjects = len(c.criteria)
	}
	return r.Kind >= 0 && r.Kind < reviewKinds && r.Index >= 0 && r.Index < subjects
}

// restore relies on keys counting up: a stage is restored before what is in it.
func (s *state) restore(entry savedInstance) (err error) {
	stage := s.instances.get(number(entry.Parent))
	if entry.Node < 0 || entry.Node >= len(s.model.nodes) || s.model.nodes[entry.Node].id != entry.Element || (stage == nil) != (entry.Key == rootKey) {
		return fmt.Errorf("the saved instance of %q does not fit %s", entry.Element, s.model.Definition.ID)
	}
	in := &instance{life: entry.life, node: s.model.nodes[entry.Node],
		marks: tableOf(entry.Marks), slots: tableOf(entry.Slots), fired: tableOf(entry.Fired)}
	if call, calls := in.node.behaviour.(callTask); calls && entry.Callee != nil {
		in.callee, err = guest.Restore(call.workflow, entry.Callee)
		if err != nil {
			return err
		}
	}
	for _, place := range in.slots.all() {
		if place.Offer != 0 {
			in.tally.plannable++
		}
	}
	if stage != nil {
		stage.children.set(childKey(in), struct{}{})
		stage.tally.add(in.weight(), 1)
	}
	s.instances.set(number(in.Key), in)
	return nil
}

func tableOf[V any](entries map[number]V) (t table[number, V]) {
	for key, value := range entries {
		t.set(key, value)
	}
	return t
}

func variablesOf(context feel.Value) (variables table[name, feel.Value]) {
	for _, entry := range context.Entries() {
		variables.set(name(entry.Name), entry.Value)
	}
	return variables
}
