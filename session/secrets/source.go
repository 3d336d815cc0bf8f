// Package secrets keeps secrets and the user's home path out of what Lockstep stores.
//
// Start at [Source], which knows the secrets of a workspace, and at [Filter], which applies them to a row. An input is
// redacted before the engine sees it, so that the record holds exactly what the engine saw, and replay agrees.
// [Vault] lets a workflow pass on a secret that it cannot see.
//
// This package is not part of the promised API.
package secrets

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/model/modelcall"
)

// dotenvFiles are where projects keep the variables that their tests load for themselves.
var dotenvFiles = []string{".env", ".env.local", ".env.test", ".env.test.local", ".env.development", ".env.production"}

const (
	maxDotenvBytes = 256 << 10
	// maxCached limits the workspaces whose secrets are kept in memory.
	maxCached = 64
)

// Source finds the secrets of this process and of its workspaces. The zero value is ready to use. It is safe for
// concurrent use, and must not be copied.
type Source struct {
	mu     sync.Mutex
	cached map[string]*cachedRedactor // by workspace
}

// cachedRedactor is a redactor, with all that it was made from.
type cachedRedactor struct {
	environ  []string
	stamps   []filestamp.Stamp
	redactor redact.Redactor
}

// Redactor returns the redactor for a workspace, which may be "". It knows the user's home, the providers' keys, the
// variables that the config declares secret, and those that look so in the environment, the config or a .env file.
func (s *Source) Redactor(folder string, providers []model.Provider) redact.Redactor {
	current := &cachedRedactor{environ: os.Environ()}
	isSettled := true
	if folder != "" {
		for _, name := range append([]string{config.Path}, dotenvFiles...) {
			stamp := filestamp.Of(os.Stat(filepath.Join(folder, name)))
			isSettled = isSettled && !stamp.IsRecent(time.Now())
			current.stamps = append(current.stamps, stamp)
		}
	}
	s.mu.Lock()
	last := s.cached[folder]
	s.mu.Unlock()
	if last != nil && slices.Equal(last.stamps, current.stamps) && slices.Equal(last.environ, current.environ) {
		return last.redactor
	}
	current.redactor = newRedactor(folder, current.environ, providers)
	if isSettled {
		s.remember(folder, current)
	}
	return current.redactor
}

func (s *Source) remember(folder string, entry *cachedRedactor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil || len(s.cached) >= maxCached {
		s.cached = map[string]*cachedRedactor{}
	}
	s.cached[folder] = entry
}

func newRedactor(folder string, environ []string, providers []model.Provider) redact.Redactor {
	var declared, variables []string
	if folder != "" {
		declared, variables = workspaceVariables(folder)
	}
	values := slices.Concat(modelcall.Secrets(providers, declared...), redact.SecretsIn(slices.Concat(environ, variables)))
	for _, pair := range variables {
		name, value, _ := strings.Cut(pair, "=")
		if slices.Contains(declared, name) && len(value) >= redact.MinDeclaredLength && !strings.Contains(value, "${") {
			values = append(values, value)
		}
	}
	return redact.Redactor{}.WithValues(values...).WithHomes(homepath.Spellings()...)
}

// workspaceVariables returns the names that a workspace declares secret, and the variables that it sets, as NAME=value.
// The config counts even if it is not trusted, since it can only have more redacted.
func workspaceVariables(folder string) (declared, variables []string) {
	for _, name := range dotenvFiles {
		file := filepath.Join(folder, name)
		if info, err := os.Stat(file); err == nil && filekind.IsFile(info) && info.Size() <= maxDotenvBytes {
			data, _ := os.ReadFile(file) // A check cannot read it either.
			text, _ := textio.Decode(data)
			variables = append(variables, redact.DotenvVariables(cmp.Or(string(text), string(data)))...)
		}
	}
	cfg, _ := workspace.Inspect(folder)
	if cfg == nil {
		return nil, variables
	}
	var commands []config.Command
	for _, command := range cfg.Commands {
		commands = append(commands, command.Parts()...)
	}
	for _, server := range cfg.Servers {
		commands = append(commands, server.Command)
	}
	for _, command := range commands {
		for name, value := range command.Env {
			variables = append(variables, name+"="+value)
		}
	}
	return cfg.Secrets, variables
}
