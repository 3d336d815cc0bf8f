package hooks

import (
	"fmt"
	"os"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/session/workflowtrust"
)

// whyNotRun returns why an agent may not run a request's shell command whether or not a session is open, or "".
// The home is "" if there is none yet.
func whyNotRun(request Request, home string) string {
	if reason := policy.WhyNotRun(request.Command, localSystem{}); reason != "" {
		return reason
	}
	// An agent may set a project up. But init also trusts what the project already holds, which only a person may do.
	for _, folder := range policy.InitFolders(request.Command, request.CommandDir, localSystem{}) {
		if _, err := os.Stat(folder); err != nil {
			return "Run `lockstep init` as a command of its own, in a folder that exists, so that Lockstep can see what it would trust."
		}
		if workflowtrust.AwaitsTrust(home, folder) {
			return fmt.Sprintf("%s It would trust the config or the workflows in %s, as no person has done yet.", policy.ReservedReason("init"), folder)
		}
	}
	return ""
}
