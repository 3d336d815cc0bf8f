package enforcement

import (
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// CheckCondition warns if the condition that the agent gives belongs to none of the activity's
// transitions, or is false. Unless target is "", only transitions to it count.
func (m ActivityEnd) CheckCondition(target, claimed string, now time.Time) []trace.Warning {
	if strings.TrimSpace(claimed) == "" {
		return nil
	}
	matches := matchingTransitions(m.From.Activity, target, claimed)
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

// holds reports whether a transition's conditions are true, as far as that can be decided.
func (m ActivityEnd) holds(t engine.Transition, now time.Time) bool {
	if m.isRefuted(t) || t.Default && !m.reached(t.To) {
		return false
	}
	// The engine stops at the first true condition, and before a join, so some were never evaluated.
	for _, guard := range t.Guards {
		if _, evaluated := m.guardResult(guard); !evaluated {
			result, _ := guard.Expression.Eval(feel.Env{Variables: m.To.Variables(), Now: now})
			if holds, decided := result.Value.AsBool(); decided && !holds {
				return false
			}
		}
	}
	return true
}

// isRefuted reports whether the engine evaluated one of the transition's conditions and did not find
// it true.
func (m ActivityEnd) isRefuted(t engine.Transition) bool {
	return slices.ContainsFunc(t.Guards, func(guard engine.Guard) bool {
		holds, evaluated := m.guardResult(guard)
		return evaluated && !holds
	})
}

// guardResult returns the engine's result for a guard, if the engine evaluated it.
func (m ActivityEnd) guardResult(guard engine.Guard) (holds, evaluated bool) {
	for _, row := range m.Rows {
		if row.Type == engine.ConditionEvaluated && row.ElementID == guard.ElementID {
			holds, _ = engine.ConditionOf(row.Attrs).Result.AsBool()
			return holds, true
		}
	}
	return false, false
}

// matchingTransitions returns the activity's transitions that the claimed condition describes.
// Unless target is "", it returns only those that lead there.
func matchingTransitions(activity *engine.Activity, target, claimed string) []engine.Transition {
	claimed = normalizeCondition(claimed)
	var matches []engine.Transition
	for _, t := range activity.Transitions {
		if (target == "" || target == t.To) && describesTransition(claimed, t) {
			matches = append(matches, t)
		}
	}
	return matches
}

// describesTransition reports whether a normalized condition is one of the transition's guards,
// all of them together, or a word for "otherwise" where the transition is the default.
func describesTransition(condition string, t engine.Transition) bool {
	meansOtherwise := slices.Contains([]string{"default", "otherwise", "else"}, strings.ToLower(condition))
	if meansOtherwise && (t.Default || len(t.Guards) == 0) {
		return true
	}
	if len(t.Guards) > 1 && normalizeCondition(t.Condition()) == condition {
		return true
	}
	return slices.ContainsFunc(t.Guards, func(guard engine.Guard) bool { return normalizeCondition(guard.Text) == condition })
}

// normalizeCondition returns a canonical spelling of a condition, so that spaces, brackets and C-style
// operators make no difference. Text that is not FEEL is returned unchanged.
func normalizeCondition(text string) string {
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
