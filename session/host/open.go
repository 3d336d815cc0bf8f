package host

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/lockstep/lockstep/trace"
)

// Opener opens a host that several servers share.
type Opener func(ctx context.Context, setting Setting) (Host, error)

// Setting is what the service gives the host that it opens.
type Setting struct {
	// Keys are the same on every server of a deployment. A host refuses to open what was stored under others.
	Keys *trace.Keys
	// States creates the state of each session that the host loads.
	States StateFactory
	Now    func() time.Time
	// Log takes what an operator should know and no caller is told.
	Log *slog.Logger
}

// ErrMoved is a [Locked.Commit] that stored nothing, because another server has committed since the lock was
// taken. The service then makes the call again from the start, so a host's lock need only hold within one process.
var ErrMoved = errors.New("another server has changed the session meanwhile")

// Unavailable is a fault that passes, such as no database or no quorum. As an error, it says which.
// A write that ends in one may have been stored all the same.
type Unavailable string

func (u Unavailable) Error() string { return string(u) }
