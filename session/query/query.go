// Package query reads sessions for people and for other programs: their status, their lists, their traces and their records.
//
// Start at [Reader.Inspect], which the other methods use. A read is not recorded as a call, so watching a session
// does not lengthen its record. The package never shows a caller a session that it may not see.
//
// This package is not part of the promised API.
package query

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Source is what readers read from.
type Source struct {
	Store   *store.Store
	Keys    *trace.Keys
	Signing *signing.Keyring
	// Location says where the sessions are kept, as in "in /home/me/.local/state/lockstep".
	Location string
	// HasWaitedLongerThan reports whether a command of a session has been postponed for longer than a limit.
	HasWaitedLongerThan func(c *enforcement.Session, limit time.Duration) bool
	// View builds the view of a locked session for a person.
	View func(*enforcement.Session, auth.Caller) *view.View
	// LogRefusal notes a read that was refused before the session was loaded.
	LogRefusal func(caller auth.Caller, index string, err error)
}

// Reader reads the sessions that one caller may see.
type Reader struct {
	source *Source
	caller auth.Caller
}

// As returns the reader for a caller.
func (s *Source) As(caller auth.Caller) Reader { return Reader{source: s, caller: caller} }

// Caller returns whom the reader acts for.
func (r Reader) Caller() auth.Caller { return r.caller }

// Inspect calls read while it holds a session's lock. Any error comes back as a refusal.
func (r Reader) Inspect(ctx context.Context, index string, read func(host.Locked) error) error {
	locked, err := r.lock(ctx, index)
	if err != nil {
		r.source.LogRefusal(r.caller, index, err)
		return refusals.From(err)
	}
	defer locked.Release()
	if err := read(locked); err != nil {
		return refusals.From(err)
	}
	return nil
}

func (r Reader) lock(ctx context.Context, index string) (host.Locked, error) {
	if err := r.caller.Require(auth.Read, "lockstep"); err != nil {
		return nil, err
	}
	// Locking may fire timers, which a client that gives up must not interrupt.
	return r.source.Store.Lock(context.WithoutCancel(ctx), r.caller, index)
}

// ViewOf returns the full view of a session that [Reader.Inspect] has locked. It has no handles.
func (r Reader) ViewOf(c *enforcement.Session) *view.View { return r.source.View(c, r.caller) }

// Status returns a session's full view, as a person sees it.
func (r Reader) Status(ctx context.Context, index string) (status *view.View, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		status = r.ViewOf(hoststate.Session(locked))
		return nil
	})
	return status, err
}

// IsOpen reports whether a visit of an activity still waits for the agent.
func (r Reader) IsOpen(ctx context.Context, index string, activity engine.Key) (isOpen bool, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		isOpen = store.IsOpen(hoststate.Session(locked), activity)
		return nil
	})
	return isOpen, err
}

// Snapshot is a session at one moment, for a person to look at.
type Snapshot struct {
	View        *view.View
	Start       trace.Start
	Head        trace.Head
	Updated     time.Time
	Ended       bool
	Workflow    *workflows.Workflow
	State       engine.State
	Checkpoints []view.OpenCheckpoint
}

// Snapshot returns a session as it now is.
func (r Reader) Snapshot(ctx context.Context, index string) (snapshot Snapshot, err error) {
	err = r.Inspect(ctx, index, func(locked host.Locked) error {
		c := hoststate.Session(locked)
		snapshot = Snapshot{
			View:        r.ViewOf(c),
			Start:       c.Start,
			Head:        c.Head,
			Updated:     c.Updated,
			Ended:       c.Ended(),
			Workflow:    c.Workflow,
			State:       c.State,
			Checkpoints: view.OpenCheckpoints(c, r.caller),
		}
		return nil
	})
	return snapshot, err
}
