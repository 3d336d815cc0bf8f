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

// resume stores a check's verdict, or ends the activity with its outputs or its error. It rejects
// an error that nothing catches.
func (agentTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type == engine.CheckResult {
		return extension.ApplyCheckResult(wait, r.event, r.setter(t))
	}
	if r.event.Type != engine.CommandResult {
		return r.rejectWrongType(wait)
	}
	r.removeWait(t, wait)
	if failure, failed := r.event.Failure(); failed {
		if !r.throwError(t, failure) {
			return fmt.Errorf("%w: no error boundary around %s catches %q", engine.ErrRejected, t.node.id, failure.Code)
		}
		return nil
	}
	r.storeResults(t, r.event.Variables())
	r.leave(t)
	return nil
}

// userTask is a checkpoint.
type userTask struct{}

// enter opens the checkpoint, or skips it if its `when` is false.
func (userTask) enter(r *run, t *token) {
	applies, err := extension.Applies(t.node.activity.Checkpoint.When, r.env(t))
	switch {
	case err != nil:
		r.raise(t, expressionIncident(t.node, err))
	case applies:
		r.dispatch(t)
	default:
		r.withdraw(t, nil)
		r.routeToken(t, engine.StateSkipped)
	}
}

// resume sets the variables of the answer, and completes the checkpoint.
func (userTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type != engine.HumanGate {
		return r.rejectWrongType(wait)
	}
	if err := extension.ApplyAnswer(wait, r.event, r.env(t), r.setter(t)); err != nil {
		return err
	}
	t.payload = feel.String(engine.AnswerOf(r.event.Attrs).Option)
	r.removeWait(t, wait)
	r.leave(t)
	return nil
}

// dispatch opens the wait for a token's activity or checkpoint.
func (r *run) dispatch(t *token) {
	wait, err := extension.NewActivityWait(t.node.activity, r.env(t))
	if err != nil {
		r.raise(t, expressionIncident(t.node, err))
		return
	}
	if wait.Kind == engine.WaitActivity {
		wait.Inputs = r.activityInputs(t)
		wait.Catches = r.catchableCodes(t)
	}
	t.phase = inside
	r.await(t, wait, tokenWait{})
}

// scriptTask evaluates a FEEL script. If it has no result variable and the value is a context, each
// entry sets a variable.
type scriptTask struct {
	script *feel.Expression
	result string
}

func (s scriptTask) enter(r *run, t *token) {
	result, err := s.script.Eval(r.env(t))
	if err != nil {
		r.raise(t, expressionIncident(t.node, err))
		return
	}
	r.leaveWithResult(t, s.result, result.Value)
}

// leaveWithResult stores a task's result in a variable, or each of its entries if variable is "",
// and leaves the task.
func (r *run) leaveWithResult(t *token, variable string, value feel.Value) {
	if variable == "" {
		r.storeResults(t, engine.AttrsOf(value))
	} else {
		r.storeResults(t, engine.Attrs{}.With(variable, value))
	}
	r.leave(t)
}

// ruleTask evaluates a decision.
type ruleTask struct {
	decision *extension.Decision
}

// enter evaluates the decision, records it, and completes the task with its value.
func (d ruleTask) enter(r *run, t *token) {
	value, attrs, err := d.decision.Evaluate(r.env(t))
	if err != nil {
		r.raise(t, &incident{codeDecisionFailed, fmt.Sprintf("The decision of %s failed: %v.", t.node.id, err)})
		return
	}
	r.record(t, engine.DecisionEvaluated, t.node.id, attrs)
	r.leaveWithResult(t, d.decision.Result, value)
}
