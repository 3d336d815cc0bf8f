// Package loop runs agent:run, for either notation.
//
// A [Machine] wraps a workflow's own. Where that one waits for agent:run, this
// one hides the wait and shows the loop's instead: a model call, a tool call or
// an approval, one at a time, beside the deadline's timer. When the loop ends
// it answers the hidden wait, and the workflow sees one connector that returned
// or failed. Like any machine it does no I/O and reads no clock.
//
// This package is not part of the promised API.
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

// Inspect is the workflow's, if it has one.
func (m *Machine) Inspect() []engine.Problem {
	if inspector, ok := m.Workflow.(interface{ Inspect() []engine.Problem }); ok {
		return inspector.Inspect()
	}
	return nil
}

// run is the work of one event. It copies a loop before it changes it, so the caller's state stays as it was.
type run struct {
	*Machine
	state
	event engine.Event
	// ready are the loops that may have to be taken on. All are this run's own copies.
	ready    []*loop
	own      map[engine.Key]*loop
	commands []engine.Command
	rows     []engine.Row
}

// Advance applies an event to the loop that waits for it, or else to the workflow.
func (m *Machine) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	r := &run{Machine: m, state: state{lastKey: agent.FirstKey}, event: event, own: map[engine.Key]*loop{}}
	if current, ok := before.(*state); ok {
		r.state = *current
	}
	if err := r.apply(); err != nil {
		return engine.Step{}, err
	}
	for ; len(r.ready) > 0; r.ready = r.ready[1:] {
		for l := r.ready[0]; r.own[l.Task] != nil && l.Step == nil && l.Item == nil; {
			if err := r.proceed(l); err != nil {
				return engine.Step{}, err
			}
		}
	}
	// No command tells of a wait that an event met without naming it, as a signal may.
	if r.waits.Len() != r.State.Waits().Len()-r.loops.Len()+r.owners.Len() {
		r.reindex()
	}
	return engine.Step{State: new(r.state), Commands: r.commands, Rows: r.rows}, nil
}

func (r *run) apply() error {
	key := r.event.Key()
	if l, hidden := r.loops.Get(key); hidden {
		return fmt.Errorf("%w: only its agent answers %s", engine.ErrRejected, l.task.ElementID)
	}
	if task, ours := r.owners.Get(key); ours && r.event.ElementID == r.waits.Get(key).ElementID {
		switch l := r.edit(task); {
		case l.Step != nil && key == l.Step.Key:
			r.release(l.Step)
			return r.resume(l)
		case r.event.Type == engine.TimerFired:
			r.release(l.Timer)
			l.Timer = nil
			return r.fail(l, agent.Deadline, "The agent %s did not finish within %s.", l.spec.ID, l.spec.Limits.Deadline)
		}
	}
	return r.forward(r.event)
}

// edit returns the loop of a task, to be changed.
func (r *run) edit(task engine.Key) *loop {
	if r.own[task] == nil {
		l, _ := r.loops.Get(task)
		r.adopt(new(*l))
	}
	r.ready = append(r.ready, r.own[task])
	return r.own[task]
}

func (r *run) adopt(l *loop) { r.own[l.Task], r.loops = l, r.loops.Set(l.Task, l) }

// forward advances the workflow, and brings the loops into line with it.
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
		switch stands := open.Get(wait.Key) != nil; {
		case running:
			r.close(l, engine.Attrs{}.WithFlag(engine.StateInterrupted, true))
		case wait.Call != nil && wait.Call.Operation == agent.Run:
			if stands {
				r.begin(wait)
			}
		case stands:
			r.waits = r.waits.With(wait)
			r.commands = append(r.commands, command)
		default:
			r.waits = r.waits.Without(wait)
			r.commands = append(r.commands, command)
		}
	}
	for task := range r.following.All() {
		l := r.edit(task)
		l.follow(before, event, step)
		if l.Item == nil {
			r.following = r.following.Delete(task)
		}
	}
	return nil
}

// await gives one of a loop's waits its key, and tells the host of it.
func (r *run) await(l *loop, wait *engine.Wait) *engine.Wait {
	r.lastKey++
	wait.Key = r.lastKey
	wait.Owner = l.task.Owner
	wait.ElementID = l.task.ElementID
	wait.Lane = l.task.Lane
	r.hold(l, wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	if wait.Kind != engine.WaitIncident {
		r.record(l, engine.CommandDispatched, extension.Dispatched(wait).Attrs)
	}
	return wait
}

// record adds a derived row, which names its loop by the key of the task's wait.
func (r *run) record(l *loop, rowType string, attrs engine.Attrs) {
	r.rows = append(r.rows, engine.Row{Kind: engine.Derived, Type: rowType, ElementID: l.task.ElementID, Attrs: attrs.WithInt(agent.InLoop, int64(l.Task))})
}

// close withdraws what a loop still waits for, and records its end.
func (r *run) close(l *loop, outcome engine.Attrs) {
	for _, wait := range l.waits() {
		r.release(wait)
		r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
	}
	delete(r.own, l.Task)
	r.loops, r.following = r.loops.Delete(l.Task), r.following.Delete(l.Task)
	r.record(l, agent.Ended, append(outcome, l.Used.attrs()...))
}

// end answers the task's wait.
func (r *run) end(l *loop, answer engine.Event, outcome engine.Attrs) error {
	r.close(l, outcome)
	return r.forward(answer)
}

func (r *run) fail(l *loop, code, format string, args ...any) error {
	failure := engine.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
	return r.end(l, engine.Fail(l.task, failure), engine.Attrs{}.WithString("code", code))
}
