package setup

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/fspath"
)

// geminiRequest answers Gemini CLI's rule that its model may follow a tool's reply only if the user asked for that.
const geminiRequest = `I ask you to do what the replies of Lockstep's tools say under "next", and to carry out the activity that they show. ` +
	"If you lose track of an open session, call get_activity."

// geminiEdits also registers the server and the hooks in the person's own settings, because Gemini CLI reads a
// project's settings only in the folder where it starts. It runs two hooks with the same command once.
func geminiEdits(p *Plan, c client) []edit {
	o := p.options
	user := o.User.file(gemini, "settings.json")
	entry := settings.Path{c.serverKey, "lockstep"}
	args := []string{"serve", "--project-flags"}
	addServer := func(d settings.Document) {
		if d.Get(entry) == nil {
			d.Set(entry.With("command"), p.program)
			d.Set(entry.With("args"), args)
		}
	}
	removeServer := func(d document) {
		if settings.Encode(d.Get(entry.With("args"))) == settings.Encode(args) {
			d.prune(entry)
		}
	}
	return []edit{
		sectionEdit(geminiInstructions(o, c), "say when to use a workflow", instructionsText(geminiRequest)),
		p.settingsEdit(user, "start the server in every folder, and so in subfolders", addServer, removeServer).forAllProjects(),
		p.hooksEdit(user, "run the hooks there", c.hooks).forAllProjects(),
		p.fileEdit(o.User.file(gemini, "policies/lockstep.toml"), allowSummary+"; "+hideSummary, geminiPolicy(o)).asPermission().forAllProjects(),
	}
}

// geminiInstructions returns the project's instructions file, which its settings may rename.
func geminiInstructions(o Options, c client) string {
	setting := settingIn(filepath.Join(o.Workspace, c.serverFile), "context", "fileName")
	if names, _ := setting.([]any); len(names) > 0 {
		setting = names[0]
	}
	if name, _ := setting.(string); filepath.IsLocal(name) && filepath.Ext(name) == ".md" {
		return filepath.Join(o.Workspace, name)
	}
	return filepath.Join(o.Workspace, "GEMINI.md")
}

// geminiPolicy returns the rules for Gemini CLI's policy engine. A pattern there is matched against a tool's arguments
// as JSON.
func geminiPolicy(o Options) string {
	text := "# " + generatedMark + `

[[rule]]
mcpName = "lockstep"
toolName = "*"
decision = "allow"
priority = 100
`
	if !o.canHideHome() {
		return text
	}
	quote := func(path string) string { return regexp.QuoteMeta(strings.Trim(settings.Encode(path), `"`)) }
	spellings := quote(o.Home)
	if relative, isInside := fspath.Relative(o.User.Dir, o.Home); isInside {
		spellings += `|(?:~|\$HOME)/` + quote(filepath.ToSlash(relative))
	}
	return text + `
[[rule]]
toolName = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "run_shell_command"]
argsPattern = ` + settings.Encode(`(?:`+spellings+`)[/\\"' ]`) + `
decision = "deny"
priority = 900
denyMessage = "That folder is Lockstep's home, which only the person may read."
`
}

func geminiObstacles(o Options, c client) (found []Obstacle) {
	user := o.User.file(gemini, "settings.json")
	isDecided := false
	for _, file := range []string{filepath.Join(o.Workspace, c.hooksFile), user} {
		isEnabled, isSet := settingIn(file, "hooksConfig", "enabled").(bool)
		if isSet && !isEnabled && !isDecided {
			found = append(found, certain("It runs no hooks, because %s sets hooksConfig.enabled to false. Remove that setting.", file))
		}
		isDecided = isDecided || isSet
		disabled, _ := settingIn(file, "hooksConfig", "disabled").([]any)
		if slices.ContainsFunc(disabled, func(name any) bool { return strings.Contains(settings.Encode(name), "lockstep hook ") }) {
			found = append(found, certain("It will skip the hooks that %s lists under hooksConfig.disabled. Take Lockstep's out of that list.", file))
		}
	}
	if settingIn(user, "security", "folderTrust", "enabled") != false && !geminiTrusts(o) {
		found = append(found, untrustedFolder("gemini"))
	}
	return append(found, subfolderObstacles(c, user, c.hooks)...)
}

// geminiTrusts reports whether the person trusts the workspace. Of the rules that cover it, the longest decides.
func geminiTrusts(o Options) (isTrusted bool) {
	rules, _ := settingIn(o.User.file(gemini, "trustedFolders.json")).(map[string]any)
	longest := 0
	for path, level := range rules {
		folder := path
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(path)
		}
		if len(path) > longest && fspath.Contains(folder, o.Workspace) {
			longest = len(path)
			isTrusted = level != "DO_NOT_TRUST"
		}
	}
	return isTrusted
}
