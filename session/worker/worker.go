// Package worker does what a session needs done while nobody calls: it runs connectors and model calls, and fires timers.
//
// Start at [Worker.RunCommand]. The host decides when and where the worker runs. No lock is held while an operation runs,
// and an operation that has had its effect is not run again just because its result could not be stored at once.
//
// This package is not part of the promised API.
package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/preflight"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Change is what the worker adds to a session in one commit.
type Change struct {
	// Session is the locked session, for reading.
	Session *enforcement.Session
	// Time is the time that the rows will have.
	Time   time.Time
	Rows   []engine.Row
	Events []engine.Event
}

// UpdateFunc locks a session, calls prepare, and commits what that adds, if anything. After a conflict it calls prepare again.
type UpdateFunc func(ctx context.Context, index string, prepare func(*Change) error) error

// Worker implements [host.Worker]. It is safe for concurrent use, and must not be copied.
type Worker struct {
	Update UpdateFunc
	// WaitUntil is [store.Store.WaitUntil].
	WaitUntil  func(ctx context.Context, index string, done func() bool) bool
	Now        func() time.Time
	Operations *connector.Registry
	Providers  []model.Provider
	Machine    *evidence.Machine
	Keys       *trace.Keys
	Workspaces workspaces.Resolver
	Telemetry  *telemetry.Telemetry
	Postponed  Postponed

	acceptsAll atomic.Bool
	// claimed has the index of each session that is accepted even if acceptsAll is not set.
	claimed sync.Map
}

// AcceptAll makes the worker accept every session that it is able to run.
func (w *Worker) AcceptAll() { w.acceptsAll.Store(true) }

// Claim makes the worker accept one session.
func (w *Worker) Claim(index string) { w.claimed.Store(index, true) }

// Unclaim undoes [Worker.Claim].
func (w *Worker) Unclaim(index string) { w.claimed.Delete(index) }

// HasClaimed reports whether a session has been claimed.
func (w *Worker) HasClaimed(index string) bool {
	_, isClaimed := w.claimed.Load(index)
	return isClaimed
}

// Accepts reports whether this process does a session's work.
func (w *Worker) Accepts(state host.State) bool {
	c := hoststate.Unwrap(state)
	if w.HasClaimed(c.Start.Session) {
		return true
	}
	if !w.acceptsAll.Load() {
		return false
	}
	if root := w.Workspaces.Root; root != "" && c.Start.Workspace != "" && !fspath.Contains(root, c.Start.Workspace) {
		return false
	}
	if len(c.Workflow.Connectors) > 0 && !w.Workspaces.MayEnter(c.Start) { // timers alone touch no workspace
		return false
	}
	return w.RequireRunnable(c.Workflow) == nil
}

// RequireRunnable refuses a workflow that calls what this program lacks.
func (w *Worker) RequireRunnable(workflow *workflows.Workflow) error {
	return preflight.RequireRunnable(workflow, w.Operations, w.Providers)
}

// RequireReady refuses a workflow whose connectors could not run in a workspace, so that a session need not start to find out.
func (w *Worker) RequireReady(workflow *workflows.Workflow, folder string) error {
	if err := w.RequireRunnable(workflow); err != nil {
		return err
	}
	if len(workflow.Connectors) == 0 {
		return nil
	}
	_, err := w.Machine.Config(folder)
	if err == nil && w.mayUseWorkspace(workflow) {
		return w.requireTrustedWorkspace(folder)
	}
	return err
}

// WhyWaiting returns why a session's open commands are not being run, or nil if this process knows no reason.
func (w *Worker) WhyWaiting(c *enforcement.Session) error {
	if err := w.RequireRunnable(c.Workflow); err != nil {
		return err
	}
	_, cause := w.Postponed.Longest(c)
	if cause == nil && w.Workspaces.MayEnter(c.Start) {
		cause, _ = errors.AsType[*enforcement.Refusal](w.RequireReady(c.Workflow, c.Start.Workspace))
	}
	if cause == nil {
		return nil
	}
	return &enforcement.Refusal{Code: cause.Code, Message: cause.Message + " The connector waits, and goes on by itself once that is fixed."}
}

// HasWaitedLongerThan reports whether a command of a session has been postponed for longer than a limit.
func (w *Worker) HasWaitedLongerThan(c *enforcement.Session, limit time.Duration) bool {
	waited, cause := w.Postponed.Longest(c)
	return cause != nil && waited >= limit
}

// RunCommand runs a command, with its retries, and commits its outcome. It returns nil early if the command is withdrawn,
// and [host.ErrPostponed] if it has to wait.
func (w *Worker) RunCommand(ctx context.Context, index string, key engine.Key) error {
	var cmd *command
	err := w.Update(ctx, index, func(change *Change) error {
		if !isDue(change.Session, key) {
			return errWithdrawn
		}
		cmd = w.newCommand(change.Session, key)
		return nil
	})
	if err == nil {
		err = cmd.runWatched(ctx)
		if !errors.Is(err, host.ErrPostponed) {
			w.Postponed.remove(cmd)
		}
	}
	if errors.Is(err, errWithdrawn) {
		return nil
	}
	return err
}

// errWithdrawn means that a command was withdrawn, was answered by another process, or waits for a person.
var errWithdrawn = errors.New("the command was withdrawn")

// isDue reports whether a command is to be carried out now.
func isDue(c *enforcement.Session, key engine.Key) bool {
	return slices.Contains(hoststate.Wrap(c).Backlog().Commands, key)
}
