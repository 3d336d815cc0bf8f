package host

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

// Worker is how a session's commands and timers are run, which is the same on every host. When and where is the host's
// to decide. It owes each [Backlog] that it has committed a call, at least once, and never two at a time for one command.
// A call with nothing to do is harmless. After an error, the host calls again later.
type Worker interface {
	// Accepts tells whether this process can do a session's work. It takes no lock.
	Accepts(state State) bool
	// CarryOut runs a command, with its retries, and commits the result. It returns early, with no error, once the
	// command is no longer in the backlog. If ctx ends, the command is aborted and stays open.
	CarryOut(ctx context.Context, index string, command engine.Key) error
	// Wake fires the timers that are due.
	Wake(ctx context.Context, index string) error
}

// Backlog is what a session needs done though nobody calls.
type Backlog struct {
	// Commands are to be carried out now. One may leave, to wait for a person, and come back.
	Commands []engine.Key
	// Due is when the next timer falls due, or zero.
	Due time.Time
}

// Empty tells whether there is nothing to do, now or later.
func (b Backlog) Empty() bool { return len(b.Commands) == 0 && b.Due.IsZero() }
