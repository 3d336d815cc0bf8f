package policy

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/suggest"
)

// SkipsHooksReason is why an agent may not pass --no-verify to git.
const SkipsHooksReason = "This would skip the project's git hooks. Run the command with them, and fix what they report. " +
	"If a hook is wrong, tell the person, who can skip it themselves."

// DiscardsReason returns why an agent may not run a git command that would discard other people's uncommitted work.
func DiscardsReason(subcommand string, paths []string) string {
	return fmt.Sprintf("`git %s` would destroy uncommitted work that is not yours, in: %s. Name only the files that you alone changed, "+
		"or undo your edits by editing. If that work has to go, ask the person.", subcommand, suggest.List(paths))
}
