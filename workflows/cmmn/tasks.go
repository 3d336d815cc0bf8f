package cmmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/guest"
)

// passing is a task that does not block: it completes as it starts.
type passing struct{}

func (passing) start(r *run, in *instance) { r.succeed(in) }

// agentTask is an activity for the agent.
type agentTask struct {
	inputs []engine.Assignment
}

func (t agentTask) start(r *run, in *instance) {
	sees := r.scope(in)
	own, err := assign(t.inputs, sees)
	var wait *engine.Wait
	sees.local = own.Value()
	if err == nil {
		wait, err = extension.Visit(in.node.activity, sees.env())
	}
	if err != nil {
		r.stallOn(in, err)
		return
	}
	wait.Inputs = extension.Inputs(r.model.Definition, sees)
	if len(own) > 0 {
		wait.Inputs.Value = append(engine.AttrsOf(wait.Inputs.Value), own...).Value()
	}
	if len(in.node.listeners[fault]) > 0 {
		wait.Catches = []string{engine.AnyError}
	}
	r.dispatch(in, wait)
}

func (agentTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type == engine.CheckResult {
		return extension.Checked(wait, r.event, r.set)
	}
	if r.event.Type != engine.CommandResult {
		return r.misfit(wait)
	}
	r.answered(in, wait)
	switch cause, isError := r.event.Failure(); {
	case !isError:
		r.setAll(r.event.Variables())
		r.succeed(in)
	case len(wait.Catches) == 0:
		return fmt.Errorf("%w: no sentry listens for a fault of %s, so it cannot end with an error", engine.ErrRejected, in.node.id)
	default:
		r.fail(in, cause, nil)
	}
	return nil
}

// assign evaluates mappings, and leaves out those that give null.
func assign(mappings []engine.Assignment, sees visible) (engine.Attrs, error) {
	var values engine.Attrs
	for _, m := range mappings {
		result, err := m.Value.Eval(sees.env())
		if err != nil {
			return nil, err
		}
		if result.Value.Kind() != feel.KindNull {
			values = values.With(m.Name, result.Value)
		}
	}
	return values, nil
}

// planPrefix starts the id of a checkpoint's option that plans a discretionary item.
const planPrefix = "plan" + verbSeparator

// humanTask is a checkpoint. The items of its planning table are options too,
// since an active checkpoint keeps the agent from choosing them.
type humanTask struct{}

func (humanTask) start(r *run, in *instance) {
	applies, err := extension.Holds(in.node.activity.Checkpoint.When, r.env(in))
	var wait *engine.Wait
	if applies && err == nil {
		wait, err = extension.Visit(in.node.activity, r.env(in))
	}
	switch {
	case err != nil:
		r.stallOn(in, err)
	case !applies:
		r.succeed(in, engine.Attrs{}.WithFlag(engine.StateSkipped, true))
	default:
		for _, item := range in.node.table {
			if r.applicable(r.instance(in.Parent), item) {
				wait.Options = append(wait.Options, engine.Option{ID: planPrefix + item.id, Label: "First: " + item.name})
			}
		}
		r.dispatch(in, wait)
	}
}

func (r *run) applicable(stage *instance, item *node) bool {
	return !slices.ContainsFunc(item.planning.rules, func(rule *condition) bool { return !r.holds(rule, r.scope(stage)) })
}

func (t humanTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.HumanGate {
		return r.misfit(wait)
	}
	r.answered(in, wait)
	option := r.event.Attrs.String("option")
	stage := r.instance(in.Parent)
	if id, plans := strings.CutPrefix(option, planPrefix); plans && wait.Offers(option) && r.itemOf(stage, id) != nil {
		// The options were made when the question was, and the case may have moved since.
		if item := r.itemOf(stage, id); stage.slots.get(number(item.index)).Offer != 0 {
			r.plan(stage, item)
		}
		t.start(r, in)
		return nil
	}
	if err := extension.Answered(wait, r.event, r.env(in), r.set); err != nil {
		return err
	}
	r.succeed(in)
	return nil
}

// exchange is how a task maps variables into what it calls, and back.
type exchange struct {
	inputs, outputs []engine.Assignment
	keepsAll        bool // all results are taken, beside the mapped ones
}

// receive sets the case's variables from a task's results, and completes the task.
func (x exchange) receive(r *run, in *instance, results engine.Attrs, readable feel.Value) {
	sees := r.scope(in)
	sees.local = readable
	mapped, err := assign(x.outputs, sees)
	if err != nil {
		r.stallOn(in, err)
		return
	}
	if x.keepsAll || len(x.outputs) == 0 {
		r.setAll(results)
	}
	r.setAll(mapped)
	r.succeed(in)
}

// decisionTask evaluates a decision.
type decisionTask struct {
	exchange
	decision *extension.Decision
}

func (t decisionTask) start(r *run, in *instance) {
	sees := r.scope(in)
	own, err := assign(t.inputs, sees)
	if err != nil {
		r.stallOn(in, err)
		return
	}
	sees.local = own.Value()
	value, attrs, err := t.decision.Evaluate(sees.env())
	if err != nil {
		r.stall(in, &incident{decisionFailed, fmt.Sprintf("The decision of %s failed: %v.", in.node.id, err)})
		return
	}
	r.record(engine.DecisionEvaluated, in.node.id, attrs)
	result := engine.Attrs{}.With(t.decision.Result, value)
	readable := engine.AttrsOf(value)
	for _, output := range t.outputs { // a decision with one output gives its bare value
		if names := output.Value.Variables(); len(names) == 1 && value.Kind() != feel.KindContext {
			readable = readable.With(names[0], value)
		}
	}
	t.receive(r, in, result, append(readable, result...).Value())
}

// callTask runs a process or a case.
type callTask struct {
	exchange
	workflow *guest.Workflow
	blocking bool
}

func (t callTask) start(r *run, in *instance) {
	if in.callee != nil {
		in.callee = in.callee.Show(r.event, calling{r, in})
		r.shareChangeWith(in) // it may have been measured while the task was suspended
		return
	}
	carrier := in
	mapped, err := assign(t.inputs, r.scope(in))
	if err == nil {
		if !t.blocking && !in.Detached {
			carrier = r.detach(in.node)
		}
		provided := guest.Provided{NotesFolder: r.given.get(engine.NotesFolder), Change: r.given.get(engine.Change)}
		carrier.callee, err = guest.Start(t.workflow, engine.AttrsOf(r.Variables()), mapped, provided, r.event, calling{r, carrier})
	}
	if err != nil {
		if carrier != in {
			r.stop(carrier, exit)
		}
		r.stall(in, &incident{callFailed, fmt.Sprintf("%s cannot make its call: %v. Set it, or map it in the task.", in.node.id, err)})
		return
	}
	r.returned(carrier)
	if carrier != in {
		r.succeed(in)
	}
}

// detach makes the instance that carries a non-blocking call. It lies in the case
// plan model and keeps that from completing: the call has no session of its own to outlive it in.
func (r *run) detach(n *node) *instance {
	carrier := &instance{node: n, life: life{Key: r.nextKey(), Parent: rootKey, Entered: true, Detached: true}}
	r.keep(carrier)
	r.instance(rootKey).children.set(childKey(carrier), struct{}{})
	r.reweigh(carrier, func() { carrier.Phase = active })
	return carrier
}

// forward gives the event to the workflow that an instance has called.
func (r *run) forward(in *instance, wait *engine.Wait) (err error) {
	in.callee, err = in.callee.Apply(r.event, wait, calling{r, in})
	if err == nil {
		r.returned(in)
	}
	return err
}

// returned ends a task once the workflow that it called has ended.
func (r *run) returned(in *instance) {
	switch callee := in.callee; {
	case callee.State().Status() == engine.Running:
	case in.Detached:
		r.stop(in, complete)
	case callee.State().Status() == engine.Failed:
		cause := callee.Failure()
		cause.Code = cmp.Or(cause.Code, callFailed)
		r.fail(in, cause, &incident{callFailed, fmt.Sprintf(
			"The workflow that %s called failed with %s, and no sentry takes that up. Resolving this calls it again.", in.node.id, cause.Code)})
	default:
		in.node.behaviour.(callTask).receive(r, in, callee.Results(), callee.State().Variables())
	}
}

// calling is a run as the called workflow sees it.
type calling struct {
	run *run
	in  *instance
}

func (c calling) Await(wait *engine.Wait) engine.Key { return c.run.await(c.in, wait) }

func (c calling) Record(row engine.Row) { c.run.rows = append(c.run.rows, row) }

func (c calling) Release(key engine.Key, withdrawn bool) {
	if withdrawn {
		c.run.withdraw(key)
	} else {
		c.run.waits = c.run.waits.Without(c.run.waits.Get(key))
	}
}
