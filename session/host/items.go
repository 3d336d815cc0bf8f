package host

import "context"

// Items is what servers share beside sessions: tokens, published models and sign-ins. A kind and a key
// are each at most 100 of the characters a to z and 0 to 9. What Put has acknowledged, every server reads.
type Items interface {
	// Get returns an item, whose version is 0 if there is none.
	Get(ctx context.Context, kind, key string) (Item, error)
	// Put stores a value durably if the stored version is still item.Version, and otherwise gives
	// [ErrConflict]. The version then rises by one. A nil value removes the item.
	Put(ctx context.Context, kind string, item Item) error
	// All returns the items of a kind, by key.
	All(ctx context.Context, kind string) ([]Item, error)
	// Kinds returns the kinds of which there are items, in order.
	Kinds(ctx context.Context) ([]string, error)
}

// Item is a value, which a host never looks into.
type Item struct {
	Key     string
	Version int64
	Value   []byte
}
