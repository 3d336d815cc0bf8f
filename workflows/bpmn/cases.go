package bpmn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/subworkflow"
)

// caseCall is the behaviour of a call activity that runs a CMMN case. The calling token holds the
// case's waits.
type caseCall struct {
	workflow *subworkflow.Workflow
	isolated bool // the case sees only the call's input mappings
}

// readCaseCall binds a call activity to the CMMN case with that id, and reports whether such a case
// exists.
func (r *reader) readCaseCall(n *node, id string) bool {
	workflow, problems := r.linker.library.Case(id)
	r.Problems = append(r.Problems, problems...)
	if workflow == nil {
		n.behaviour = passThrough{}
		return len(problems) > 0
	}
	r.Extensions(n.source)
	options := findExtension(n.source, extension.Zeebe, "calledElement")
	n.behaviour = caseCall{workflow: workflow, isolated: isFalse(options.Attr("propagateAllParentVariables"))}
	n.keepsResultsLocal = isFalse(options.Attr("propagateAllChildVariables"))
	r.process.cases = append(r.process.cases, workflow)
	return true
}

// enter starts the case with the variables that the token can see. If the case cannot start, it
// discards the rows added meanwhile and raises an incident.
func (c caseCall) enter(r *run, t *token) {
	var inherited engine.Attrs
	for at := range r.selfAndAncestors(r.peekToken(t.parent)) {
		for name := range at.variables.all() {
			if value, ok := (visibleVariables{r, t}).Lookup(name); ok && !c.isolated {
				inherited = inherited.With(name, value)
			}
		}
	}
	folder, _ := r.builtins.get(engine.NotesFolder)
	change, _ := r.builtins.get(engine.Change)
	rowCount := len(r.rows)
	r.recordTransition(t, engine.StateActive, nil)
	callee, err := subworkflow.Start(c.workflow, inherited, attrsOf(t.variables), subworkflow.Builtins{NotesFolder: folder, Change: change}, r.event, caseCaller{r, t})
	if err != nil {
		r.rows = r.rows[:rowCount]
		r.raise(t, &incident{codeMissingInput, fmt.Sprintf("The called case cannot start: %v. Set it, or map it in the call.", err)})
		return
	}
	t.phase = inside
	t.callee = callee
	r.returnFromCase(t)
}

// returnFromCase completes the call activity if the called case has ended, whether it completed or
// an exit criterion terminated it.
func (r *run) returnFromCase(t *token) {
	if callee := t.callee; callee.State().Status() != engine.Running {
		t.callee = nil
		r.storeResults(t, callee.Results())
		r.completeLater(t)
	}
}

// forwardToCases forwards the event to the called case that owns the wait, or a signal to every
// called case that waits for it. It reports whether the event has been handled.
func (r *run) forwardToCases(wait *engine.Wait) (handled bool, err error) {
	if wait.Kind != engine.WaitSignal || r.event.Type != engine.SignalReceived {
		if !r.peekToken(wait.Owner).callee.Has(wait.Key) {
			return false, nil
		}
		return true, r.forward(wait)
	}
	for other := range r.waits.Of(engine.WaitSignal) {
		if other.Name == wait.Name && r.waits.Get(other.Key) != nil && r.peekToken(other.Owner).callee.Has(other.Key) {
			handled = true
			if forwardErr := r.forward(other); err == nil {
				err = forwardErr
			}
		}
	}
	if handled {
		r.broadcast(wait.Name, r.event.Variables())
	}
	return handled, err
}

// forward applies the event to the called case that owns the wait.
func (r *run) forward(wait *engine.Wait) error {
	t := r.mutableToken(wait.Owner)
	callee, err := t.callee.Apply(r.event, wait, caseCaller{r, t})
	t.callee = callee
	if err != nil {
		return err
	}
	r.returnFromCase(t)
	return nil
}

// whyUnavailableInCases returns the first explanation that a called case has for the id, or "".
func (s *state) whyUnavailableInCases(id string) string {
	for _, t := range s.tokens.All() {
		if reason := t.callee.WhyUnavailable(id); reason != "" {
			return reason
		}
	}
	return ""
}

// caseCaller implements [subworkflow.Caller] for the token that called a case.
type caseCaller struct {
	run   *run
	token *token
}

func (h caseCaller) Await(wait *engine.Wait) engine.Key {
	r := h.run
	t := h.token
	wait.Key = r.nextKey()
	wait.Owner = t.key
	t.waits = append(slices.Clip(t.waits), tokenWait{key: wait.Key})
	r.waits = r.waits.With(wait)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	return wait.Key
}

func (h caseCaller) Release(key engine.Key, withdrawn bool) {
	if withdrawn {
		h.run.withdraw(h.token, func(h tokenWait) bool { return h.key == key })
	} else {
		h.run.removeWait(h.token, h.run.waits.Get(key))
	}
}

func (h caseCaller) Record(row engine.Row) { h.run.rows = append(h.run.rows, row) }

// restoreCallee restores the CMMN case that a token has called, if any.
func (r *restorer) restoreCallee(t *token, saved savedToken) {
	if saved.Callee == nil {
		return
	}
	call, isCaseCall := t.node.behaviour.(caseCall)
	if !r.require(isCaseCall, saved.Element) {
		return
	}
	var err error
	t.callee, err = subworkflow.Restore(call.workflow, saved.Callee)
	r.err = cmp.Or(r.err, err)
}
