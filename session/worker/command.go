package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
	// maxRetryAfter limits the pause that a service may ask for.
	maxRetryAfter   = time.Hour
	maxCodeBytes    = 100
	maxMessageBytes = 5 << 10
)

// command is one connector or model call that a session waits for.
type command struct {
	worker *Worker
	start  trace.Start
	wait   *engine.Wait
	retry  enforcement.Retry
	// conversation is nil unless the command calls a model, whose answer then goes in modelReply. The engine runs the loop: see package agent.
	conversation *agent.Conversation
	modelReply   agent.Reply
	// baseline is the tree that the agent's edits count from, or "" if the command is not to move it.
	baseline string
	// rules identifies git's frozen rules, under which the baseline was hashed.
	rules string
}

func (w *Worker) newCommand(c *enforcement.Session, key engine.Key) *command {
	cmd := &command{worker: w, start: c.Start, wait: c.State.Waits().Get(key), retry: c.Retries[key], rules: c.Rules}
	if !c.Start.Remote() { // otherwise the command runs here, and the edits are made elsewhere
		cmd.baseline = c.Baseline
	}
	if asker, ok := c.State.(agent.CaseState); ok {
		cmd.conversation = asker.Conversation(key)
	}
	return cmd
}

// runWatched runs the command, and aborts it once any process withdraws it, or the record is damaged.
func (c *command) runWatched(ctx context.Context) error {
	ctx, abort := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer abort(nil)
	watcher.Go(func() {
		c.worker.WaitUntil(ctx, c.start.Session, func() bool {
			err := c.worker.Update(ctx, c.start.Session, c.requireOpen)
			if err != nil && !isTransient(err) {
				abort(err)
			}
			return false
		})
	})
	err := c.run(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *command) requireOpen(change *Change) error {
	if change.Session.State.Waits().Get(c.wait.Key) == nil {
		return errWithdrawn
	}
	return nil
}

// isTransient reports whether waiting may fix an error, as with a busy session or a full disk.
func isTransient(err error) bool {
	refusal := refusals.From(err)
	awaitsFinalChecks := refusal == evidence.ErrChangedMeanwhile || refusal.Code == enforcement.Untrusted.Name
	return !errors.Is(err, errWithdrawn) && (awaitsFinalChecks || refusals.IsTransient(refusal))
}

// run makes attempts until one succeeds or no retry is left, and commits the outcome.
func (c *command) run(ctx context.Context) error {
	for {
		if err := sleep(ctx, min(c.retry.At.Sub(c.worker.Now()), maxRetryAfter)); err != nil {
			return err
		}
		operation, call, err := c.prepare()
		if err != nil && mustPostpone(refusals.From(err)) {
			return c.postpone(refusals.From(err))
		}
		if err != nil {
			return c.raiseIncident(ctx, refusals.From(err))
		}
		c.worker.Postponed.noteAttempt(c)
		if !operation.ReadOnly && c.retry.Failed == 0 && c.baseline != "" && c.hashWorkspace(ctx) != c.baseline {
			c.baseline = "" // someone else has edited, so the changes after the command are not all its own
		}
		result, err := c.attempt(ctx, operation, call)
		if err == nil {
			return c.deliver(ctx, c.annotate(ctx, operation, call, c.successEvent(result)))
		}
		if ctx.Err() != nil {
			return err
		}
		cause := connector.ErrorOf(err)
		if postponing := postponingCause(cause); postponing != nil {
			return c.postpone(postponing)
		}
		failure := engine.Failure{
			Code:    clip.Text(cause.Code, maxCodeBytes),
			Message: clip.Text(cause.Message, maxMessageBytes),
		}
		if !cause.Retryable || call.Attempt > c.wait.Call.Retries {
			return c.deliver(ctx, c.annotate(ctx, operation, call, engine.Fail(c.wait, failure)))
		}
		if err := c.scheduleRetry(ctx, call.Attempt, failure, cause.RetryAfter); err != nil {
			return err
		}
	}
}

// postpone gives the command back to the host, which tries it again later, perhaps on another server. It uses up no retry.
func (c *command) postpone(cause *enforcement.Refusal) error {
	isNew := c.worker.Postponed.add(c, cause)
	if isNew {
		c.worker.Telemetry.CountWait(cause.Code)
	}
	return host.ErrPostponed
}

func (c *command) successEvent(result feel.Value) engine.Event {
	if c.conversation != nil {
		return agent.ReplyEvent(c.wait, c.conversation, c.modelReply)
	}
	return engine.Return(c.wait, result)
}

// scheduleRetry records a failed attempt, with the pause before the next.
func (c *command) scheduleRetry(ctx context.Context, attempt int, failure engine.Failure, retryAfter time.Duration) error {
	pause := max(backoff(attempt), min(retryAfter, maxRetryAfter))
	return c.commit(ctx, func(change *Change) {
		change.Rows = append(change.Rows, enforcement.RetryRow(c.wait, attempt, failure, pause))
		c.retry = enforcement.Retry{Failed: attempt, At: change.Time.Add(pause)}
	})
}

// backoff doubles with each attempt. It has a random part, so that commands which failed together do not retry together.
func backoff(attempt int) time.Duration {
	pause := min(firstBackoff<<min(attempt-1, 10), maxBackoff)
	return pause + rand.N(pause/4)
}

// sleep waits for a duration, and returns the context's error if that has ended.
func sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
	}
	return ctx.Err()
}

// hashWorkspace returns the workspace's tree, or "" if it cannot be read.
func (c *command) hashWorkspace(ctx context.Context) string {
	if !c.worker.Workspaces.MayEnter(c.start) {
		return ""
	}
	request := evidence.Request{Session: c.start.Session, Folder: c.start.Workspace, Baseline: c.baseline, Rules: c.rules}
	return c.worker.Machine.Snapshot(ctx, request).Tree
}

// annotate adds to an event how the command was run. It also adds the workspace's tree, so that edits count
// from after the command, and the next activity's scope does not take the command's writes for the agent's.
func (c *command) annotate(ctx context.Context, operation *connector.Operation, call connector.Call, event engine.Event) engine.Event {
	event.Attrs = event.Attrs.WithInt("attempts", int64(call.Attempt)).WithString("idempotency_key", call.IdempotencyKey)
	if call.Config != nil {
		event.Attrs = event.Attrs.WithString("config", call.Config.Digest)
	}
	if !operation.ReadOnly && c.baseline != "" {
		event.Attrs = append(event.Attrs, enforcement.BaselineAttrs(c.hashWorkspace(ctx), "")...)
	}
	return event
}

// deliver gives the engine the command's outcome. It becomes an incident if the engine rejects it,
// or if it would complete a session whose checks no longer pass.
func (c *command) deliver(ctx context.Context, event engine.Event) error {
	err := c.commit(ctx, func(change *Change) {
		if change.Session.State.Waits().Count(engine.WaitActivity) > 0 { // the agent may have edited meanwhile
			event.Attrs = slices.DeleteFunc(event.Attrs, func(attr feel.Entry) bool { return attr.Name == "tree" })
		}
		change.Events = append(change.Events, event)
	})
	refusal, isRefusal := errors.AsType[*enforcement.Refusal](err)
	isRejected := isRefusal && (refusal.Code == enforcement.LimitExceeded.Name || refusal.Code == enforcement.InvalidArgument.Name)
	isRejected = isRejected || failedFinalChecks(err) != nil
	if isRejected && !event.IsStalled() {
		return c.raiseIncident(ctx, refusal)
	}
	return err
}

func (c *command) raiseIncident(ctx context.Context, cause *enforcement.Refusal) error {
	return c.deliver(ctx, engine.Stall(c.wait, engine.Failure{Code: cause.Code, Message: cause.Message}))
}

// commit makes a change, if the command is still due. It retries after a transient
// error, since the operation has had its effect and should not have to run again.
func (c *command) commit(ctx context.Context, add func(*Change)) error {
	for {
		err := c.worker.Update(ctx, c.start.Session, func(change *Change) error {
			if !isDue(change.Session, c.wait.Key) {
				return errWithdrawn
			}
			add(change)
			return nil
		})
		if err == nil || !isTransient(err) {
			return err
		}
		if stopped := sleep(ctx, time.Second); stopped != nil {
			return err
		}
	}
}
