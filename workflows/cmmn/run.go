package cmmn

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// run holds the work of applying one event: a private copy of the state, the agenda, and the
// commands and rows produced so far.
type run struct {
	state
	event     engine.Event
	startTick tick // the logical time before the event
	agenda    agenda
	failures  []pendingFailure         // faults that a sentry may still handle
	fatal     *incident                // if set, why the entire case must stop
	feelSteps int                      // FEEL steps so far
	copies    map[engine.Key]*instance // the run's private copies of instances
	touched   []*instance              // the same copies, in a deterministic order
	commands  []engine.Command
	rows      []engine.Row
}

func newRun(s state, event engine.Event) *run {
	return &run{state: s, event: event, startTick: s.clock, copies: map[engine.Key]*instance{}}
}

// Advance applies an event to a run of this case.
func (c *Case) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	var r *run
	var err error
	current, _ := before.(*state)
	switch {
	case (current == nil) != (event.Type == engine.CaseStarted):
		err = fmt.Errorf("%w: a case begins with one %s", engine.ErrRejected, engine.CaseStarted)
	case current == nil:
		r = newRun(state{model: c, status: engine.Running}, event)
		err = r.startCase()
	default:
		r = newRun(*current, event)
		err = r.apply()
	}
	if err != nil {
		return engine.Step{}, err
	}
	r.runUntilIdle()
	return engine.Step{State: r.commit(), Commands: r.commands, Rows: r.rows}, nil
}

// startCase creates the root instance and its children, with the event's variables.
func (r *run) startCase() error {
	root := &instance{node: r.model.nodes[0], instanceData: instanceData{Key: r.nextKey(), Entered: true}}
	r.track(root)
	if folder := engine.StartOf(r.event.Attrs).NotesFolder; folder != "" {
		r.builtins.set(engine.NotesFolder, feel.String(folder))
	}
	r.updateChange()
	r.setVariables(r.event.Variables())
	if err := extension.ApplyDefaults(r.model.Definition, r.env(root), r.setVariable); err != nil {
		return err
	}
	r.transition(root, create)
	r.populate(root, 0)
	r.awaitExternalItems(root)
	return nil
}

// awaitExternalItems opens a wait for each case file item that only an external event can change.
func (r *run) awaitExternalItems(root *instance) {
	for _, item := range r.model.externalItems {
		r.await(root, &engine.Wait{Kind: engine.WaitUserEvent, ElementID: item.id, Name: item.name, Text: cmp.Or(item.label, item.name), Optional: true})
	}
}

// apply applies the event to an existing case. It leaves the reviews that this causes on the
// agenda.
func (r *run) apply() error {
	switch {
	case r.event.Type == engine.CaseReactivated:
		return r.reactivate(r.instance(rootKey))
	case r.event.Type == engine.CaseClosed:
		return r.closeInactive(r.instance(rootKey))
	case r.status != engine.Running:
		return fmt.Errorf("%w: the case has ended", engine.ErrRejected)
	case r.event.Type == engine.CaseCancelled:
		r.endCase(r.instance(rootKey), terminate)
		return nil
	case r.event.Type == engine.HumanGate && r.event.Key() == 0: // the agent's own question, which is only recorded
		return nil
	case r.event.Type == engine.ChangeShared:
		if r.updateChange() {
			r.shareChange()
		}
		return nil
	}
	wait, err := engine.FindWait(r.event, r.waits)
	if err != nil {
		return err
	}
	r.variableChanged(clockVariable)
	changed := false
	if r.event.EndsActivity(wait) {
		changed = r.updateChange()
	}
	err = r.applyToWait(wait)
	if err == nil && changed {
		r.shareChange()
	}
	return err
}

// applyToWait passes the event to the signal listeners, called workflow, incident, offer, case file
// item or behaviour that owns the wait.
func (r *run) applyToWait(wait *engine.Wait) error {
	in := r.instance(wait.Owner)
	resumer, resumes := in.node.behaviour.(resumer)
	switch {
	case wait.Kind == engine.WaitSignal:
		return r.broadcast(wait)
	case in.callee.Has(wait.Key):
		return r.forward(in, wait)
	case wait.Kind == engine.WaitIncident:
		return r.resolveIncident(in, wait)
	case wait.Kind == engine.WaitChoice:
		return r.applyChoice(in, wait)
	case in.Key == rootKey:
		return r.applyToExternalItem(wait)
	case resumes:
		return resumer.resume(r, in, wait)
	}
	return r.rejectWrongType(wait)
}

// rejectWrongType returns the error for an event whose type cannot end the wait.
func (r *run) rejectWrongType(wait *engine.Wait) error { return engine.RejectWrongType(r.event, wait) }

// runUntilIdle performs reviews until the agenda is empty or the case has ended or failed, and then
// updates the offers. A running case that is left with no waits fails with a deadlock.
func (r *run) runUntilIdle() {
	root := r.instance(rootKey)
	for r.status == engine.Running && root.Phase != failed {
		if r.fatal != nil && root.Phase == active {
			r.failCase(r.fatal)
			break
		}
		next, ok := r.agenda.pop()
		// Once only completions remain, every sentry has had its chance to handle a fault.
		if !ok || next.Kind == reviewCompletion {
			r.raiseFailures()
		}
		if !ok {
			break
		}
		r.runReview(next)
		if (len(r.rows) >= engine.StepLimit || r.feelSteps > engine.WorkLimit) && r.fatal == nil {
			r.fatal = r.limitIncident()
		}
	}
	r.raiseFailures()
	root.Reopened = root.Reopened && root.tally.isCompletable()
	r.updateOffers()
	if r.status == engine.Running && r.waits.Empty() {
		r.failCase(&incident{codeDeadlock, "Nothing can move the case on. " + r.whyNotComplete(root)})
	}
}

// instance returns the run's private copy of an instance, or nil if it ended before this event. The
// copy is made on first use, so the state that was passed to Advance is never modified.
func (r *run) instance(key engine.Key) *instance {
	if copied, ok := r.copies[key]; ok {
		return copied
	}
	stored := r.instances.get(intKey(key))
	if stored == nil {
		return nil
	}
	copied := *stored
	r.track(&copied)
	return &copied
}

// track adds a new or copied instance to those that the run writes back.
func (r *run) track(in *instance) {
	r.copies[in.Key] = in
	r.touched = append(r.touched, in)
}

// liveChildren yields the instances in a stage that have not ended: those of the node n, or all if
// n is nil.
func (r *run) liveChildren(stage *instance, n *node) iter.Seq[*instance] {
	return func(yield func(*instance) bool) {
		var first child
		if n != nil {
			first.node = n.index
		}
		for c := range stage.children.from(&first) {
			if n != nil && c.node != n.index {
				return
			}
			if in := r.instance(c.key); !in.Phase.isEnded() && !yield(in) {
				return
			}
		}
	}
}

// enclosing returns the instance of the node n that is in or contains it, or nil if there is none.
func (r *run) enclosing(in *instance, n *node) *instance {
	for in != nil && in.node != n {
		in = r.instance(in.Parent)
	}
	return in
}

// commit returns the next state, with the run's copies written back. Instances that were created
// and ended within the run never reach the persistent table.
func (r *run) commit() *state {
	after := r.state
	for _, in := range r.touched {
		if in.Phase.isEnded() && in.Key != rootKey {
			after.instances.remove(intKey(in.Key))
		} else {
			after.instances.set(intKey(in.Key), in)
		}
	}
	return &after
}

func (r *run) nextKey() engine.Key {
	r.lastKey++
	return r.lastKey
}

func (r *run) record(rowType, elementID string, attrs engine.Attrs) {
	r.rows = append(r.rows, engine.Row{Kind: engine.Derived, Type: rowType, ElementID: elementID, Attrs: attrs})
}

// await assigns a key to a wait, adds it to the case with in as its owner, and returns the key.
func (r *run) await(in *instance, wait *engine.Wait) engine.Key {
	wait.Key = r.nextKey()
	wait.Owner = in.Key
	r.waits = r.waits.With(wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	return wait.Key
}

// dispatch opens the wait for an instance's work, and records the row that announces it.
func (r *run) dispatch(in *instance, wait *engine.Wait) {
	wait.Lane = in.node.lane
	in.Work = r.await(in, wait)
	row := extension.DispatchedRow(wait)
	r.record(row.Type, row.ElementID, row.Attrs.WithFlag(engine.Unstarted, in.node.lifecycle == eventLifecycle))
}

// removeWait removes the wait for an instance's work, which the event has ended.
func (r *run) removeWait(in *instance, wait *engine.Wait) {
	in.Work = 0
	r.waits = r.waits.Without(wait)
}

// withdraw removes a wait, if it is still open, and tells the host that it is withdrawn.
func (r *run) withdraw(key engine.Key) {
	if wait := r.waits.Get(key); wait != nil {
		r.waits = r.waits.Without(wait)
		r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
	}
}
