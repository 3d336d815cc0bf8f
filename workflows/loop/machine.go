package loop

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Machine is an [engine.Machine] whose workflow can run agents.
type Machine struct {
	Workflow engine.Machine
	Specs    map[string]*agent.Spec
}

// Inspect returns the result of the wrapped machine's Inspect, if it has that method.
func (m *Machine) Inspect() []engine.Problem {
	if inspector, ok := m.Workflow.(interface{ Inspect() []engine.Problem }); ok {
		return inspector.Inspect()
	}
	return nil
}

// run holds the work of applying one event. It copies a loop before modifying it, so the state that
// was passed to Advance is never modified.
type run struct {
	*Machine
	state
	event engine.Event
	// ready holds the loops that may be able to continue. All are in copies.
	ready    []*loop
	copies   map[engine.Key]*loop // the run's private copies of loops, by task
	commands []engine.Command
	rows     []engine.Row
}

// Advance applies an event to the loop that waits for it, or else to the workflow.
func (m *Machine) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	r := &run{Machine: m, state: state{lastKey: agent.FirstKey}, event: event, copies: map[engine.Key]*loop{}}
	if current, ok := before.(*state); ok {
		r.state = *current
	}
	if err := r.apply(); err != nil {
		return engine.Step{}, err
	}
	for ; len(r.ready) > 0; r.ready = r.ready[1:] {
		// Advance the loop until it ends or waits for something.
		l := r.ready[0]
		for r.copies[l.Task] != nil && l.Step == nil && l.Item == nil {
			if err := r.proceed(l); err != nil {
				return engine.Step{}, err
			}
		}
	}
	// A signal can end waits that neither the event nor a command names. The counts then disagree.
	if r.waits.Len() != r.State.Waits().Len()-r.loops.Len()+r.owners.Len() {
		r.reindex()
	}
	return engine.Step{State: new(r.state), Commands: r.commands, Rows: r.rows}, nil
}

// apply passes the event to the loop that owns its wait, or else to the workflow.
func (r *run) apply() error {
	key := r.event.Key()
	if l, hidden := r.loops.Get(key); hidden {
		return fmt.Errorf("%w: only its agent answers %s", engine.ErrRejected, l.task.ElementID)
	}
	if task, isLoopWait := r.owners.Get(key); isLoopWait && r.event.ElementID == r.waits.Get(key).ElementID {
		l := r.mutableLoop(task)
		switch {
		case l.Step != nil && key == l.Step.Key:
			r.removeWait(l.Step)
			return r.resume(l)
		case r.event.Type == engine.TimerFired:
			r.removeWait(l.Timer)
			l.Timer = nil
			return r.fail(l, agent.Deadline, "The agent %s did not finish within %s.", l.spec.ID, l.spec.Limits.Deadline)
		}
	}
	return r.forward(r.event)
}

// mutableLoop returns the run's private copy of a task's loop, and marks it as ready.
func (r *run) mutableLoop(task engine.Key) *loop {
	if r.copies[task] == nil {
		l, _ := r.loops.Get(task)
		r.track(new(*l))
	}
	r.ready = append(r.ready, r.copies[task])
	return r.copies[task]
}

// track adds a new or copied loop to the state and to the run's copies.
func (r *run) track(l *loop) {
	r.copies[l.Task] = l
	r.loops = r.loops.Set(l.Task, l)
}

// forward applies an event to the wrapped workflow. It starts a loop for each new agent:run wait,
// ends the loop of each withdrawn one, and passes all other commands on.
func (r *run) forward(event engine.Event) error {
	event.Time = r.event.Time
	before := r.State
	step, err := r.Workflow.Advance(before, event)
	if err != nil {
		return err
	}
	r.State = step.State
	r.rows = append(r.rows, step.Rows...)
	open := r.State.Waits()
	if answered := r.waits.Get(event.Key()); answered != nil && open.Get(answered.Key) == nil {
		r.waits = r.waits.Without(answered)
	}
	for _, command := range step.Commands {
		wait := command.Wait
		l, running := r.loops.Get(wait.Key)
		isOpen := open.Get(wait.Key) != nil
		switch {
		case running:
			r.removeLoop(l, engine.Attrs{}.WithFlag(engine.StateInterrupted, true))
		case wait.Call != nil && wait.Call.Operation == agent.Run:
			if isOpen {
				r.startLoop(wait)
			}
		case isOpen:
			r.waits = r.waits.With(wait)
			r.commands = append(r.commands, command)
		default:
			r.waits = r.waits.Without(wait)
			r.commands = append(r.commands, command)
		}
	}
	for task := range r.awaitingItem.All() {
		l := r.mutableLoop(task)
		l.trackItem(before, event, step)
		if l.Item == nil {
			r.awaitingItem = r.awaitingItem.Delete(task)
		}
	}
	return nil
}

// await assigns a key to one of a loop's waits and opens it, with the command and the row that
// announce it.
func (r *run) await(l *loop, wait *engine.Wait) *engine.Wait {
	r.lastKey++
	wait.Key = r.lastKey
	wait.Owner = l.task.Owner
	wait.ElementID = l.task.ElementID
	wait.Lane = l.task.Lane
	r.addWait(l, wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	if wait.Kind != engine.WaitIncident {
		r.record(l, engine.CommandDispatched, extension.DispatchedRow(wait).Attrs)
	}
	return wait
}

// record adds a derived row, which names its loop by the key of the task's wait.
func (r *run) record(l *loop, rowType string, attrs engine.Attrs) {
	r.rows = append(r.rows, engine.Row{Kind: engine.Derived, Type: rowType, ElementID: l.task.ElementID, Attrs: attrs.WithInt(agent.InLoop, int64(l.Task))})
}

// removeLoop withdraws a loop's waits, removes the loop, and records its end.
func (r *run) removeLoop(l *loop, outcome engine.Attrs) {
	for _, wait := range l.waits() {
		r.removeWait(wait)
		r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
	}
	delete(r.copies, l.Task)
	r.loops = r.loops.Delete(l.Task)
	r.awaitingItem = r.awaitingItem.Delete(l.Task)
	r.record(l, agent.Ended, append(outcome, l.Used.attrs()...))
}

// endLoop removes a loop, and ends its task's hidden wait with the event answer.
func (r *run) endLoop(l *loop, answer engine.Event, outcome engine.Attrs) error {
	r.removeLoop(l, outcome)
	return r.forward(answer)
}

// fail ends a loop, and fails its task with an error that the workflow can catch.
func (r *run) fail(l *loop, code, format string, args ...any) error {
	failure := engine.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
	return r.endLoop(l, engine.Fail(l.task, failure), engine.Attrs{}.WithString("code", code))
}
