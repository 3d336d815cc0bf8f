// Package guest runs one workflow inside another, whatever their notations.
//
// The called workflow keeps its own machine and state. Its waits surface under
// keys of the caller's, so a host sees one case, and its rows are marked with its id.
// A [Run] is immutable, and like the machines it does no I/O and reads no clock.
//
// This package is not part of the promised API.
package guest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Workflow is a compiled workflow that another may call.
type Workflow struct {
	*engine.Definition
	engine.Machine
}

func (w *Workflow) takes(name string) bool {
	return slices.ContainsFunc(w.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

// Join adds to a caller's definition what a host must know of all that can run in its case.
func (w *Workflow) Join(caller *engine.Definition) {
	caller.Activities = slices.Concat(caller.Activities, w.Activities)
	caller.Connectors = slices.Concat(caller.Connectors, w.Connectors)
	caller.Conditions = slices.Concat(caller.Conditions, w.Conditions)
	owners := maps.Clone(w.Owners)
	maps.Copy(owners, caller.Owners)
	caller.Owners = owners
	caller.ReadsChange = (caller.ReadsChange || w.ReadsChange) && !caller.Declares(engine.Change)
	caller.Undeclared = slices.DeleteFunc(slices.Concat(caller.Undeclared, w.Undeclared), func(v engine.Variable) bool {
		return caller.Declares(v.Name) || caller.ReadsChange && v.Name == engine.Change
	})
	seen := map[string]bool{}
	caller.Undeclared = slices.DeleteFunc(caller.Undeclared, func(v engine.Variable) bool {
		again := seen[v.Name]
		seen[v.Name] = true
		return again
	})
}

// Caller is the machine that a workflow runs in, for the length of one event.
type Caller interface {
	// Await adds a wait to the caller's, and returns the key that it gave it.
	Await(wait *engine.Wait) engine.Key
	// Release removes one of those waits.
	Release(key engine.Key, withdrawn bool)
	Record(row engine.Row)
}

type keys = immutable.SortedMap[engine.Key, engine.Key]

func newKeys() *keys { return immutable.NewSortedMap[engine.Key, engine.Key](engine.KeyOrder{}) }

// Run is one call of a workflow.
type Run struct {
	workflow *Workflow
	state    engine.State
	given    feel.Value
	outer    *keys // the caller's key of each of the workflow's waits
	inner    *keys // the reverse
	failure  engine.Failure
}

// Provided holds the caller's values of the variables that the engine provides. Either may be null.
type Provided struct {
	NotesFolder feel.Value
	Change      feel.Value
}

// Start calls a workflow at the time of an event. It sees the caller's variables, less those
// that it declares for itself: no verdict of an earlier call lingers. The mapped ones come on top.
func Start(workflow *Workflow, inherited, mapped engine.Attrs, provided Provided, at engine.Event, caller Caller) (*Run, error) {
	given := slices.DeleteFunc(slices.Clone(inherited), func(entry feel.Entry) bool {
		return workflow.Owners[entry.Name] != "" && !workflow.takes(entry.Name)
	})
	run := Run{workflow: workflow, given: append(given, mapped...).Value(), outer: newKeys(), inner: newKeys()}
	for _, input := range workflow.Inputs {
		if value, _ := run.given.Get(input.Name); input.Required && input.Default == nil && value.Kind() == feel.KindNull {
			return nil, fmt.Errorf("%s needs the input %s", workflow.ID, input.Name)
		}
	}
	notesFolder, _ := provided.NotesFolder.AsString()
	event := engine.Start(workflow.ID, engine.AttrsOf(run.given), notesFolder).WithChange(provided.Change)
	event.Time = at.Time
	return run.advance(event, caller)
}

// Has tells whether one of the caller's waits is the workflow's. The run may be nil.
func (r *Run) Has(key engine.Key) bool {
	if r == nil {
		return false
	}
	_, has := r.inner.Get(key)
	return has
}

// Apply passes on an event, as an answer to one of the waits that it has.
func (r *Run) Apply(event engine.Event, wait *engine.Wait, caller Caller) (*Run, error) {
	key, _ := r.inner.Get(wait.Key)
	event.ElementID, event.Attrs = wait.ElementID, rekeyed(event.Attrs, key)
	return r.advance(event, caller)
}

func (r Run) advance(event engine.Event, caller Caller) (*Run, error) {
	step, err := r.workflow.Advance(r.state, event)
	if err != nil {
		return nil, err
	}
	if step.State.Status() != engine.Running {
		// The caller goes on, so a called case is closed. A process refuses that, and needs it not.
		closing := engine.Close()
		closing.Time = event.Time
		if closed, err := r.workflow.Advance(step.State, closing); err == nil {
			step.State = closed.State
			step.Rows = append(step.Rows, closed.Rows...)
		}
	}
	r.state = step.State
	waits := r.state.Waits()
	for _, command := range step.Commands {
		if command.Withdrawn {
			r.release(command.Wait.Key, true, caller)
		} else if wait := waits.Get(command.Wait.Key); wait != nil {
			r.surface(wait, caller)
		}
	}
	if waits.Get(event.Key()) == nil {
		r.release(event.Key(), false, caller)
	}
	// A signal ends several waits, and no command says which.
	for it := r.outer.Iterator(); r.outer.Len() > waits.Len() && !it.Done(); {
		if key, _, _ := it.Next(); waits.Get(key) == nil {
			r.release(key, false, caller)
		}
	}
	for _, row := range step.Rows {
		if row.Type == engine.CaseCompleted { // that row is the end of a record
			r.failure = engine.Failure{Code: row.Attrs.String("code"), Message: row.Attrs.String("message")}
		} else {
			r.record(row, caller)
		}
	}
	return &r, nil
}

func (r *Run) surface(wait *engine.Wait, caller Caller) {
	shown := *wait
	shown.Activity = r.withRules(wait.Activity)
	key := caller.Await(&shown)
	if wait.Call != nil { // two calls of one workflow number their visits alike
		shown.Call = new(*wait.Call)
		shown.Call.Visit = fmt.Sprintf("%d/%s", shown.Owner, wait.Call.Visit)
	}
	r.outer, r.inner = r.outer.Set(wait.Key, key), r.inner.Set(key, wait.Key)
}

// withRules is needed since the agent is told only the rules of the session's own workflow.
func (r *Run) withRules(activity *engine.Activity) *engine.Activity {
	if activity == nil || len(r.workflow.Rules) == 0 {
		return activity
	}
	ruled := *activity
	ruled.Rules = slices.Concat(r.workflow.Rules, activity.Rules)
	return &ruled
}

func (r *Run) release(own engine.Key, withdrawn bool, caller Caller) {
	if key, ok := r.outer.Get(own); ok {
		r.outer, r.inner = r.outer.Delete(own), r.inner.Delete(key)
		caller.Release(key, withdrawn)
	}
}

func (r *Run) record(row engine.Row, caller Caller) {
	if own := engine.Key(row.Attrs.Int("key")); own != 0 {
		key, _ := r.outer.Get(own)
		row.Attrs = rekeyed(row.Attrs, key)
	}
	if row.Attrs.String(engine.InWorkflow) == "" {
		row.Attrs = slices.Clip(row.Attrs).WithString(engine.InWorkflow, r.workflow.ID)
	}
	caller.Record(row)
}

func rekeyed(attrs engine.Attrs, key engine.Key) engine.Attrs {
	return slices.DeleteFunc(slices.Clone(attrs), func(entry feel.Entry) bool { return entry.Name == "key" }).WithInt("key", int64(key))
}

// Hide withdraws all of the workflow's waits from the caller. The workflow stands still until [Run.Show].
func (r Run) Hide(caller Caller) *Run {
	for it := r.inner.Iterator(); !it.Done(); {
		key, _, _ := it.Next()
		caller.Release(key, true)
	}
	r.outer, r.inner = newKeys(), newKeys()
	return &r
}

// Show surfaces the waits again, under new keys. A timer that fell due meanwhile is due at the event's time.
func (r Run) Show(at engine.Event, caller Caller) *Run {
	for wait := range r.state.Waits().Of() {
		shown := *wait
		if wait.Kind == engine.WaitTimer && wait.Due.Before(at.Time) {
			shown.Due = at.Time.UTC().Truncate(time.Millisecond)
		}
		r.surface(&shown, caller)
		if wait.Kind != engine.WaitIncident {
			r.record(extension.Dispatched(&shown), caller)
		}
	}
	return &r
}

// State is that of the called workflow.
func (r *Run) State() engine.State { return r.state }

// Failure is the error that the step which ended the workflow as [engine.Failed] gave.
func (r *Run) Failure() engine.Failure { return r.failure }

// Results are the variables that the workflow has set, less the defaults of its inputs.
func (r *Run) Results() engine.Attrs {
	return slices.DeleteFunc(slices.Clone(r.state.Variables().Entries()), func(entry feel.Entry) bool {
		before, given := r.given.Get(entry.Name)
		return r.workflow.Owners[entry.Name] == "" && (given && before.Equal(entry.Value) || r.workflow.takes(entry.Name))
	})
}

// WhyUnavailable is [engine.Explainer] for the called workflow. The run may be nil.
func (r *Run) WhyUnavailable(id string) string {
	if r != nil {
		if explainer, ok := r.state.(engine.Explainer); ok {
			return explainer.WhyUnavailable(id)
		}
	}
	return ""
}
