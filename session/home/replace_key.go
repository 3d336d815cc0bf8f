package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/trace"
)

const (
	// nextKeyFile holds the new secret while a replacement is unfinished.
	nextKeyFile = "key.next"
	// replacedKeyPrefix, followed by a secret's id, names the file that keeps that secret after its replacement.
	replacedKeyPrefix = "key.replaced-"
	// keyUseLock is shared by the processes that use the secret. A replacement holds it alone.
	keyUseLock = ".key-in-use"
	// keyUseTimeout is how long a replacement waits for short commands and hooks to end.
	keyUseTimeout = 2 * time.Second
)

// UseKeys is like [Home.Keys], and keeps the secret from being replaced until release is called.
func (h Home) UseKeys(ctx context.Context) (keys *trace.Keys, release func(), err error) {
	lock := h.newKeyUseLock()
	// Any error is ignored, because a home that cannot be written can still be read, and cannot be given a new secret.
	locked, err := lock.TryRLock()
	if !locked && err == nil {
		return nil, nil, fmt.Errorf("the secret of %s is being replaced; try again when `lockstep key replace-secret` has finished", h.Dir)
	}
	release = func() { _ = lock.Unlock() }
	if _, err := h.FS.Stat(h.Path(nextKeyFile)); err == nil {
		release()
		return nil, nil, fmt.Errorf("replacing the secret of %s was interrupted; nothing is lost, so run `lockstep key replace-secret` again", h.Dir)
	}
	keys, err = h.Keys(ctx)
	if err != nil {
		release()
		return nil, nil, err
	}
	return keys, release, nil
}

func (h Home) newKeyUseLock() *flock.Flock {
	_ = os.MkdirAll(h.Path("locks"), 0o700) // If this fails, so does locking.
	return flock.New(h.Path("locks", keyUseLock), flock.SetPermissions(0o600))
}

// ReplaceKey gives the home a new, random secret, and returns its keys. It calls rewrite to move the stored data from the
// old keys to the new. If that is interrupted, the home does not open until another call has finished it, with the same keys.
func (h Home) ReplaceKey(rewrite func(oldKeys, newKeys *trace.Keys) error) (*trace.Keys, error) {
	if _, err := h.FS.Stat(h.Path(keyFile)); err != nil {
		return nil, fmt.Errorf("%s has no secret to replace (%w); check --home", h.Dir, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), keyUseTimeout)
	defer cancel()
	lock := h.newKeyUseLock()
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another Lockstep process is using %s, so nothing was changed; stop the servers, and the clients that start one", h.Dir)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Unlock() }()
	oldKeys, err := h.Keys(ctx)
	if err != nil {
		return nil, err
	}
	newKeys, err := h.nextKeys()
	if err != nil {
		return nil, err
	}
	err = h.KeepReplacedKey(oldKeys)
	if err == nil {
		err = rewrite(oldKeys, newKeys)
	}
	if err == nil {
		err = h.FS.Rename(h.Path(nextKeyFile), h.Path(keyFile))
	}
	if err != nil {
		return nil, fmt.Errorf("the secret is only partly replaced: %w. Nothing is lost; fix that, and run the command again", err)
	}
	return newKeys, h.SyncFolder(h.Dir)
}

// KeepReplacedKey copies the file "key", which holds these keys, before it is overwritten. It may be the only copy of a
// secret that earlier backups need, or that a database was set up with.
func (h Home) KeepReplacedKey(keys *trace.Keys) error {
	text, err := afero.ReadFile(h.FS, h.Path(keyFile))
	if err != nil {
		return err
	}
	return h.Replace(h.Path(replacedKeyPrefix+keys.ID()), text)
}

// nextKeys returns the keys of the secret that an interrupted replacement stored, or else stores a new one.
func (h Home) nextKeys() (*trace.Keys, error) {
	data, err := afero.ReadFile(h.FS, h.Path(nextKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		data = newKeyFile()
		err = h.Replace(h.Path(nextKeyFile), data)
	}
	if err != nil {
		return nil, err
	}
	keys, err := ParseKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", h.Path(nextKeyFile), err)
	}
	return keys, nil
}
