package scratch

import (
	"cmp"
	_ "embed" // for the Python start-up file
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

//go:embed sitecustomize.py
var siteCustomize []byte

const listSeparator = string(os.PathListSeparator)

func (c *Copy) pythonFolder() string { return filepath.Join(c.folder, "python") }

func (c *Copy) writeSiteCustomize() error {
	return atomicfile.WriteCache(filepath.Join(c.pythonFolder(), "sitecustomize.py"), siteCustomize)
}

// Relocate replaces the checkout's path in a text by the copy's.
func (c *Copy) Relocate(text string) string {
	if !strings.Contains(text, c.checkout) {
		return text
	}
	whole := regexp.MustCompile(`([\w.~-]*)` + regexp.QuoteMeta(c.checkout) + `([/\\]\.\.|[\w.-]*)`)
	return whole.ReplaceAllStringFunc(text, func(found string) string {
		parts := whole.FindStringSubmatch(found)
		// With the checkout at /app, neither /home/app, /application nor /app/../tools is in it.
		if !pathPrefix().MatchString(parts[1]) || parts[2] != "" {
			return found
		}
		return parts[1] + c.root
	})
}

// pathPrefix matches what may be joined to the start of a path: nothing, or a flag such as -I.
var pathPrefix = lazyregexp.New(`^(-[A-Za-z]*)?$`)

// Command returns a command as it is to run in the copy, and its whole environment.
// An isolated one gets a new temporary home, and none of the named secrets or of the variables that look like one.
func (c *Copy) Command(command config.Command, isolated bool, secrets []string) (config.Command, []string, error) {
	variables := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	maps.Copy(variables, command.Env)
	command.Env = nil
	command.Argv = slices.Clone(command.Argv)
	for i, word := range command.Argv {
		command.Argv[i] = c.Relocate(word)
	}
	if isolated {
		if err := c.isolate(variables, secrets); err != nil {
			return command, nil, err
		}
	}
	c.redirect(variables, command.Dir)
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		environ = append(environ, name+"="+variables[name])
	}
	return command, environ, nil
}

// redirect makes the variables lead to the copy wherever they led to the checkout.
func (c *Copy) redirect(variables map[string]string, commandDir string) {
	for name, value := range variables {
		relocated := c.Relocate(value)
		switch {
		case strings.HasPrefix(name, "GIT_") && !strings.HasPrefix(name, "GIT_CONFIG"):
			delete(variables, name)
		case strings.EqualFold(name, "PATH") && relocated != value:
			// A program may lie in a folder of the checkout that is not copied.
			variables[name] = relocated + listSeparator + value
		default:
			variables[name] = relocated
		}
	}
	variables["GIT_CEILING_DIRECTORIES"] = filepath.Dir(c.root)
	variables["SCRATCH_ORIGINAL"] = c.checkout
	variables["SCRATCH_COPY"] = c.root
	variables["PYTHONPATH"] = strings.TrimSuffix(c.pythonFolder()+listSeparator+variables["PYTHONPATH"], listSeparator)
	// Cargo cannot tell two copies of a crate apart in a target folder that they share.
	variables["CARGO_TARGET_DIR"] = filepath.Join(c.folder, "cargo")
	if exists(c.Dir(), commandDir, "Cargo.toml") {
		variables["CARGO_TARGET_DIR"] = filepath.Join(c.Dir(), commandDir, "target")
	}
}

var (
	secretName   = lazyregexp.New(`(?i)TOKEN|SECRET|PASSW|CREDENTIAL|API_?KEY|_KEY$|_KEY_ID$|AUTH|COOKIE|_DSN$|^(AWS|AZURE|GOOGLE|GCP)_|^KUBECONFIG$|^DOCKER_`)
	urlWithLogin = lazyregexp.New(`://[^/\s]*:[^/\s]*@`)
)

// isolate removes the secrets, and moves the home while toolchains and their caches stay where they are.
func (c *Copy) isolate(variables map[string]string, secrets []string) error {
	maps.DeleteFunc(variables, func(name, value string) bool {
		return slices.Contains(secrets, name) || secretName().MatchString(name) || urlWithLogin().MatchString(value) || strings.HasPrefix(name, "XDG_")
	})
	userHome, _ := os.UserHomeDir()
	userCache, _ := os.UserCacheDir()
	userConfig, _ := os.UserConfigDir()
	for name, folder := range map[string]string{
		"GOPATH":           filepath.Join(userHome, "go"),
		"GOCACHE":          filepath.Join(userCache, "go-build"),
		"GOENV":            filepath.Join(userConfig, "go", "env"),
		"CARGO_HOME":       filepath.Join(userHome, ".cargo"),
		"RUSTUP_HOME":      filepath.Join(userHome, ".rustup"),
		"PYENV_ROOT":       filepath.Join(userHome, ".pyenv"),
		"PYTHONUSERBASE":   filepath.Join(userHome, ".local"),
		"UV_CACHE_DIR":     filepath.Join(userCache, "uv"),
		"COREPACK_HOME":    filepath.Join(userCache, "node", "corepack"),
		"VOLTA_HOME":       filepath.Join(userHome, ".volta"),
		"ASDF_DATA_DIR":    filepath.Join(userHome, ".asdf"),
		"MISE_DATA_DIR":    filepath.Join(userHome, ".local", "share", "mise"),
		"GRADLE_USER_HOME": filepath.Join(userHome, ".gradle"),
	} {
		if exists(folder) {
			variables[name] = cmp.Or(variables[name], folder)
		}
	}
	home := filepath.Join(c.folder, "home")
	variables["HOME"] = home
	variables["USERPROFILE"] = home
	if err := removeAll(home); err != nil {
		return err
	}
	return os.Mkdir(home, 0o700)
}
