package bpmn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/guest"
)

// caseCall is a call activity that runs a CMMN case. The case's waits are the token's.
type caseCall struct {
	workflow *guest.Workflow
	sealed   bool // the case sees only the call's input mappings
}

// readCaseCall binds a call activity to a case, and reports whether there is one of that id.
func (r *reader) readCaseCall(n *node, id string) bool {
	workflow, problems := r.linker.library.Case(id)
	r.Problems = append(r.Problems, problems...)
	if workflow == nil {
		n.behaviour = passing{}
		return len(problems) > 0
	}
	r.Of(n.source)
	options := extensionOf(n.source, extension.Zeebe, "calledElement")
	n.behaviour = caseCall{workflow, isFalse(options.Attr("propagateAllParentVariables"))}
	n.keepsResults = isFalse(options.Attr("propagateAllChildVariables"))
	r.process.cases = append(r.process.cases, workflow)
	return true
}

func (c caseCall) enter(r *run, t *token) {
	var inherited engine.Attrs
	for at := range r.outwards(r.peek(t.parent)) {
		for name := range at.variables.all() {
			if value, seen := (visible{r, t}).Lookup(name); seen && !c.sealed {
				inherited = inherited.With(name, value)
			}
		}
	}
	folder, _ := r.given.get(engine.NotesFolder)
	change, _ := r.given.get(engine.Change)
	first := len(r.rows)
	r.transition(t, engine.StateActive, nil)
	callee, err := guest.Start(c.workflow, inherited, attrsOf(t.variables), guest.Provided{NotesFolder: folder, Change: change}, r.event, hosting{r, t})
	if err != nil {
		r.rows = r.rows[:first]
		r.raise(t, &incident{missingInput, fmt.Sprintf("The called case cannot start: %v. Set it, or map it in the call.", err)})
		return
	}
	t.phase = inside
	t.callee = callee
	r.returnFromCase(t)
}

// returnFromCase goes on once the case has ended: by completing, or by an exit criterion of its own.
func (r *run) returnFromCase(t *token) {
	if callee := t.callee; callee.State().Status() != engine.Running {
		t.callee = nil
		r.receive(t, callee.Results())
		r.conclude(t)
	}
}

// offerToCases gives the event to the called case whose wait it names, and a signal to all that wait for it.
// It reports whether that is all there is to do.
func (r *run) offerToCases(wait *engine.Wait) (done bool, err error) {
	if wait.Kind != engine.WaitSignal || r.event.Type != engine.SignalReceived {
		done = r.peek(wait.Owner).callee.Has(wait.Key)
		if done {
			err = r.forward(wait)
		}
		return done, err
	}
	for other := range r.waits.Of(engine.WaitSignal) {
		if other.Name == wait.Name && r.waits.Get(other.Key) != nil && r.peek(other.Owner).callee.Has(other.Key) {
			done = true
			err = cmp.Or(err, r.forward(other))
		}
	}
	if done {
		r.broadcast(wait.Name, r.event.Variables())
	}
	return done, err
}

func (r *run) forward(wait *engine.Wait) (err error) {
	t := r.token(wait.Owner)
	t.callee, err = t.callee.Apply(r.event, wait, hosting{r, t})
	if err == nil {
		r.returnFromCase(t)
	}
	return err
}

// whyNotInCases asks the cases that are being called.
func (s *state) whyNotInCases(id string) string {
	for _, t := range s.tokens.All() {
		if reason := t.callee.WhyUnavailable(id); reason != "" {
			return reason
		}
	}
	return ""
}

// hosting is a run as a called case sees it.
type hosting struct {
	run   *run
	token *token
}

func (h hosting) Await(wait *engine.Wait) engine.Key {
	r := h.run
	t := h.token
	wait.Key = r.nextKey()
	wait.Owner = t.key
	t.waits = append(slices.Clip(t.waits), held{key: wait.Key})
	r.waits = r.waits.With(wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	return wait.Key
}

func (h hosting) Release(key engine.Key, withdrawn bool) {
	if withdrawn {
		h.run.withdraw(h.token, func(own held) bool { return own.key == key })
	} else {
		h.run.answered(h.token, h.run.waits.Get(key))
	}
}

func (h hosting) Record(row engine.Row) { h.run.rows = append(h.run.rows, row) }

func (r *restorer) callee(t *token, saved savedToken) {
	if call, calls := t.node.behaviour.(caseCall); saved.Callee != nil && r.need(calls, saved.Element) {
		var err error
		t.callee, err = guest.Restore(call.workflow, saved.Callee)
		r.fault = cmp.Or(r.fault, err)
	}
}
