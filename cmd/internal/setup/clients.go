package setup

import (
	"io/fs"
	"maps"
	"os"
	"slices"
)

// The names of the clients that the code treats specially.
const (
	claudeCode = "claude-code"
	codex      = "codex"
	gemini     = "gemini"
	copilot    = "copilot"
	openCode   = "opencode"
)

// client describes where and how one MCP client keeps its settings. Its paths are relative to the workspace.
type client struct {
	name       string
	signs      []string // If one of these exists, the client is used in the workspace.
	serverFile string   // It is empty if the client has a userFile.
	userFile   string   // Relative to the user's config folder, for a client that has one file for all projects.
	serverKey  string
	serverType string // The "type" that the server's entry must have, if any.
	hooksFile  string
	hooks      hookFormat
	skillsDir  string
	advice     string // What the user must do after init.

	// moreEdits returns what else the client needs, mostly in the person's own settings.
	moreEdits func(*Plan, client) []edit
	// skippedHooks returns the reasons why the client will not run hooks that are registered.
	skippedHooks func(Options, client) []Obstacle
}

// clients lists the supported clients. To support another, add it here.
func clients() []client {
	common := map[string]string{sessionStart: "SessionStart", preTool: "PreToolUse", postTool: "PostToolUse", stop: "Stop"}
	// Copilot runs no session-start hook after it compacts a chat.
	copilotEvents := maps.Clone(common)
	copilotEvents[compact] = "PreCompact"
	copilotEvents[prompt] = "UserPromptSubmit"
	withSubagents := map[string]string{subagentStart: "SubagentStart", subagentStop: "SubagentStop"}
	maps.Copy(withSubagents, common)
	return []client{
		{name: claudeCode, signs: []string{".claude", ".mcp.json"}, serverFile: ".mcp.json", serverKey: "mcpServers",
			hooksFile: ".claude/settings.json", skillsDir: ".claude/skills",
			hooks:     hookFormat{events: common, tools: "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit|mcp__.*"},
			moreEdits: claudeCodeEdits, skippedHooks: claudeCodeObstacles,
			advice: "Start Claude Code again, and trust this folder if it asks."},
		{name: "claude-desktop", userFile: "Claude/claude_desktop_config.json", serverKey: "mcpServers",
			advice: "Quit Claude Desktop and start it again. It has no hooks, so an edit out of scope is caught when the activity ends."},
		{name: "cursor", signs: []string{".cursor"}, serverFile: ".cursor/mcp.json", serverKey: "mcpServers", serverType: "stdio",
			hooksFile: ".cursor/hooks.json",
			hooks: hookFormat{events: map[string]string{sessionStart: "sessionStart", preTool: "preToolUse", postTool: "postToolUse", stop: "stop"},
				origin: "cursor", needsVersion: true, isUntyped: true, ignoresFailures: true},
			advice: "Enable the lockstep server in Cursor's MCP settings."},
		{name: "vscode", signs: []string{".vscode"}, serverFile: ".vscode/mcp.json", serverKey: "servers", serverType: "stdio",
			hooksFile: ".github/hooks/lockstep.json",
			hooks:     hookFormat{events: common, origin: "vscode", needsVersion: true},
			advice:    "In VS Code, start the lockstep server from \"MCP: List Servers\"."},
		{name: codex, signs: []string{".codex"}, serverFile: ".codex/config.toml", serverKey: "mcp_servers",
			hooksFile: ".codex/hooks.json", skillsDir: ".agents/skills",
			hooks:     hookFormat{events: withSubagents, tools: "Bash|apply_patch|Edit|Write|mcp__.*"},
			moreEdits: codexEdits, skippedHooks: codexObstacles,
			advice: "In Codex, trust this project, and then its hooks with /hooks."},
		{name: gemini, signs: []string{".gemini"}, serverFile: ".gemini/settings.json", serverKey: "mcpServers",
			hooksFile: ".gemini/settings.json",
			hooks: hookFormat{events: map[string]string{sessionStart: "SessionStart", preTool: "BeforeTool", postTool: "AfterTool",
				stop: "AfterAgent", compact: "PreCompress", prompt: "BeforeAgent"},
				tools: "run_shell_command|write_file|replace|mcp_.*", origin: "gemini", usesMilliseconds: true},
			moreEdits: geminiEdits, skippedHooks: geminiObstacles,
			advice: "Start Gemini CLI again, and trust this folder when it asks."},
		{name: copilot, signs: []string{".github/copilot*"}, serverFile: ".mcp.json", serverKey: "mcpServers",
			hooksFile: ".github/hooks/lockstep-copilot.json",
			hooks:     hookFormat{events: copilotEvents, origin: copilot, needsVersion: true, hasInlineMatchers: true},
			moreEdits: copilotEdits, skippedHooks: copilotObstacles,
			advice: "Start Copilot CLI again, and trust this folder when it asks."},
		{name: openCode, signs: []string{".opencode", "opencode.json*"}, serverFile: "opencode.json", serverKey: "mcp", serverType: "local",
			moreEdits: openCodeEdits, skippedHooks: openCodeObstacles,
			advice: "Start OpenCode again."},
	}
}

// clientNamed returns the client with a name from Clients.
func clientNamed(name string) client { return clients()[slices.Index(Clients(), name)] }

func (c client) isForAllProjects() bool { return c.userFile != "" }

// Clients returns the names that Options.Clients accepts.
func Clients() (names []string) {
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return names
}

// ClientsInUse returns the clients that already have settings in a workspace.
func ClientsInUse(dir string) (names []string) {
	for _, c := range clients() {
		if slices.ContainsFunc(c.signs, func(pattern string) bool { return hasMatch(dir, pattern) }) {
			names = append(names, c.name)
		}
	}
	return names
}

// hasMatch reports whether a folder has a file that matches a pattern.
func hasMatch(dir, pattern string) bool {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	return len(found) > 0
}

// editsFor returns everything that init does for a client.
func (p *Plan) editsFor(c client) []edit {
	edits := []edit{p.serverEdit(c)}
	if c.hooksFile != "" {
		edits = append(edits, p.hooksEdit(p.inProject(c.hooksFile), "register the hooks", c.hooks))
	}
	if c.skillsDir != "" {
		edits = append(edits, p.fileEdit(p.inProject(c.skillsDir+"/lockstep/SKILL.md"), "say when to use a workflow", skillText()))
	}
	if c.moreEdits != nil {
		edits = append(edits, c.moreEdits(p, c)...)
	}
	return edits
}
