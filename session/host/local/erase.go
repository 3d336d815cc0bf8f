package local

import (
	"context"

	"github.com/lockstep/lockstep/session/host"
)

// Erase implements [host.Host].
func (h *Host) Erase(ctx context.Context, index string) ([]string, error) {
	if err := h.removeLeftovers(ctx, index); err != nil {
		return nil, err
	}
	// A search brings this process's copy of the index up to date, which compacting needs.
	if _, err := h.Find(ctx, host.Filter{Limit: 1}); err != nil {
		return nil, err
	}
	h.index.mu.Lock()
	defer h.index.mu.Unlock()
	return nil, h.compactIndex(ctx)
}

// removeLeftovers removes the markers of a session that no longer exists, and what a crash may have left of it.
func (h *Host) removeLeftovers(ctx context.Context, index string) error {
	s, err := h.acquire(ctx, index, false)
	if err != nil {
		return err
	}
	defer s.Release()
	if s.exists() {
		return nil
	}
	leftovers := []string{s.paths.anchor, s.paths.marker, h.home.Path("work", index),
		h.home.Path("sessions", ".new-"+index), h.home.Path("sessions", ".gone-"+index)}
	slots, err := h.home.Names(h.home.Path("later"))
	if err != nil {
		return err
	}
	for _, slot := range slots {
		leftovers = append(leftovers, h.home.Path("later", slot, index))
	}
	if err := s.removeAll(leftovers...); err != nil {
		return err
	}
	return h.home.SyncFolder(h.home.Path("sessions"))
}
