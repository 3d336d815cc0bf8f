package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
)

func TestStrictModeRefusesOnlyWhatTheAgentCanFix(t *testing.T) {
	tests := []struct {
		name     string
		warnings codes
		want     enforcement.Code
	}{
		{"no warning", nil, accepted},
		{"a missing step", codes{enforcement.StepMissing}, enforcement.StepMissing},
		{"changed workflow files", codes{enforcement.VersionDrift}, accepted},
		{"layer 7's warnings", codes{enforcement.RepeatedCall, enforcement.TraceGap, enforcement.NotRecorded}, accepted},
		{"several", codes{enforcement.VersionDrift, enforcement.ConditionFalse, enforcement.StepEmpty}, enforcement.ConditionFalse},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var warnings []trace.Warning
			for _, code := range tt.warnings {
				warnings = append(warnings, code.Warn("Something is wrong."))
			}
			wantRefusal(t, enforcement.ApplyStrictMode(warnings), tt.want)
		})
	}
}
