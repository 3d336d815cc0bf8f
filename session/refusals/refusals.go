// Package refusals turns the errors of hosts, the disk and the engines into refusals, which have a code and say what to do next.
//
// Start at [From]. The package stores nothing.
//
// This package is not part of the promised API.
package refusals

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/feel"
)

// ErrConflict is [host.ErrMoved] as a refusal. A caller sees it only once [RetryOnConflict] has given up.
var ErrConflict = enforcement.Unavailable.Refuse("The session is busy with calls to other servers. Nothing changed; retry in a moment.")

// ErrBadCursor is the refusal of a page cursor that cannot be parsed.
var ErrBadCursor = enforcement.InvalidArgument.Refuse("This cursor did not come from this server. Pass the next_cursor of the reply before, or none to start over.")

// From returns the refusal for an error, which must not be nil. An error of no known kind is taken for a failure of the storage.
func From(err error) *enforcement.Refusal {
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok {
		return refusal
	}
	if damage, ok := errors.AsType[host.Damage](err); ok {
		return enforcement.SealMismatch.Refuse("The session cannot be trusted: %v. Stop, and tell the person: `lockstep repair` rebuilds it from what still verifies.", damage)
	}
	if errors.Is(err, host.ErrMoved) {
		return ErrConflict
	}
	if cause, ok := errors.AsType[host.Unavailable](err); ok {
		return Unreachable(cause)
	}
	if errors.Is(err, home.ErrBusy) {
		return enforcement.Unavailable.Refuse("The session is busy: %v. Nothing changed; call again in a moment.", err)
	}
	return enforcement.StorageFailed.Refuse("Lockstep could not use its storage: %v. Nothing changed. Free some space or fix the permissions, and call again.", err)
}

// Unreachable returns the refusal for a host that cannot be reached for now.
func Unreachable(cause error) *enforcement.Refusal {
	return enforcement.Unavailable.Refuse("Lockstep cannot reach its storage: %v. Retry the same call in a moment; a repeated call takes effect only once.", cause)
}

// FromEngine returns the refusal for an event that an engine rejected, or nil for a nil error.
func FromEngine(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, feel.ErrLimit) {
		return enforcement.LimitExceeded.Refuse("The workflow cannot continue with these values: %v. Nothing changed; call again with smaller ones.", err)
	}
	return enforcement.InvalidArgument.Refuse("The workflow does not accept this: %v. Nothing changed; call get_activity to see what it waits for.", err)
}

// IsTransient reports whether a refusal has a cause that waiting may fix, such as a busy session or a full disk.
func IsTransient(refusal *enforcement.Refusal) bool {
	return refusal != nil && (refusal.Code == enforcement.Unavailable.Name || refusal.Code == enforcement.StorageFailed.Name)
}

const maxAttempts = 16

// RetryOnConflict calls attempt again, after a short random pause, each time that another server commits to the session first.
// It gives up after maxAttempts, and returns the last attempt's error.
func RetryOnConflict(attempt func() error) error {
	for count := 1; ; count++ {
		err := attempt()
		isConflict := errors.Is(err, ErrConflict) || errors.Is(err, host.ErrMoved)
		if !isConflict || count == maxAttempts {
			return err
		}
		time.Sleep(rand.N(time.Duration(count*count) * time.Millisecond))
	}
}
