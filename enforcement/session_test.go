package enforcement_test

import (
	"bytes"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
)

func TestReplayingTheRowsOrRestoringASnapshotYieldsTheSameSession(t *testing.T) {
	session := start(t, fixWorkflow)
	session.call(enforcement.Entry{Techniques: []string{"bisect"}, Token: true})
	session.complete(`{"risk": "high"}`)
	session.record(enforcement.Yield("Go on?", yesOrNo))
	session.present()
	want, err := session.Snapshot()
	if err != nil {
		t.Fatal(err)
	}

	replayed := &enforcement.Case{Workflow: session.Workflow}
	for _, row := range session.rows {
		if err := replayed.Follow(row); err != nil {
			t.Fatal(err)
		}
	}
	restored, err := enforcement.Restore(session.Workflow, want)
	if err != nil {
		t.Fatal(err)
	}
	for name, other := range map[string]*enforcement.Case{"replayed": replayed, "restored": restored} {
		if got, err := other.Snapshot(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %s, %v\nwant %s", name, got, err, want)
		}
	}
}
