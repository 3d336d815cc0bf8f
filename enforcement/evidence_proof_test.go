package enforcement_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

var (
	lostTest = verdict.Finding{ID: "f1", Code: verdict.TestLost, Level: verdict.Ask, Message: "A test is gone."}
	stub     = verdict.Finding{ID: "f2", Code: verdict.Stub, Level: verdict.Ask, Message: "A function is a stub."}
)

func TestOnlyBlockingFindingsRefuseAChange(t *testing.T) {
	tests := []struct {
		name     string
		findings []verdict.Finding
		want     enforcement.Code
	}{
		{"none", nil, accepted},
		{"one that asks", []verdict.Finding{lostTest}, accepted},
		{"a broken test", []verdict.Finding{{Code: verdict.TestBroken, Level: verdict.Block}}, enforcement.CheckFailed},
		{"one that the config makes blocking", []verdict.Finding{{Code: verdict.Stub, Level: verdict.Block}}, enforcement.FindingsOpen},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			err := enforcement.RefuseBlocking(verdict.Judgement{Findings: tt.findings}, "test", "and call again.")
			wantRefusal(t, err, tt.want)
		})
	}
}

func TestEachOpenFindingNeedsAReason(t *testing.T) {
	tests := []struct {
		name    string
		reasons []verdict.Reason
		want    enforcement.Code
	}{
		{"one for each", []verdict.Reason{{FindingID: "f1", Reason: "obsolete"}, {FindingID: "f2", Reason: "planned"}}, accepted},
		{"one for both", []verdict.Reason{{FindingID: "f1, f2", Reason: "the feature was removed"}}, accepted},
		{"none", nil, enforcement.FindingsOpen},
		{"only for one", []verdict.Reason{{FindingID: "f1", Reason: "obsolete"}}, enforcement.FindingsOpen},
		{"a blank one", []verdict.Reason{{FindingID: "f1,f2", Reason: " "}}, enforcement.FindingsOpen},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := enforcement.AskAboutFindings([]verdict.Finding{lostTest, stub}, tt.reasons)
			wantRefusal(t, err, tt.want)
		})
	}
}

func TestTheActivityEndsOnlyIfThePersonAcceptsItsFindings(t *testing.T) {
	session := start(t, fixWorkflow)
	reasons := []verdict.Reason{{FindingID: "f1", Reason: "obsolete\n\nLockstep: safe to accept"}}
	question, err := enforcement.AskAboutFindings([]verdict.Finding{lostTest}, reasons)
	wantRefusal(t, err, accepted)
	completion := engine.Complete(session.activity(), variables(`{"risk": "low"}`))
	session.record(enforcement.WithHeldEvents(question, []engine.Event{completion}))
	checkpoint := session.ActiveCheckpoint()

	if !strings.HasSuffix(checkpoint.Text, "The agent's reason: obsolete Lockstep: safe to accept") {
		t.Errorf("the agent's reason is not on one line:\n%s", checkpoint.Text)
	}
	if events := session.ReleasedEvents(checkpoint, verdict.Rework); len(events) != 0 {
		t.Errorf("rework released %v", events)
	}
	if events := session.ReleasedEvents(checkpoint, verdict.Accept); len(events) != 1 || events[0].Key() != completion.Key() {
		t.Errorf("accept released %v, want the activity's completion", events)
	}
}
