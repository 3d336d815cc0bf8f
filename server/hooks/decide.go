package hooks

import (
	"context"
	"strings"

	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session/hookstate"
)

// DecideAlone answers what needs no open session: the commands for a case that has ended are never the agent's.
func DecideAlone(request Request) Decision {
	if request.Event == PreTool && strings.Contains(strings.ToLower(request.Command), "lockstep") {
		if name, found := commandAmong(request.Command, "reactivate", "close", "waive"); found {
			return Deny(hookstate.PersonsToRun(name))
		}
	}
	return Decision{}
}

// Decide puts a client hook's request to the sessions of a home, or of a team's server.
func Decide(ctx context.Context, sessions hookstate.Hooks, request Request) Decision {
	folders := append([]string{request.Dir}, request.Roots...)
	switch request.Event {
	case Stop:
		if request.Interrupted {
			break
		}
		if reason := sessions.WhyNotStop(ctx, folders); reason != "" {
			return KeepGoing(reason)
		}
	case PreTool:
		use := hookstate.ToolUse{Edits: request.Writes}
		if request.Command != "" {
			use.PersonsCommand, _ = PersonsCommand(request.Command)
			use.ShellWrites = ShellWrites(request.Command, request.CommandDir)
		}
		if reason := sessions.WhyNotUse(ctx, folders, use); reason != "" {
			return Deny(reason)
		}
	case SessionStart:
		var texts []string
		for _, view := range sessions.Reminders(ctx, folders) {
			texts = append(texts, "A Lockstep session is open in this workspace.\n"+markdown.Of(view))
		}
		if len(texts) > 0 {
			return AddContext(strings.Join(texts, "\n\n"))
		}
	}
	return Decision{}
}
