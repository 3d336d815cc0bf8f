// Package connector turns a Go function into something that a workflow can call. Start with [New].
//
// An [Operation] is a function with an input struct, from which its JSON Schema is derived.
// Written once, it is both a service task and an agent's tool. It runs at least once for each
// call, so one with an effect should pass [Call.IdempotencyKey] on to whatever it affects.
// Its arguments and its result go into the record permanently, so they must never hold a secret.
// Only the names that docs/reference/embedding.md lists are promised.
package connector

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// DefaultTimeout limits an attempt if neither the model nor the operation sets a timeout.
const DefaultTimeout = time.Minute

// Call is the context that an operation receives besides its input.
type Call struct {
	// IdempotencyKey is the same for every attempt at a command: after a failure, a crash, or an incident that was
	// resolved without changing the arguments.
	IdempotencyKey string
	Session        string
	ElementID      string
	// Key is the command's "key" in the record. Resolving an incident creates a new one.
	Key int64
	// Attempt counts from 1.
	Attempt int
	// Timeout is the model's limit for one attempt, or 0.
	Timeout time.Duration
	// Workspace is the session's folder.
	Workspace string
	// Config is the workspace's trusted config. It is empty where there is none, and never nil.
	Config *config.Config
}

// Operation is a function that a workflow can call. Create one with [New]. Its exported fields are part of the
// promised API.
type Operation struct {
	// Name is namespace:operation.
	Name        string
	Description string
	// Timeout limits one attempt, unless the model sets a timeout. Zero means [DefaultTimeout], and a negative value means none.
	Timeout time.Duration
	// ReadOnly promises that it changes no file in the workspace.
	ReadOnly bool

	schema func() (*jsonschema.Resolved, error)
	run    func(context.Context, Call, json.RawMessage) (any, error)
}

// New returns an operation that calls run. In must be a struct: a field is required unless
// it has omitempty or omitzero, and its jsonschema tag describes it. Out is written as JSON.
func New[In, Out any](name, description string, run func(context.Context, Call, In) (Out, error)) *Operation {
	return &Operation{
		Name: name, Description: description,
		// Build the schema on first use, so that it costs nothing at start-up.
		schema: sync.OnceValues(schemaOf[In]),
		run: func(ctx context.Context, call Call, arguments json.RawMessage) (any, error) {
			var input In
			if err := decode(arguments, &input); err != nil {
				return nil, Errorf(InvalidArgument, "The arguments do not fit %s: %v.", name, err)
			}
			return run(ctx, call, input)
		},
	}
}

// Schema returns the JSON Schema of the operation's input. The caller must not change it.
func (o *Operation) Schema() (*jsonschema.Schema, error) {
	resolved, err := o.schema()
	if err != nil {
		return nil, fmt.Errorf("the input of %s has no JSON Schema: %w", o.Name, err)
	}
	return resolved.Schema(), nil
}
