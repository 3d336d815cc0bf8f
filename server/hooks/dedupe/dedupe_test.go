package dedupe

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestOneRegistrationActsOnEachEvent(t *testing.T) {
	for _, origins := range [][]string{{""}, {"", "local"}, {"", "local", "plugin"}} {
		home := t.TempDir()
		for round, event := range []string{"stop", "stop", "edit", "stop", "stop"} {
			var acted atomic.Int32
			var calls sync.WaitGroup
			for _, origin := range origins {
				calls.Go(func() {
					if !IsDuplicate(t.Context(), home, origin, event) {
						acted.Add(1)
					}
				})
			}
			calls.Wait()
			if acted.Load() != 1 {
				t.Errorf("of %q, %d acted on event %d", origins, acted.Load(), round)
			}
		}
	}
}

func TestAHookActsWhenItCannotTell(t *testing.T) {
	home := t.TempDir()
	IsDuplicate(t.Context(), home, "local", "stop")
	if err := os.WriteFile(filepath.Join(home, fileName), []byte(`[{"event":`), 0o600); err != nil {
		t.Fatal(err)
	}
	if IsDuplicate(t.Context(), home, "", "stop") || IsDuplicate(t.Context(), filepath.Join(home, "absent"), "", "stop") {
		t.Error("it skipped an event with a damaged file, or with no home")
	}
	claims, _ := addCall(nil, "stop", "local", time.Unix(0, 0))
	if _, isDuplicate := addCall(claims, "stop", "plugin", time.Unix(0, 0).Add(maxAge+time.Second)); isDuplicate {
		t.Error("it took a new event for an old one")
	}
}
