package host

import (
	"context"
	"fmt"
	"strings"
)

// Items is a key-value store for what servers share besides sessions: tokens, published models and sign-ins. A kind
// and a key each have at most 100 characters, from a to z and 0 to 9. Once Put has returned, every server reads the
// new value.
type Items interface {
	// Get returns an item. Its version is 0 if it does not exist.
	Get(ctx context.Context, kind, key string) (Item, error)
	// Put stores a value durably and raises the version by one, provided that the stored version is still item.Version.
	// Otherwise it returns [ErrConflict]. A nil value removes the item.
	Put(ctx context.Context, kind string, item Item) error
	// All returns the items of a kind, sorted by key.
	All(ctx context.Context, kind string) ([]Item, error)
	// Kinds returns the kinds that have items, sorted.
	Kinds(ctx context.Context) ([]string, error)
}

// Item is a versioned value. A host never interprets the value.
type Item struct {
	Key     string
	Version int64
	Value   []byte
}

// CheckItemName returns an error unless kind and key are valid names, as [Items] describes them.
func CheckItemName(kind, key string) error {
	if !ValidItemName(kind) || !ValidItemName(key) {
		return fmt.Errorf("%.200q is not a valid item name", kind+"/"+key)
	}
	return nil
}

// ValidItemName reports whether name can be an item's kind or key.
func ValidItemName(name string) bool { return isName(name, 100) }

// isName reports whether text has from 1 to maxLength lowercase letters and digits, and nothing else.
func isName(text string, maxLength int) bool {
	return text != "" && len(text) <= maxLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}
