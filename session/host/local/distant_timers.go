package local

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

// A session whose only work is a distant timer is marked in later/<slot>, and costs a server nothing until the slot before.
const slotLength = 10 * time.Minute

func slotOf(t time.Time) int64 { return t.Unix() / int64(slotLength.Seconds()) }

// workMarker is where the session should be marked, if anywhere, and whether its work is for now.
func (s *session) workMarker() (path string, soon bool) {
	backlog := s.c.Backlog()
	if backlog.Empty() {
		return "", false
	}
	if slot := slotOf(backlog.Due); len(backlog.Commands) == 0 && slot > slotOf(s.host.now())+1 {
		return s.home.Path("later", strconv.FormatInt(slot, 10), s.index), false
	}
	return s.home.Path("work", s.index), true
}

// recall marks as work the sessions of every slot up to one. It reports whether it got to all of them.
func (h *Host) recall(ctx context.Context, upTo int64) bool {
	slots, err := h.home.Names(h.home.Path("later"))
	all := err == nil
	for _, name := range slots {
		if slot, err := strconv.ParseInt(name, 10, 64); err != nil || slot > upTo {
			continue
		}
		indexes, err := h.home.Names(h.home.Path("later", name))
		all = all && err == nil
		for _, index := range indexes {
			all = ctx.Err() == nil && h.recallOne(ctx, index, h.home.Path("later", name, index)) && all
		}
		_ = h.home.FS.Remove(h.home.Path("later", name)) // only if it is empty
	}
	return all
}

func (h *Host) recallOne(ctx context.Context, index, marker string) (done bool) {
	defer func() { done = recover() != nil || done }() // the session's next call reports the fault
	locked, err := h.Lock(ctx, index)
	if err == nil {
		defer locked.Release()
		s := locked.(*session)
		if s.markWork() != nil || s.marked == marker { // the clock has been set back
			return false
		}
		s.offerWork()
	} else if !errors.Is(err, host.ErrNotFound) && !host.IsDamage(err) {
		return false
	}
	_ = h.home.FS.Remove(marker)
	return true
}
