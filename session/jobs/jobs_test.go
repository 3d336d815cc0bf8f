package jobs

import (
	"context"
	"testing"
)

// startBlocked starts a job that replies with its handle once release is called, or with "cancelled" if it is stopped first.
func startBlocked(t *testing.T, set *Set[string, string], session, handle string) (j *Job[string, string], release func()) {
	released := make(chan struct{})
	j = &Job[string, string]{Session: session, Handle: handle}
	set.Start(t.Context(), j, func(ctx context.Context) string {
		select {
		case <-released:
			return handle
		case <-ctx.Done():
			return "cancelled"
		}
	})
	t.Cleanup(set.Close)
	return j, func() { close(released) }
}

func TestAReplyIsKeptUntilACallReceivesIt(t *testing.T) {
	var set Set[string, string]
	j, release := startBlocked(t, &set, "s", "a")
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if j.Wait(abandoned, nil) || len(set.Collect("s", "")) > 0 {
		t.Fatal("a running job counts as finished")
	}
	release()
	set.Deliver(abandoned, j)
	if len(set.List("s", "a")) != 1 {
		t.Fatal("the reply was dropped, though the client had given up")
	}
	reply := set.Deliver(t.Context(), j)
	if reply != "a" || len(set.List("", "")) > 0 {
		t.Errorf("got %q, with %d jobs left", reply, len(set.List("", "")))
	}
}

func TestCancelStopsOnlyOneSessionsJobs(t *testing.T) {
	var set Set[string, string]
	cancelled, _ := startBlocked(t, &set, "one", "a")
	other, release := startBlocked(t, &set, "two", "b")
	set.Cancel("one")
	if got := cancelled.Reply(); got != "cancelled" {
		t.Errorf("the cancelled job replied %q", got)
	}
	release()
	if got := other.Reply(); got != "b" {
		t.Errorf("the other session's job replied %q", got)
	}
}

func TestAJobUsesTheLastCallAndKnowsWhetherAnyWaits(t *testing.T) {
	var j Job[string, string]
	j.Join("first")
	j.Join("second")
	for _, wantAwaited := range []bool{true, false} {
		j.Leave()
		if call, isAwaited := j.LatestCall(); call != "second" || isAwaited != wantAwaited {
			t.Errorf("got %q and %v, want second and %v", call, isAwaited, wantAwaited)
		}
	}
}
