package setup

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// client describes where and how one MCP client keeps its settings.
type client struct {
	name        string
	settingsDir string // If this folder exists, the client is used in the workspace.
	serverFile  string // Relative to the workspace. It is empty if the client has a userFile.
	userFile    string // Relative to the user's config folder, for a client that has one file for all projects.
	serverKey   string
	hooksFile   string
	localFile   string    // A file in settingsDir that the client writes during a session. It is ignored, or a scope would blame the agent.
	events      [3]string // The client's names for session-start, pre-tool and stop.
	matcher     string    // Matches the tools that write files. It is set only if the client groups its hooks.
	timeout     int       // Of a hook, in the client's unit.
	advice      string    // What the user must do after init.

	needsStdioType     bool // The server's entry must have "type": "stdio".
	needsHooksVersion  bool // The hooks file must have "version": 1.
	hasUntypedHooks    bool // A hook has no "type" key.
	usesBashOnWindows  bool // Hooks run in Git Bash on Windows, and not in PowerShell.
	deniesOnHookErrors bool // Every tool is denied while the pre-tool hook fails.
}

const hookTimeoutSeconds = 30

// clients lists the supported clients. To support another, add it here.
func clients() []client {
	commonEvents := [3]string{"SessionStart", "PreToolUse", "Stop"}
	return []client{
		{name: "claude-code", settingsDir: ".claude", serverFile: ".mcp.json", serverKey: "mcpServers", localFile: "settings.local.json",
			hooksFile: ".claude/settings.json", events: commonEvents, matcher: "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit", timeout: hookTimeoutSeconds,
			usesBashOnWindows: true,
			advice:            "Start Claude Code again, and approve the lockstep server when it asks."},
		{name: "claude-desktop", userFile: "Claude/claude_desktop_config.json", serverKey: "mcpServers",
			advice: "Quit Claude Desktop and start it again. It has no hooks, so an edit out of scope is caught when the activity ends."},
		{name: "cursor", settingsDir: ".cursor", serverFile: ".cursor/mcp.json", serverKey: "mcpServers",
			hooksFile: ".cursor/hooks.json", events: [3]string{"sessionStart", "preToolUse", "stop"}, timeout: hookTimeoutSeconds,
			needsStdioType: true, needsHooksVersion: true, hasUntypedHooks: true,
			advice: "Enable the lockstep server in Cursor's MCP settings."},
		{name: "vscode", settingsDir: ".vscode", serverFile: ".vscode/mcp.json", serverKey: "servers",
			hooksFile: ".github/hooks/lockstep.json", events: commonEvents, timeout: hookTimeoutSeconds,
			needsStdioType: true, needsHooksVersion: true, deniesOnHookErrors: true,
			advice: "In VS Code, start the lockstep server from \"MCP: List Servers\"."},
		{name: "codex", settingsDir: ".codex", serverFile: ".codex/config.toml", serverKey: "mcp_servers",
			hooksFile: ".codex/hooks.json", events: commonEvents, matcher: "Bash|apply_patch|Edit|Write", timeout: hookTimeoutSeconds,
			advice: "In Codex, trust this project, and then its hooks with /hooks."},
		{name: "gemini", settingsDir: ".gemini", serverFile: ".gemini/settings.json", serverKey: "mcpServers",
			hooksFile: ".gemini/settings.json", events: [3]string{"SessionStart", "BeforeTool", "AfterAgent"},
			matcher: "run_shell_command|write_file|replace", timeout: hookTimeoutSeconds * 1000,
			advice: "Start Gemini CLI again, and trust this folder when it asks."},
	}
}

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
		if c.settingsDir != "" && (hasMatch(dir, c.settingsDir) || hasMatch(dir, c.serverFile)) {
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

// planClient plans the changes that register the server and the hooks with one client.
func (p *Plan) planClient(name string, o Options) error {
	i := slices.Index(Clients(), name)
	if i < 0 {
		return fmt.Errorf("there is no client %q; the clients are %s", name, strings.Join(Clients(), ", "))
	}
	c := clients()[i]
	changesBefore := len(p.Changes)
	file, err := c.serverSettings(o)
	if err != nil {
		return err
	}
	err = p.editSettings(file, "register the server", func(d settings.Document) {
		entry := c.serverEntry(d, o)
		registered := c.registerServer(d, entry, o)
		if !registered {
			p.note("%s has a %q entry of your own, which is left as it is.", file, entry)
		}
	})
	if err != nil {
		return err
	}
	if c.hooksFile != "" {
		err := p.editSettings(filepath.Join(o.Workspace, c.hooksFile), "register the hooks", func(d settings.Document) { c.registerHooks(d, o) })
		if err != nil {
			return err
		}
	}
	if c.localFile != "" {
		err := p.ignore(filepath.Join(o.Workspace, c.settingsDir), c.localFile, "keep "+c.localFile+" out of git and of edit scopes")
		if err != nil {
			return err
		}
	}
	if len(p.Changes) > changesBefore {
		p.note("%s", c.advice)
		if c.serverFile != "" {
			p.note("The client's settings name paths on this machine, so each person who shares them must run init too.")
		}
	}
	return nil
}

// serverSettings returns the file in which the client lists its servers.
func (c client) serverSettings(o Options) (file string, err error) {
	if c.serverFile != "" {
		return filepath.Join(o.Workspace, c.serverFile), nil
	}
	folder := o.UserConfigDir
	if folder == "" {
		folder, err = os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the settings of %s: %w", c.name, err)
		}
	}
	return filepath.Join(folder, c.userFile), nil
}

func parseSettings(path, text string) (settings.Document, error) {
	if filepath.Ext(path) == ".toml" {
		return settings.ParseTOML(text)
	}
	return settings.ParseJSON(text)
}

func (p *Plan) editSettings(path, summary string, change func(settings.Document)) error {
	return p.edit(path, summary, func(text string) (string, error) {
		d, err := parseSettings(path, text)
		if err != nil {
			return "", err
		}
		change(d)
		return d.Text()
	})
}

// serverEntry returns the path of Lockstep's entry in the settings. Claude Desktop has one file for all
// workspaces, so there each further workspace gets an entry with its own name.
func (c client) serverEntry(d settings.Document, o Options) settings.Path {
	entry := settings.Path{c.serverKey, "lockstep"}
	if c.serverFile != "" {
		return entry
	}
	servers, _ := d.Get(entry[:1]).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		args, _ := d.Get(settings.Path{c.serverKey, name, "args"}).([]any)
		if _, dir := workspaceFlag(args); strings.HasPrefix(name, "lockstep") && dir == o.Workspace {
			return settings.Path{c.serverKey, name}
		}
	}
	name := "lockstep-" + strings.Join(strings.FieldsFunc(filepath.Base(o.Workspace), func(r rune) bool { return !isPlain(string(r), "_") }), "-")
	for n := 1; d.Get(entry) != nil; n++ {
		entry[1] = name
		if n > 1 {
			entry[1] = fmt.Sprint(name, "-", n)
		}
	}
	return entry
}

// workspaceFlag is findFlag for --workspace.
func workspaceFlag(args []any) (index int, dir string) { return findFlag(args, "workspace") }

// findFlag returns a flag's value, and the index of the argument that holds the value. The index is -1 if the flag
// is absent.
func findFlag(args []any, name string) (index int, value string) {
	for i, arg := range args {
		word, _ := arg.(string)
		flag, value, hasValue := strings.Cut(word, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case hasValue:
			return i, value
		case i+1 < len(args):
			value, _ = args[i+1].(string)
			return i + 1, value
		}
	}
	return -1, ""
}

// registerServer creates or updates the server's entry, and keeps the flags, variables and keys that the user
// added. If the entry is not a plain "serve", such as a URL or a container, it changes nothing and returns false.
func (c client) registerServer(d settings.Document, entry settings.Path, o Options) bool {
	argsPath := entry.With("args")
	args, _ := d.Get(argsPath).([]any)
	if d.Get(entry) != nil && (len(args) == 0 || args[0] != "serve") {
		return false
	}
	if c.needsStdioType {
		d.Set(entry.With("type"), "stdio")
	}
	d.Set(entry.With("command"), o.Executable)
	i, dir := workspaceFlag(args)
	switch {
	case args == nil:
		d.Set(argsPath, []string{"serve", "--workspace", o.Workspace})
	case i < 0:
		d.Append(argsPath, "--workspace")
		d.Append(argsPath, o.Workspace)
	case strings.Contains(dir, "${"): // Keep a variable such as ${workspaceFolder}.
	default:
		word, _ := args[i].(string)
		d.Set(argsPath.With(i), strings.TrimSuffix(word, dir)+o.Workspace)
	}
	i, url := findFlag(args, "remote")
	switch {
	case o.Remote == "":
	case i < 0:
		d.Append(argsPath, "--remote")
		d.Append(argsPath, o.Remote)
	default:
		word, _ := args[i].(string)
		d.Set(argsPath.With(i), strings.TrimSuffix(word, url)+o.Remote)
	}
	d.Set(entry.With("env", "LOCKSTEP_HOME"), o.Home)
	if before, _ := d.Get(entry.With("env", "PATH")).(string); o.Path != "" && !strings.Contains(before, "${") {
		d.Set(entry.With("env", "PATH"), mergePath(before, o.Path))
	}
	return true
}

// mergePath merges two values of PATH. It keeps every old folder and puts the new ones first, so that a newer
// version of a tool wins.
func mergePath(before, now string) string {
	known := filepath.SplitList(before)
	added := slices.DeleteFunc(filepath.SplitList(now), func(folder string) bool { return slices.Contains(known, folder) })
	return strings.Join(append(added, known...), string(filepath.ListSeparator))
}
