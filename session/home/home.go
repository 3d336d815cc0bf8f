// Package home manages the folder that Lockstep keeps for one user, outside any workspace: the secret key, the
// locks and the log. Start with [Home]. Files other than locks must never bypass afero, so that tests can make the
// disk fail.
//
// This package is not part of the promised API.
package home

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/trace"
)

const (
	keyFile   = "key"
	keyFormat = 1
	logFile   = "calls.jsonl"
	// A log larger than maxLogBytes is renamed, which replaces the previous old log.
	maxLogBytes = 16 << 20
	// lockTimeout is far longer than any call holds a lock.
	lockTimeout = 20 * time.Second
)

// ErrBusy means that another process held a lock for longer than the timeout.
var ErrBusy = errors.New("another Lockstep process holds the lock")

// Home is a home folder, with the file system that it is on.
type Home struct {
	FS  afero.Fs
	Dir string
}

// Default returns $LOCKSTEP_HOME or, if that is unset, the platform's folder for a user's state.
func Default() (string, error) {
	if dir := os.Getenv("LOCKSTEP_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	return Standard()
}

// Standard returns the folder that is the home when LOCKSTEP_HOME is not set.
func Standard() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "lockstep"), nil
	}
	if local := os.Getenv("LocalAppData"); runtime.GOOS == "windows" && local != "" {
		return filepath.Join(local, "lockstep"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to keep sessions in (%w); set LOCKSTEP_HOME", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(user, "Library", "Application Support", "lockstep"), nil
	}
	return filepath.Join(user, ".local", "state", "lockstep"), nil
}

// Path returns the path of a file in the home.
func (h Home) Path(names ...string) string { return filepath.Join(h.Dir, filepath.Join(names...)) }

type storedKey struct {
	Format int    `json:"format"`
	Secret []byte `json:"secret"`
}

// Keys returns the keys derived from the home's secret. On first use, it creates the home and the secret.
func (h Home) Keys(ctx context.Context) (*trace.Keys, error) {
	data, err := afero.ReadFile(h.FS, h.Path(keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		data, err = h.createKey(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as Lockstep's home: %w; fix that, or set LOCKSTEP_HOME to another folder", h.Dir, err)
	}
	var stored storedKey
	_ = json.Unmarshal(data, &stored)
	if stored.Format > keyFormat {
		return nil, fmt.Errorf("a later Lockstep wrote %s; upgrade to use this home", h.Path(keyFile))
	}
	keys, err := ParseKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup, or set LOCKSTEP_HOME to a new folder", h.Path(keyFile))
	}
	return keys, nil
}

func (h Home) createKey(ctx context.Context) ([]byte, error) {
	unlock, err := h.Lock(ctx, keyFile)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// A server that started at the same moment may have created the key by now.
	if data, err := afero.ReadFile(h.FS, h.Path(keyFile)); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if sessions, _ := afero.ReadDir(h.FS, h.Path("sessions")); len(sessions) > 0 {
		return nil, errors.New("it has sessions, but its file \"key\" is gone, and only that key opens them")
	}
	data := newKeyFile()
	// A folder that already existed may be readable by others. This fails if another user owns it, which is their choice.
	_ = h.FS.Chmod(h.Dir, 0o700)
	return data, h.Replace(h.Path(keyFile), data)
}

// newKeyFile returns the content of a key file with a new, random secret.
func newKeyFile() []byte {
	secret := make([]byte, trace.SecretSize)
	_, _ = rand.Read(secret) // never fails
	data, _ := json.Marshal(storedKey{keyFormat, secret})
	return data
}

// Lock takes a named lock that excludes all processes that share the home. It waits for at most lockTimeout.
func (h Home) Lock(ctx context.Context, name string) (unlock func(), err error) {
	lock, locked, err := h.tryLock(name)
	if err == nil && !locked {
		ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, ErrBusy)
		defer cancel()
		_, err = lock.TryLockContext(ctx, time.Millisecond)
		if ctx.Err() != nil && err != nil {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// TryLock is like [Home.Lock], but does not wait.
func (h Home) TryLock(name string) (unlock func(), ok bool) {
	lock, ok, _ := h.tryLock(name)
	return func() { _ = lock.Unlock() }, ok
}

// tryLock creates the folder of locks if necessary: a new home has none, and a copied home may have none.
func (h Home) tryLock(name string) (lock *flock.Flock, locked bool, err error) {
	lock = flock.New(h.Path("locks", name), flock.SetPermissions(0o600))
	locked, err = lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(h.Path("locks"), 0o700)
		if err == nil {
			locked, err = lock.TryLock()
		}
	}
	return lock, locked, err
}

// LogFiles returns the paths of the home's log, and of the older log that it replaced.
func (h Home) LogFiles() []string { return []string{h.Path(logFile), h.Path(logFile + ".1")} }

// Log appends a line to the home's log, which holds events that belong in no session's record.
func (h Home) Log(line []byte) error {
	if info, err := h.FS.Stat(h.Path(logFile)); err == nil && info.Size() > maxLogBytes {
		_ = h.FS.Rename(h.Path(logFile), h.Path(logFile+".1"))
	}
	return h.Append(h.Path(logFile), append(line, '\n'))
}
