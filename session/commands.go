package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
	// longestAsked bounds the pause that a service may ask for.
	longestAsked = time.Hour
	messageSize  = 5 << 10
)

// command is a connector's wait on its way out and back. No lock is held while its operation runs.
type command struct {
	*Service
	start trace.Start
	wait  *engine.Wait
	retry enforcement.Retry
	model *modelTurn // nil unless the command is a turn of an agent
	// baseline is the tree that the agent's edits count from, and rules are those that hashed it.
	baseline, rules string
}

// errNotOwed means that a command was withdrawn, was answered by another process, or waits for a person.
var errNotOwed = errors.New("the command is no longer to be carried out")

func owed(c *enforcement.Case, key engine.Key) bool {
	return slices.Contains(hoststate.Wrap(c).Backlog().Commands, key)
}

// CarryOut implements [host.Worker].
func (w worker) CarryOut(ctx context.Context, index string, key engine.Key) error {
	c := &command{Service: w.Service}
	err := w.background(ctx, index, func(t *turn) error {
		if !owed(t.c, key) {
			return errNotOwed
		}
		c.start, c.wait, c.retry = t.c.Start, t.state.Waits().Get(key), t.c.Retries[key]
		c.baseline, c.rules, c.model = t.c.Baseline, t.c.Rules, modelTurnOf(t.state, key)
		if c.start.Remote() {
			c.baseline = "" // the command runs here, and the edits are made elsewhere
		}
		return nil
	})
	if err == nil {
		watched, stop := c.watch(ctx)
		defer stop()
		err = c.run(watched)
		if watched.Err() != nil && err != nil {
			err = context.Cause(watched)
		}
	}
	if errors.Is(err, errNotOwed) {
		return nil
	}
	return err
}

// watch gives a context that ends once the wait is gone, whichever process withdrew it, or the record is damaged.
func (c *command) watch(ctx context.Context) (watched context.Context, stop func()) {
	watched, abort := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.moves.until(watched, c.start.Session, func() bool {
			if err := c.commit(watched, nil); errors.Is(err, errNotOwed) || err != nil && !passing(err) {
				abort(err)
			}
			return false
		})
	}()
	return watched, func() {
		abort(nil)
		<-done
	}
}

// passing tells a busy session or a full disk from a fault that waiting does not mend.
func passing(err error) bool {
	code := RefusalOf(err).Code
	return !errors.Is(err, errNotOwed) && (code == enforcement.StorageFailed.Name || code == enforcement.Unavailable.Name)
}

func (c *command) run(ctx context.Context) error {
	for {
		if err := sleep(ctx, min(c.retry.At.Sub(c.now()), longestAsked)); err != nil {
			return err
		}
		operation, call, err := c.prepare()
		if err != nil {
			refusal := RefusalOf(err)
			return c.deliver(ctx, engine.Stall(c.wait, engine.Failure{Code: refusal.Code, Message: refusal.Message}))
		}
		if !operation.ReadOnly && c.retry.Failed == 0 && c.baseline != "" && c.tree(ctx) != c.baseline {
			c.baseline = "" // someone else has edited, so what has changed afterwards is not only the command's doing
		}
		result, err := c.observed(ctx, operation, call)
		if err == nil {
			event := engine.Return(c.wait, result)
			if c.model != nil {
				event = agent.Answered(c.wait, c.model.asked, c.model.reply)
			}
			return c.deliver(ctx, c.withTree(ctx, operation, call, event))
		}
		if ctx.Err() != nil {
			return err
		}
		cause := connector.ErrorOf(err)
		failure := engine.Failure{Code: enforcement.Clip(cause.Code, 100), Message: enforcement.Clip(c.secrets(call.Config).Hide(cause.Message), messageSize)}
		if !cause.Retryable || call.Attempt > c.wait.Call.Retries {
			return c.deliver(ctx, c.withTree(ctx, operation, call, engine.Fail(c.wait, failure)))
		}
		err = c.persist(ctx, func(t *turn) {
			pause := max(backoff(call.Attempt), min(cause.RetryAfter, longestAsked))
			t.rows = append(t.rows, enforcement.RetryRow(c.wait, call.Attempt, failure, pause))
			c.retry = enforcement.Retry{Failed: call.Attempt, At: t.at.Add(pause)}
		})
		if err != nil {
			return err
		}
	}
}

// prepare reads the config for each attempt, since a person may have withdrawn their trust.
func (c *command) prepare() (*connector.Operation, connector.Call, error) {
	call := connector.Call{IdempotencyKey: idempotencyKey(c.start, c.wait), Session: c.start.Session, ElementID: c.wait.ElementID,
		Key: int64(c.wait.Key), Attempt: c.retry.Failed + 1, Timeout: c.wait.Call.Timeout, Workspace: c.start.Workspace}
	if c.model != nil {
		operation, err := c.modelOperation(c.model, &call)
		return operation, call, err
	}
	operation, err := c.operations.Lookup(c.wait.Call.Operation)
	if err != nil {
		return nil, call, enforcement.NotAvailable.Refuse("%s", connector.ErrorOf(err).Message)
	}
	call.Config, err = c.config(c.start.Workspace)
	return operation, call, err
}

func (c *command) attempt(ctx context.Context, operation *connector.Operation, call connector.Call) (feel.Value, error) {
	arguments, _ := c.wait.Call.Arguments.Value.MarshalJSON() // never fails
	data, err := operation.Invoke(ctx, call, arguments)
	if err != nil {
		return feel.Value{}, err
	}
	result, err := feel.FromJSON(data)
	if err == nil {
		// Written anew, since a service may have escaped any character of a secret.
		plain, _ := result.MarshalJSON()
		if hidden := c.secrets(call.Config).Hide(string(plain)); hidden != string(plain) {
			result, err = feel.FromJSON([]byte(hidden))
		}
	}
	if err != nil {
		return result, connector.Errorf(connector.Failed, "A workflow cannot hold the result of %s: %v.", operation.Name, err)
	}
	return result, nil
}

// idempotencyKey has the form of a UUID, which some services insist on.
func idempotencyKey(start trace.Start, wait *engine.Wait) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "lockstep-command/1 %q %d %q %q %q %s", start.Session, start.Time.UnixMilli(),
		wait.Call.Visit, wait.ElementID, wait.Call.Operation, wait.Call.Arguments.Value.AppendRecord(nil, true)))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// backoff doubles with each attempt, and is spread so that commands which failed together do not come back together.
func backoff(attempt int) time.Duration {
	pause := min(firstPause<<min(attempt-1, 10), longestPause)
	return pause + rand.N(pause/4)
}

func sleep(ctx context.Context, duration time.Duration) error {
	if duration > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
	}
	return ctx.Err()
}

// tree hashes the workspace, or gives "".
func (c *command) tree(ctx context.Context) string {
	if !c.mayEnter(c.start) {
		return ""
	}
	return c.machine.Snapshot(ctx, evidence.Request{Session: c.start.Session, Folder: c.start.Workspace, Baseline: c.baseline, Rules: c.rules}).Tree
}

// withTree makes edits count from after the command, so that the next activity's scope does not take its writes for the agent's.
func (c *command) withTree(ctx context.Context, operation *connector.Operation, call connector.Call, event engine.Event) engine.Event {
	event.Attrs = event.Attrs.WithInt("attempts", int64(call.Attempt)).WithString("idempotency_key", call.IdempotencyKey)
	if call.Config != nil {
		event.Attrs = event.Attrs.WithString("config", call.Config.Digest)
	}
	if !operation.ReadOnly && c.baseline != "" {
		event.Attrs = append(event.Attrs, enforcement.Tree(c.tree(ctx), "")...)
	}
	return event
}

// deliver gives the engine a command's outcome, once. One that the engine cannot take becomes an incident.
func (c *command) deliver(ctx context.Context, event engine.Event) error {
	err := c.persist(ctx, func(t *turn) {
		if t.state.Waits().Count(engine.WaitActivity) > 0 { // the agent may have edited meanwhile
			event.Attrs = slices.DeleteFunc(event.Attrs, func(attr feel.Entry) bool { return attr.Name == "tree" })
		}
		t.events = append(t.events, event)
	})
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok && !event.Stalled() &&
		(refusal.Code == enforcement.LimitExceeded.Name || refusal.Code == enforcement.InvalidArgument.Name) {
		return c.deliver(ctx, engine.Stall(c.wait, engine.Failure{Code: refusal.Code, Message: refusal.Message}))
	}
	return err
}

// persist commits through a passing fault, since the operation has had its effect and should not have to run again.
func (c *command) persist(ctx context.Context, change func(*turn)) error {
	for {
		if err := c.commit(ctx, change); err == nil || !passing(err) || sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

// commit makes a change, if the command's wait is still there.
func (c *command) commit(ctx context.Context, change func(*turn)) error {
	return c.background(ctx, c.start.Session, func(t *turn) error {
		if t.state.Waits().Get(c.wait.Key) == nil || change != nil && !owed(t.c, c.wait.Key) {
			return errNotOwed
		}
		if change != nil {
			change(t)
		}
		return nil
	})
}
