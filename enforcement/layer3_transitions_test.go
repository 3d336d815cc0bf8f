package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
)

func TestTheClaimedNextActivityMustBeWhereTheEngineWent(t *testing.T) {
	tests := []struct {
		name, outputs, claimed string
		want                   codes
	}{
		{"no claim", `{"risk": "high"}`, "", nil},
		{"the branch that was taken", `{"risk": "high"}`, "review", nil},
		{"the default branch", `{"risk": "low"}`, "report", nil},
		{"skipping the review", `{"risk": "high"}`, "report", codes{enforcement.InvalidTransition}},
		{"a branch that was not taken", `{"risk": "low"}`, "review", codes{enforcement.InvalidTransition}},
		{"an activity that does not exist", `{"risk": "low"}`, "deploy", codes{enforcement.InvalidTransition}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			move := start(t, fixWorkflow).complete(tt.outputs)
			wantWarnings(t, move.CheckTransition(tt.claimed), tt.want)
		})
	}
}

func TestAnActivityBehindAJoinCountsAsReached(t *testing.T) {
	const workflow = `
id: both
activities:
  - id: work
    parallel:
      - {id: code, do: Write the code.}
      - {id: docs, do: Write the docs.}
  - {id: ship, do: Ship it.}
`
	move := start(t, workflow).complete(`{}`)
	wantWarnings(t, move.CheckTransition("ship"), nil)
}

func TestClaimsAboutTheWorkflow(t *testing.T) {
	session := start(t, fixWorkflow)
	tests := []struct {
		name string
		got  []trace.Warning
		want codes
	}{
		{"no workflow named", session.CheckWorkflow(""), nil},
		{"the session's workflow", session.CheckWorkflow("fix-bug"), nil},
		{"another workflow", session.CheckWorkflow("release"), codes{enforcement.WorkflowMismatch}},
		{"unchanged files", session.CheckSource("digest-1"), nil},
		{"changed files", session.CheckSource("digest-2"), codes{enforcement.VersionDrift}},
		{"an open step's technique", session.CheckTechnique("bisect"), nil},
		{"a section of that technique", session.CheckTechnique("bisect#tips"), nil},
		{"a technique that no step uses", session.CheckTechnique("fuzz"), codes{enforcement.TechniqueUndeclared}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { wantWarnings(t, tt.got, tt.want) })
	}
}
