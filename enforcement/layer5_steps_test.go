package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestTheStepManifestMustAccountForEachStep(t *testing.T) {
	type manifest = []enforcement.StepReport
	find := enforcement.StepReport{StepID: "find", Output: "an index was off by one"}
	edit := enforcement.StepReport{StepID: "edit", Output: "fixed the loop"}
	tests := []struct {
		name     string
		manifest manifest
		want     codes
	}{
		{"each step in order", manifest{find, edit}, nil},
		{"going back to a step", manifest{find, edit, find}, nil},
		{"a step left out", manifest{find}, codes{enforcement.StepMissing}},
		{"all steps left out", nil, codes{enforcement.StepMissing}},
		{"out of order", manifest{edit, find}, codes{enforcement.StepOrder}},
		{"a blank output", manifest{find, {StepID: "edit", Output: " "}}, codes{enforcement.StepEmpty}},
		{"an invented step", manifest{find, edit, {StepID: "deploy", Output: "done"}}, codes{enforcement.StepUnknown}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, fixWorkflow)
			session.call(enforcement.CallEntry{Techniques: []string{"bisect"}})
			wantWarnings(t, session.CheckSteps(session.activity(), tt.manifest), tt.want)
		})
	}
	t.Run("a technique that was never sent", func(t *testing.T) {
		session := start(t, fixWorkflow)
		wantWarnings(t, session.CheckSteps(session.activity(), manifest{find, edit}), codes{enforcement.TechniqueNotFetched})
	})
}
