package host

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

// Worker runs a session's commands and timers, in the same way on every host. The host decides when and where. It must
// call the worker at least once for every committed [Backlog], never twice at the same time for one command, and again
// later after an error. A call that finds nothing to do has no effect.
type Worker interface {
	// Accepts reports whether this process can do a session's work. It takes no lock.
	Accepts(state State) bool
	// RunCommand runs a command, with its retries, and commits the result. It returns early, with no error, once the
	// command is no longer in the backlog. If ctx ends, the command is aborted and stays open.
	RunCommand(ctx context.Context, index string, command engine.Key) error
	// FireTimers fires the timers that are due.
	FireTimers(ctx context.Context, index string) error
}

// ErrPostponed is returned by [Worker.RunCommand] if this process cannot run the command for now, as when the workspace's
// config is not trusted. Nothing was recorded, and the worker has logged the cause.
var ErrPostponed = errors.New("the command cannot be run for now")

// Backlog is the work that a session needs done in the background, without any call.
type Backlog struct {
	// Commands must be run now. A command may leave the backlog to wait for a person, and return later.
	Commands []engine.Key
	// Due is when the next timer fires, or zero if there is none.
	Due time.Time
}

// Empty reports whether there is nothing to do, now or later.
func (b Backlog) Empty() bool { return len(b.Commands) == 0 && b.Due.IsZero() }
