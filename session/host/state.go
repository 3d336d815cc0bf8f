package host

import (
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// State is the in-memory state of one session, as far as a host needs to know it. It is a function of the record:
// following the same rows always produces the same state. It is not safe for concurrent use, so a host locks it.
type State interface {
	// Workflow returns the workflow that the session runs.
	Workflow() *workflows.Workflow
	// Start returns what the first row says about the session.
	Start() trace.Start
	// Head returns the number and hash of the last row.
	Head() trace.Head
	// Epoch returns a number that rises each time a repair drops rows.
	Epoch() int64
	// Ended reports whether the session is over.
	Ended() bool
	// Entry returns the fields that the session is listed by.
	Entry() Entry
	// Backlog returns the session's open commands and its next timer.
	Backlog() Backlog

	// Follow applies a row that was read back from the record.
	Follow(row trace.StoredRow) error
	// Advance runs the engine on an input event, and returns the rows that the engine derives from it.
	// The caller must then append the input's row, followed by the derived rows.
	Advance(event engine.Event) ([]engine.Row, error)
	// Append adds a new row to the hash chain, and returns it in its stored form.
	Append(row engine.Row, at time.Time) trace.StoredRow
	// Snapshot encodes the state as JSON, for [StateFactory.Restore].
	Snapshot() ([]byte, error)
}

// StateFactory creates states. The session service passes one to the host that it opens.
type StateFactory interface {
	// New returns the state of a session that has no rows yet.
	New(workflow *workflows.Workflow) State
	// Restore decodes a [State.Snapshot] of a session of that workflow.
	Restore(workflow *workflows.Workflow, snapshot []byte) (State, error)
}
