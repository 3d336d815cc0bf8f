package hookstate

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/view"
)

const (
	maxReminders = 3
	// stopsFormat is the content of a session's stops file: its progress, and the count of blocked stops.
	stopsFormat = "lockstep-stops/1 %d %d\n"
)

// WhyNotStop returns why an agent should go on with the sessions of its chat, or "" if it may stop.
// If a blocked stop cannot be counted, the agent may stop, so that it is never blocked without end.
func (h Hooks) WhyNotStop(sessions []OpenSession) string {
	for _, session := range sessions {
		if session.forPolicy().WaitsForPerson() {
			return ""
		}
	}
	for _, session := range sessions {
		file := stopsFile(h.Machine, session.Session)
		reason, blocked := policy.WhyNotStop(session.forPolicy(), h.readStops(file))
		if reason == "" {
			continue
		}
		err := h.Home.Write(file, fmt.Appendf(nil, stopsFormat, blocked.Progress, blocked.Count))
		if err == nil {
			return reason
		}
	}
	return ""
}

// stopsFile returns the file that counts a session's blocked stops.
func stopsFile(machine *evidence.Machine, index string) string {
	return filepath.Join(machine.Sessions, "hooks", index)
}

// Forget removes what hooks have stored for a session.
func Forget(disk afero.Fs, machine *evidence.Machine, index string) {
	for _, path := range []string{stopsFile(machine, index), cachePath(machine.Sessions, index), denialsFolder(machine.Sessions, index)} {
		_ = disk.RemoveAll(path) // a file that stays does no harm
	}
	chats.Store{Home: machine.Home}.Unbind(index)
}

// readStops returns the count in a stops file. A file that is missing or damaged counts as none.
func (h Hooks) readStops(file string) policy.BlockedStops {
	var blocked policy.BlockedStops
	text, _ := h.Home.Read(file)
	_, _ = fmt.Sscanf(string(text), stopsFormat, &blocked.Progress, &blocked.Count)
	return blocked
}

// Reminders returns the views of a chat's sessions, for an agent that has lost its context.
func (h Hooks) Reminders(ctx context.Context, chat chats.Chat, roots []string) []*view.View {
	var views []*view.View
	for _, session := range h.SessionsOf(ctx, chat, roots, true) {
		if session.View == nil || len(views) == maxReminders {
			continue
		}
		session.View.Next = fmt.Sprintf("If this is your work, call get_activity with session_index %s for its handles and techniques, and go on.", session.View.Session)
		views = append(views, session.View)
	}
	return views
}
