// Package connector is how a Go function becomes something that a workflow can call.
//
// An [Operation] is a function with an input struct, from which its JSON Schema is derived.
// Written once, it is both a service task and an agent's tool. It runs at least once for each
// call, so one with an effect should pass [Call.IdempotencyKey] on to whatever it affects.
// Its arguments and its result go into the record for good, so they must never hold a secret.
package connector

import (
	"context"

	core "github.com/lockstep/lockstep/internal/session/connector"
)

// Operation is one thing that can be called. Make one with [New]. Its fields are the Name and the
// Description, and two that may be set before a service is opened with it: Timeout bounds an attempt unless the
// model states a limit (0 for a minute, below 0 for none), and ReadOnly promises that it changes no file in the workspace.
type Operation core.Operation

// Call is what an operation is told beside its input.
type Call struct {
	// IdempotencyKey is the same for each attempt: after a failure, a crash, or an
	// incident that was resolved with the arguments unchanged.
	IdempotencyKey string
	// Session is the session's index, and ElementID the task that calls.
	Session   string
	ElementID string
	// Attempt counts from 1.
	Attempt int
	// Workspace is the session's folder.
	Workspace string
}

// New makes an operation of a function, which must return when its context ends. The name is
// namespace:operation. In is a struct: a field is required unless it has omitempty or omitzero,
// and its jsonschema tag describes it. Out is written as JSON.
func New[In, Out any](name, description string, run func(context.Context, Call, In) (Out, error)) *Operation {
	return (*Operation)(core.New(name, description, func(ctx context.Context, call core.Call, in In) (Out, error) {
		return run(ctx, Call{call.IdempotencyKey, call.Session, call.ElementID, call.Attempt, call.Workspace}, in)
	}))
}

// Error is a failure that an error boundary can catch. Its fields are the Code, the Message, whether it is
// Retryable, and RetryAfter, the least time to wait. Any other error is retried under the code CONNECTOR_FAILED.
type Error = core.Error

// Errorf makes an error that another attempt would not mend.
func Errorf(code, format string, args ...any) *Error { return core.Errorf(code, format, args...) }

// Retryablef makes an error that is tried again, as often as the model allows.
func Retryablef(code, format string, args ...any) *Error {
	return core.Retryablef(code, format, args...)
}
