package policy

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// MaxIntroductionBytes limits what every chat is told at its start.
const MaxIntroductionBytes = 400

// PlanModeAdvice is for an agent that starts a session in a plan mode which allows only read-only tools. A start is not
// one, since a workflow may begin with a connector.
const PlanModeAdvice = "Plan mode may refuse start_session. If it does, read the workflow with get_workflow, make your plan, " +
	"and call start_session as soon as plan mode has ended, before any edit."

// mainWorkflows are the bundled workflows that an introduction names if it is given no others.
var mainWorkflows = []string{"bugfix", "feature", "refactor", "code-review", "dependency-upgrade", "release", "investigation"}

// Introduction tells an agent which workflows there are and when to use one. It names as many as fit, in order.
// With no ids, it names the bundled ones.
func Introduction(workflowIDs []string, p config.Policy) string {
	const opening = "This project uses Lockstep. Before a task that one of its workflows fits, call its tool start_session: "
	closing := " (discover lists all). Questions and small edits need none."
	switch p {
	case config.PolicyCheck:
		closing += " Edits are tested when you stop: break or skip no test."
	case config.PolicyWorkflow:
		closing = " (discover lists all). Code can be edited only in a session; use check for a small change."
	}
	if len(workflowIDs) == 0 {
		workflowIDs = mainWorkflows
	}
	var named []string
	for _, id := range workflowIDs {
		// An id comes from a file in the project, and must not add a sentence of its own.
		isOneWord := !strings.ContainsFunc(id, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
		list := strings.Join(append(slices.Clone(named), id), ", ")
		if isOneWord && len(opening)+len(list)+len(closing) <= MaxIntroductionBytes {
			named = append(named, id)
		}
	}
	return opening + strings.Join(named, ", ") + closing
}
