package setup

import (
	_ "embed"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// openCodePlugin calls Lockstep's hooks, since OpenCode has plugins and no hooks.
//
//go:embed opencode_plugin.js
var openCodePlugin string

const openCodePluginFile = ".opencode/plugin/lockstep.js"

func openCodeEdits(p *Plan, _ client) []edit {
	o := p.options
	plugin := strings.ReplaceAll(openCodePlugin, "\r\n", "\n")
	plugin = strings.Replace(plugin, `program = "lockstep"`, `program = "`+p.program+`"`, 1)
	edits := []edit{p.fileEdit(p.inProject(openCodePluginFile), "register the hooks", plugin)}
	if !o.canHideHome() {
		return edits
	}
	file := openCodeSettings(o.User.file(openCode, ""))
	rule := settings.Path{"permission", "external_directory", filepath.Join(o.Home, "*")}
	add := func(d settings.Document) {
		addOpenCodeSchema(d)
		// One action in place of an object applies to everything.
		for _, path := range []settings.Path{rule[:1], rule[:2]} {
			if action, isAction := d.Get(path).(string); isAction {
				d.Set(path, map[string]any{"*": action})
			}
		}
		d.Set(rule, "deny")
	}
	remove := func(d document) {
		if d.Get(rule) != "deny" {
			return
		}
		d.prune(rule)
		for _, path := range []settings.Path{rule[:2], rule[:1]} {
			rules, _ := d.Get(path).(map[string]any)
			if action, isAction := rules["*"].(string); isAction && len(rules) == 1 {
				d.Set(path, action)
			}
		}
		d.deleteIfAlone("$schema")
	}
	return append(edits, p.settingsEdit(file, hideSummary, add, remove).asPermission().forAllProjects())
}

// openCodeSettings returns the settings file in a folder, which may have either of two names.
func openCodeSettings(folder string) string {
	if hasMatch(folder, "opencode.jsonc") {
		return filepath.Join(folder, "opencode.jsonc")
	}
	return filepath.Join(folder, "opencode.json")
}

// addOpenCodeSchema adds the key that OpenCode would otherwise add when it starts, which would change a tracked file.
func addOpenCodeSchema(d settings.Document) {
	if schema := (settings.Path{"$schema"}); d.Get(schema) == nil {
		d.Set(schema, "https://opencode.ai/config.json")
	}
}

func openCodeObstacles(o Options, _ client) []Obstacle {
	if hasMatch(o.Workspace, openCodePluginFile) {
		return nil
	}
	return []Obstacle{certain("It runs no hooks, because %s is missing. Run `lockstep init --client %s`.", openCodePluginFile, openCode)}
}
