package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/trust"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
)

// ExpandEnv replaces each ${NAME} in a value from the config with that environment variable. It is an error
// if the variable is not set.
func ExpandEnv(text string) (filled string, err error) {
	filled = config.ExpandReferences(text, func(name string) string {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			err = fmt.Errorf("%s refers to the environment variable %s, which is not set where the server runs", config.Path, name)
		}
		return value
	})
	return filled, err
}

// DistrustReason says why a config is not trusted.
type DistrustReason string

// The reasons why a config is not trusted.
const (
	ConfigNew      DistrustReason = "new"      // there is a file, and none was trusted
	ConfigChanged  DistrustReason = "changed"  // it is not the file that was trusted
	ConfigVanished DistrustReason = "vanished" // a file was trusted, and there is none
)

// UntrustedError says that a workspace's config is not what a person trusted.
type UntrustedError struct {
	Reason    DistrustReason
	Workspace string
}

func (e *UntrustedError) Error() string {
	problem := "has not been trusted yet. A"
	switch e.Reason {
	case ConfigChanged:
		problem = "has changed since it was trusted. Undo the edit, or a"
	case ConfigVanished:
		problem = "was trusted and is now gone. Put it back, or a"
	}
	return fmt.Sprintf("%s %s person must run \"lockstep trust\" in %s", config.Path, problem, e.Workspace)
}

// Load returns the trusted config of the workspace in dir, or nil if it has none and none was trusted.
// In any other case it returns an [*UntrustedError] or a read error. The file is read only once, so
// the bytes that are checked are the bytes that are used.
func Load(home, dir string) (*config.Config, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	data, found, err := readConfig(dir)
	grant, _, trustErr := grantFor(home, dir, digestOf(data, found))
	if trustErr != nil {
		return nil, trustErr
	}
	trusted := grant.Config
	switch {
	case !found && trusted == "":
		return nil, nil
	case !found:
		return nil, &UntrustedError{Reason: ConfigVanished, Workspace: dir}
	case trusted == "":
		return nil, &UntrustedError{Reason: ConfigNew, Workspace: dir}
	case err != nil && !errors.Is(err, errNotAConfig):
		return nil, err
	case err != nil || config.Digest(data) != trusted:
		return nil, &UntrustedError{Reason: ConfigChanged, Workspace: dir}
	}
	return config.Parse(config.Path, data)
}

// Inspect returns the config whether or not it is trusted, or nil if there is none. Show it to a
// person and pass it to [Trust], but never run its commands.
func Inspect(dir string) (*config.Config, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	data, found, err := readConfig(dir)
	if !found || err != nil {
		return nil, err
	}
	return config.Parse(config.Path, data)
}

// Trust records that a person trusts the config that they were shown, even if the file has changed
// since. With nil, the workspace is trusted to have no config.
func Trust(home, dir string, shown *config.Config) error {
	digest := ""
	if shown != nil {
		digest = shown.Digest
	}
	return updateGrant(home, dir, func(grant *trust.Grant) { grant.Config = digest })
}

// TrustWorkflows records that a person trusts the files of the project's workflows, given as digests by name.
func TrustWorkflows(home, dir string, files map[string]string) error {
	return updateGrant(home, dir, func(grant *trust.Grant) { grant.Workflows = files })
}

// Granted returns what a person trusted in the workspace in dir. If no person has trusted it, found is false.
func Granted(home, dir string) (grant trust.Grant, found bool, err error) {
	dir, err = realPath(dir)
	if err != nil {
		return grant, false, err
	}
	return currentGrant(home, dir)
}

func updateGrant(home, dir string, update func(*trust.Grant)) error {
	dir, err := realPath(dir)
	if err != nil {
		return err
	}
	grant, _, _ := currentGrant(home, dir) // Trusting again is the way to replace a damaged entry.
	update(&grant)
	if err := storeGrant(home, dir, grant); err != nil {
		return fmt.Errorf("cannot write to the trust store: %w", err)
	}
	return nil
}

func realPath(dir string) (string, error) {
	dir, err := fspath.Resolve(dir)
	if err != nil {
		return "", fmt.Errorf("cannot open the workspace: %w", err)
	}
	return dir, nil
}

var errNotAConfig = fmt.Errorf("not a plain file of at most %d KiB", config.MaxBytes>>10)

// readConfig reads the config file. If the file exists but cannot be read, found is true and err is
// set.
func readConfig(dir string) (data []byte, found bool, err error) {
	path := filepath.Join(dir, config.Path)
	// O_NONBLOCK, so that a named pipe in the file's place cannot hang the server.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	defer f.Close()
	const limit = 4 * config.MaxBytes // room for UTF-16 with CRLF
	if info, err := f.Stat(); err != nil || !filekind.IsFile(info) || info.Size() > limit {
		return nil, true, fmt.Errorf("%s is %w", path, errNotAConfig)
	}
	data, err = io.ReadAll(io.LimitReader(f, limit))
	return data, true, err
}
