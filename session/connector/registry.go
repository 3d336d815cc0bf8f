package connector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
)

// MaxResultBytes (1 MiB) limits a result's size as JSON, because the record keeps it permanently.
const MaxResultBytes = 1 << 20

// Registry is an immutable set of operations.
type Registry struct{ byName map[string]*Operation }

// NewRegistry returns a registry of the operations. It fails if a name is malformed or used twice.
func NewRegistry(operations ...*Operation) (*Registry, error) {
	r := &Registry{byName: make(map[string]*Operation, len(operations))}
	for _, operation := range operations {
		if operation == nil || operation.run == nil {
			return nil, fmt.Errorf("an operation must be made with connector.New")
		}
		switch namespace, name, _ := strings.Cut(operation.Name, ":"); {
		case !isWord(namespace) || !isWord(name):
			return nil, fmt.Errorf("the operation %q must be named namespace:operation, in letters, digits, _ and -", operation.Name)
		case r.byName[operation.Name] != nil:
			return nil, fmt.Errorf("there are two operations named %s", operation.Name)
		}
		r.byName[operation.Name] = operation
	}
	return r, nil
}

func isWord(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// Lookup returns the operation with a name. Its error has the code [Unknown], and suggests similar names.
func (r *Registry) Lookup(name string) (*Operation, error) {
	if operation := r.byName[name]; operation != nil {
		return operation, nil
	}
	return nil, Errorf(Unknown, "There is no operation %q.%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(r.byName))))
}

// All returns the operations, sorted by name.
func (r *Registry) All() []*Operation {
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *Operation) int { return cmp.Compare(a.Name, b.Name) })
}

// Invoke makes one attempt: it checks the arguments, which are a JSON object, and runs the
// operation within its timeout. If ctx ends first, the error is ctx's own; any other is an *[Error].
func (o *Operation) Invoke(ctx context.Context, call Call, arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	if err := o.check(arguments); err != nil {
		return nil, Errorf(InvalidArgument, "%s", ErrorOf(err).Message)
	}
	call.Config = cmp.Or(call.Config, &config.Config{})
	attempt := ctx
	limit := cmp.Or(call.Timeout, o.Timeout, DefaultTimeout)
	if limit > 0 {
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	result, err := o.attempt(attempt, call, arguments)
	switch {
	case err == nil && len(result) > MaxResultBytes:
		return nil, Errorf(TooLarge, "The result of %s has %d bytes, and the limit is %d. Ask for less.", o.Name, len(result), MaxResultBytes)
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case attempt.Err() != nil:
		return nil, Retryablef(TimedOut, "%s did not finish within %s.", o.Name, limit)
	default:
		return nil, ErrorOf(err)
	}
}

// attempt runs the operation once, encodes its result, and turns a panic into an error.
func (o *Operation) attempt(ctx context.Context, call Call, arguments json.RawMessage) (result json.RawMessage, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = Errorf(Failed, "%s has a bug: %v.", o.Name, panicked)
		}
	}()
	value, err := o.run(ctx, call, arguments)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, Errorf(Failed, "The result of %s cannot be written as JSON: %v.", o.Name, err)
	}
	return bytes.TrimSpace(text.Bytes()), nil
}
