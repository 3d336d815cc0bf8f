package bpmn

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// selectFlows returns the outgoing flows that the token takes, or the incident that stops it.
func (r *run) selectFlows(t *token) ([]*flow, *incident) {
	if router, ok := t.node.behaviour.(router); ok {
		return router.route(r, t)
	}
	return r.applicableFlows(t, false)
}

// applicableFlows returns the outgoing flows whose conditions hold, in the model's order, or only
// the first of them. It selects the default flow if no condition holds, and leaves out the flows
// that are part of a choice.
func (r *run) applicableFlows(t *token, onlyFirst bool) ([]*flow, *incident) {
	var chosen []*flow
	var falseConditions []string
	anyHeld := false
	for _, f := range t.node.outgoing {
		if f == t.node.defaultFlow || f.inChoice {
			continue
		}
		if f.guard != nil {
			holds, stop := r.evaluateCondition(t, f.guard)
			if stop != nil {
				return nil, stop
			}
			if !holds {
				falseConditions = append(falseConditions, f.guard.Text)
				continue
			}
			// Only a true condition ends the search, so that an earlier flow with none does not hide it.
			anyHeld = true
			if onlyFirst {
				return []*flow{f}, nil
			}
		}
		chosen = append(chosen, f)
	}
	switch {
	case t.node.choice != nil:
	case onlyFirst && len(chosen) > 0:
		return chosen[:1], nil
	case !anyHeld && t.node.defaultFlow != nil:
		return append(chosen, t.node.defaultFlow), nil
	case len(chosen) == 0 && len(falseConditions) > 0:
		return nil, &incident{codeNoFlow, fmt.Sprintf("No flow out of %s applies, and it has no default. All are false: %s.",
			t.node.id, strings.Join(falseConditions, "; "))}
	}
	return chosen, nil
}

// evaluateCondition evaluates a condition and records the result in a row. It returns an incident
// if the result is not a boolean.
func (r *run) evaluateCondition(t *token, guard *engine.Guard) (bool, *incident) {
	return r.evaluateConditionIn(r.env(t), t, guard)
}

// conditionHolds is like [run.evaluateCondition], but treats a result that is not a boolean as false. It is
// for conditions that are watched, which may read variables that are not set yet.
func (r *run) conditionHolds(t *token, guard *engine.Guard) bool {
	holds, _ := r.evaluateCondition(t, guard)
	return holds
}

// evaluateConditionIn is like [run.evaluateCondition], in a given environment.
func (r *run) evaluateConditionIn(env feel.Env, t *token, guard *engine.Guard) (bool, *incident) {
	result, err := guard.Expression.Eval(env)
	holds, decided := result.Value.AsBool()
	var verdict feel.Value
	if decided {
		verdict = result.Value
	}
	r.record(t, engine.ConditionEvaluated, guard.ElementID, make(engine.Attrs, 0, 2).WithString("expression", guard.Text).With("result", verdict))
	if decided {
		return holds, nil
	}
	return false, &incident{codeBadExpression, fmt.Sprintf("The condition %s is neither true nor false: %s.", guard.Text, explainResult(result, err))}
}

// explainResult returns why an evaluation did not produce the kind of value that was needed.
func explainResult(result feel.Result, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case result.Reason != "":
		return result.Reason
	}
	return fmt.Sprintf("its value is %.100s", result.Value.Literal())
}
