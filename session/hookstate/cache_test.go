package hookstate

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/trace"
)

func TestTheFrozenSamplesOpen(t *testing.T) {
	cached, _ := chats.ReadFile[cachedState]("testdata/state-1.json")
	if cached.State.ActivityID != "fix" || !cached.State.WaitsForAgent() || cached.Record == "" || cached.Due.Hour() != 10 {
		t.Errorf("the cache is %+v", cached)
	}
	denial, _ := chats.ReadFile[trace.DenialPayload]("testdata/denial-1.json")
	if denial.Tool != "Write" || denial.Reason == "" || denial.Time.Hour() != 9 {
		t.Errorf("the denial is %+v", denial)
	}
}

func TestACachedStateIsUsedOnlyUntilTheRecordGrowsOrATimerIsDue(t *testing.T) {
	home := t.TempDir()
	write := func(path, text string) {
		path = filepath.Join(home, path)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	project := t.TempDir()
	cache := func(due time.Time) {
		state := State{Session: "abcdef", WorkflowID: "bugfix", ActivityName: "Fix\x1b[2J\nit"}
		if err := chats.WriteFile(cachePath(home, "abcdef"), cachedState{State: state, Record: recordStamp(home, "abcdef"), Due: due}); err != nil {
			t.Fatal(err)
		}
	}
	want := func(line string) {
		t.Helper()
		if got := StatusLine(home, "c1", project, nil); got != line {
			t.Errorf("got %q, want %q", got, line)
		}
	}
	write("open/abcdef", project)
	write("sessions/abcdef/history.jsonl", "one\n")
	cache(time.Now().Add(time.Hour))
	want("Lockstep bugfix abcdef: Fix [2J it")
	write("sessions/abcdef/history.jsonl", "one\ntwo\n")
	want("")
	cache(time.Now())
	want("")
}
