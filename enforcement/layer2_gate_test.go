package enforcement_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows/engine"
)

// minDelay is the least time that the tests allow a person for an answer.
const minDelay = 3 * time.Second

var yesOrNo = []engine.Option{{ID: "yes", Label: "Yes"}, {ID: "no", Label: "No"}}

func TestTheGateIsClosedUntilThePersonAnswers(t *testing.T) {
	tests := []struct {
		name       string
		workflow   string
		act        func(*fixture)
		want       enforcement.Code
		wantStatus string
	}{
		{"an activity is open", fixWorkflow, func(*fixture) {}, accepted, enforcement.StatusActive},
		{"a checkpoint is open", askWorkflow(""), func(*fixture) {}, enforcement.CheckpointActive, enforcement.StatusCheckpoint},
		{"the checkpoint is answered", askWorkflow(""), func(f *fixture) {
			f.answer("ship", engine.Relayed)
		}, accepted, enforcement.StatusActive},
		{"a signature is awaited", askWorkflow("assurance: identified"), func(f *fixture) {
			f.present()
		}, enforcement.CheckpointActive, enforcement.StatusWaiting},
		{"the agent has asked a question", fixWorkflow, func(f *fixture) {
			f.record(enforcement.QuestionRow("Go on?", yesOrNo))
		}, enforcement.CheckpointActive, enforcement.StatusCheckpoint},
		{"the question is answered", fixWorkflow, func(f *fixture) {
			f.record(enforcement.QuestionRow("Go on?", yesOrNo))
			f.answer("yes", engine.Relayed)
		}, accepted, enforcement.StatusActive},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, tt.workflow)
			tt.act(session)
			wantRefusal(t, session.CheckGate(), tt.want)
			if got := session.Status(); got != tt.wantStatus {
				t.Errorf("got the status %s, want %s", got, tt.wantStatus)
			}
		})
	}
}

func TestOnlyAnOpenCheckpointCanBePresented(t *testing.T) {
	tests := []struct {
		name, workflow, id string
		want               enforcement.Code
	}{
		{"the next one", askWorkflow(""), "", accepted},
		{"by its id", askWorkflow(""), "confirm", accepted},
		{"by a misspelt id", askWorkflow(""), "confirn", enforcement.NotFound},
		{"when none is open", fixWorkflow, "", enforcement.NoCheckpoint},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			checkpoint, err := start(t, tt.workflow).CheckpointToPresent(tt.id)
			wantRefusal(t, err, tt.want)
			if err == nil && checkpoint.ElementID != "confirm" {
				t.Errorf("got the checkpoint %s, want confirm", checkpoint.ElementID)
			}
		})
	}
}

func TestWhichAnswersAreAdmitted(t *testing.T) {
	const (
		elicited = "assurance: elicited"
		signed   = "assurance: identified, approver: lead"
		timer    = "default: hold, auto_advance: 1m"
	)
	relay := enforcement.Answer{Option: "ship", Assurance: engine.Relayed}
	dialog := enforcement.Answer{Option: "ship", Assurance: engine.Elicited}
	auto := enforcement.Answer{Assurance: engine.Auto}
	signedBy := func(name string) enforcement.Answer {
		return enforcement.Answer{Option: "ship", Assurance: engine.Identified, Approver: name}
	}
	tests := []struct {
		name       string
		checkpoint string
		answer     enforcement.Answer
		after      time.Duration // since the checkpoint was presented
		want       enforcement.Code
	}{
		{"relayed after time to read", "", relay, 4 * time.Second, accepted},
		{"relayed at once", "", relay, time.Second, enforcement.TooSoon},
		{"relayed after the clock was set back", "", relay, -time.Hour, enforcement.TooSoon},
		{"an option that is not offered", "", enforcement.Answer{Option: "maybe", Assurance: engine.Relayed}, time.Hour, enforcement.InvalidOption},
		{"from a dialog at once", elicited, dialog, 0, accepted},
		{"relayed where a dialog is required", elicited, relay, time.Hour, enforcement.AssuranceRequired},
		{"signed where a dialog is required", elicited, signedBy("intern"), 0, accepted},
		{"signed by the approver", signed, signedBy("lead"), 0, accepted},
		{"signed by someone else", signed, signedBy("intern"), 0, enforcement.AssuranceRequired},
		{"from a dialog where a signature is required", signed, dialog, 0, enforcement.AssuranceRequired},
		{"the default after the timer", timer, auto, 61 * time.Second, accepted},
		{"the default before the timer", timer, auto, 59 * time.Second, enforcement.TooSoon},
		{"the default where there is no timer", "", auto, time.Hour, enforcement.InvalidOption},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, askWorkflow(tt.checkpoint))
			checkpoint := session.present()
			wantRefusal(t, session.CheckAnswer(checkpoint, tt.answer, startTime.Add(tt.after), minDelay), tt.want)
		})
	}
}

func TestTheMinimumDelayCountsFromTheFirstPresentation(t *testing.T) {
	session := start(t, askWorkflow(""))
	answer := enforcement.Answer{Option: "ship", Assurance: engine.Relayed}
	session.now = startTime.Add(time.Hour)
	wantRefusal(t, session.CheckAnswer(session.ActiveCheckpoint(), answer, session.now, minDelay), enforcement.TooSoon)

	session.present()
	session.now = session.now.Add(time.Second)
	checkpoint := session.present()
	refusal := refusalOf(t, session.CheckAnswer(checkpoint, answer, session.now, minDelay), enforcement.TooSoon)
	if refusal.RetryAfterMs != 2001 {
		t.Errorf("got a wait of %d ms, want 2001", refusal.RetryAfterMs)
	}
	retry := session.now.Add(time.Duration(refusal.RetryAfterMs) * time.Millisecond)
	wantRefusal(t, session.CheckAnswer(checkpoint, answer, retry, minDelay), accepted)
}

func TestTheAgentCannotAnswerForAPersonWhoDeclinedTheDialog(t *testing.T) {
	tests := []struct {
		name        string
		closedAfter time.Duration
		failed      bool
		want        enforcement.Code
	}{
		{"the person declined", 5 * time.Second, false, enforcement.AssuranceRequired},
		{"the client declined without showing it", 10 * time.Millisecond, false, accepted},
		{"the client failed", 5 * time.Second, true, accepted},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, askWorkflow(""))
			session.record(session.ActiveCheckpoint().DialogOpenedRow())
			session.record(session.ActiveCheckpoint().DialogClosedRow(tt.failed, startTime.Add(tt.closedAfter)))
			answer := enforcement.Answer{Option: "ship", Assurance: engine.Relayed}
			wantRefusal(t, session.CheckAnswer(session.ActiveCheckpoint(), answer, startTime.Add(time.Hour), minDelay), tt.want)
		})
	}
}

func TestADialogStateWorksOnce(t *testing.T) {
	keys := newKeys(t, 1)
	session := start(t, askWorkflow(""))
	session.record(session.ActiveCheckpoint().DialogOpenedRow())
	state := session.DialogState(keys)

	_, err := session.CheckpointForDialog(keys, state+"x")
	wantRefusal(t, err, enforcement.BadHandle)
	if checkpoint, err := session.CheckpointForDialog(keys, state); checkpoint == nil || err != nil {
		t.Fatalf("first use: got %v, %v; want the checkpoint", checkpoint, err)
	}
	session.answer("ship", engine.Elicited)
	if checkpoint, err := session.CheckpointForDialog(keys, state); checkpoint != nil || err != nil {
		t.Errorf("second use: got %v, %v; want neither a checkpoint nor an error", checkpoint, err)
	}
}
