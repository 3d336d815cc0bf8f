package enforcement

import (
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// CheckCondition looks for the condition that the agent gives among the activity's
// transitions, to the target if it names one, and then asks whether it holds.
func (m Move) CheckCondition(target, claimed string, now time.Time) []trace.Warning {
	if strings.TrimSpace(claimed) == "" {
		return nil
	}
	matches := transitionsOn(m.From.Activity, target, claimed)
	switch {
	case len(matches) == 0 && target == "":
		return []trace.Warning{ConditionMismatch.Warn("%s has no transition on the condition %s.", m.From.ElementID, quote(claimed))}
	case len(matches) == 0:
		return []trace.Warning{ConditionMismatch.Warn("%s has no transition to %s on the condition %s.", m.From.ElementID, quote(target), quote(claimed))}
	case !slices.ContainsFunc(matches, func(t engine.Transition) bool { return m.holds(t, now) }):
		return []trace.Warning{ConditionFalse.Warn("The condition %s is false.", quote(claimed))}
	}
	return nil
}

func (m Move) holds(t engine.Transition, now time.Time) bool {
	if m.refuted(t) || t.Default && !m.reached(t.To) {
		return false
	}
	// The engine stops at the first true condition, and before a join, so some were never evaluated.
	for _, guard := range t.Guards {
		if _, evaluated := m.verdict(guard); !evaluated {
			result, _ := guard.Expression.Eval(feel.Env{Variables: m.To.Variables(), Now: now})
			if holds, decided := result.Value.AsBool(); decided && !holds {
				return false
			}
		}
	}
	return true
}

// refuted tells whether the engine found one of the transition's conditions not to be true.
func (m Move) refuted(t engine.Transition) bool {
	return slices.ContainsFunc(t.Guards, func(guard engine.Guard) bool {
		holds, evaluated := m.verdict(guard)
		return evaluated && !holds
	})
}

func (m Move) verdict(guard engine.Guard) (holds, evaluated bool) {
	for _, row := range m.Rows {
		if row.Type == engine.ConditionEvaluated && row.ElementID == guard.ElementID {
			return row.Attrs.Flag("result"), true
		}
	}
	return false, false
}

// transitionsOn returns the activity's transitions that the claimed condition describes.
func transitionsOn(activity *engine.Activity, target, claimed string) []engine.Transition {
	claimed = normalCondition(claimed)
	otherwise := slices.Contains([]string{"default", "otherwise", "else"}, strings.ToLower(claimed))
	var matches []engine.Transition
	for _, t := range activity.Transitions {
		described := otherwise && (t.Default || len(t.Guards) == 0) ||
			len(t.Guards) > 1 && normalCondition(t.Condition()) == claimed ||
			slices.ContainsFunc(t.Guards, func(guard engine.Guard) bool { return normalCondition(guard.Text) == claimed })
		if described && (target == "" || target == t.To) {
			matches = append(matches, t)
		}
	}
	return matches
}

// normalCondition spells a condition one way, so that spaces, brackets and a
// programmer's habits make no difference. Text that is no FEEL stays as it is.
func normalCondition(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "="))
	expression, err := feel.Compile(text)
	if err != nil {
		expression, err = feel.Compile(strings.NewReplacer("==", "=", "'", `"`, "&&", " and ", "||", " or ").Replace(text))
	}
	if err != nil {
		return text
	}
	return expression.Canonical()
}
