package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/internal/fspath"
)

// Registration is what one client's settings say about Lockstep.
type Registration struct {
	Client string
	File   string
	// Err is set if File cannot be read. The fields below may then be empty.
	Err error
	// Server is nil if the client has settings, and Lockstep is not in them.
	Server *Server
	// MissingHooks lists the events for which the client supports a hook but has none of Lockstep's.
	MissingHooks []string
	// Obstacles lists why the client will not run hooks that it has.
	Obstacles []Obstacle
}

// Server is how a client starts the server, or reaches it.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
}

// Obstacle is a reason why a client skips Lockstep's hooks.
type Obstacle struct {
	Message string // It says what to do.
	// IsCertain is false if the client asks about it when it starts, or the hooks are skipped only in some folders.
	IsCertain bool
}

func certain(format string, args ...any) Obstacle {
	return Obstacle{Message: fmt.Sprintf(format, args...), IsCertain: true}
}

func untrustedFolder(command string) Obstacle {
	return Obstacle{Message: "It skips the server and the hooks until you trust this folder. Start " + command + " here, and it will ask."}
}

// subfolderObstacles checks the copy of the hooks that a client needs when it starts in a subfolder.
func subfolderObstacles(c client, file string, format hookFormat) []Obstacle {
	d, _ := readSettings(file)
	if len(format.missing(d)) == 0 {
		return nil
	}
	return []Obstacle{{Message: fmt.Sprintf("Started in a subfolder, it will skip the hooks, because %s lacks them. Run `lockstep init --client %s`.", file, c.name)}}
}

// Registrations reads the settings of each client that has any for the workspace.
func Registrations(o Options) (found []Registration) {
	for _, c := range clients() {
		r := Registration{Client: c.name, File: c.serverSettings(o)}
		if !hasMatch(filepath.Dir(r.File), filepath.Base(r.File)) || !c.claimsServerFile(o) {
			continue
		}
		r.Server, r.Err = c.registeredServer(o)
		if r.Server != nil && c.hooksFile != "" {
			hooks := filepath.Join(o.Workspace, c.hooksFile)
			d, err := readSettings(hooks)
			if err != nil {
				r.File = hooks
				r.Err = err
			}
			r.MissingHooks = c.hooks.missing(d)
		}
		if r.Server != nil && c.skippedHooks != nil {
			r.Obstacles = c.skippedHooks(o, c)
		}
		found = append(found, r)
	}
	return found
}

// ClientsToUpgrade returns the clients, apart from Options.Clients, whose settings in the project name this person's home.
// An earlier release wrote them so.
func ClientsToUpgrade(o Options) (names []string) {
	for _, c := range clients() {
		if c.isForAllProjects() || !c.claimsServerFile(o) || slices.Contains(o.Clients, c.name) {
			continue
		}
		server, _ := c.registeredServer(o)
		if server != nil && isAbsolute(server.Env["LOCKSTEP_HOME"]) && fspath.Real(server.Env["LOCKSTEP_HOME"]) == fspath.Real(o.Home) {
			names = append(names, c.name)
		}
	}
	return names
}

// claimsServerFile tells Claude Code from Copilot CLI, which both read .mcp.json.
func (c client) claimsServerFile(o Options) bool {
	usesCopilot := hasMatch(o.Workspace, clientNamed(copilot).hooksFile)
	switch c.name {
	case copilot:
		return usesCopilot
	case claudeCode:
		return !usesCopilot || hasMatch(o.Workspace, c.hooksFile)
	}
	return true
}

// isSetUp reports whether the client has Lockstep's server and, if it has hooks, any of Lockstep's.
func (c client) isSetUp(o Options) bool {
	server, _ := c.registeredServer(o)
	if server == nil || c.hooksFile == "" {
		return server != nil
	}
	d, _ := readSettings(filepath.Join(o.Workspace, c.hooksFile))
	return len(c.hooks.missing(d)) < len(c.hooks.supported())
}

// readSettings parses a settings file. It returns nil if the file does not exist.
func readSettings(path string) (settings.Document, error) {
	data, absent, err := readFile(path)
	if absent || err != nil {
		return nil, err
	}
	text, _, _ := decodeText(data)
	d, err := parseSettings(path, text)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// settingIn returns one value from a settings file, or nil if the file lacks it or cannot be read.
func settingIn(file string, path ...any) any {
	d, _ := readSettings(file)
	if d == nil {
		return nil
	}
	return d.Get(path)
}

// registeredServer finds Lockstep's entry by its name or its command, since the user may have written it by hand.
// It returns nil if there is none.
func (c client) registeredServer(o Options) (*Server, error) {
	d, err := readSettings(c.serverSettings(o))
	if d == nil {
		return nil, err
	}
	servers, _ := d.Get(settings.Path{c.serverKey}).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		entry, _ := servers[name].(map[string]any)
		if words, _ := entry["command"].([]any); c.name == openCode && len(words) > 0 {
			entry = map[string]any{"command": words[0], "args": words[1:], "env": entry["environment"]}
		}
		command, _ := entry["command"].(string)
		args, _ := entry["args"].([]any)
		_, dir := workspaceFlag(args)
		isLockstep := strings.HasPrefix(name, "lockstep") || strings.HasPrefix(filepath.Base(command), "lockstep")
		isForOtherWorkspace := c.isForAllProjects() && dir != "" && dir != o.Workspace
		if isLockstep && !isForOtherWorkspace {
			server := new(Server)
			if err := json.Unmarshal([]byte(settings.Encode(entry)), server); err != nil {
				return nil, err
			}
			return server, nil
		}
	}
	return nil, nil
}

// missing returns the events for which a file, which may be nil, has no hook that calls Lockstep.
func (f hookFormat) missing(d settings.Document) []string {
	return slices.DeleteFunc(f.supported(), func(event string) bool { return d != nil && len(f.find(d, event)) > 0 })
}
