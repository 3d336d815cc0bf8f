package clienttest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

// client says how to run one coding client, and how a model calls its tools.
//
// Its settings point it at the mock model, and stand for the person's answer to its own question whether to trust the
// folder. Its flags allow its own tools for editing and the shell. Neither mentions Lockstep, so a headless client
// refuses any call of Lockstep's that would raise a permission prompt.
type client struct {
	// name is the value of init's --client.
	name        string
	hasStopHook bool
	// worktreeFlags start it in a new worktree, if it can make one, and resumeFlags go on with the folder's last chat.
	worktreeFlags, resumeFlags []string
	configure                  func(m *machine)
	headless                   func(prompt string, flags []string) []string
	interactive                func(prompt string) []string
	lockstepCall               func(tool string, arguments object) mockmodel.Call
	shellCall                  func(command string) mockmodel.Call
	editCalls                  func(path, text string) []mockmodel.Call
}

var (
	allClients          = []*client{claude, codex, gemini, copilot, opencode}
	clientsWithStopHook = slices.DeleteFunc(slices.Clone(allClients), func(c *client) bool { return !c.hasStopHook })
)

// forEach runs a subtest for each of the clients.
func forEach(t *testing.T, clients []*client, test func(t *testing.T, c *client)) {
	t.Parallel()
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func jsonCall(name string, arguments object) mockmodel.Call {
	return mockmodel.Call{Name: name, Arguments: toJSON(arguments)}
}

// withPrefix returns the lockstepCall of a client that puts this prefix before the names of Lockstep's tools.
func withPrefix(prefix string) func(string, object) mockmodel.Call {
	return func(tool string, arguments object) mockmodel.Call { return jsonCall(prefix+tool, arguments) }
}

var claude = &client{
	name:          "claude-code",
	hasStopHook:   true,
	worktreeFlags: []string{"--worktree", "fix"},
	resumeFlags:   []string{"--continue"},
	configure: func(m *machine) {
		m.env = append(m.env, "ANTHROPIC_BASE_URL="+m.modelURL, "ANTHROPIC_AUTH_TOKEN="+mockmodel.Key,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1")
		m.write(filepath.Join(m.home, ".claude.json"), toJSON(object{
			"hasCompletedOnboarding": true,
			"projects":               object{m.project: object{"hasTrustDialogAccepted": true}},
		}))
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"claude", "-p", prompt, "--permission-mode", "manual", "--allowedTools", "Read,Edit,Write,Bash"}, flags)
	},
	interactive: func(prompt string) []string {
		return []string{"claude", prompt, "--permission-mode", "manual", "--allowedTools", "Read,Edit,Write,Bash"}
	},
	lockstepCall: withPrefix("mcp__lockstep__"),
	shellCall:    func(command string) mockmodel.Call { return jsonCall("Bash", object{"command": command}) },
	editCalls: func(path, text string) []mockmodel.Call {
		return []mockmodel.Call{jsonCall("Read", object{"file_path": path}), jsonCall("Write", object{"file_path": path, "content": text})}
	},
}

// codexCall calls a tool from JavaScript, as Codex's default model does.
func codexCall(tool string, argument any) mockmodel.Call {
	return mockmodel.Call{Name: "exec", Freeform: true, Arguments: fmt.Sprintf("text(await tools.%s(%s))", tool, toJSON(argument))}
}

var codex = &client{
	name:          "codex",
	hasStopHook:   true,
	worktreeFlags: []string{"--worktree"},
	resumeFlags:   []string{"resume", "--last"},
	configure: func(m *machine) {
		m.env = append(m.env, "MOCK_API_KEY="+mockmodel.Key)
		m.write(filepath.Join(m.home, ".codex", "config.toml"), fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[model_providers.mock]
name = "Mock"
base_url = "%s/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"

[projects.%q]
trust_level = "trusted"
`, m.modelURL, m.project))
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"codex", "exec"}, flags, []string{prompt})
	},
	interactive: func(prompt string) []string {
		return []string{"codex", prompt}
	},
	lockstepCall: func(tool string, arguments object) mockmodel.Call {
		return codexCall("mcp__lockstep__"+tool, arguments)
	},
	shellCall: func(command string) mockmodel.Call { return codexCall("exec_command", object{"cmd": command}) },
	editCalls: func(path, text string) []mockmodel.Call {
		lines := "+" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n+")
		return []mockmodel.Call{codexCall("apply_patch", fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n%s\n*** End Patch", path, lines))}
	},
}

var gemini = &client{
	name:          "gemini",
	hasStopHook:   true,
	worktreeFlags: []string{"--worktree", "fix"},
	resumeFlags:   []string{"--resume", "latest"},
	configure: func(m *machine) {
		m.env = append(m.env, "GOOGLE_GEMINI_BASE_URL="+m.modelURL, "GEMINI_API_KEY="+mockmodel.Key)
		m.write(filepath.Join(m.home, ".gemini", "settings.json"), toJSON(object{
			"security":     object{"auth": object{"selectedType": "gemini-api-key"}},
			"model":        object{"name": "gemini-2.5-pro"},
			"privacy":      object{"usageStatisticsEnabled": false},
			"general":      object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"experimental": object{"worktrees": true},
		}))
		m.write(filepath.Join(m.home, ".gemini", "trustedFolders.json"), toJSON(object{m.project: "TRUST_FOLDER"}))
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"gemini", "-p", prompt, "--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"}, flags)
	},
	interactive: func(prompt string) []string {
		return []string{"gemini", "-i", prompt, "--approval-mode", "auto_edit"}
	},
	lockstepCall: withPrefix("mcp_lockstep_"),
	shellCall:    func(command string) mockmodel.Call { return jsonCall("run_shell_command", object{"command": command}) },
	editCalls: func(path, text string) []mockmodel.Call {
		return []mockmodel.Call{jsonCall("write_file", object{"file_path": path, "content": text})}
	},
}

var copilot = &client{
	name:        "copilot",
	hasStopHook: true,
	resumeFlags: []string{"--continue"},
	configure: func(m *machine) {
		m.env = append(m.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=mock",
			"COPILOT_PROVIDER_BASE_URL="+m.modelURL+"/v1", "COPILOT_PROVIDER_API_KEY="+mockmodel.Key)
		m.write(filepath.Join(m.home, ".copilot", "config.json"), toJSON(object{"trustedFolders": []string{m.project}}))
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"copilot", "-p", prompt, "--allow-tool", "write", "--allow-tool", "shell"}, flags)
	},
	interactive: func(prompt string) []string {
		return []string{"copilot", "-i", prompt}
	},
	lockstepCall: withPrefix("lockstep-"),
	shellCall: func(command string) mockmodel.Call {
		return jsonCall("bash", object{"command": command, "description": "Run it"})
	},
	editCalls: func(path, text string) []mockmodel.Call {
		old, _ := os.ReadFile(path)
		return []mockmodel.Call{jsonCall("edit", object{"path": path, "old_str": string(old), "new_str": text})}
	},
}

var opencode = &client{
	name:        "opencode",
	resumeFlags: []string{"--continue"},
	configure: func(m *machine) {
		m.env = append(m.env, "OPENCODE_DISABLE_MODELS_FETCH=true", "OPENCODE_DISABLE_AUTOUPDATE=true",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=true", "OPENCODE_DISABLE_LSP_DOWNLOAD=true")
		// Before it loads a plugin, OpenCode tries to install a package for plugins, and would retry for over a minute.
		m.env = append(m.env, "npm_config_offline=true", "npm_config_fetch_retries=0")
		m.write(filepath.Join(m.home, ".config", "opencode", "opencode.json"), toJSON(object{
			"model": "mock/mock",
			"provider": object{"mock": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": m.modelURL + "/v1", "apiKey": mockmodel.Key},
				"models":  object{"mock": object{}},
			}},
		}))
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"opencode", "run", prompt}, flags)
	},
	interactive: func(prompt string) []string {
		return []string{"opencode", "--prompt", prompt}
	},
	lockstepCall: withPrefix("lockstep_"),
	shellCall: func(command string) mockmodel.Call {
		return jsonCall("bash", object{"command": command, "description": "Run it"})
	},
	editCalls: func(path, text string) []mockmodel.Call {
		return []mockmodel.Call{jsonCall("write", object{"filePath": path, "content": text})}
	},
}
