package host

import (
	"context"
	"time"
)

// AcquireLock takes a lock that is a channel of capacity 1; receiving from the channel releases it. A free lock is
// taken even if ctx has ended. After maxWait, unless that is zero, it returns reason as an [Unavailable] error.
func AcquireLock(ctx context.Context, lock chan<- struct{}, maxWait time.Duration, reason string) error {
	select {
	case lock <- struct{}{}:
		return nil
	default:
	}
	var expired <-chan time.Time
	if maxWait > 0 {
		expired = time.After(maxWait)
	}
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-expired:
		return Unavailable(reason)
	}
}
