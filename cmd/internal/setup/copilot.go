package setup

import (
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/discovery"
)

// copilotEdits puts the server's instructions in a file, because Copilot CLI does not show them to the model. It does
// not hide the home: Copilot's sandbox would hide it from the server too.
func copilotEdits(p *Plan, _ client) []edit {
	o := p.options
	root, _ := o.repositoryRoot()
	approval := map[string]any{"kind": "mcp", "serverName": "lockstep", "toolName": nil}
	return []edit{
		sectionEdit(p.inProject(".github/copilot-instructions.md"), "say when and how to use a workflow", instructionsText(discovery.Usage)),
		p.listEdit(o.User.file(copilot, "permissions-config.json"), allowSummary, settings.Path{"locations", root, "tool_approvals"}, approval).asPermission(),
		p.statusLineEdit(o.User.file(copilot, "settings.json")),
	}
}

func copilotObstacles(o Options, c client) (found []Obstacle) {
	project := filepath.Join(o.Workspace, ".github", "copilot")
	for _, file := range []string{filepath.Join(o.Workspace, c.hooksFile), filepath.Join(project, "settings.local.json"),
		filepath.Join(project, "settings.json"), o.User.file(copilot, "settings.json")} {
		if settingIn(file, "disableAllHooks") == true {
			found = append(found, certain("It runs no hooks, because %s sets disableAllHooks. Remove that setting.", file))
		}
	}
	trusted, _ := settingIn(o.User.file(copilot, "config.json"), "trustedFolders").([]any)
	holdsWorkspace := func(entry any) bool {
		folder, _ := entry.(string)
		return filepath.IsAbs(folder) && fspath.Contains(folder, o.Workspace)
	}
	if !slices.ContainsFunc(trusted, holdsWorkspace) {
		found = append(found, untrustedFolder("copilot"))
	}
	return found
}
