package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
)

const itemFormat = 1

// shelf is one kind of the host's items, each a T as JSON.
type shelf[T any] struct {
	items host.Items
	kind  string
}

type shelved[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// keyOf makes a key of any text, and one from which a secret cannot be read back.
func keyOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (s shelf[T]) decode(item host.Item) (*T, error) {
	if item.Version == 0 {
		return nil, nil
	}
	var stored shelved[T]
	err := json.Unmarshal(item.Value, &stored)
	if stored.Format > itemFormat {
		return nil, fmt.Errorf("a later Lockstep wrote one of the %s; upgrade to read it", s.kind)
	}
	return stored.Value, err
}

// get returns nil where there is none.
func (s shelf[T]) get(ctx context.Context, key string) (*T, error) {
	item, err := s.items.Get(ctx, s.kind, key)
	if err != nil {
		return nil, err
	}
	return s.decode(item)
}

func (s shelf[T]) all(ctx context.Context) (map[string]*T, error) {
	items, err := s.items.All(ctx, s.kind)
	if err != nil {
		return nil, err
	}
	all := map[string]*T{}
	for _, item := range items {
		all[item.Key], err = s.decode(item)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// update replaces a value with what change makes of it; nil is none. If another server came between, change runs again.
func (s shelf[T]) update(ctx context.Context, key string, change func(*T) (*T, error)) error {
	for {
		item, err := s.items.Get(ctx, s.kind, key)
		if err != nil {
			return err
		}
		value, err := s.decode(item)
		if err == nil {
			value, err = change(value)
		}
		item.Value = nil
		if err == nil && value != nil {
			item.Value, err = json.Marshal(shelved[T]{itemFormat, value})
		}
		if err != nil || value == nil && item.Version == 0 {
			return err
		}
		if err := s.items.Put(ctx, s.kind, item); !errors.Is(err, host.ErrConflict) {
			return err
		}
	}
}

func (s shelf[T]) set(ctx context.Context, key string, value *T) error {
	return s.update(ctx, key, func(*T) (*T, error) { return value, nil })
}

// take removes a value, and returns it to one caller only.
func (s shelf[T]) take(ctx context.Context, key string) (taken *T, err error) {
	err = s.update(ctx, key, func(value *T) (*T, error) {
		taken = value
		return nil, nil
	})
	return taken, err
}
