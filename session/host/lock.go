package host

import (
	"context"
	"time"
)

// TakeTurn waits for the one place in a session's channel, which a receive gives back. A turn that is free is taken
// even if the context has ended. After patience, unless that is zero, it is [Unavailable] for the reason given.
func TakeTurn(ctx context.Context, turn chan<- struct{}, patience time.Duration, reason string) error {
	select {
	case turn <- struct{}{}:
		return nil
	default:
	}
	var expired <-chan time.Time
	if patience > 0 {
		expired = time.After(patience)
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-expired:
		return Unavailable(reason)
	}
}
