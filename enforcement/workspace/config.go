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
	"github.com/lockstep/lockstep/internal/place"
)

// Fill replaces each ${NAME} in a text of a config with that environment variable, which must be set.
func Fill(text string) (filled string, err error) {
	filled = config.Fill(text, func(name string) string {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			err = fmt.Errorf("%s refers to the environment variable %s, which is not set where the server runs", config.Path, name)
		}
		return value
	})
	return filled, err
}

// Distrust is why a config is not trusted.
type Distrust string

// The reasons.
const (
	ConfigNew      Distrust = "new"      // there is a file, and none was trusted
	ConfigChanged  Distrust = "changed"  // it is not the file that was trusted
	ConfigVanished Distrust = "vanished" // a file was trusted, and there is none
)

// UntrustedError says that a workspace's config is not what a person trusted.
type UntrustedError struct {
	Reason    Distrust
	Workspace string
}

func (e *UntrustedError) Error() string {
	what := "has not been trusted yet"
	undo := "A"
	switch e.Reason {
	case ConfigChanged:
		what = "has changed since it was trusted"
		undo = "Undo the edit, or a"
	case ConfigVanished:
		what = "was trusted and is now gone"
		undo = "Put it back, or a"
	}
	return fmt.Sprintf("%s %s. %s person must run \"lockstep trust\" in %s", config.Path, what, undo, e.Workspace)
}

// Load returns the trusted config of the workspace in dir, or nil if it has none
// and none was trusted. Anything else is an *UntrustedError, or a failure to
// read. The file is read once: the bytes that are checked are those in use.
func Load(home, dir string) (*config.Config, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	trusted, err := trust.Digest(home, dir)
	if err != nil {
		return nil, err
	}
	data, found, err := readConfig(dir)
	switch {
	case !found && trusted == "":
		return nil, nil
	case !found:
		return nil, &UntrustedError{ConfigVanished, dir}
	case trusted == "":
		return nil, &UntrustedError{ConfigNew, dir}
	case err != nil && !errors.Is(err, errNotAConfig):
		return nil, err
	case err != nil || config.Digest(data) != trusted:
		return nil, &UntrustedError{ConfigChanged, dir}
	}
	return config.Parse(config.Path, data)
}

// Inspect returns the config as it stands, or nil if there is none, to show to a
// person and pass to Trust. Never run its commands.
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

// Trust records that a person trusts the config that they were shown, whatever
// the file holds by now. Nil trusts the workspace to have none.
func Trust(home, dir string, shown *config.Config) error {
	dir, err := realPath(dir)
	if err != nil {
		return err
	}
	digest := ""
	if shown != nil {
		digest = shown.Digest
	}
	if err := trust.Set(home, dir, digest); err != nil {
		return fmt.Errorf("cannot write to the trust store: %w", err)
	}
	return nil
}

func realPath(dir string) (string, error) {
	dir, err := place.Real(dir)
	if err != nil {
		return "", fmt.Errorf("cannot open the workspace: %w", err)
	}
	return dir, nil
}

var errNotAConfig = fmt.Errorf("not a plain file of at most %d KiB", config.MaxBytes>>10)

func readConfig(dir string) (data []byte, found bool, err error) {
	path := filepath.Join(dir, config.Path)
	// O_NONBLOCK, so that a named pipe in the file's place cannot hang the server.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, false, nil
	} else if err != nil {
		return nil, true, err
	}
	defer f.Close()
	const limit = 4 * config.MaxBytes // room for UTF-16 with CRLF
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, true, fmt.Errorf("%s is %w", path, errNotAConfig)
	}
	data, err = io.ReadAll(io.LimitReader(f, limit))
	return data, true, err
}

// ParseConfig calls [config.Parse].
func ParseConfig(name string, data []byte) (*config.Config, error) { return config.Parse(name, data) }
