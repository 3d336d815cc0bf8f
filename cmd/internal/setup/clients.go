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

// client is where and how one client keeps its settings.
type client struct {
	name       string
	marker     string // a folder that shows the client is used in a workspace
	serverFile string // from the workspace; empty for Claude Desktop, whose file is the person's
	serverKey  string
	hooksFile  string
	ownFile    string    // in the marker folder: the client writes it during a session, which a scope would blame on the agent
	events     [3]string // its names for session-start, pre-tool and stop
	matcher    string    // of the tools that write, where hooks come in groups
	timeout    int
	advice     string
}

const hookSeconds = 30

func clients() []client {
	usual := [3]string{"SessionStart", "PreToolUse", "Stop"}
	return []client{
		{name: "claude-code", marker: ".claude", serverFile: ".mcp.json", serverKey: "mcpServers", ownFile: "settings.local.json",
			hooksFile: ".claude/settings.json", events: usual, matcher: "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit", timeout: hookSeconds,
			advice: "Start Claude Code again, and approve the lockstep server when it asks."},
		{name: "claude-desktop", serverKey: "mcpServers",
			advice: "Quit Claude Desktop and start it again. It has no hooks, so an edit out of scope is caught when the activity ends."},
		{name: "cursor", marker: ".cursor", serverFile: ".cursor/mcp.json", serverKey: "mcpServers",
			hooksFile: ".cursor/hooks.json", events: [3]string{"sessionStart", "preToolUse", "stop"}, timeout: hookSeconds,
			advice: "Enable the lockstep server in Cursor's MCP settings."},
		{name: "vscode", marker: ".vscode", serverFile: ".vscode/mcp.json", serverKey: "servers",
			hooksFile: ".github/hooks/lockstep.json", events: usual, timeout: hookSeconds,
			advice: "In VS Code, start the lockstep server from \"MCP: List Servers\"."},
		{name: "codex", marker: ".codex", serverFile: ".codex/config.toml", serverKey: "mcp_servers",
			hooksFile: ".codex/hooks.json", events: usual, matcher: "Bash|apply_patch|Edit|Write", timeout: hookSeconds,
			advice: "In Codex, trust this project, and then its hooks with /hooks."},
		{name: "gemini", marker: ".gemini", serverFile: ".gemini/settings.json", serverKey: "mcpServers",
			hooksFile: ".gemini/settings.json", events: [3]string{"SessionStart", "BeforeTool", "AfterAgent"},
			matcher: "run_shell_command|write_file|replace", timeout: hookSeconds * 1000,
			advice: "Start Gemini CLI again, and trust this folder when it asks."},
	}
}

// Clients gives the names that Options.Clients takes.
func Clients() (names []string) {
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return names
}

// ClientsInUse gives the clients that already have settings in a workspace.
func ClientsInUse(dir string) (names []string) {
	for _, c := range clients() {
		if c.marker != "" && (holds(dir, c.marker) || holds(dir, c.serverFile)) {
			names = append(names, c.name)
		}
	}
	return names
}

// holds tells whether a folder has a file that matches a pattern.
func holds(dir, pattern string) bool {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	return len(found) > 0
}

func (p *Plan) planClient(name string, o Options) error {
	i := slices.Index(Clients(), name)
	if i < 0 {
		return fmt.Errorf("there is no client %q; the clients are %s", name, strings.Join(Clients(), ", "))
	}
	c := clients()[i]
	planned := len(p.Changes)
	file, err := c.serverSettings(o)
	if err != nil {
		return err
	}
	err = p.editSettings(file, "register the server", func(d settings.Document) {
		if entry := c.serverEntry(d, o); !c.registerServer(d, entry, o) {
			p.note("%s has a %q entry of your own, which is left as it is.", file, entry)
		}
	})
	if err == nil && c.hooksFile != "" {
		err = p.editSettings(filepath.Join(o.Workspace, c.hooksFile), "register the hooks", func(d settings.Document) { c.registerHooks(d, o) })
	}
	if err == nil && c.ownFile != "" {
		err = p.ignore(filepath.Join(o.Workspace, c.marker), c.ownFile, "keep "+c.ownFile+" out of git and of edit scopes")
	}
	if len(p.Changes) > planned {
		p.note("%s", c.advice)
		if c.serverFile != "" {
			p.note("The client's settings name paths on this machine, so each person who shares them must run init too.")
		}
	}
	return err
}

// serverSettings gives the file in which the client keeps its servers.
func (c client) serverSettings(o Options) (file string, err error) {
	if c.serverFile != "" {
		return filepath.Join(o.Workspace, c.serverFile), nil
	}
	folder := o.UserConfigDir
	if folder == "" {
		folder, err = os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("cannot find Claude Desktop's settings: %w", err)
		}
	}
	return filepath.Join(folder, "Claude", "claude_desktop_config.json"), nil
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

// serverEntry names the server. Claude Desktop has one file for all workspaces,
// so there a further workspace gets an entry of its own.
func (c client) serverEntry(d settings.Document, o Options) settings.Path {
	entry := settings.Path{c.serverKey, "lockstep"}
	if c.serverFile != "" {
		return entry
	}
	servers, _ := d.Get(entry[:1]).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		args, _ := d.Get(settings.Path{c.serverKey, name, "args"}).([]any)
		if _, dir := workspaceArgument(args); strings.HasPrefix(name, "lockstep") && dir == o.Workspace {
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

// workspaceArgument finds the argument that holds the workspace, or gives -1.
func workspaceArgument(args []any) (index int, dir string) { return argument(args, "workspace") }

func argument(args []any, name string) (index int, value string) {
	for i, arg := range args {
		word, _ := arg.(string)
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case joined:
			return i, value
		case i+1 < len(args):
			value, _ = args[i+1].(string)
			return i + 1, value
		}
	}
	return -1, ""
}

// registerServer keeps the flags, variables and keys that a person added. It
// leaves an entry that is not a plain "serve", such as a URL or a container.
func (c client) registerServer(d settings.Document, entry settings.Path, o Options) bool {
	argsPath := entry.With("args")
	args, _ := d.Get(argsPath).([]any)
	if d.Get(entry) != nil && (len(args) == 0 || args[0] != "serve") {
		return false
	}
	if c.name == "vscode" || c.name == "cursor" {
		d.Set(entry.With("type"), "stdio")
	}
	d.Set(entry.With("command"), o.Executable)
	switch i, dir := workspaceArgument(args); {
	case args == nil:
		d.Set(argsPath, []string{"serve", "--workspace", o.Workspace})
	case i < 0:
		d.Append(argsPath, "--workspace")
		d.Append(argsPath, o.Workspace)
	case strings.Contains(dir, "${"): // such as ${workspaceFolder}
	default:
		word, _ := args[i].(string)
		d.Set(argsPath.With(i), strings.TrimSuffix(word, dir)+o.Workspace)
	}
	switch i, url := argument(args, "remote"); {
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

// mergePath keeps every folder that is there, and puts the new ones first, as a
// newer version of a tool would be.
func mergePath(before, now string) string {
	known := filepath.SplitList(before)
	added := slices.DeleteFunc(filepath.SplitList(now), func(folder string) bool { return slices.Contains(known, folder) })
	return strings.Join(append(added, known...), string(filepath.ListSeparator))
}
