package setup

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/fspath"
)

// User says where a person keeps the settings that apply to all their projects.
type User struct {
	Dir       string // The person's home folder. It is "" if it is not known.
	ConfigDir string // As os.UserConfigDir returns it. It contains Claude Desktop's folder.
	// DefaultHome is the Lockstep home of a program that is given neither --home nor LOCKSTEP_HOME.
	DefaultHome string
	// Env holds the variables with which the person has moved a client's folder.
	Env map[string]string
}

// CurrentUser returns the user who runs this process.
func CurrentUser(defaultHome string) User {
	user := User{DefaultHome: defaultHome, Env: map[string]string{}}
	user.Dir, _ = os.UserHomeDir()
	user.ConfigDir, _ = os.UserConfigDir()
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME"} {
		if value := os.Getenv(name); filepath.IsAbs(value) {
			user.Env[name] = value
		}
	}
	return user
}

// file returns the path of a file in a client's own folder.
func (u User) file(clientName, name string) string {
	folders := map[string]string{
		claudeCode: cmp.Or(u.Env["CLAUDE_CONFIG_DIR"], filepath.Join(u.Dir, ".claude")),
		codex:      cmp.Or(u.Env["CODEX_HOME"], filepath.Join(u.Dir, ".codex")),
		gemini:     filepath.Join(cmp.Or(u.Env["GEMINI_CLI_HOME"], u.Dir), ".gemini"),
		copilot:    cmp.Or(u.Env["COPILOT_HOME"], filepath.Join(u.Dir, ".copilot")),
		openCode:   filepath.Join(cmp.Or(u.Env["XDG_CONFIG_HOME"], filepath.Join(u.Dir, ".config")), "opencode"),
	}
	return filepath.Join(folders[clientName], filepath.FromSlash(name))
}

// canHideHome reports whether the agent can work without the home, which it cannot if the home contains its files.
func (o Options) canHideHome() bool {
	return !fspath.Contains(o.Home, o.Workspace) && !fspath.Contains(o.Home, o.User.Dir)
}

// repositoryRoot returns the folder by which clients remember a project: the top of its main checkout, or else the
// workspace.
func (o Options) repositoryRoot() (root string, isInRepository bool) {
	found, isInRepository := checkout.Find(o.Workspace)
	if !isInRepository {
		return fspath.Real(o.Workspace), false
	}
	if main, hasMain := found.Main(); hasMain {
		return main.Top, true
	}
	return found.Top, true
}

// statusLineEdit returns an edit that adds a status line to a person's settings, unless they have one. A project's
// settings are not used, since they would hide a status line that the person adds later.
func (p *Plan) statusLineEdit(file string) edit {
	key := settings.Path{"statusLine"}
	add := func(d settings.Document) {
		if d.Get(key) == nil {
			d.Set(key.With("type"), "command")
			d.Set(key.With("command"), p.program+" statusline")
		}
	}
	remove := func(d document) {
		if command := d.Get(key.With("command")); command == "lockstep statusline" || command == "lockstepd statusline" {
			d.prune(key)
		}
	}
	return p.settingsEdit(file, "show the activity in the status line", add, remove).forAllProjects()
}

// The summaries of edits that several clients need.
const (
	allowSummary = "let Lockstep's tools run without a permission prompt"
	hideSummary  = "hide Lockstep's home from the agent"
)
