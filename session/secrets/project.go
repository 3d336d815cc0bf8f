package secrets

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/internal/textio"
)

const maxDotenvBytes = 256 << 10

// project is what a workspace says of its secrets.
type project struct {
	// declared are the names that the config declares secret, and variables are those that the project sets, as NAME=value.
	declared, variables []string
	// names are those of the workspace's folder and of the entries in the folders that were read, without extensions.
	names map[string]bool
	// stamps are those of the files and folders that were read, by path.
	stamps map[string]filestamp.Stamp
}

// readProject reads a workspace, which may be "". The config counts even if it is not trusted, since it can only have more redacted.
func readProject(folder string) *project {
	p := &project{names: map[string]bool{}, stamps: map[string]filestamp.Stamp{}}
	if folder == "" {
		return p
	}
	p.names[filepath.Base(folder)] = true
	p.readFolder(folder)
	p.readFolder(filepath.Join(folder, "src"))
	p.stat(filepath.Join(folder, config.Path))
	cfg, _ := workspace.Inspect(folder)
	if cfg == nil {
		return p
	}
	p.declared = cfg.Secrets
	var commands []config.Command
	for _, command := range cfg.Commands {
		commands = append(commands, command.Parts()...)
	}
	for _, server := range cfg.Servers {
		commands = append(commands, server.Command)
	}
	for _, command := range commands {
		p.readFolder(filepath.Join(folder, command.Dir))
		for name, value := range command.Env {
			p.variables = append(p.variables, name+"="+value)
		}
	}
	return p
}

// stat notes the stamp of a path that is about to be read, and reports whether it is a file that is small enough for that.
func (p *project) stat(path string) (isSmallFile bool) {
	info, err := os.Stat(path)
	p.stamps[path] = filestamp.Of(info, err)
	return err == nil && filekind.IsFile(info) && info.Size() <= maxDotenvBytes
}

// readFolder reads the names and the .env files in a folder, once.
func (p *project) readFolder(folder string) {
	if _, isRead := p.stamps[folder]; isRead {
		return
	}
	p.stat(folder)
	entries, _ := os.ReadDir(folder) // A check cannot read it either.
	for _, entry := range entries {
		p.names[strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))] = true
		if isDotenv(entry.Name()) {
			p.readDotenv(filepath.Join(folder, entry.Name()))
		}
	}
}

func (p *project) readDotenv(file string) {
	isSmallFile := p.stat(file)
	if !isSmallFile {
		return
	}
	data, _ := os.ReadFile(file)
	text, _ := textio.Decode(data) // In another encoding, the secrets that are ASCII are still found.
	p.variables = append(p.variables, redact.DotenvVariables(cmp.Or(string(text), string(data)))...)
}

// isDotenv reports whether a name is one like .env, .env.staging, test.env or .envrc. An example has no real secret.
func isDotenv(name string) bool {
	parts := strings.Split(name, ".")
	isExample := slices.ContainsFunc(parts, func(part string) bool { return part == "example" || part == "sample" || part == "template" })
	return !isExample && (strings.HasSuffix(name, ".env") || strings.HasPrefix(name, ".env.") || name == ".envrc")
}

// isOwnName reports whether a value is the name of the project or of one of its packages, as the password of a development
// database often is. It is no secret, and redacting it would damage paths and the names of tests.
func (p *project) isOwnName(value string) bool { return p.names[value] }

// isSettled reports whether any further edit will show in the stamps.
func (p *project) isSettled() bool {
	for _, stamp := range p.stamps {
		if stamp.IsRecent(time.Now()) {
			return false
		}
	}
	return true
}
