package hookstate

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/view"
)

const (
	// maxBlockedStops limits how often an agent is kept from stopping at one place in a workflow.
	maxBlockedStops = 3
	maxReminders    = 3
)

// WhyNotStop returns why an agent that works in those folders should go on, or "" if it may stop.
// It may stop while a person's answer is awaited, and once it has been kept from stopping often enough.
func (h Hooks) WhyNotStop(ctx context.Context, folders []string) string {
	for session := range h.Find(ctx, folders, false) {
		if session.CheckpointID != "" {
			return ""
		}
	}
	for session := range h.Find(ctx, folders, false) {
		if session.Status != view.Active {
			continue
		}
		mayBlock := h.countBlockedStop(session)
		if !mayBlock {
			continue
		}
		task := "has a choice to make"
		if session.ActivityID != "" {
			task = fmt.Sprintf("has the activity %s (%s) open", session.ActivityID, session.ActivityName)
		}
		return fmt.Sprintf("Lockstep session %s %s. Finish it and call next_activity; get_activity shows it again. "+
			"To ask the person something, call yield_checkpoint. To give up, call end_session.", session.Session, task)
	}
	return ""
}

// stopsFile returns the file that counts a session's blocked stops.
func stopsFile(machine *evidence.Machine, index string) string {
	return filepath.Join(machine.Sessions, "hooks", index)
}

// Forget removes what hooks have stored for a session.
func Forget(disk afero.Fs, machine *evidence.Machine, index string) {
	_ = disk.RemoveAll(stopsFile(machine, index)) // a file that stays does no harm
}

// countBlockedStop counts one more blocked stop, and reports whether that is within the limit.
// If the count cannot be written, it returns false, so that an agent is never blocked without end.
func (h Hooks) countBlockedStop(session OpenSession) bool {
	file := stopsFile(h.Machine, session.Session)
	var progress int64
	var count int
	text, _ := h.Home.Read(file)
	_, _ = fmt.Sscanf(string(text), "lockstep-stops/1 %d %d", &progress, &count)
	if progress != session.Progress {
		count = 0
	}
	if count >= maxBlockedStops {
		return false
	}
	err := h.Home.Write(file, fmt.Appendf(nil, "lockstep-stops/1 %d %d\n", session.Progress, count+1))
	return err == nil
}

// Reminders returns the views of the sessions that are open in those folders, for an agent that has lost its context.
func (h Hooks) Reminders(ctx context.Context, folders []string) []*view.View {
	var views []*view.View
	for session := range h.Find(ctx, folders, true) {
		if session.View == nil || len(views) == maxReminders {
			continue
		}
		session.View.Next = fmt.Sprintf("If this is your work, call get_activity with session_index %s for its handles and techniques, and go on.", session.View.Session)
		views = append(views, session.View)
	}
	return views
}
