package cmmn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// nonBlockingTask completes as soon as it starts.
type nonBlockingTask struct{}

func (nonBlockingTask) start(r *run, in *instance) { r.succeed(in) }

// agentTask is an activity for the agent.
type agentTask struct {
	inputs []engine.Assignment
}

// start opens the activity, with its input mappings as local variables.
func (t agentTask) start(r *run, in *instance) {
	scope := r.variablesAt(in)
	locals, err := evaluateMappings(t.inputs, scope)
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	scope.local = locals.Value()
	wait, err := extension.NewActivityWait(in.node.activity, scope.env())
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	wait.Inputs = extension.Inputs(r.model.Definition, scope)
	if len(locals) > 0 {
		wait.Inputs.Value = append(engine.AttrsOf(wait.Inputs.Value), locals...).Value()
	}
	if len(in.node.listeners[fault]) > 0 {
		wait.Catches = []string{engine.AnyError}
	}
	r.dispatch(in, wait)
}

// resume stores a check's verdict, or ends the activity with its outputs or its error. It rejects
// an error unless a sentry listens for the task's fault.
func (agentTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type == engine.CheckResult {
		return extension.ApplyCheckResult(wait, r.event, r.setVariable)
	}
	if r.event.Type != engine.CommandResult {
		return r.rejectWrongType(wait)
	}
	r.removeWait(in, wait)
	cause, isError := r.event.Failure()
	switch {
	case !isError:
		r.setVariables(r.event.Variables())
		r.succeed(in)
	case len(wait.Catches) == 0:
		return fmt.Errorf("%w: no sentry listens for a fault of %s, so it cannot end with an error", engine.ErrRejected, in.node.id)
	default:
		r.fail(in, cause, nil)
	}
	return nil
}

// evaluateMappings returns the values of the mappings, without those that are null.
func evaluateMappings(mappings []engine.Assignment, scope visibleVariables) (engine.Attrs, error) {
	var values engine.Attrs
	for _, m := range mappings {
		result, err := m.Value.Eval(scope.env())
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

// humanTask is a checkpoint. The items of its planning table are added to its options, because the
// agent cannot choose them while a checkpoint is open.
type humanTask struct{}

// start opens the checkpoint, or skips it if its `when` is false.
func (humanTask) start(r *run, in *instance) {
	applies, err := extension.Applies(in.node.activity.Checkpoint.When, r.env(in))
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	if !applies {
		r.succeed(in, engine.Attrs{}.WithFlag(engine.StateSkipped, true))
		return
	}
	wait, err := extension.NewActivityWait(in.node.activity, r.env(in))
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	for _, item := range in.node.planningTable {
		if r.isApplicable(r.instance(in.Parent), item) {
			wait.Options = append(wait.Options, engine.Option{ID: planPrefix + item.id, Label: "First: " + item.name})
		}
	}
	r.dispatch(in, wait)
}

// isApplicable reports whether all of a discretionary item's applicability rules hold.
func (r *run) isApplicable(stage *instance, item *node) bool {
	return !slices.ContainsFunc(item.planning.rules, func(rule *condition) bool { return !r.holds(rule, r.variablesAt(stage)) })
}

// resume completes the checkpoint with the answer. If the answer plans an item, it asks the
// question again.
func (t humanTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.HumanGate {
		return r.rejectWrongType(wait)
	}
	r.removeWait(in, wait)
	option := engine.AnswerOf(r.event.Attrs).Option
	stage := r.instance(in.Parent)
	if id, plans := strings.CutPrefix(option, planPrefix); plans && wait.Offers(option) && r.findDiscretionary(stage, id) != nil {
		// The options date from when the question was asked, so check that the item is still on offer.
		if item := r.findDiscretionary(stage, id); stage.slots.get(intKey(item.index)).Offer != 0 {
			r.plan(stage, item)
		}
		t.start(r, in)
		return nil
	}
	if err := extension.ApplyAnswer(wait, r.event, r.env(in), r.setVariable); err != nil {
		return err
	}
	r.succeed(in)
	return nil
}

// taskMappings says how a task maps variables into what it calls, and back.
type taskMappings struct {
	inputs, outputs []engine.Assignment
	keepsAll        bool // all results are kept, as well as the mapped ones
}

// completeWithResults sets the case's variables from a task's results, and completes the task. The
// output mappings are evaluated with the entries of readable in scope.
func (x taskMappings) completeWithResults(r *run, in *instance, results engine.Attrs, readable feel.Value) {
	scope := r.variablesAt(in)
	scope.local = readable
	mapped, err := evaluateMappings(x.outputs, scope)
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	if x.keepsAll || len(x.outputs) == 0 {
		r.setVariables(results)
	}
	r.setVariables(mapped)
	r.succeed(in)
}

// decisionTask evaluates a decision.
type decisionTask struct {
	taskMappings
	decision *extension.Decision
}

// start evaluates the decision with the task's inputs, records it, and completes the task with its
// value.
func (t decisionTask) start(r *run, in *instance) {
	scope := r.variablesAt(in)
	locals, err := evaluateMappings(t.inputs, scope)
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	scope.local = locals.Value()
	value, attrs, err := t.decision.Evaluate(scope.env())
	if err != nil {
		r.failWithIncident(in, &incident{codeDecisionFailed, fmt.Sprintf("The decision of %s failed: %v.", in.node.id, err)})
		return
	}
	r.record(engine.DecisionEvaluated, in.node.id, attrs)
	result := engine.Attrs{}.With(t.decision.Result, value)
	readable := engine.AttrsOf(value)
	for _, output := range t.outputs { // a decision with one output returns a bare value, not a context
		if names := output.Value.Variables(); len(names) == 1 && value.Kind() != feel.KindContext {
			readable = readable.With(names[0], value)
		}
	}
	t.completeWithResults(r, in, result, append(readable, result...).Value())
}
