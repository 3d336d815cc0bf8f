package host

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/lockstep/lockstep/trace"
)

// Opener opens a host that several servers share.
type Opener func(ctx context.Context, setting Config) (Host, error)

// Config is the configuration that the service passes to the host that it opens.
type Config struct {
	// Keys are the same on every server of a deployment. A host refuses to open data that was stored under other keys.
	Keys *trace.Keys
	// MustExist forbids setting up empty storage, which would bind it to Keys.
	MustExist bool
	// States creates the state of each session that the host loads.
	States StateFactory
	Now    func() time.Time
	// Log receives what an operator should know and callers are not told.
	Log *slog.Logger
}

// ErrMoved means that [Locked.Commit] stored nothing, because another server has committed since the session was
// locked. The service then repeats the call from the start, so a host's lock only has to hold within one process.
var ErrMoved = errors.New("another server has changed the session meanwhile")

// Unavailable is a transient error, such as an unreachable database or a lost quorum. Its text says which. A write
// that fails with it may still have been stored.
type Unavailable string

func (u Unavailable) Error() string { return string(u) }
