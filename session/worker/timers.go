package worker

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/workflows/engine"
)

// FireTimers fires a session's due timers. Locking it does that, except for a timer that would complete the session
// on stale checks. That one takes the call path, which runs them again. A timer cannot be refused, so if they fail,
// the session is terminated instead.
func (w *Worker) FireTimers(ctx context.Context, index string) error {
	err := w.Update(ctx, index, inPlaceOfLastTimer(engine.Fire))
	failed := failedFinalChecks(err)
	if failed == nil {
		return err
	}
	reason := clip.Text("A timer would have completed the session, but its checks no longer pass. "+failed.Message, maxMessageBytes)
	return w.Update(ctx, index, inPlaceOfLastTimer(func(*engine.Wait) engine.Event { return engine.Cancel(reason) }))
}

// inPlaceOfLastTimer returns a change that adds an event if the timer which completes the session is due.
func inPlaceOfLastTimer(event func(timer *engine.Wait) engine.Event) func(*Change) error {
	return func(change *Change) error {
		timer := change.Session.State.Waits().NextTimer()
		if timer != nil && !timer.Due.After(change.Time) && store.CompletesCheckedSession(change.Session, timer) {
			change.Events = append(change.Events, event(timer))
		}
		return nil
	}
}

// failedFinalChecks returns the refusal of a change that would have completed a session whose checks fail. It returns
// nil for any other error, and if the checks only have to run again because files were being edited.
func failedFinalChecks(err error) *enforcement.Refusal {
	refusal, isRefusal := errors.AsType[*enforcement.Refusal](err)
	if !isRefusal || refusal == evidence.ErrChangedMeanwhile {
		return nil
	}
	if refusal.Code == enforcement.CheckFailed.Name || refusal.Code == enforcement.FindingsOpen.Name {
		return refusal
	}
	return nil
}
