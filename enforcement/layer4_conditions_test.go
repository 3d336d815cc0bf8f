package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestTheClaimedConditionMustExistAndHold(t *testing.T) {
	const high, low = `{"risk": "high"}`, `{"risk": "low"}`
	tests := []struct {
		name, outputs, target, condition string
		want                             codes
	}{
		{"no claim", low, "review", " ", nil},
		{"a true condition", high, "review", `risk = "high"`, nil},
		{"without a target", high, "", `risk = "high"`, nil},
		{"in a programmer's spelling", high, "review", `(risk=='high')`, nil},
		{"otherwise, on the default branch", low, "report", "otherwise", nil},
		{"a false condition", low, "review", `risk = "high"`, codes{enforcement.ConditionFalse}},
		{"otherwise, when a condition held", high, "report", "otherwise", codes{enforcement.ConditionFalse}},
		{"a condition of another target", high, "report", `risk = "high"`, codes{enforcement.ConditionMismatch}},
		{"an invented condition", high, "", "the tests pass", codes{enforcement.ConditionMismatch}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			move := start(t, fixWorkflow).complete(tt.outputs)
			wantWarnings(t, move.CheckCondition(tt.target, tt.condition, startTime), tt.want)
		})
	}
}
