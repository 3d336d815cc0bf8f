package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// maxDepth is how many scopes may enclose a call. Only recursion gets there.
const maxDepth = 250

// subprocess is an embedded subprocess, an event subprocess or a transaction. It completes when its last token is gone.
type subprocess struct{}

// enter opens the scope, and starts a token at the start event that triggered it, or else at each
// start node.
func (subprocess) enter(r *run, t *token) {
	if !r.openScope(t) {
		return
	}
	if t.startEvent != nil {
		start := r.spawn(t, t.startEvent, nil)
		r.storeResults(start, engine.AttrsOf(t.payload))
		t.startEvent = nil
		t.payload = feel.Value{}
		return
	}
	for _, start := range t.node.starts {
		r.spawn(t, start, nil)
	}
	if len(t.node.starts) == 0 {
		r.leave(t)
	}
}

// openScope activates a scope and subscribes to its event subprocesses. It returns false if that
// raised an incident.
func (r *run) openScope(t *token) bool {
	if stop := r.subscribe(t, t.node.eventSubprocessStarts, true); stop != nil {
		r.raise(t, stop)
		return false
	}
	r.activate(t, nil)
	return true
}

// processScope is the behaviour of a process's root node. Starting the process counts as the
// trigger of its start event. Only if it has several alternative start events does it wait for the
// first to occur.
type processScope struct {
	alternatives []*node
}

// enter applies the defaults of the inputs, checks a called process's required inputs, and starts
// the process.
func (p processScope) enter(r *run, t *token) {
	env := r.env(t)
	definition := t.node.process.Definition
	if err := extension.ApplyDefaults(definition, env, r.setter(t)); err != nil {
		r.raise(t, expressionIncident(t.node, err))
		return
	}
	for _, input := range definition.Inputs {
		if value, _ := env.Variables.Lookup(input.Name); input.Required && value.Kind() == feel.KindNull && !r.isPool(t) {
			r.raise(t, &incident{codeMissingInput, fmt.Sprintf("The called workflow %s needs the input %s. Set it, or map it in the call.", t.node.id, input.Name)})
			return
		}
	}
	if t.key != rootKey || len(p.alternatives) == 0 {
		subprocess{}.enter(r, t)
		return
	}
	if stop := r.subscribe(t, p.alternatives, false); stop != nil {
		r.raise(t, stop)
		return
	}
	if !r.openScope(t) { // the retry subscribes again
		r.withdraw(t, func(h tokenWait) bool { return h.trigger != nil })
	}
}

// proceed completes the process once it has no tokens and waits for no start event.
func (processScope) proceed(r *run, t *token) {
	awaitsStart := slices.ContainsFunc(t.waits, func(h tokenWait) bool { return h.trigger != nil && h.trigger.event.parent == t.node })
	t.phase = inside
	if t.children.Len() == 0 && !awaitsStart {
		r.completeLater(t)
	}
}

// callActivity runs another process as its only child.
type callActivity struct {
	callee   *Process
	isolated bool // the callee sees only the call's input mappings
}

// enter starts the called process, unless calls are nested too deeply.
func (c callActivity) enter(r *run, t *token) {
	depth := 0
	for range r.selfAndAncestors(t) {
		depth++
	}
	if depth > maxDepth {
		r.raise(t, &incident{codeStepLimit, fmt.Sprintf("Calls nest more than %d scopes deep at %s. Give the recursion a way out.", maxDepth, t.node.id)})
		return
	}
	r.activate(t, nil)
	r.spawn(t, c.callee.root, nil)
}

// collect takes the variables that the called process has set, without the defaults of its inputs.
//
//nolint:unparam // the signature is a collector's
func (c callActivity) collect(r *run, t, callee *token) *incident {
	r.storeResults(t, slices.DeleteFunc(attrsOf(callee.variables), func(entry feel.Entry) bool {
		_, owned := c.callee.declared.Owners[entry.Name]
		return !owned && !t.node.keepsResultsLocal && c.callee.hasInput(entry.Name)
	}))
	return nil
}

// adHoc is the behaviour of an ad-hoc subprocess. The agent starts its activities in any order, as
// often as it likes. If there is no completion condition, the agent finishes it by choosing the
// subprocess's id.
type adHoc struct {
	completion      *engine.Guard
	sequential      bool
	cancelRemaining bool
}

// enter opens the scope and offers its activities. An empty one completes at once.
func (a adHoc) enter(r *run, t *token) {
	if !r.openScope(t) {
		return
	}
	if len(t.node.starts) == 0 {
		r.leave(t)
		return
	}
	a.updateChoice(r, t)
}

// resume starts the activities that the agent has picked.
func (a adHoc) resume(r *run, t *token, wait *engine.Wait) error {
	ids, err := r.pickedOptions(wait)
	if err != nil {
		return err
	}
	t.closed = slices.Contains(ids, t.node.id) // if activities are picked too, it finishes after them
	r.removeWait(t, wait)
	for _, start := range t.node.starts {
		if slices.Contains(ids, start.id) {
			r.spawn(t, start, nil)
		}
	}
	a.proceed(r, t)
	return nil
}

// collect evaluates the completion condition each time that an activity has completed.
//
//nolint:unparam // the signature is a collector's
func (a adHoc) collect(r *run, t, child *token) *incident {
	if a.completion != nil && !t.closed && isActivity(child.node.source) && r.conditionHolds(t, a.completion) {
		t.closed = true
		if a.cancelRemaining {
			r.interruptChildren(t, child)
		}
	}
	return nil
}

func (a adHoc) proceed(r *run, t *token) {
	t.phase = inside
	if t.closed && t.activeChildren() == 0 {
		r.completeLater(t)
	} else {
		a.updateChoice(r, t)
	}
}

// isFinishedByID reports whether n is a running inner ad-hoc subprocess that the agent finishes by
// choosing its id. Offering the same id to start it again would leave no way to finish it.
func (r *run) isFinishedByID(scope *token, n *node) bool {
	if inner, ok := n.body().behaviour.(adHoc); !ok || inner.completion != nil {
		return false
	}
	for key := range scope.children.All() {
		if r.mutableToken(key).node == n {
			return true
		}
	}
	return false
}

// updateChoice replaces the scope's choice if the available options have changed.
func (a adHoc) updateChoice(r *run, t *token) {
	idle := t.activeChildren() == 0
	var options []engine.Option
	if !t.closed && (idle || !a.sequential) {
		for _, start := range t.node.starts {
			if !r.isFinishedByID(t, start) {
				options = append(options, engine.Option{ID: start.id, Label: start.label()})
			}
		}
		if idle && a.completion == nil {
			options = append(options, engine.Option{ID: t.node.id, Label: "Finish " + t.node.label()})
		}
	}
	isChoice := func(h tokenWait) bool { return r.waits.Get(h.key).Kind == engine.WaitChoice }
	if i := slices.IndexFunc(t.waits, isChoice); i >= 0 {
		if current := r.waits.Get(t.waits[i].key); slices.Equal(current.Options, options) && current.Optional != idle {
			return
		}
	}
	r.withdraw(t, isChoice)
	if len(options) > 0 {
		r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: t.node.label(),
			Options: options, Many: !a.sequential, Grant: true, Optional: !idle}, tokenWait{})
	}
}
