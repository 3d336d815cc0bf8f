//go:build unix

package setup

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// projectClients returns the clients that keep settings in the project.
func projectClients() []string {
	return slices.DeleteFunc(Clients(), func(name string) bool { return clientNamed(name).isForAllProjects() })
}

// asTeammate returns options for the same workspace, with a person's own folders outside it.
func asTeammate(t *testing.T, o Options, name string) Options {
	user := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), name)
	o.User = User{Dir: user, ConfigDir: user}
	o.Home = filepath.Join(user, "state")
	o.Executable = filepath.Join(user, "tools", "lockstep")
	o.Path = filepath.Join(user, "tools")
	o.Clients = projectClients()
	return o
}

func remove(t *testing.T, o Options, clients ...string) {
	t.Helper()
	o.Clients = clients
	check(t, must(NewRemoval(o)).Apply())
}

func wantFiles(t *testing.T, got, want map[string]string) {
	t.Helper()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		text, exists := got[name]
		if _, isWanted := want[name]; text != want[name] || exists != isWanted {
			t.Fatalf("%s (exists: %t):\n%q\nwant\n%q", name, exists, text, want[name])
		}
	}
}

func TestTheProjectsFilesAreTheSameForEveryTeammate(t *testing.T) {
	project := newOptions(t, ".git/HEAD", "")
	ada := asTeammate(t, project, "ada")
	initialise(t, ada)
	files := snapshot(ada)
	for name, text := range files {
		if strings.Contains(text, ada.User.Dir) || strings.Contains(text, "$WORKSPACE") || strings.Contains(text, "$LOCKSTEP_HOME") {
			t.Errorf("%s names a path of this machine:\n%s", name, text)
		}
	}
	bob := asTeammate(t, project, "bob")
	bob.Executable += "d"
	initialise(t, bob)
	wantFiles(t, snapshot(bob), files)
}

func TestWhatTheLastReleaseWroteIsUpgradedOrRemoved(t *testing.T) {
	var files []string
	for _, f := range must(txtar.ParseFile("testdata/release/6f320e7.txtar")).Files {
		files = append(files, f.Name, string(f.Data))
	}
	fresh := asTeammate(t, newOptions(t), "bob")
	upgraded := asTeammate(t, newOptions(t, files...), "bob")
	initialise(t, fresh)
	initialise(t, upgraded)
	for pair := range slices.Chunk(files, 2) {
		if name := pair[0]; strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".toml") {
			got := settings.Encode(settingIn(filepath.Join(upgraded.Workspace, name)))
			if want := settings.Encode(settingIn(filepath.Join(fresh.Workspace, name))); got != want {
				t.Errorf("%s became\n%s\nwant\n%s", name, got, want)
			}
		}
	}

	old := asTeammate(t, newOptions(t, files...), "bob")
	remove(t, old)
	if left := slices.Sorted(maps.Keys(snapshot(old))); !slices.Equal(left, []string{".lockstep/.gitignore", ".lockstep/config.yaml", "go.mod"}) {
		t.Errorf("removal left %q", left)
	}
}

func TestRemovalPutsEveryFileBack(t *testing.T) {
	own := []string{
		".git/HEAD", "",
		".mcp.json", "{}\n",
		".claude/settings.json", "{\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"command\": \"say done\"}]}] // mine\n\t}\n}\n",
		".claude/settings.local.json", `{"permissions": {"allow": ["Bash(ls)"], "deny": []}}`,
		".claude/.gitignore", "settings.local.json\n",
		".codex/config.toml", "model = \"m\" # mine\n\n[mcp_servers.db]\ncommand = \"db\"\n",
		".gemini/settings.json", "{\n  \"mcpServers\": {},\n  \"context\": {\"fileName\": [\"AGENTS.md\"]}\n}\n",
		"AGENTS.md", "# Rules\n\nNo newline here",
		".github/copilot-instructions.md", "Be brief.\n",
		"opencode.jsonc", "{\n  \"$schema\": \"https://opencode.ai/config.json\",\n  \"theme\": \"dark\", // mine\n}\n",
		"user/.claude/settings.json", "{\n  \"statusLine\": {\"command\": \"mine\"},\n  \"permissions\": {}\n}\n",
		"user/.codex/config.toml", "# Mine.\n[tui]\ntheme = \"dark\"\n",
		"user/.config/opencode/opencode.json", `{"$schema": "x", "permission": "ask"}`,
	}
	withCRLF := slices.Clone(own)
	for i := 1; i < len(own); i += 2 {
		withCRLF[i] = strings.ReplaceAll(own[i], "\n", "\r\n")
	}
	for _, files := range [][]string{nil, own, withCRLF} {
		o := newOptions(t, files...)
		o.Clients = Clients()
		before := snapshot(o)
		initialise(t, o)
		if set := snapshot(o); files != nil && (strings.Contains(set["user/.claude/settings.json"], "statusline") || !strings.Contains(set["AGENTS.md"], "start_session")) {
			t.Errorf("init replaced the status line, or did not use the project's instructions file")
		}
		remove(t, o)
		wantFiles(t, snapshot(o), before)
		if files == nil && hasMatch(o.Workspace, ".*") {
			t.Errorf("empty folders are left: %v", must(os.ReadDir(o.Workspace)))
		}
	}
}

func TestRemovalKeepsWhatIsStillInUse(t *testing.T) {
	shop := asTeammate(t, newOptions(t), "ada")
	shop.Clients = []string{claudeCode, gemini}
	initialise(t, shop)
	before := snapshot(shop)
	shop.Clients = []string{copilot}
	initialise(t, shop)
	remove(t, shop, copilot)
	wantFiles(t, snapshot(shop), before)

	blog := shop
	blog.Workspace = newOptions(t).Workspace
	blog.Clients = []string{gemini}
	initialise(t, blog)
	check(t, os.WriteFile(filepath.Join(shop.Workspace, ".lockstep/config.yaml"), []byte("commands: {test: [mine]}\n"), 0o644))
	remove(t, shop)
	if !hasMatch(shop.User.Dir, ".gemini/settings.json") || hasMatch(shop.User.Dir, ".claude") || !hasMatch(shop.Workspace, ".lockstep/config.yaml") {
		t.Error("it removed what another project uses or the user wrote, or kept what none uses")
	}
	remove(t, blog)
	if hasMatch(shop.User.Dir, ".gemini") {
		t.Error("the last project's removal left the person's settings")
	}
}

func TestHooksDoNotFailWhereLockstepIsMissing(t *testing.T) {
	for _, c := range clients() {
		for _, event := range c.hooks.supported() {
			cmd := exec.Command("/bin/sh", "-c", c.hooks.hookFor(event, "lockstep").Command)
			cmd.Env = []string{"PATH=" + t.TempDir()}
			if out, err := cmd.Output(); c.name != "cursor" && (err != nil || len(out) > 0) {
				t.Errorf("%s, %s: %q, %v", c.name, event, out, err)
			}
		}
	}
}

func TestAProgramThatIsOffThePathIsLinkedOntoIt(t *testing.T) {
	o := asTeammate(t, newOptions(t), "ada")
	check(t, os.MkdirAll(filepath.Dir(o.Executable), 0o755))
	check(t, os.WriteFile(o.Executable, nil, 0o755))
	o.Path = t.TempDir()
	if notes := strings.Join(initialise(t, o).Notes, "\n"); !strings.Contains(notes, "not on your PATH") || hasMatch(o.Path, "*") {
		t.Errorf("with no folder of the person's on the PATH, the notes are %s", notes)
	}
	o.Path = filepath.Join(o.User.Dir, ".local", "bin")
	initialise(t, o)
	if target, err := os.Readlink(filepath.Join(o.Path, "lockstep")); target != o.Executable {
		t.Errorf("got %q, %v", target, err)
	}
}

func TestPermissionsAreChangedOnlyWithConsent(t *testing.T) {
	for _, keep := range []bool{true, false} {
		o := newOptions(t)
		o.Clients = projectClients()
		o.KeepPermissions = keep
		initialise(t, o)
		all := string(must(json.Marshal(snapshot(o))))
		for _, setting := range []string{"mcp__lockstep", "enabledMcpjsonServers", "tool_approvals", "default_permissions", "[[rule]]", "external_directory", "Read("} {
			if strings.Contains(all, setting) == keep {
				t.Errorf("KeepPermissions is %t, and so is the presence of %s", keep, setting)
			}
		}
	}
}

func TestAPersonsOwnCodexSandboxIsKept(t *testing.T) {
	const file = "user/.codex/config.toml"
	for own, added := range map[string]string{
		"sandbox_mode = \"read-only\"\n":                                                 "",
		"default_permissions = \":read-only\"\n":                                         "",
		"default_permissions = \"mine\"\n[permissions.mine]\nextends = \":read-only\"\n": "filesystem.\"$LOCKSTEP_HOME\" = \"deny\"\n",
	} {
		o := newOptions(t, file, own)
		o.Clients = []string{codex}
		initialise(t, o)
		if got := snapshot(o)[file]; got != own+added {
			t.Errorf("%q became %q", own, got)
		}
		remove(t, o)
		wantFiles(t, snapshot(o), map[string]string{file: own})
	}
}

// Codex 0.177.4 runs this hook with this digest in its settings.
func TestCodexHooksCountOnlyOnceTheyAreTrusted(t *testing.T) {
	const hooks = `{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__.*", "hooks": [{"type": "command", "command": "lockstep hook pre-tool; exit 0", "timeout": 30}]}]}}`
	const trusted = `trusted_hash = "sha256:a5340c304d5b8066f26c04bb2a9eef4f4a649161f0e11273212e81ff35533d5d"`
	for state, isSkipped := range map[string]bool{trusted: false, "": true, `trusted_hash = "sha256:00"`: true, trusted + "\nenabled = false": true} {
		o := newOptions(t, ".codex/hooks.json", hooks, "user/.codex/config.toml", "")
		key := settings.Encode(o.Workspace + "/.codex/hooks.json:pre_tool_use:0:0")
		check(t, os.WriteFile(o.User.file(codex, "config.toml"), []byte("[hooks.state."+key+"]\n"+state), 0o644))
		if found := codexObstacles(o, clientNamed(codex)); len(found) > 0 != isSkipped {
			t.Errorf("%q: got %v", state, found)
		}
	}
}
