// Package host is the interface between the session service and the storage of its sessions. Start with [Host].
// The packages local, dbos and raft implement it.
//
// A host stores rows, returns each session's [State], and decides when and where commands and timers run. It must
// never depend on the enforcement layers, and must never acknowledge a durable commit that a crash could lose.
//
// This package is not part of the promised API.
package host

import (
	"context"
	"errors"
	"iter"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// These are the errors that callers test for, besides [Damage], [Unavailable] and [ErrMoved]. Any other error is a
// storage failure.
var (
	ErrNotFound = errors.New("no such session")
	ErrExists   = errors.New("the session index is taken")
	ErrConflict = errors.New("the item was changed meanwhile")
)

// ValidIndex reports whether text can be a session index. It keeps a caller's input from being used as a path, or as
// text that a store cannot hold.
func ValidIndex(index string) bool { return isName(index, 32) }

// Damage is the error for a session whose stored form differs from what the host wrote. Its text says where.
type Damage string

func (d Damage) Error() string { return string(d) }

// RepairRefused is an error that says why a host will not repair a session, and what to do instead.
type RepairRefused string

func (r RepairRefused) Error() string { return string(r) }

// IsDamage reports whether an error is a [Damage].
func IsDamage(err error) bool {
	_, damaged := errors.AsType[Damage](err)
	return damaged
}

// Host stores sessions. It is safe for concurrent use.
type Host interface {
	Items
	// Create stores a new session with its first rows, and pins its workflow's bundle: it keeps a copy under the bundle's
	// digest.
	Create(ctx context.Context, state State, rows []trace.StoredRow) error
	// Lock loads and verifies a session, and excludes other callers until it is released. A host that several servers
	// share may exclude only the callers in this process: see [ErrMoved].
	Lock(ctx context.Context, index string) (Locked, error)
	// List returns session indexes, the most recently started first.
	List(ctx context.Context, query Query) ([]string, error)
	// Find returns a page of the sessions that match a filter, in the order of [Place.Compare], without loading them. For
	// this, a host stores each session's [State.Entry] as of its last commit.
	Find(ctx context.Context, filter Filter) ([]Entry, error)
	// Repair rebuilds a damaged session from the part of its record that verifies. It returns nil if the session is
	// intact.
	Repair(ctx context.Context, index string, repairer Repairer) (*Repaired, error)
	// Remove deletes a session, with its record. Its index is then free.
	Remove(ctx context.Context, index string) error
	// Erase deletes what the storage still holds of a session that was removed, such as queued work and old log entries.
	// It may be slow. It returns the addresses of the nodes that have yet to do so.
	Erase(ctx context.Context, index string) (pending []string, err error)
	// Ready returns nil if calls can be served now, and otherwise the reason. It returns within a few seconds.
	Ready(ctx context.Context) error
	// Work makes this process run commands and fire timers from now on, starting with those that were left open. A second
	// call keeps the first worker, and signals that it may now accept more sessions.
	Work(worker Worker)
	// Close aborts the work in flight, and finishes any writes that were deferred.
	Close() error
}

// Locked is a session that one caller has locked.
type Locked interface {
	// State returns the session's state, which the caller may change. Uncommitted changes are dropped on release.
	State() State
	// Commit stores the rows that were appended to the state, all or none. If durable is false, they may not reach the
	// disk until the next durable commit.
	Commit(rows []trace.StoredRow, durable bool) error
	// Rows yields the committed rows, verified, starting at the row numbered from. Its cost does not depend on how many
	// rows come before that.
	Rows(from int64) iter.Seq2[trace.StoredRow, error]
	// Release unlocks the session.
	Release()
}

// Query selects the sessions that [Host.List] returns.
type Query struct {
	Open bool
	// Workspace, if set, keeps only the sessions whose workspace it accepts. It applies only if Open is set.
	Workspace func(dir string) bool
}

// Repairer is what a repair needs from the service.
type Repairer interface {
	// Source reads a session's bundle again from where it came from, in case the pinned copy is damaged.
	Source(start trace.Start) (workflows.Bundle, error)
	// Row returns the row that records the repair.
	Row(repaired Repaired) engine.Row
}

// Repaired is the outcome of a repair.
type Repaired struct {
	Damage   string `json:"damage"`
	RowsKept int64  `json:"rows_kept"`
	// RowsLost means that the record had more rows, or other rows, than those that were kept.
	RowsLost bool   `json:"rows_lost"`
	Aside    string `json:"aside"` // Aside says where the damaged data was moved.
}
