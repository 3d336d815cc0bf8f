// Package secrets keeps secrets and the user's home path out of what Lockstep stores.
//
// Start at [Source], which knows the secrets of a workspace, and at [Filter], which applies them to a row. An input is
// redacted before the engine sees it, so that the record holds exactly what the engine saw, and replay agrees.
// [Vault] lets a workflow pass on a secret that it cannot see.
//
// This package is not part of the promised API.
package secrets

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/model/modelcall"
)

// maxCached limits the workspaces whose secrets are kept in memory.
const maxCached = 64

// Source finds the secrets of this process and of its workspaces. The zero value is ready to use. It is safe for
// concurrent use, and must not be copied.
type Source struct {
	mu     sync.Mutex
	cached map[string]*cachedRedactor // by workspace
}

// cachedRedactor is a redactor, with all that it was made from.
type cachedRedactor struct {
	environ  []string
	stamps   map[string]filestamp.Stamp // by path
	redactor redact.Redactor
}

// Redactor returns the redactor for a workspace, which may be "". It knows the user's home, the providers' keys, the
// variables that the config declares secret, and those that look so in the environment, the config or a .env file.
func (s *Source) Redactor(folder string, providers []model.Provider) redact.Redactor {
	environ := os.Environ()
	s.mu.Lock()
	last := s.cached[folder]
	s.mu.Unlock()
	if last != nil && slices.Equal(last.environ, environ) && areCurrent(last.stamps) {
		return last.redactor
	}
	project := readProject(folder)
	redactor := newRedactor(project, environ, providers)
	if project.isSettled() {
		s.remember(folder, &cachedRedactor{environ: environ, stamps: project.stamps, redactor: redactor})
	}
	return redactor
}

func areCurrent(stamps map[string]filestamp.Stamp) bool {
	for path, stamp := range stamps {
		if filestamp.Of(os.Stat(path)) != stamp {
			return false
		}
	}
	return true
}

func (s *Source) remember(folder string, entry *cachedRedactor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil || len(s.cached) >= maxCached {
		s.cached = map[string]*cachedRedactor{}
	}
	s.cached[folder] = entry
}

func newRedactor(project *project, environ []string, providers []model.Provider) redact.Redactor {
	guessed := slices.DeleteFunc(redact.SecretsIn(slices.Concat(environ, project.variables)), project.isOwnName)
	values := slices.Concat(modelcall.Secrets(providers, project.declared...), guessed)
	for _, pair := range project.variables {
		name, value, _ := strings.Cut(pair, "=")
		if slices.Contains(project.declared, name) && len(value) >= redact.MinDeclaredLength && !strings.Contains(value, "${") {
			values = append(values, value)
		}
	}
	return redact.Redactor{}.WithValues(values...).WithHomes(homepath.Spellings()...)
}
