package host

import "context"

// Halter is a [Host] that can stop for good while its process runs on, as a Raft node does when it cannot write.
type Halter interface {
	// AwaitHalt returns why the host has halted, once it has. It returns nil if ctx ends first.
	AwaitHalt(ctx context.Context) error
}

// Halted is the cause of a context from [UntilHalted] that ended because the host halted.
type Halted struct{ Reason error }

func (h Halted) Error() string { return h.Reason.Error() }

// UntilHalted returns a context that also ends if the host halts. A server should then exit, so that its supervisor starts it again.
func UntilHalted(ctx context.Context, h Host) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if halter, ok := h.(Halter); ok {
		go func() {
			if reason := halter.AwaitHalt(ctx); reason != nil {
				cancel(Halted{reason})
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}
