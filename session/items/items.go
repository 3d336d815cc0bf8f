// Package items stores typed values, such as tokens and published models, as JSON in a host's key-value items.
//
// Start at [Collection]. The package never overwrites a value that another server changed after it was read.
//
// This package is not part of the promised API.
package items

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
)

// format is the version of the JSON that wraps each value.
const format = 1

// Collection is all the items of one kind, each of which holds a T.
type Collection[T any] struct {
	items host.Items
	kind  string
}

// NewCollection returns the collection of a kind. The kind is part of the stored format.
func NewCollection[T any](items host.Items, kind string) Collection[T] {
	return Collection[T]{items: items, kind: kind}
}

// envelope is a value as it is stored.
type envelope[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// HashKey turns any text into a valid key. A secret cannot be read back from its key.
func HashKey(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// decode returns nil for an item that does not exist.
func (c Collection[T]) decode(item host.Item) (*T, error) {
	if item.Version == 0 {
		return nil, nil
	}
	return c.Decode(item.Value)
}

// Decode returns the value in an item's stored bytes, such as a backup holds.
func (c Collection[T]) Decode(text []byte) (*T, error) {
	var stored envelope[T]
	err := json.Unmarshal(text, &stored)
	if stored.Format > format {
		return nil, fmt.Errorf("a later Lockstep wrote one of the %s; upgrade to read it", c.kind)
	}
	return stored.Value, err
}

// encode returns nil for a nil value, which makes the host remove the item.
func encode[T any](value *T) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	return json.Marshal(envelope[T]{Format: format, Value: value})
}

// Encode returns a value as a collection stores it. The value must be one that JSON can always encode.
func Encode[T any](value T) []byte {
	text, _ := encode(&value)
	return text
}

// Get returns the value under a key, or nil if there is none.
func (c Collection[T]) Get(ctx context.Context, key string) (*T, error) {
	item, err := c.items.Get(ctx, c.kind, key)
	if err != nil {
		return nil, err
	}
	return c.decode(item)
}

// All returns every value, by key.
func (c Collection[T]) All(ctx context.Context) (map[string]*T, error) {
	stored, err := c.items.All(ctx, c.kind)
	if err != nil {
		return nil, err
	}
	values := map[string]*T{}
	for _, item := range stored {
		values[item.Key], err = c.decode(item)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Update replaces a value with the one that change returns. Nil stands for no value, both in and out.
// If another server writes the key in between, change is called again with the newer value.
func (c Collection[T]) Update(ctx context.Context, key string, change func(*T) (*T, error)) error {
	for {
		item, err := c.items.Get(ctx, c.kind, key)
		if err != nil {
			return err
		}
		old, err := c.decode(item)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil {
			return err
		}
		if value == nil && item.Version == 0 {
			return nil
		}
		item.Value, err = encode(value)
		if err != nil {
			return err
		}
		err = c.items.Put(ctx, c.kind, item)
		if !errors.Is(err, host.ErrConflict) {
			return err
		}
	}
}

// Set stores a value under a key.
func (c Collection[T]) Set(ctx context.Context, key string, value *T) error {
	return c.Update(ctx, key, func(*T) (*T, error) { return value, nil })
}

// Delete removes the value under a key, if there is one.
func (c Collection[T]) Delete(ctx context.Context, key string) error { return c.Set(ctx, key, nil) }

// Take removes a value and returns it. Of several callers, only one gets it, and the others get nil.
func (c Collection[T]) Take(ctx context.Context, key string) (*T, error) {
	var taken *T
	err := c.Update(ctx, key, func(value *T) (*T, error) {
		taken = value
		return nil, nil
	})
	return taken, err
}
