package hooks

import (
	"context"
	"io/fs"
	"os"
	"strings"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session/hookstate"
)

// DecideAlone returns the decision that applies whether or not a session is open, so that the caller need not open a home.
func DecideAlone(request Request) Decision {
	if reason := policy.WhyNotRun(request.Command, localSystem{}); reason != "" {
		return Deny(reason)
	}
	return Decision{}
}

// Decide passes a request on to the open sessions of a home or of a team's server, and returns their answer.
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
		use := policy.ToolUse{Edits: request.Writes}
		if request.Command != "" {
			use = policy.ShellUse(request.Command, request.CommandDir, localSystem{})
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

// localSystem is the machine that the hook runs on, which is also the one that the agent's shell runs on.
type localSystem struct{}

func (localSystem) Getenv(name string) string { return os.Getenv(name) }

func (localSystem) DirFS(dir string) fs.FS { return os.DirFS(dir) }

func (localSystem) HomeDir() string {
	dir, _ := os.UserHomeDir()
	return dir
}
