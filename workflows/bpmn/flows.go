package bpmn

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (r *run) route(t *token) ([]*flow, *incident) {
	if router, ok := t.node.behaviour.(router); ok {
		return router.route(r, t)
	}
	return r.applicable(t, false)
}

// applicable picks the outgoing flows that apply, in the model's order: all of them, or only
// the first. The default flow is taken when no condition holds. Open flows are left to a choice.
func (r *run) applicable(t *token, onlyFirst bool) ([]*flow, *incident) {
	var chosen []*flow
	var tried []string
	anyHeld := false
	for _, f := range t.node.outgoing {
		if f == t.node.fallback || f.open {
			continue
		}
		if f.guard != nil {
			holds, stop := r.evaluate(t, f.guard)
			if stop != nil {
				return nil, stop
			}
			if !holds {
				tried = append(tried, f.guard.Text)
				continue
			}
			// Only a condition ends the search: a bare flow drawn before it must not shadow it.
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
	case !anyHeld && t.node.fallback != nil:
		return append(chosen, t.node.fallback), nil
	case len(chosen) == 0 && len(tried) > 0:
		return nil, &incident{noFlow, fmt.Sprintf("No flow out of %s applies, and it has no default. All are false: %s.",
			t.node.id, strings.Join(tried, "; "))}
	}
	return chosen, nil
}

// evaluate records a condition's result. One that is neither true nor false stops the token.
func (r *run) evaluate(t *token, guard *engine.Guard) (bool, *incident) {
	return r.evaluateIn(r.env(t), t, guard)
}

// met is for a condition that is watched, and that may read variables which are not set yet.
func (r *run) met(t *token, guard *engine.Guard) bool {
	holds, _ := r.evaluate(t, guard)
	return holds
}

func (r *run) evaluateIn(env feel.Env, t *token, guard *engine.Guard) (bool, *incident) {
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
	return false, &incident{badExpression, fmt.Sprintf("The condition %s is neither true nor false: %s.", guard.Text, explain(result, err))}
}

// explain says why an evaluation did not give the kind of value that was needed.
func explain(result feel.Result, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case result.Reason != "":
		return result.Reason
	}
	return fmt.Sprintf("its value is %.100s", result.Value.Literal())
}
