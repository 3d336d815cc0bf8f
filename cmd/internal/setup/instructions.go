package setup

import (
	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/discovery"
)

// introduction is the text for the start of a chat, as it goes into files. It says nothing of one project's workflows
// or policy, so that it stays true when they change.
func introduction() string { return policy.Introduction(nil, config.PolicyOff) }

// skillText returns the skill that init writes, and that the plugin ships. A client always shows the model a skill's
// description, and the rest on request.
func skillText() string {
	description := "In a project with a .lockstep folder: fixing a bug, adding a feature, refactoring, reviewing or releasing through a Lockstep workflow."
	return "---\nname: lockstep\ndescription: " + settings.Encode(description) + "\n---\n" +
		"<!-- " + generatedMark + " -->\n\n" + introduction() + "\n\n" + discovery.Usage + "\n"
}

// instructionsText returns the section for a client's instructions file, which teammates without Lockstep share.
func instructionsText(more string) string {
	return "## Lockstep\n\nThis section applies if you have Lockstep's tools. " + introduction() + "\n\n" + more
}
