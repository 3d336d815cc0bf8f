package hookstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/workspaces"
)

// Chats returns what the home stores about chats.
func (h Hooks) Chats() chats.Store { return chats.Store{Home: h.Home.Dir} }

// SessionsOf returns a chat's open sessions near some paths, or in another worktree of the chat's repository.
func (h Hooks) SessionsOf(ctx context.Context, chat chats.Chat, paths []string, withView bool) []OpenSession {
	var own []OpenSession
	for session := range h.Find(ctx, searchPaths(chat, paths), withView) {
		if h.owns(chat, session) {
			own = append(own, session)
		}
	}
	return own
}

// searchPaths adds to some paths the chat's folder, in each worktree of its repository.
func searchPaths(chat chats.Chat, paths []string) []string {
	return slices.Concat(paths, checkout.SameFolders(chat.Dir))
}

// owns reports whether a session is the chat's. One that no chat is known to own can be that only of a chat in its worktree.
func (h Hooks) owns(chat chats.Chat, session OpenSession) bool {
	if h.Chats().IsBound(chat, session.Session) {
		return true
	}
	_, isElsewhere := checkout.CounterpartAt(session.Workspace, chat.Dir)
	return !isElsewhere && h.Chats().Owns(chat, session.Session, idleTime(session.State))
}

// idleTime returns the time since a session's last call. A team's server of an earlier release does not say.
func idleTime(state State) time.Duration {
	if state.Updated.IsZero() {
		return 0
	}
	return time.Since(state.Updated)
}

// BeforeCall notes that a chat is about to call one of Lockstep's tools on a session, and returns why it may not, or "".
func (h Hooks) BeforeCall(ctx context.Context, chat chats.Chat, tool, index string) string {
	if index == "" {
		return ""
	}
	for session := range h.Find(ctx, searchPaths(chat, nil), false) {
		if session.Session != index {
			continue
		}
		other, differs := workspaces.Differs(session.Workspace, chat.Dir)
		switch tool {
		case "get_activity":
			h.Chats().Join(chat, index)
		case "next_activity":
			if differs {
				return workspaces.RefuseOtherWorktree(index, session.Workspace, other).Error()
			}
			h.Chats().Take(chat, index)
		case "present_checkpoint", "respond_checkpoint", "yield_checkpoint", "send_event":
			h.Chats().Take(chat, index)
		}
	}
	return ""
}

// StatusLine returns a few words on where a chat stands, or "" if Lockstep has no part in it. It calls open
// only for a session whose state is not cached. For an empty homeDir, it looks at the default home.
func StatusLine(homeDir, chatID, dir string, open func() (query.Reader, error)) string {
	if homeDir == "" {
		homeDir, _ = home.Default()
	}
	h := Hooks{Home: home.Home{Dir: homeDir}, Find: LocalFinder(homeDir, open)}
	if sessions := h.SessionsOf(context.Background(), chats.Chat{ID: chatID, Dir: dir}, nil, false); len(sessions) > 0 {
		session := sessions[0]
		step := cmp.Or(session.ActivityName, session.ActivityID, string(session.Status))
		if session.CheckpointID != "" {
			step = "waits for your answer to " + session.CheckpointID
		}
		return OneLine(fmt.Sprintf("Lockstep %s %s: %s", session.WorkflowID, session.Session, clip.Text(step, 80)))
	}
	root, found := checkout.ProjectRoot(dir)
	if !found {
		return ""
	}
	if agreed := workspace.AgreedPolicy(homeDir, root); agreed == config.PolicyCheck || agreed == config.PolicyWorkflow {
		return "Lockstep: no session (policy " + string(agreed) + ")"
	}
	return ""
}

// OneLine makes text from a project safe to show on one line of a terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
}
