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
	s.state = nil
	s.stored = position{}
	s.listed = host.Entry{}
	s.workMarkerPath = ""
	s.workIsNear = false
	s.closeWriters()
	// Rename the folder first, so that a crash leaves all of the session or none.
	gone := h.home.Path("sessions", ".gone-"+index)
	if err := h.home.FS.RemoveAll(gone); err != nil {
		return err
	}
	if err := h.home.FS.Rename(s.paths.folder, gone); err != nil {
		return err
	}
	_ = h.appendToIndex(indexLine{Entry: host.Entry{Place: host.Place{Index: index}}, Gone: true}) // The next process checks the index anyway.
	return s.removeAll(gone, s.paths.anchor, s.paths.marker)
}

// removeAll tries to remove each of the paths, and returns all the errors.
func (s *session) removeAll(paths ...string) error {
	var errs []error
	for _, path := range paths {
		errs = append(errs, s.home.FS.RemoveAll(path))
	}
	return errors.Join(errs...)
}
