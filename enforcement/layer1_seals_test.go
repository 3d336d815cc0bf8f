package enforcement_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestAHandleOpensOnlyWhereItWasIssued(t *testing.T) {
	keys := newKeys(t, 1)
	session := start(t, fixWorkflow)
	handle := session.Handle(keys, enforcement.ActivityHandle, 7)
	tests := []struct {
		name   string
		handle string
		want   enforcement.Code
	}{
		{"as it was issued", handle, accepted},
		{"empty", "", enforcement.BadHandle},
		{"cut short", handle[:len(handle)-1], enforcement.BadHandle},
		{"edited to name another visit", "8" + strings.TrimPrefix(handle, "7"), enforcement.BadHandle},
		{"issued for a checkpoint", session.Handle(keys, enforcement.CheckpointHandle, 7), enforcement.BadHandle},
		{"from another session", startSession(t, "other1", fixWorkflow).Handle(keys, enforcement.ActivityHandle, 7), enforcement.BadHandle},
		{"from another server", session.Handle(newKeys(t, 2), enforcement.ActivityHandle, 7), enforcement.BadHandle},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			visit, err := session.VerifyHandle(keys, enforcement.ActivityHandle, tt.handle)
			wantRefusal(t, err, tt.want)
			if err == nil && visit != 7 {
				t.Errorf("got visit %d, want 7", visit)
			}
		})
	}
}

func TestARepairInvalidatesHandlesOnlyIfRowsWereLost(t *testing.T) {
	keys := newKeys(t, 1)
	for rowsLost, want := range map[bool]enforcement.Code{false: accepted, true: enforcement.BadHandle} {
		session := start(t, fixWorkflow)
		handle := session.Handle(keys, enforcement.ActivityHandle, 1)
		session.record(engine.Row{Kind: engine.Audit, Type: trace.OperatorAction, Attrs: engine.Attrs{}.WithFlag("rows_lost", rowsLost)})
		_, err := session.VerifyHandle(keys, enforcement.ActivityHandle, handle)
		wantRefusal(t, err, want)
	}
}

func TestASpentHandleAllowsOnlyARetryOfTheSameRequest(t *testing.T) {
	session := start(t, fixWorkflow)
	visit := enforcement.Visit(session.activity().Key)
	if _, found := session.FindEndedVisit(visit); found {
		t.Fatal("the open activity's handle is already spent")
	}
	session.complete(`{"risk": "low"}`)
	spent, found := session.FindEndedVisit(visit)
	if !found {
		t.Fatal("the handle is not spent after its activity has ended")
	}

	warning, err := spent.CheckRetry("request-1")
	wantRefusal(t, err, accepted)
	wantWarnings(t, []trace.Warning{warning}, codes{enforcement.RepeatedCall})

	_, err = spent.CheckRetry("request-2")
	wantRefusal(t, err, enforcement.HandleUsed)
}

func TestCallsAfterAnInterruptionOrTheEnd(t *testing.T) {
	const workflow = `
id: timed
activities:
  - {id: slow, do: Take your time., timeout: {after: 1m, to: wrap-up}}
  - {id: wrap-up, do: Wrap up.}
`
	session := start(t, workflow)
	session.now = startTime.Add(time.Minute)
	session.advance(engine.Fire(session.State.Waits().NextTimer()))
	wantStrings(t, "interrupted", session.UnreportedInterruptions("agent-1"), []string{"slow"})
	wantRefusal(t, session.RefuseWithdrawn(), enforcement.ActivityInterrupted)
	wantRefusal(t, session.RequireOpen(), accepted)

	session.complete(`{}`)
	wantRefusal(t, session.RefuseWithdrawn(), enforcement.SessionEnded)
	wantRefusal(t, session.RequireOpen(), enforcement.SessionEnded)
}
