package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
)

// The oldest git that works is the first that reads settings from GIT_CONFIG_COUNT. An older one would
// run the filters that [Query] turns off.
const (
	minMajorVersion = 2
	minMinorVersion = 31
)

// ErrTooOld is wrapped by the error for a git program that is too old to use.
var ErrTooOld = errors.New("git is too old")

// checkedVersions maps the path of each git program that is new enough to its version.
var checkedVersions sync.Map

// CheckVersion returns the version of the git program on the PATH, and an error if it is too old.
func CheckVersion(ctx context.Context) (string, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return "", err
	}
	if version, ok := checkedVersions.Load(program); ok {
		return fmt.Sprint(version), nil
	}
	out, err := run(ctx, "", "version")
	if err != nil {
		return "", err
	}
	version := strings.TrimSpace(strings.TrimPrefix(out, "git version "))
	var major, minor int
	// A version in an unknown form comes from a wrapper or a later git, so it is not refused.
	_, parseErr := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if parseErr == nil && (major < minMajorVersion || major == minMajorVersion && minor < minMinorVersion) {
		return version, fmt.Errorf("%w: %s is version %s, and Lockstep needs %d.%d or later; upgrade it, or put a newer one first on the PATH",
			ErrTooOld, program, version, minMajorVersion, minMinorVersion)
	}
	checkedVersions.Store(program, version)
	return version, nil
}
