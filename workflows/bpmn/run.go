package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// run holds the work of applying one event: a private copy of the state, the queues of pending
// work, and the commands and rows produced so far.
type run struct {
	state
	event             engine.Event
	agenda            []engine.Key // tokens that can move, first in first out
	conditionsToCheck []engine.Key // conditional waits whose variables have changed
	joinsToCheck      []engine.Key // scopes in which an inclusive join may be ready
	feelSteps         int          // FEEL steps so far
	copies            tokenCopies
	commands          []engine.Command
	rows              []engine.Row
}

// Advance applies an event to a case of this process.
func (p *Process) Advance(before engine.State, event engine.Event) (engine.Step, error) {
	r := &run{event: event, rows: make([]engine.Row, 0, 2)}
	var err error
	current, _ := before.(*state)
	switch {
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
	r.runUntilIdle()
	return engine.Step{State: r.commit(), Commands: r.commands, Rows: r.rows}, nil
}

// start creates the root token of a new case, with the event's variables.
func (r *run) start() {
	root := r.spawn(nil, r.process.root, nil)
	if folder := engine.StartOf(r.event.Attrs).NotesFolder; folder != "" {
		r.builtins = r.builtins.with(engine.NotesFolder, feel.String(folder))
	}
	r.updateChange()
	r.setVariables(root, r.event.Variables())
}

// apply applies the event to a running case. It leaves the tokens that can now move on the agenda.
func (r *run) apply() error {
	switch {
	case r.event.Type == engine.CaseCancelled:
		r.endCase(engine.Terminated, nil)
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

// applyToWait passes the event to the called case, incident, subscription, choice or behaviour that
// owns the wait.
func (r *run) applyToWait(wait *engine.Wait) error {
	if done, err := r.forwardToCases(wait); done {
		return err
	}
	t := r.mutableToken(wait.Owner)
	resumer, resumes := t.node.behaviour.(resumer)
	switch {
	case wait.Kind == engine.WaitIncident:
		return r.resolveIncident(t, wait)
	case t.findWait(wait.Key).trigger != nil:
		return r.applyToSubscription(t, wait)
	case t.phase == routing:
		return r.applyChoice(t, wait)
	case resumes:
		return resumer.resume(r, t, wait)
	}
	return r.rejectWrongType(wait)
}

// rejectWrongType returns the error for an event whose type cannot end the wait.
func (r *run) rejectWrongType(wait *engine.Wait) error { return engine.RejectWrongType(r.event, wait) }

// runUntilIdle moves tokens until all of them wait or the case ends. An inclusive join depends on
// where all the other tokens are, so it is checked only when nothing else can move.
func (r *run) runUntilIdle() {
	for steps := 0; r.status == engine.Running; {
		switch {
		case len(r.conditionsToCheck) > 0:
			r.recheckCondition(pop(&r.conditionsToCheck))
		case len(r.agenda) > 0:
			t := r.mutableToken(pop(&r.agenda))
			r.step(t, steps+len(r.agenda) >= engine.StepLimit)
			steps++
		case len(r.joinsToCheck) > 0:
			r.tryInclusiveJoins(r.mutableToken(pop(&r.joinsToCheck)))
		case r.waits.Empty():
			r.raiseDeadlock(r.mutableToken(rootKey))
			return
		default:
			return
		}
	}
}

// pop removes and returns the first key of a queue.
func pop(queue *[]engine.Key) engine.Key {
	key := (*queue)[0]
	*queue = (*queue)[1:]
	return key
}

// reserve grows the run's slices for many tokens that are about to start and wait, so that they are
// not copied repeatedly.
func (r *run) reserve(tokens int) {
	r.agenda = slices.Grow(r.agenda, tokens)
	r.copies.created = slices.Grow(r.copies.created, tokens)
	r.rows = slices.Grow(r.rows, tokens)
	r.commands = slices.Grow(r.commands, tokens)
}

func (r *run) nextKey() engine.Key {
	r.lastKey++
	return r.lastKey
}

// record adds a derived row about an element of the token's process. It marks the row if that is
// not the case's top-level process.
func (r *run) record(t *token, rowType, elementID string, attrs engine.Attrs) {
	if p := t.node.process; p != r.process {
		attrs = attrs.WithString(engine.InWorkflow, p.root.id)
	}
	r.rows = append(r.rows, engine.Row{Kind: engine.Derived, Type: rowType, ElementID: elementID, Attrs: attrs})
}

// recordTransition adds the row that says that the token's element has entered a state.
func (r *run) recordTransition(t *token, to string, attrs engine.Attrs) {
	r.record(t, engine.StateTransition, t.node.id,
		attrs.WithString("state", to).WithFlag(engine.WholeLoop, t.node.loopBody != nil).WithInt("instance", int64(t.iteration)))
}

// endCase ends the case with a status. The root token stays, because it holds the variables.
func (r *run) endCase(status engine.Status, attrs engine.Attrs) {
	root := r.mutableToken(rootKey)
	r.cancelContents(root)
	root.compensations = nil
	r.buffered = queues[envelope]{}
	r.status = status
	r.record(root, engine.CaseCompleted, root.node.id, attrs.WithString("status", string(status)))
}
