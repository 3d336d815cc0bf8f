package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestTheActivityManifestMustAgreeWithTheRecord(t *testing.T) {
	type report = enforcement.ActivityReport
	session := start(t, fixWorkflow)
	session.complete(`{"risk": "high"}`)
	tests := []struct {
		name   string
		report report
		want   codes
	}{
		{"an activity that ran", report{ActivityID: "fix", Outcome: "fixed"}, nil},
		{"with its condition", report{ActivityID: "fix", Outcome: "fixed", Condition: `risk = "high"`}, nil},
		{"the activity that is ending", report{ActivityID: "review", Outcome: "clean"}, nil},
		{"an activity that has not run", report{ActivityID: "report", Outcome: "sent"}, codes{enforcement.ActivityNotRun}},
		{"a question that was never asked", report{ActivityID: enforcement.QuestionID, Outcome: "yes"}, codes{enforcement.ActivityNotRun}},
		{"an invented activity", report{ActivityID: "deploy", Outcome: "done"}, codes{enforcement.ActivityUnknown}},
		{"no outcome", report{ActivityID: "fix"}, codes{enforcement.OutcomeEmpty}},
		{"an invented condition", report{ActivityID: "fix", Outcome: "fixed", Condition: "it works"}, codes{enforcement.PastConditionMismatch}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			wantWarnings(t, session.CheckActivities("review", []report{tt.report}), tt.want)
		})
	}
}
