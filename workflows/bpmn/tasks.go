package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

// agentTask is an activity for the agent.
type agentTask struct{}

func (agentTask) enter(r *run, t *token) { r.dispatch(t) }

func (agentTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type == engine.CheckResult {
		return extension.Checked(wait, r.event, r.setter(t))
	}
	if r.event.Type != engine.CommandResult {
		return r.misfit(wait)
	}
	r.answered(t, wait)
	if failure, failed := r.event.Failure(); failed {
		if !r.throw(t, failure) {
			return fmt.Errorf("%w: no error boundary around %s catches %q", engine.ErrRejected, t.node.id, failure.Code)
		}
		return nil
	}
	r.receive(t, r.event.Variables())
	r.leave(t)
	return nil
}

// userTask is a checkpoint.
type userTask struct{}

func (userTask) enter(r *run, t *token) {
	switch applies, err := extension.Holds(t.node.activity.Checkpoint.When, r.env(t)); {
	case err != nil:
		r.raise(t, unevaluable(t.node, err))
	case applies:
		r.dispatch(t)
	default:
		r.withdraw(t, nil)
		r.depart(t, engine.StateSkipped)
	}
}

func (userTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type != engine.HumanGate {
		return r.misfit(wait)
	}
	if err := extension.Answered(wait, r.event, r.env(t), r.setter(t)); err != nil {
		return err
	}
	t.payload = r.event.Attrs.Get("option")
	r.answered(t, wait)
	r.leave(t)
	return nil
}

// dispatch hands an activity or a checkpoint to the world.
func (r *run) dispatch(t *token) {
	wait, err := extension.Visit(t.node.activity, r.env(t))
	if err != nil {
		r.raise(t, unevaluable(t.node, err))
		return
	}
	if wait.Kind == engine.WaitActivity {
		wait.Inputs, wait.Catches = r.inputs(t), r.catches(t)
	}
	t.phase = inside
	r.await(t, wait, held{})
}

// scriptTask evaluates FEEL. With no result variable, each entry of a context that it gives sets a variable.
type scriptTask struct {
	script *feel.Expression
	result string
}

func (s scriptTask) enter(r *run, t *token) {
	result, err := s.script.Eval(r.env(t))
	if err != nil {
		r.raise(t, unevaluable(t.node, err))
		return
	}
	r.yield(t, s.result, result.Value)
}

func (r *run) yield(t *token, variable string, value feel.Value) {
	if variable == "" {
		r.receive(t, engine.AttrsOf(value))
	} else {
		r.receive(t, engine.Attrs{}.With(variable, value))
	}
	r.leave(t)
}

// ruleTask evaluates a decision.
type ruleTask struct {
	decision *extension.Decision
}

func (d ruleTask) enter(r *run, t *token) {
	value, attrs, err := d.decision.Evaluate(r.env(t))
	if err != nil {
		r.raise(t, &incident{decisionFailed, fmt.Sprintf("The decision of %s failed: %v.", t.node.id, err)})
		return
	}
	r.record(t, engine.DecisionEvaluated, t.node.id, attrs)
	r.yield(t, d.decision.Result, value)
}
