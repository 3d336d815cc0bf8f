package setup

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/projects"
	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// forwardedVariables are the variables that Codex is asked to pass on to the server. It passes few by default, and
// the server must find the same home as the hooks, which get them all.
var forwardedVariables = []string{"LOCKSTEP_HOME", "XDG_STATE_HOME", "LOCKSTEP_REMOTE", "LOCKSTEP_TOKEN_FILE"}

// serverEdit returns the edit that registers the server with a client.
func (p *Plan) serverEdit(c client) edit {
	file := c.serverSettings(p.options)
	add := func(d settings.Document) {
		entry := c.serverEntry(d, p.options)
		if d.Get(entry) != nil && !c.startsServe(d, entry) {
			p.note("%s has a %q entry of your own, which is left as it is.", file, entry)
			return
		}
		p.registerServer(c, d, entry)
	}
	remove := func(d document) {
		if entry := c.serverEntry(d, p.options); c.startsServe(d, entry) {
			d.prune(entry)
		}
		if c.name == openCode {
			d.deleteIfAlone("$schema")
		}
	}
	return p.settingsEdit(file, "register the server", add, remove)
}

// serverSettings returns the file in which the client lists its servers.
func (c client) serverSettings(o Options) string {
	if c.isForAllProjects() {
		return filepath.Join(o.User.ConfigDir, c.userFile)
	}
	if c.name == openCode {
		return openCodeSettings(o.Workspace)
	}
	return filepath.Join(o.Workspace, c.serverFile)
}

// argumentsOf returns the list that holds an entry's arguments, and the index of the first one. OpenCode has the
// program and its arguments in one list.
func (c client) argumentsOf(entry settings.Path) (list settings.Path, first int) {
	if c.name == openCode {
		return entry.With("command"), 1
	}
	return entry.With("args"), 0
}

// startsServe reports whether an entry is a plain "serve", and not a URL or a container.
func (c client) startsServe(d settings.Document, entry settings.Path) bool {
	list, first := c.argumentsOf(entry)
	return d.Get(list.With(first)) == "serve"
}

// registerServer creates or updates the server's entry, and keeps the flags, variables and keys that the user added.
func (p *Plan) registerServer(c client, d settings.Document, entry settings.Path) {
	if c.name == openCode {
		addOpenCodeSchema(d)
	}
	if c.serverType != "" {
		d.Set(entry.With("type"), c.serverType)
	}
	list, _ := c.argumentsOf(entry)
	command := entry.With("command")
	switch {
	case d.Get(list) != nil:
	case c.name == openCode:
		d.Set(list, []string{p.program, "serve"})
	default:
		d.Set(command, p.program)
		d.Set(list, []string{"serve"})
	}
	if c.name == openCode {
		command = command.With(0)
	}
	if c.isForAllProjects() {
		p.addMachinePaths(d, entry)
	} else {
		p.removeMachinePaths(d, entry, command, list)
	}
	if p.options.Remote != "" {
		setFlag(d, list, "remote", p.options.Remote)
	}
	// Without this, Claude Code makes the model search for the tools before it can call them.
	if alwaysLoad := entry.With("alwaysLoad"); c.serverFile == ".mcp.json" && d.Get(alwaysLoad) == nil {
		d.Set(alwaysLoad, true)
	}
	if c.name == codex {
		forwardVariables(d, entry.With("env_vars"))
	}
}

func forwardVariables(d settings.Document, list settings.Path) {
	if d.Get(list) == nil || settings.IsEmpty(d.Get(list)) {
		d.Set(list, forwardedVariables)
	}
	for _, name := range forwardedVariables {
		appendOnce(d, list, name)
	}
}

// addMachinePaths completes an entry of Claude Desktop, which starts a server in / with a bare PATH.
func (p *Plan) addMachinePaths(d settings.Document, entry settings.Path) {
	o := p.options
	d.Set(entry.With("command"), o.Executable)
	setFlag(d, entry.With("args"), "workspace", o.Workspace)
	d.Set(entry.With("env", "LOCKSTEP_HOME"), o.Home)
	if before, _ := d.Get(entry.With("env", "PATH")).(string); o.Path != "" && !strings.Contains(before, "${") {
		d.Set(entry.With("env", "PATH"), projects.MergePath(before, o.Path))
	}
}

// absolutePath matches an absolute path of any system, since a teammate may have written the file on another.
var absolutePath = lazyregexp.New(`^(?:[/\\]|[A-Za-z]:[/\\])`)

func isAbsolute(value any) bool {
	text, _ := value.(string)
	return absolutePath().MatchString(text)
}

// removeMachinePaths takes out the paths that an earlier release wrote into the project.
func (p *Plan) removeMachinePaths(d settings.Document, entry, command, list settings.Path) {
	if d.Get(command) == nil || isAbsolute(d.Get(command)) {
		d.Set(command, p.program)
	}
	args, _ := d.Get(list).([]any)
	if i, dir := workspaceFlag(args); isAbsolute(dir) {
		d.Delete(list.With(i))
		if args[i] == dir {
			d.Delete(list.With(i - 1))
		}
	}
	env := entry.With("env")
	if !isAbsolute(d.Get(env.With("LOCKSTEP_HOME"))) {
		return
	}
	d.Delete(env.With("LOCKSTEP_HOME"))
	if path, _ := d.Get(env.With("PATH")).(string); !strings.Contains(path, "${") {
		d.Delete(env.With("PATH"))
	}
	if settings.IsEmpty(d.Get(env)) {
		d.Delete(env)
	}
}

// setFlag gives a flag a value in a list of arguments, and adds the flag if it is absent.
func setFlag(d settings.Document, list settings.Path, name, value string) {
	args, _ := d.Get(list).([]any)
	i, before := findFlag(args, name)
	if i < 0 {
		d.Append(list, "--"+name)
		d.Append(list, value)
		return
	}
	word, _ := args[i].(string)
	d.Set(list.With(i), strings.TrimSuffix(word, before)+value)
}

// serverEntry returns the path of Lockstep's entry in the settings. Claude Desktop has one file for all
// workspaces, so there each further workspace gets an entry with its own name.
func (c client) serverEntry(d settings.Document, o Options) settings.Path {
	entry := settings.Path{c.serverKey, "lockstep"}
	if !c.isForAllProjects() {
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
