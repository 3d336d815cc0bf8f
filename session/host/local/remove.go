package local

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/session/host"
)

// Remove implements [host.Host].
func (h *Host) Remove(ctx context.Context, index string) error {
	s, err := h.acquire(ctx, index, true)
	if err != nil {
		return err
	}
	defer s.Release()
	if !s.exists() {
		return host.ErrNotFound
	}
	s.c = nil
	s.stored = position{}
	s.listed = host.Entry{}
	s.marked = ""
	s.soon = false
	s.closeWriters()
	// It goes at once by a rename, so that a crash leaves all of the session or none.
	gone := h.home.Path("sessions", ".gone-"+index)
	if err := errors.Join(h.home.FS.RemoveAll(gone), h.home.FS.Rename(s.paths.folder, gone)); err != nil {
		return err
	}
	_ = h.appendToIndex(indexLine{Entry: host.Entry{Place: host.Place{Index: index}}, Gone: true}) // the next process checks it anyway
	return errors.Join(h.home.FS.RemoveAll(gone), h.home.FS.RemoveAll(s.paths.anchor), h.home.FS.RemoveAll(s.paths.marker))
}
