// Package store locks and loads sessions from a host, and lets callers wait for a session to change.
//
// Start at [Store.Lock]. It never returns a session that the caller may not see, and it fires the due timers first.
//
// This package is not part of the promised API.
package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxTimerRows limits how many rows one lock adds by firing timers. A short cycle may have fallen due countless times while no server ran.
const maxTimerRows = 50_000

// timerBatchRows limits the rows of one commit, since a host may have to hold a commit in memory to read it.
const timerBatchRows = 1000

// Store is the sessions of one host. It is safe for concurrent use, and must not be copied.
type Store struct {
	Host host.Host
	Now  func() time.Time
	// OnEnd is called, under the session's lock, after the commit that ended a session.
	OnEnd func(*enforcement.Session)
	// HasStaleChecks, if it reports true, leaves the timer that would complete a session to the worker, which runs the checks first.
	HasStaleChecks func(context.Context, *enforcement.Session) bool
	// BeforeUse, if set, may commit rows to a session that has just been locked. If it fails, the session is used without them.
	BeforeUse func(host.Locked) error

	mu sync.Mutex
	// waiters holds, by session, a channel for each call of WaitUntil.
	waiters map[string][]chan struct{}
}

// Lock returns a session that the caller may see, with its due timers fired. The caller must release it.
func (s *Store) Lock(ctx context.Context, caller auth.Caller, index string) (locked host.Locked, err error) {
	if index == "" {
		return nil, enforcement.InvalidArgument.Refuse("session_index is missing. Pass the one that start_session returned; discover lists the open sessions.")
	}
	err = refusals.RetryOnConflict(func() error {
		locked, err = s.lockOnce(ctx, caller, index)
		if err == nil && s.BeforeUse != nil && s.BeforeUse(locked) != nil {
			locked.Release() // This drops the rows that were not committed.
			locked, err = s.lockOnce(ctx, caller, index)
		}
		return err
	})
	return locked, err
}

func (s *Store) lockOnce(ctx context.Context, caller auth.Caller, index string) (host.Locked, error) {
	locked, err := s.Host.Lock(ctx, index)
	if err != nil {
		return nil, s.Explain(ctx, caller, index, err)
	}
	succeeded := false
	defer func() { // deferred, so that a panic releases the lock too
		if !succeeded {
			locked.Release()
		}
	}()
	if err := caller.RequireVisible(hoststate.Session(locked).Start); err != nil {
		return nil, err
	}
	if err := s.fireTimers(ctx, locked); err != nil {
		return nil, err
	}
	succeeded = true
	return locked, nil
}

// Explain returns the refusal for a host's error about one session. For an unknown index, it suggests similar ones.
func (s *Store) Explain(ctx context.Context, caller auth.Caller, index string, err error) error {
	if damage, ok := errors.AsType[host.Damage](err); ok {
		return enforcement.SealMismatch.Refuse("Session %s cannot be trusted: %v. Stop, and tell the person: `lockstep repair %[1]s` rebuilds it from what still verifies.", index, damage)
	}
	if !errors.Is(err, host.ErrNotFound) {
		return refusals.From(err)
	}
	var open []string
	if caller.Role != auth.Agent { // an agent must not learn of other callers' sessions
		open, _ = s.Host.List(ctx, host.Query{Open: true})
	}
	return enforcement.RefuseUnknown("session", index, suggest.Similar(index, open), "discover, or `lockstep sessions`, lists the open ones.")
}

// fireTimers fires the timers that have fallen due, in order, each at its own time.
func (s *Store) fireTimers(ctx context.Context, locked host.Locked) error {
	c := hoststate.Session(locked)
	now := s.Now()
	for start := c.Head.Seq; c.Head.Seq-start < maxTimerRows; {
		before := c.Head
		if err := s.fireTimerBatch(ctx, locked, now); err != nil || c.Head == before {
			return err
		}
	}
	return nil
}

// fireTimerBatch fires as many due timers as fit in one commit.
func (s *Store) fireTimerBatch(ctx context.Context, locked host.Locked, now time.Time) error {
	c := hoststate.Session(locked)
	var rows []trace.StoredRow
	for len(rows) < timerBatchRows {
		timer := c.State.Waits().NextTimer()
		if timer == nil || timer.Due.After(now) {
			break
		}
		if CompletesCheckedSession(c, timer) && s.HasStaleChecks(ctx, c) {
			break
		}
		fired, err := Apply(c, engine.Fire(timer))
		if err != nil {
			return err
		}
		rows = append(rows, fired...)
	}
	if len(rows) == 0 {
		return nil
	}
	if err := locked.Commit(rows, true); err != nil {
		return err
	}
	s.Committed(c)
	return nil
}

// CompletesCheckedSession reports whether a timer would complete a session whose workflow has checks or scopes.
func CompletesCheckedSession(c *enforcement.Session, timer *engine.Wait) bool {
	if !c.Workflow.NeedsEvidence() {
		return false
	}
	step, _, err := Advance(c.Workflow, c.State, engine.Fire(timer))
	return err == nil && step.State.Status() == engine.Completed
}

// Committed must be called after each commit that moved a session which had not ended before.
func (s *Store) Committed(c *enforcement.Session) {
	s.Notify(c.Start.Session)
	if c.Ended() {
		s.OnEnd(c)
	}
}

// CommitRow appends one row that involves no event to a locked session, and commits it.
func (s *Store) CommitRow(locked host.Locked, row engine.Row) error {
	stored := hoststate.Session(locked).Append(row, trace.Instant(s.Now()))
	return locked.Commit([]trace.StoredRow{stored}, true)
}

// Advance returns what the engine makes of an event, and the event's own row. It changes nothing.
// The engine gets the event's values as the record will hold them, so that a replay comes to the same result.
func Advance(workflow *workflows.Workflow, state engine.State, event engine.Event) (step engine.Step, input engine.Row, err error) {
	event.Attrs, err = trace.AsRecorded(event.Attrs)
	if err != nil {
		return step, input, refusals.FromEngine(err)
	}
	step, err = workflow.Advance(state, event)
	return step, event.Row(), refusals.FromEngine(err)
}

// Apply moves a session on by one event, in memory, and returns the rows to commit. After an error the session is unchanged.
func Apply(c *enforcement.Session, event engine.Event) ([]trace.StoredRow, error) {
	step, input, err := Advance(c.Workflow, c.State, event)
	if err != nil {
		return nil, err
	}
	c.ApplyStep(step)
	rows := []trace.StoredRow{c.Append(input, event.Time)}
	for _, row := range step.Rows {
		rows = append(rows, c.Append(row, event.Time))
	}
	return rows, nil
}

// ReadRows returns a locked session's rows, from the one numbered first to the end.
func ReadRows(locked host.Locked, first int64) ([]trace.StoredRow, error) {
	var rows []trace.StoredRow
	for row, err := range locked.Rows(first) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// IsOpen reports whether a visit of an activity still waits for the agent. For the key 0, it reports whether the session is open.
func IsOpen(c *enforcement.Session, activity engine.Key) bool {
	return !c.Ended() && (activity == 0 || c.State.Waits().Get(activity) != nil)
}
