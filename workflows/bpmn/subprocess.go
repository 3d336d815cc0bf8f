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

func (subprocess) enter(r *run, t *token) {
	if !r.open(t) {
		return
	}
	if t.cause != nil {
		start := r.spawn(t, t.cause, nil)
		r.receive(start, engine.AttrsOf(t.payload))
		t.cause = nil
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

// open activates a scope, with its event subprocesses. It reports whether it could.
func (r *run) open(t *token) bool {
	if stop := r.subscribe(t, t.node.handlers, true); stop != nil {
		r.raise(t, stop)
		return false
	}
	r.activate(t, nil)
	return true
}

// process is the scope of a whole process. Being started is its start event's
// trigger; only with several to pick from does it wait for the first that occurs.
type process struct {
	alternatives []*node
}

func (p process) enter(r *run, t *token) {
	env := r.env(t)
	definition := t.node.process.Definition
	if err := extension.Defaults(definition, env, r.setter(t)); err != nil {
		r.raise(t, unevaluable(t.node, err))
		return
	}
	for _, input := range definition.Inputs {
		if value, _ := env.Variables.Lookup(input.Name); input.Required && value.Kind() == feel.KindNull && !r.isPool(t) {
			r.raise(t, &incident{missingInput, fmt.Sprintf("The called workflow %s needs the input %s. Set it, or map it in the call.", t.node.id, input.Name)})
			return
		}
	}
	if t.key != rootKey || len(p.alternatives) == 0 {
		subprocess{}.enter(r, t)
	} else if stop := r.subscribe(t, p.alternatives, false); stop != nil {
		r.raise(t, stop)
	} else if !r.open(t) {
		r.withdraw(t, func(h held) bool { return h.trigger != nil })
	}
}

func (process) proceed(r *run, t *token) {
	awaitsStart := slices.ContainsFunc(t.waits, func(h held) bool { return h.trigger != nil && h.trigger.event.parent == t.node })
	t.phase = inside
	if t.children.Len() == 0 && !awaitsStart {
		r.conclude(t)
	}
}

// callActivity runs another process as its only child.
type callActivity struct {
	callee *Process
	sealed bool // the callee sees only the call's input mappings
}

func (c callActivity) enter(r *run, t *token) {
	depth := 0
	for range r.outwards(t) {
		depth++
	}
	if depth > maxDepth {
		r.raise(t, &incident{stepLimit, fmt.Sprintf("Calls nest more than %d scopes deep at %s. Give the recursion a way out.", maxDepth, t.node.id)})
		return
	}
	r.activate(t, nil)
	r.spawn(t, c.callee.root, nil)
}

// collect takes the variables that the callee has set, less the defaults of its inputs.
//
//nolint:unparam // the signature is a collector's
func (c callActivity) collect(r *run, t, callee *token) *incident {
	r.receive(t, slices.DeleteFunc(attrsOf(callee.variables), func(entry feel.Entry) bool {
		_, owned := c.callee.own.Owners[entry.Name]
		return !owned && !t.node.keepsResults && c.callee.takes(entry.Name)
	}))
	return nil
}

// adHoc lets the agent start its activities, in any order and as often as it
// likes. With no completion condition, choosing the subprocess itself finishes it.
type adHoc struct {
	completion      *engine.Guard
	sequential      bool
	cancelRemaining bool
}

func (a adHoc) enter(r *run, t *token) {
	switch {
	case !r.open(t):
	case len(t.node.starts) == 0:
		r.leave(t)
	default:
		a.offer(r, t)
	}
}

func (a adHoc) resume(r *run, t *token, wait *engine.Wait) error {
	ids, err := r.picked(wait)
	if err != nil {
		return err
	}
	t.closed = slices.Contains(ids, t.node.id) // with others, it finishes once they have
	r.answered(t, wait)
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
	if a.completion != nil && !t.closed && isActivity(child.node.source) && r.met(t, a.completion) {
		t.closed = true
		if a.cancelRemaining {
			r.interruptChildren(t, child)
		}
	}
	return nil
}

func (a adHoc) proceed(r *run, t *token) {
	t.phase = inside
	if t.closed && t.busy() == 0 {
		r.conclude(t)
	} else {
		a.offer(r, t)
	}
}

// ownsItsID tells whether an inner ad-hoc subprocess is under way that is finished by its id.
// To offer that id as a start too would leave no way to finish it.
func (r *run) ownsItsID(scope *token, n *node) bool {
	if inner, ok := n.body().behaviour.(adHoc); !ok || inner.completion != nil {
		return false
	}
	for key := range scope.children.All() {
		if r.token(key).node == n {
			return true
		}
	}
	return false
}

// offer brings the scope's choice up to date.
func (a adHoc) offer(r *run, t *token) {
	idle := t.busy() == 0
	var options []engine.Option
	if !t.closed && (idle || !a.sequential) {
		for _, start := range t.node.starts {
			if !r.ownsItsID(t, start) {
				options = append(options, engine.Option{ID: start.id, Label: start.label()})
			}
		}
		if idle && a.completion == nil {
			options = append(options, engine.Option{ID: t.node.id, Label: "Finish " + t.node.label()})
		}
	}
	isChoice := func(h held) bool { return r.waits.Get(h.key).Kind == engine.WaitChoice }
	if i := slices.IndexFunc(t.waits, isChoice); i >= 0 {
		if current := r.waits.Get(t.waits[i].key); slices.Equal(current.Options, options) && current.Optional != idle {
			return
		}
	}
	r.withdraw(t, isChoice)
	if len(options) > 0 {
		r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: t.node.label(),
			Options: options, Many: !a.sequential, Grant: true, Optional: !idle}, held{})
	}
}
