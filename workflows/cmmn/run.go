package cmmn

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// run is the work of one event: a private copy of the case, and what has come of it so far.
type run struct {
	state
	event    engine.Event
	began    tick
	agenda   agenda
	failures []failure // faults that a sentry may yet take up
	halt     *incident // why the whole case must stop
	work     int       // FEEL steps so far
	drafts   map[engine.Key]*instance
	touched  []*instance // the drafts, in a fixed order
	commands []engine.Command
	rows     []engine.Row
}

func newRun(s state, event engine.Event) *run {
	return &run{state: s, event: event, began: s.clock, drafts: map[engine.Key]*instance{}}
}

// Advance applies an event to a run of this case.
func (c *Case) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	var r *run
	var err error
	switch current, _ := before.(*state); {
	case (current == nil) != (event.Type == engine.CaseStarted):
		err = fmt.Errorf("%w: a case begins with one %s", engine.ErrRejected, engine.CaseStarted)
	case current == nil:
		r = newRun(state{model: c, status: engine.Running}, event)
		err = r.open()
	default:
		r = newRun(*current, event)
		err = r.apply()
	}
	if err != nil {
		return engine.Step{}, err
	}
	r.settle()
	return engine.Step{State: r.finish(), Commands: r.commands, Rows: r.rows}, nil
}

func (r *run) open() error {
	root := &instance{node: r.model.nodes[0], life: life{Key: r.nextKey(), Entered: true}}
	r.keep(root)
	if folder, ok := r.event.Attrs.Lookup(engine.NotesFolder); ok {
		r.given.set(engine.NotesFolder, folder)
	}
	r.takeChange()
	r.setAll(r.event.Variables())
	if err := extension.Defaults(r.model.Definition, r.env(root), r.set); err != nil {
		return err
	}
	r.move(root, create)
	r.populate(root, 0)
	r.awaitReports(root)
	return nil
}

// awaitReports waits for news of the case file items that only the world outside can change.
func (r *run) awaitReports(root *instance) {
	for _, item := range r.model.reported {
		r.await(root, &engine.Wait{Kind: engine.WaitUserEvent, ElementID: item.id, Name: item.name, Text: cmp.Or(item.label, item.name), Optional: true})
	}
}

func (r *run) apply() error {
	switch {
	case r.event.Type == engine.CaseReactivated:
		return r.reactivate(r.instance(rootKey))
	case r.event.Type == engine.CaseClosed:
		return r.close(r.instance(rootKey))
	case r.status != engine.Running:
		return fmt.Errorf("%w: the case has ended", engine.ErrRejected)
	case r.event.Type == engine.CaseCancelled:
		r.end(r.instance(rootKey), terminate)
		return nil
	case r.event.Type == engine.HumanGate && r.event.Key() == 0:
		return nil
	case r.event.Type == engine.ChangeShared:
		if r.takeChange() {
			r.shareChange()
		}
		return nil
	}
	wait, err := engine.Addressed(r.event, r.waits)
	if err != nil {
		return err
	}
	r.wake(theClock)
	changed := false
	if r.event.EndsActivity(wait) {
		changed = r.takeChange()
	}
	err = r.answer(wait)
	if err == nil && changed {
		r.shareChange()
	}
	return err
}

// answer gives the event to whatever holds the wait that it names.
func (r *run) answer(wait *engine.Wait) error {
	in := r.instance(wait.Owner)
	switch resumer, resumes := in.node.behaviour.(resumer); {
	case wait.Kind == engine.WaitSignal:
		return r.broadcast(wait)
	case in.callee.Has(wait.Key):
		return r.forward(in, wait)
	case wait.Kind == engine.WaitIncident:
		return r.resolved(in, wait)
	case wait.Kind == engine.WaitChoice:
		return r.chosen(in, wait)
	case in.Key == rootKey:
		return r.reportedItem(wait)
	case resumes:
		return resumer.resume(r, in, wait)
	}
	return r.misfit(wait)
}

func (r *run) misfit(wait *engine.Wait) error { return engine.Misfit(r.event, wait) }

// settle works off the agenda, and then brings the offers up to date. A case that has failed stands still.
func (r *run) settle() {
	root := r.instance(rootKey)
	for r.status == engine.Running && root.Phase != failed {
		if r.halt != nil && root.Phase == active {
			r.failCase(r.halt)
			break
		}
		next, ok := r.agenda.next()
		if !ok || next.Kind == reviewStage {
			r.raiseFailures()
		}
		if !ok {
			break
		}
		r.carryOut(next)
		if (len(r.rows) >= engine.StepLimit || r.work > engine.WorkLimit) && r.halt == nil {
			r.halt = r.endless()
		}
	}
	r.raiseFailures()
	root.Reopened = root.Reopened && root.tally.completable()
	r.publish()
	if r.status == engine.Running && r.waits.Empty() {
		r.failCase(&incident{deadlock, "Nothing can move the case on. " + r.whyNotComplete(root)})
	}
}

// instance returns the run's own copy of an instance, or nil for one that ended
// before the run. The copy is made on first use, so the caller's state is never changed.
func (r *run) instance(key engine.Key) *instance {
	if draft, ok := r.drafts[key]; ok {
		return draft
	}
	stored := r.instances.get(number(key))
	if stored == nil {
		return nil
	}
	draft := *stored
	r.keep(&draft)
	return &draft
}

func (r *run) keep(draft *instance) {
	r.drafts[draft.Key] = draft
	r.touched = append(r.touched, draft)
}

// inside yields the instances in a stage that have not ended: those of one node or, for nil, all.
func (r *run) inside(stage *instance, n *node) iter.Seq[*instance] {
	return func(yield func(*instance) bool) {
		var first child
		if n != nil {
			first.node = n.index
		}
		for c := range stage.children.from(&first) {
			if n != nil && c.node != n.index {
				return
			}
			if in := r.instance(c.key); !in.Phase.ended() && !yield(in) {
				return
			}
		}
	}
}

// around returns the instance of a node that is this one or holds it, or nil if the node lies deeper.
func (r *run) around(in *instance, n *node) *instance {
	for in != nil && in.node != n {
		in = r.instance(in.Parent)
	}
	return in
}

// finish writes the drafts back. Instances that came and went within the run never reach the table.
func (r *run) finish() *state {
	after := r.state
	for _, in := range r.touched {
		if in.Phase.ended() && in.Key != rootKey {
			after.instances.remove(number(in.Key))
		} else {
			after.instances.set(number(in.Key), in)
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

// await adds a wait that an instance owns.
func (r *run) await(in *instance, wait *engine.Wait) engine.Key {
	wait.Key, wait.Owner = r.nextKey(), in.Key
	r.waits = r.waits.With(wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	return wait.Key
}

// dispatch hands an instance's work to the world.
func (r *run) dispatch(in *instance, wait *engine.Wait) {
	wait.Lane = in.node.lane
	in.Work = r.await(in, wait)
	row := extension.Dispatched(wait)
	r.record(row.Type, row.ElementID, row.Attrs.WithFlag(engine.Unstarted, in.node.lifecycle == ofEvent))
}

// answered ends the wait for an instance's work, which the event has met.
func (r *run) answered(in *instance, wait *engine.Wait) {
	in.Work, r.waits = 0, r.waits.Without(wait)
}

// withdraw ends a wait unanswered, if it is still there.
func (r *run) withdraw(key engine.Key) {
	if wait := r.waits.Get(key); wait != nil {
		r.waits = r.waits.Without(wait)
		r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
	}
}
