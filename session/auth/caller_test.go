package auth

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/trace"
)

func TestEachRoleHasOnlyItsPermissions(t *testing.T) {
	all := []Permission{Read, Answer, Run, Approve, Administer}
	for role, granted := range map[Role][]Permission{
		"":       all,
		Admin:    all,
		Agent:    {Read, Answer, Run},
		Approver: {Read, Answer, Approve},
		Auditor:  {Read},
		"other":  nil,
	} {
		for _, permission := range all {
			err := Caller{Role: role}.Require(permission, "a_tool")
			if want := slices.Contains(granted, permission); (err == nil) != want {
				t.Errorf("role %q, permission %d: got %v, want allowed = %v", role, permission, err, want)
			}
		}
	}
}

func TestOnlyAnAgentIsKeptFromOthersSessions(t *testing.T) {
	start := trace.Start{Session: "abcdef", Owner: "mine"}
	for caller, want := range map[Caller]bool{
		{}:                           true,
		{ID: "mine", Role: Agent}:    true,
		{ID: "other", Role: Agent}:   false,
		{ID: "other", Role: Auditor}: true,
	} {
		if err := caller.RequireVisible(start); (err == nil) != want {
			t.Errorf("%+v: got %v, want visible = %v", caller, err, want)
		}
	}
}
