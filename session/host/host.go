// Package host is the interface between the session service and whatever keeps its sessions.
//
// A host stores rows and hands back cases, and decides when and where their commands and timers run. It never looks into a call, and
// never acknowledges a durable commit that a crash could lose.
//
// This package is not part of the promised API.
package host

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The errors that a host gives by name. Any other is a failure of its storage.
var (
	ErrNotFound = errors.New("no such session")
	ErrExists   = errors.New("the session index is taken")
	ErrConflict = errors.New("the item was changed meanwhile")
)

// ValidIndex keeps whatever a caller sends from ever being a path, or text that a store cannot hold.
func ValidIndex(index string) bool {
	return index != "" && len(index) <= 32 && strings.Trim(index, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// Damage is a session whose stored form is not what the host wrote. As an error, it says where.
type Damage string

func (d Damage) Error() string { return string(d) }

// RepairRefused is an error that says why a host will not repair a session, and what to do instead.
type RepairRefused string

func (r RepairRefused) Error() string { return string(r) }

// IsDamage tells whether an error is a [Damage].
func IsDamage(err error) bool {
	_, damaged := errors.AsType[Damage](err)
	return damaged
}

// Host keeps sessions. It is safe for concurrent use.
type Host interface {
	Items
	// Create stores a new session with its first rows, and pins its workflow's bundle.
	Create(ctx context.Context, state State, rows []trace.StoredRow) error
	// Lock loads a session, verified, and keeps everyone else from it until it is released; but see [ErrMoved].
	Lock(ctx context.Context, index string) (Locked, error)
	// List returns session indexes, the latest started first.
	List(ctx context.Context, query Query) ([]string, error)
	// Find returns a page of the sessions that a filter matches, in the order of [Place.Compare], and loads none
	// of them. A host keeps each session's [State.Entry] as of its last commit.
	Find(ctx context.Context, filter Filter) ([]Entry, error)
	// Repair rebuilds a damaged session from the verified part of its record. It returns nil for a sound one.
	Repair(ctx context.Context, index string, how Repairer) (*Repaired, error)
	// Remove deletes a session that has ended, with its record. Its index is then free.
	Remove(ctx context.Context, index string) error
	// Ready tells, within a few seconds, why calls cannot be served now. It is nil if they can.
	Ready(ctx context.Context) error
	// Work has this process carry out commands and fire timers from now on, beginning with
	// those that were left open. A second call keeps the first worker, which may now accept more.
	Work(worker Worker)
	// Close aborts the work in flight, and finishes what was left for later.
	Close() error
}

// Locked is a session in one caller's hands.
type Locked interface {
	// State may be changed. Changes that are not committed are dropped on release.
	State() State
	// Commit stores the rows that were appended to the case, all or none. Unless
	// they are durable, they may wait for the next commit that is.
	Commit(rows []trace.StoredRow, durable bool) error
	// Rows yields the committed rows, verified, from a row's number on. Its cost does not grow with the rows before.
	Rows(from int64) iter.Seq2[trace.StoredRow, error]
	Release()
}

// Query picks sessions.
type Query struct {
	Open bool
	// Workspace, for open sessions only, keeps those whose workspace it accepts.
	Workspace func(dir string) bool
}

// Repairer is what a repair needs from the service.
type Repairer interface {
	// Source reads a session's bundle anew, in case the pinned copy is what is damaged.
	Source(start trace.Start) (workflows.Bundle, error)
	// Row says on the record that the repair was made.
	Row(repaired Repaired) engine.Row
}

// Repaired is the outcome of a repair.
type Repaired struct {
	Damage   string `json:"damage"`
	RowsKept int64  `json:"rows_kept"`
	// RowsLost means that the record was longer, or other, than what is left of it.
	RowsLost bool   `json:"rows_lost"`
	Aside    string `json:"aside"` // where the damaged files were put
}
