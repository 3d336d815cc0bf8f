package local

import (
	"bytes"
	"context"
	"crypto/hmac"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// An item's file holds this header and a MAC on its first line, followed by the value.
const itemLayout = "lockstep-item/1 %d"

func (h *Host) itemHeader(kind string, item host.Item) []byte {
	header := fmt.Appendf(nil, itemLayout, item.Version)
	return fmt.Appendf(header, " %x", h.keys.MAC(trace.ForItem, []byte(kind), []byte(item.Key), header, item.Value))
}

// Get implements [host.Items].
func (h *Host) Get(_ context.Context, kind, key string) (host.Item, error) {
	item := host.Item{Key: key}
	if err := host.CheckItemName(kind, key); err != nil {
		return item, err
	}
	path := h.home.Path("items", kind, key)
	text, err := h.home.Read(path)
	if err != nil || text == nil {
		return item, err
	}
	var header []byte
	header, item.Value, _ = bytes.Cut(text, []byte("\n"))
	_, _ = fmt.Sscanf(string(header), itemLayout, &item.Version)
	if !hmac.Equal(header, h.itemHeader(kind, item)) {
		return host.Item{Key: key}, fmt.Errorf("%s is not what this Lockstep wrote; restore or remove it", path)
	}
	return item, nil
}

// Put implements [host.Items].
func (h *Host) Put(ctx context.Context, kind string, item host.Item) error {
	unlock, err := h.home.Lock(ctx, ".items")
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := h.Get(ctx, kind, item.Key)
	if err != nil {
		return err
	}
	path := h.home.Path("items", kind, item.Key)
	switch {
	case stored.Version != item.Version:
		return host.ErrConflict
	case item.Value == nil && stored.Version == 0:
		return nil
	case item.Value == nil:
		if err := h.home.FS.Remove(path); err != nil {
			return err
		}
		return h.home.SyncFolder(h.home.Path("items", kind))
	}
	item.Version++
	if err := h.home.Replace(path, slices.Concat(h.itemHeader(kind, item), []byte("\n"), item.Value)); err != nil {
		return err
	}
	if item.Version > 1 {
		return nil
	}
	// The folders of a new item may be new too.
	if err := h.home.SyncFolder(h.home.Path("items")); err != nil {
		return err
	}
	return h.home.SyncFolder(h.home.Dir)
}

// All implements [host.Items].
func (h *Host) All(ctx context.Context, kind string) (items []host.Item, err error) {
	keys, err := h.home.Names(h.home.Path("items", kind))
	slices.Sort(keys)
	for _, key := range keys {
		if !host.ValidItemName(key) { // It is a temporary file.
			continue
		}
		if item, err := h.Get(ctx, kind, key); err != nil {
			return nil, err
		} else if item.Version > 0 {
			items = append(items, item)
		}
	}
	return items, err
}

// Kinds implements [host.Items].
func (h *Host) Kinds(context.Context) ([]string, error) {
	kinds, err := h.home.Names(h.home.Path("items"))
	slices.Sort(kinds)
	return slices.DeleteFunc(kinds, func(kind string) bool { return !host.ValidItemName(kind) }), err
}
