package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// run is the work of one event: a private copy of the case, and what has come of it so far.
type run struct {
	state
	event    engine.Event
	agenda   []engine.Key // tokens that can move, first in first out
	recheck  []engine.Key // conditional waits whose variables have changed
	rejoin   []engine.Key // scopes in which an inclusive join may be ready
	work     int          // FEEL steps so far
	drafts   drafts
	commands []engine.Command
	rows     []engine.Row
}

// Advance applies an event to a case of this process.
func (p *Process) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	r := &run{event: event, rows: make([]engine.Row, 0, 2)}
	var err error
	switch current, _ := before.(*state); {
	case (current == nil) != (event.Type == engine.CaseStarted):
		err = fmt.Errorf("%w: a case begins with one %s", engine.ErrRejected, engine.CaseStarted)
	case current == nil:
		r.state = newState(p)
		r.start()
	case event.Type == engine.CaseReactivated || event.Type == engine.CaseClosed:
		err = fmt.Errorf("%w: only a CMMN case can be reactivated or closed, and this is a process", engine.ErrRejected)
	case current.status != engine.Running:
		err = fmt.Errorf("%w: the case has ended", engine.ErrRejected)
	default:
		r.state = *current
		err = r.apply()
	}
	if err != nil {
		return engine.Step{}, err
	}
	r.settle()
	return engine.Step{State: r.finish(), Commands: r.commands, Rows: r.rows}, nil
}

func (r *run) start() {
	root := r.spawn(nil, r.process.root, nil)
	if folder, ok := r.event.Attrs.Lookup(engine.NotesFolder); ok {
		r.given = r.given.with(engine.NotesFolder, folder)
	}
	r.takeChange()
	r.setAll(root, r.event.Variables())
}

func (r *run) apply() error {
	switch {
	case r.event.Type == engine.CaseCancelled:
		r.end(engine.Terminated, nil)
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
	if done, err := r.offerToCases(wait); done {
		return err
	}
	t := r.token(wait.Owner)
	switch resumer, resumes := t.node.behaviour.(resumer); {
	case wait.Kind == engine.WaitIncident:
		return r.retry(t, wait)
	case t.holding(wait.Key).trigger != nil:
		return r.occurred(t, wait)
	case t.phase == routing:
		return r.chosen(t, wait)
	case resumes:
		return resumer.resume(r, t, wait)
	}
	return r.misfit(wait)
}

func (r *run) misfit(wait *engine.Wait) error { return engine.Misfit(r.event, wait) }

// settle moves tokens until each waits, or the case ends. An inclusive join looks
// at where all the other tokens are, so it goes only when nothing else can.
func (r *run) settle() {
	for steps := 0; r.status == engine.Running; {
		switch {
		case len(r.recheck) > 0:
			r.reconsider(pop(&r.recheck))
		case len(r.agenda) > 0:
			r.step(r.token(pop(&r.agenda)), steps+len(r.agenda) >= engine.StepLimit)
			steps++
		case len(r.rejoin) > 0:
			r.tryInclusiveJoins(r.token(pop(&r.rejoin)))
		case r.waits.Empty():
			r.raiseDeadlock(r.token(rootKey))
			return
		default:
			return
		}
	}
}

func pop(queue *[]engine.Key) engine.Key {
	key := (*queue)[0]
	*queue = (*queue)[1:]
	return key
}

// expect makes room for many tokens that are about to start and wait, so that no list is copied as it grows.
func (r *run) expect(tokens int) {
	r.agenda = slices.Grow(r.agenda, tokens)
	r.drafts.made = slices.Grow(r.drafts.made, tokens)
	r.rows = slices.Grow(r.rows, tokens)
	r.commands = slices.Grow(r.commands, tokens)
}

func (r *run) nextKey() engine.Key {
	r.lastKey++
	return r.lastKey
}

// record adds a derived row about the token's element, or one next to it.
func (r *run) record(t *token, rowType, elementID string, attrs engine.Attrs) {
	if p := t.node.process; p != r.process {
		attrs = attrs.WithString(engine.InWorkflow, p.root.id)
	}
	r.rows = append(r.rows, engine.Row{Kind: engine.Derived, Type: rowType, ElementID: elementID, Attrs: attrs})
}

func (r *run) transition(t *token, to string, attrs engine.Attrs) {
	r.record(t, engine.StateTransition, t.node.id,
		attrs.WithString("state", to).WithFlag(engine.WholeLoop, t.node.each != nil).WithInt("instance", int64(t.turn)))
}

// end finishes the case. The root token stays, since it holds the variables.
func (r *run) end(status engine.Status, attrs engine.Attrs) {
	root := r.token(rootKey)
	r.empty(root)
	root.undo = nil
	r.mail = queues[envelope]{}
	r.status = status
	r.record(root, engine.CaseCompleted, root.node.id, attrs.WithString("status", string(status)))
}
