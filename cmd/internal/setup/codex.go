package setup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/fspath"
)

// codexProfile is the permission profile that init creates for a person who has chosen none.
const codexProfile = "lockstep"

// codexEdits hides the home, which Codex can do only in a permission profile.
func codexEdits(p *Plan, _ client) []edit {
	o := p.options
	if !o.canHideHome() {
		return nil
	}
	file := o.User.file(codex, "config.toml")
	selected := settings.Path{"default_permissions"}
	own := settings.Path{"permissions", codexProfile}
	summary := hideSummary
	if settingIn(file, selected...) == nil {
		summary += ", by making the workspace sandbox the default in every folder"
	}
	add := func(d settings.Document) {
		profile, _ := d.Get(selected).(string)
		hasSandboxMode := d.Get(settings.Path{"sandbox_mode"}) != nil || d.Get(settings.Path{"sandbox_workspace_write"}) != nil
		if strings.HasPrefix(profile, ":") || profile == "" && hasSandboxMode {
			p.note("%s chooses a sandbox that cannot hide a folder, so Codex can read Lockstep's key. To hide it, remove that choice and run init again.", file)
			return
		}
		if profile == "" {
			profile = codexProfile
			d.Set(selected, profile)
			d.Set(own.With("extends"), ":workspace")
		}
		d.Set(settings.Path{"permissions", profile, "filesystem", o.Home}, "deny")
	}
	remove := func(d document) {
		profile, _ := d.Get(selected).(string)
		if rule := (settings.Path{"permissions", profile, "filesystem", o.Home}); d.Get(rule) == "deny" {
			d.prune(rule)
		}
		if rest, _ := d.Get(own).(map[string]any); profile == codexProfile && len(rest) == 1 {
			d.prune(own)
			d.prune(selected)
		}
	}
	return []edit{p.settingsEdit(file, summary, add, remove).asPermission().forAllProjects()}
}

func codexObstacles(o Options, c client) (found []Obstacle) {
	userFile := o.User.file(codex, "config.toml")
	for _, file := range []string{filepath.Join(o.Workspace, c.serverFile), userFile} {
		isEnabled, isSet := settingIn(file, "features", "hooks").(bool)
		if isSet && !isEnabled {
			found = append(found, certain("It runs no hooks, because %s sets features.hooks to false. Remove that setting.", file))
		}
		if isSet {
			break
		}
	}
	d, _ := readSettings(filepath.Join(o.Workspace, c.hooksFile))
	if d == nil {
		return found
	}
	// Codex remembers a worktree's hooks by their path in the main checkout.
	folder := fspath.Real(o.Workspace)
	if own, isInRepository := checkout.Find(folder); isInRepository {
		if main, hasMain := own.Main(); hasMain {
			folder = own.SameFolderIn(main, folder)
		}
	}
	var skipped []string
	for _, event := range c.hooks.supported() {
		for _, h := range c.hooks.find(d, event) {
			if h.group == nil {
				continue
			}
			key, digest := codexHookIdentity(d, h, event)
			state, _ := settingIn(userFile, "hooks", "state", filepath.Join(folder, c.hooksFile)+key).(map[string]any)
			if state["trusted_hash"] != digest || state["enabled"] == false {
				skipped = append(skipped, event)
			}
		}
	}
	if len(skipped) > 0 {
		found = append(found, certain("It will skip the hooks for %s, and `codex exec` does so silently. Start codex here, trust the project, and trust the hooks with /hooks.",
			strings.Join(skipped, ", ")))
	}
	return found
}

// codexHookIdentity returns the end of the key under which Codex stores its trust in a hook, and the digest that it
// expects there.
func codexHookIdentity(d settings.Document, h foundHook, event string) (key, digest string) {
	const defaultTimeoutSeconds = 600
	name := map[string]string{sessionStart: "session_start", preTool: "pre_tool_use", postTool: "post_tool_use", stop: "stop",
		subagentStart: "subagent_start", subagentStop: "subagent_stop"}[event]
	handler := map[string]any{"async": false, "timeout": defaultTimeoutSeconds}
	written, _ := d.Get(h.path).(map[string]any)
	maps.Copy(handler, written)
	identity := map[string]any{"event_name": name, "hooks": []any{handler}}
	if matcher := d.Get(h.group.With("matcher")); matcher != nil && event != stop {
		identity["matcher"] = matcher
	}
	key = fmt.Sprintf(":%s:%v:%v", name, h.group[len(h.group)-1], h.path[len(h.path)-1])
	return key, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(settings.Encode(identity))))
}
