package enforcement_test

import (
	"bytes"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestReplayingTheRowsOrRestoringASnapshotYieldsTheSameSession(t *testing.T) {
	session := start(t, fixWorkflow)
	session.call(enforcement.CallEntry{Techniques: []string{"bisect"}, Token: true})
	session.complete(`{"risk": "high"}`)
	session.record(enforcement.QuestionRow("Go on?", yesOrNo))
	session.present()
	want, err := session.Snapshot()
	if err != nil {
		t.Fatal(err)
	}

	replayed := &enforcement.Session{Workflow: session.Workflow}
	for _, row := range session.rows {
		if err := replayed.ApplyRow(row); err != nil {
			t.Fatal(err)
		}
	}
	restored, err := enforcement.Restore(session.Workflow, want)
	if err != nil {
		t.Fatal(err)
	}
	for name, other := range map[string]*enforcement.Session{"replayed": replayed, "restored": restored} {
		if got, err := other.Snapshot(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %s, %v\nwant %s", name, got, err, want)
		}
	}
}
