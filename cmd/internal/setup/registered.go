package setup

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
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
}

// Server is how a client starts the server, or reaches it.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
}

// Registrations reads the settings of each client that has any for the workspace.
func Registrations(o Options) (found []Registration) {
	for _, c := range clients() {
		file, err := c.serverSettings(o)
		if err != nil {
			continue
		}
		r := Registration{Client: c.name, File: file}
		d, err := readSettings(file)
		if d != nil {
			r.Server, err = c.registeredServer(d, o)
		} else if err == nil {
			continue
		}
		r.Err = err
		if r.Server != nil && c.hooksFile != "" {
			hooks := filepath.Join(o.Workspace, c.hooksFile)
			d, r.Err = readSettings(hooks)
			if r.Err != nil {
				r.File = hooks
			} else {
				r.MissingHooks = c.missingHooks(d)
			}
		}
		found = append(found, r)
	}
	return found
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

// registeredServer finds Lockstep's entry by its name or its command, since the user may have written it by hand.
// It returns nil if there is none.
func (c client) registeredServer(d settings.Document, o Options) (*Server, error) {
	servers, _ := d.Get(settings.Path{c.serverKey}).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		entry, _ := servers[name].(map[string]any)
		command, _ := entry["command"].(string)
		args, _ := entry["args"].([]any)
		_, dir := workspaceFlag(args)
		isLockstep := strings.HasPrefix(name, "lockstep") || strings.HasPrefix(filepath.Base(command), "lockstep")
		isForOtherWorkspace := c.serverFile == "" && dir != "" && dir != o.Workspace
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

func (c client) missingHooks(d settings.Document) (missing []string) {
	for i, event := range hookEvents {
		if d == nil || !hasHook(d, settings.Path{"hooks", c.events[i]}, event) {
			missing = append(missing, event)
		}
	}
	return missing
}

func hasHook(d settings.Document, list settings.Path, event string) bool {
	items, _ := d.Get(list).([]any)
	for i := range items {
		line, _ := d.Get(list.With(i, "command")).(string)
		if hookPattern(event).MatchString(line) || hasHook(d, list.With(i, "hooks"), event) {
			return true
		}
	}
	return false
}
