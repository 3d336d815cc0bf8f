package local

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

// Time is divided into slots of slotLength. A session whose only work is a distant timer has a marker in later/<slot>,
// and a server does not look at it until the slot before.
const slotLength = 10 * time.Minute

func slotOf(t time.Time) int64 { return t.Unix() / int64(slotLength.Seconds()) }

// workMarker returns the path where the session's work marker belongs, or "" if it has no work, and whether that is in
// work/ and not in later/.
func (s *session) workMarker() (path string, workIsNear bool) {
	backlog := s.state.Backlog()
	if backlog.Empty() {
		return "", false
	}
	if slot := slotOf(backlog.Due); len(backlog.Commands) == 0 && slot > slotOf(s.host.now())+1 {
		return s.home.Path("later", strconv.FormatInt(slot, 10), s.index), false
	}
	return s.home.Path("work", s.index), true
}

// promoteTimers moves the markers of all slots up to upTo from later/ to work/. It reports whether it moved them all.
func (h *Host) promoteTimers(ctx context.Context, upTo int64) bool {
	slots, err := h.home.Names(h.home.Path("later"))
	all := err == nil
	for _, name := range slots {
		if slot, err := strconv.ParseInt(name, 10, 64); err != nil || slot > upTo {
			continue
		}
		indexes, err := h.home.Names(h.home.Path("later", name))
		all = all && err == nil
		for _, index := range indexes {
			if ctx.Err() != nil {
				return false
			}
			if !h.promoteTimer(ctx, index, h.home.Path("later", name, index)) {
				all = false
			}
		}
		_ = h.home.FS.Remove(h.home.Path("later", name)) // This fails unless the folder is empty.
	}
	return all
}

// promoteTimer moves one session's marker. It returns false if it should be tried again.
func (h *Host) promoteTimer(ctx context.Context, index, marker string) (done bool) {
	defer func() {
		if recover() != nil { // The session's next call reports the panic.
			done = true
		}
	}()
	locked, err := h.Lock(ctx, index)
	if err == nil {
		defer locked.Release()
		s := locked.(*session)
		if s.markWork() != nil || s.workMarkerPath == marker { // The marker stays if the clock was set back.
			return false
		}
		s.offerWork()
	} else if !errors.Is(err, host.ErrNotFound) && !host.IsDamage(err) {
		return false
	}
	_ = h.home.FS.Remove(marker)
	return true
}
