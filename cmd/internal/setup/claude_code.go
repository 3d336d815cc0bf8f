package setup

import (
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/fspath"
)

const claudeLocalSettings = "settings.local.json"

func claudeCodeEdits(p *Plan, c client) []edit {
	o := p.options
	local := p.inProject(".claude/" + claudeLocalSettings)
	user := o.User.file(claudeCode, "settings.json")

	file, format := claudeSubfolderHooks(o, c)
	subfolderHooks := p.hooksEdit(file, "run the hooks in subfolders and worktrees too", format)
	subfolderHooks.isForAllProjects = file == user
	edits := []edit{subfolderHooks}
	if p.isRemoval { // The hooks may be in either file, for another project or from before "git init".
		edits = []edit{p.hooksEdit(local, "", format), p.hooksEdit(user, "", format).forAllProjects()}
	}

	// Claude Code writes the local file during a session. If git saw it, a scope would blame the agent.
	ignore := ignoreEdit(p.inProject(".claude"), claudeLocalSettings, "keep "+claudeLocalSettings+" out of git and of edit scopes")
	removeLine := ignore.remove
	ignore.remove = func(text string) (string, error) {
		if p.willExist(local) {
			return text, nil
		}
		return removeLine(text)
	}

	edits = append(edits,
		p.listEdit(local, "enable the server", settings.Path{"enabledMcpjsonServers"}, "lockstep").asPermission(),
		p.listEdit(local, allowSummary, settings.Path{"permissions", "allow"}, "mcp__lockstep", "mcp__plugin_lockstep_lockstep").asPermission(),
		ignore,
		p.statusLineEdit(user),
	)
	if o.canHideHome() {
		pattern := claudePathPattern(o.Home)
		hide := p.listEdit(user, hideSummary, settings.Path{"permissions", "deny"}, "Read("+pattern+")", "Edit("+pattern+")")
		edits = append(edits, hide.asPermission().forAllProjects())
	}
	return edits
}

// claudeSubfolderHooks returns where the second copy of the hooks goes. Claude Code reads .claude/settings.json only
// in the folder where it starts, but it reads the local settings at the top of the main checkout from every subfolder
// and worktree. For a project that is anywhere else, only the person's own settings are always read.
func claudeSubfolderHooks(o Options, c client) (file string, format hookFormat) {
	format = c.hooks
	if root, isInRepository := o.repositoryRoot(); isInRepository && root == fspath.Real(o.Workspace) {
		format.origin = "local"
		return filepath.Join(o.Workspace, ".claude", claudeLocalSettings), format
	}
	format.origin = "user"
	return o.User.file(claudeCode, "settings.json"), format
}

// claudePathPattern returns the pattern, in the syntax of .gitignore, for all that is in a folder. Claude Code writes
// an absolute path with two slashes, and C:\ as /c/.
func claudePathPattern(folder string) string {
	if volume := filepath.VolumeName(folder); strings.HasSuffix(volume, ":") {
		folder = "/" + strings.ToLower(volume[:1]) + folder[len(volume):]
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`)
	return "/" + escape.Replace(filepath.ToSlash(folder)) + "/**"
}

func claudeCodeObstacles(o Options, c client) (found []Obstacle) {
	// The first of these files that has the setting decides.
	for _, file := range []string{filepath.Join(o.Workspace, ".claude", claudeLocalSettings), filepath.Join(o.Workspace, c.hooksFile), o.User.file(claudeCode, "settings.json")} {
		isDisabled, isSet := settingIn(file, "disableAllHooks").(bool)
		if isDisabled {
			found = append(found, certain("It runs no hooks, because %s sets disableAllHooks. Remove that setting.", file))
		}
		if isSet {
			break
		}
	}
	file, format := claudeSubfolderHooks(o, c)
	return append(found, subfolderObstacles(c, file, format)...)
}
