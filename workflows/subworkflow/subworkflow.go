// Package subworkflow runs one workflow inside another, even if one is BPMN and the other CMMN.
//
// The called workflow keeps its own machine and state. Each of its waits is added to the caller's
// waits under a key of the caller's, so a host sees a single case. Its rows are marked with its id.
// Start reading at [Start] and [Run.Apply].
//
// A [Run] is immutable. Like the machines, it must never do I/O or read a clock.
//
// This package is not part of the promised API.
package subworkflow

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

func (w *Workflow) hasInput(name string) bool {
	return slices.ContainsFunc(w.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

// MergeInto adds the workflow's activities, connectors, conditions and variables to its caller's
// definition, so that a host knows everything that can run in the caller's case.
func (w *Workflow) MergeInto(caller *engine.Definition) {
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

// Caller is the calling workflow's machine, while it applies one event.
type Caller interface {
	// Await adds a wait to the caller's waits, and returns the key that the caller assigned to it.
	Await(wait *engine.Wait) engine.Key
	// Release removes a wait that Await added. withdrawn is true if the wait was not answered.
	Release(key engine.Key, withdrawn bool)
	// Record adds a row to the caller's derived rows.
	Record(row engine.Row)
}

// keyTable translates the keys of waits between the called workflow and its caller.
type keyTable = immutable.SortedMap[engine.Key, engine.Key]

func newKeyTable() *keyTable {
	return immutable.NewSortedMap[engine.Key, engine.Key](engine.KeyOrder{})
}

// Run is one call of a workflow.
type Run struct {
	workflow *Workflow
	state    engine.State
	inputs   feel.Value
	toCaller *keyTable // from the called workflow's key of a wait to the caller's
	toCallee *keyTable // the reverse of toCaller
	failure  engine.Failure
}

// Builtins holds the caller's values of the variables that the engine provides. Either may be null.
type Builtins struct {
	NotesFolder feel.Value
	Change      feel.Value
}

// Start calls a workflow at the time of the event at. The workflow gets the inherited variables,
// except those that it sets itself, so that it never sees a verdict left by an earlier call. The
// mapped variables override the inherited ones.
func Start(workflow *Workflow, inherited, mapped engine.Attrs, builtins Builtins, at engine.Event, caller Caller) (*Run, error) {
	inputs := slices.DeleteFunc(slices.Clone(inherited), func(entry feel.Entry) bool {
		return workflow.Owners[entry.Name] != "" && !workflow.hasInput(entry.Name)
	})
	inputs = append(inputs, mapped...)
	run := Run{workflow: workflow, inputs: inputs.Value(), toCaller: newKeyTable(), toCallee: newKeyTable()}
	for _, input := range workflow.Inputs {
		if value, _ := run.inputs.Get(input.Name); input.Required && input.Default == nil && value.Kind() == feel.KindNull {
			return nil, fmt.Errorf("%s needs the input %s", workflow.ID, input.Name)
		}
	}
	notesFolder, _ := builtins.NotesFolder.AsString()
	event := engine.Start(workflow.ID, engine.AttrsOf(run.inputs), notesFolder).WithChange(builtins.Change)
	event.Time = at.Time
	return run.advance(event, caller)
}

// Has reports whether the caller's wait with that key belongs to the called workflow. The run may
// be nil.
func (r *Run) Has(key engine.Key) bool {
	if r == nil {
		return false
	}
	_, has := r.toCallee.Get(key)
	return has
}

// Apply forwards an event to the called workflow, and returns the run after it. The wait is the
// caller's, and [Run.Has] must be true for it.
func (r *Run) Apply(event engine.Event, wait *engine.Wait, caller Caller) (*Run, error) {
	key, _ := r.toCallee.Get(wait.Key)
	event.ElementID = wait.ElementID
	event.Attrs = withKey(event.Attrs, key)
	return r.advance(event, caller)
}

// advance applies an event to a copy of the run, and passes the resulting waits and rows to the
// caller.
func (r Run) advance(event engine.Event, caller Caller) (*Run, error) {
	step, err := r.workflow.Advance(r.state, event)
	if err != nil {
		return nil, err
	}
	if step.State.Status() != engine.Running {
		// The caller moves on, so a called CMMN case is closed. A BPMN process rejects the event,
		// which does no harm.
		closing := engine.Close()
		closing.Time = event.Time
		if closed, err := r.workflow.Advance(step.State, closing); err == nil {
			step.State = closed.State
			step.Rows = append(step.Rows, closed.Rows...)
		}
	}
	r.state = step.State
	r.syncWaits(step.Commands, event, caller)
	for _, row := range step.Rows {
		if row.Type == engine.CaseCompleted { // not passed on, because it would end the caller's record
			r.failure = engine.CompletionOf(row.Attrs).Failure
		} else {
			r.record(row, caller)
		}
	}
	return &r, nil
}

// syncWaits makes the caller's waits match those of the called workflow after an event.
func (r *Run) syncWaits(commands []engine.Command, event engine.Event, caller Caller) {
	waits := r.state.Waits()
	for _, command := range commands {
		if command.Withdrawn {
			r.release(command.Wait.Key, true, caller)
		} else if wait := waits.Get(command.Wait.Key); wait != nil {
			r.expose(wait, caller)
		}
	}
	if waits.Get(event.Key()) == nil {
		r.release(event.Key(), false, caller)
	}
	// A signal can end several waits, and no command says which.
	for it := r.toCaller.Iterator(); r.toCaller.Len() > waits.Len() && !it.Done(); {
		key, _, _ := it.Next()
		if waits.Get(key) == nil {
			r.release(key, false, caller)
		}
	}
}

// expose adds a copy of one of the called workflow's waits to the caller's waits.
func (r *Run) expose(wait *engine.Wait, caller Caller) {
	shown := *wait
	shown.Activity = r.withRules(wait.Activity)
	key := caller.Await(&shown)
	if wait.Call != nil { // two calls of one workflow would otherwise have the same visit ids
		shown.Call = new(*wait.Call)
		shown.Call.Visit = fmt.Sprintf("%d/%s", shown.Owner, wait.Call.Visit)
	}
	r.toCaller = r.toCaller.Set(wait.Key, key)
	r.toCallee = r.toCallee.Set(key, wait.Key)
}

// withRules returns the activity with the called workflow's rules put before its rules. The agent
// would otherwise see only the rules of the session's top-level workflow.
func (r *Run) withRules(activity *engine.Activity) *engine.Activity {
	if activity == nil || len(r.workflow.Rules) == 0 {
		return activity
	}
	copied := *activity
	copied.Rules = slices.Concat(r.workflow.Rules, activity.Rules)
	return &copied
}

// release removes the caller's copy of one of the called workflow's waits, if there is one.
func (r *Run) release(calleeKey engine.Key, withdrawn bool, caller Caller) {
	if callerKey, ok := r.toCaller.Get(calleeKey); ok {
		r.toCaller = r.toCaller.Delete(calleeKey)
		r.toCallee = r.toCallee.Delete(callerKey)
		caller.Release(callerKey, withdrawn)
	}
}

// record passes a row to the caller, with the caller's key for its wait and the called workflow's
// id.
func (r *Run) record(row engine.Row, caller Caller) {
	if calleeKey := row.Key(); calleeKey != 0 {
		callerKey, _ := r.toCaller.Get(calleeKey)
		row.Attrs = withKey(row.Attrs, callerKey)
	}
	if engine.OriginOf(row.Attrs).Workflow == "" {
		row.Attrs = slices.Clip(row.Attrs).WithString(engine.InWorkflow, r.workflow.ID)
	}
	caller.Record(row)
}

// withKey returns a copy of attrs with the attribute "key" replaced.
func withKey(attrs engine.Attrs, key engine.Key) engine.Attrs {
	return slices.DeleteFunc(slices.Clone(attrs), func(entry feel.Entry) bool { return entry.Name == "key" }).WithInt("key", int64(key))
}

// Suspend withdraws all of the called workflow's waits from the caller. The workflow cannot advance
// until [Run.Resume].
func (r Run) Suspend(caller Caller) *Run {
	for it := r.toCallee.Iterator(); !it.Done(); {
		key, _, _ := it.Next()
		caller.Release(key, true)
	}
	r.toCaller = newKeyTable()
	r.toCallee = newKeyTable()
	return &r
}

// Resume adds the waits to the caller again, under new keys. A timer that fell due during the
// suspension is due at the time of the event at.
func (r Run) Resume(at engine.Event, caller Caller) *Run {
	for wait := range r.state.Waits().Of() {
		shown := *wait
		if wait.Kind == engine.WaitTimer && wait.Due.Before(at.Time) {
			shown.Due = at.Time.UTC().Truncate(time.Millisecond)
		}
		r.expose(&shown, caller)
		if wait.Kind != engine.WaitIncident {
			r.record(extension.DispatchedRow(&shown), caller)
		}
	}
	return &r
}

// State returns the state of the called workflow.
func (r *Run) State() engine.State { return r.state }

// Failure returns the error with which the workflow ended, if its status is [engine.Failed].
func (r *Run) Failure() engine.Failure { return r.failure }

// Results returns the variables that the workflow has set, without the defaults of its inputs.
func (r *Run) Results() engine.Attrs {
	return slices.DeleteFunc(slices.Clone(r.state.Variables().Entries()), func(entry feel.Entry) bool {
		before, wasInput := r.inputs.Get(entry.Name)
		unchanged := wasInput && before.Equal(entry.Value)
		return r.workflow.Owners[entry.Name] == "" && (unchanged || r.workflow.hasInput(entry.Name))
	})
}

// WhyUnavailable implements [engine.Explainer] for the called workflow. The run may be nil.
func (r *Run) WhyUnavailable(id string) string {
	if r != nil {
		if explainer, ok := r.state.(engine.Explainer); ok {
			return explainer.WhyUnavailable(id)
		}
	}
	return ""
}
