package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/trace"
)

// watchInterval is how often a job checks whether another process, or a timer, has withdrawn its activity.
const watchInterval = 500 * time.Millisecond

// ErrStopped is the refusal for checks that were cancelled.
var ErrStopped = enforcement.Unavailable.Refuse("The check was stopped, since the activity ended or the server is closing. Call get_activity.")

// Checker runs checks on this machine.
type Checker struct {
	Machine   *evidence.Machine
	Telemetry *telemetry.Telemetry
	Log       calllog.Log
}

// Run runs a request's checks. If the context ends first, the results hold only [ErrStopped].
func (c Checker) Run(ctx context.Context, request evidence.Request, onStep func(message string)) evidence.Results {
	progress := evidence.Progress{
		Step:  onStep,
		Check: func(name string) func(trace.Check) { return c.Telemetry.StartCheck(ctx, name) },
	}
	results := c.Machine.Run(ctx, request, progress)
	if ctx.Err() != nil {
		return evidence.Results{Key: results.Key, Error: ErrStopped}
	}
	return results
}

// RunChecks runs a request's checks for the job, and cancels the job if its activity is withdrawn meanwhile.
func (j *Job[C, R]) RunChecks(ctx context.Context, checker Checker, request evidence.Request) evidence.Results {
	watchCtx, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stopWatching()
	watcher.Go(func() { j.cancelIfWithdrawn(watchCtx, checker.Log) })
	return checker.Run(ctx, request, func(message string) { j.step.Store(&message) })
}

// cancelIfWithdrawn watches the job's activity until the context ends.
func (j *Job[C, R]) cancelIfWithdrawn(ctx context.Context, log calllog.Log) {
	defer func() {
		if value := recover(); value != nil {
			_ = log.Panic(value, "next_activity", j.Session, "") // the checks go on unwatched
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
			if j.IsWithdrawn(ctx) {
				j.cancel()
			}
		}
	}
}
