// Package secret replaces the secret of a home or of a team's storage, as is necessary after a leak.
//
// Start at [NewRekey]; each host does the rewriting. A replacement must never lose a session, and must leave nothing
// valid that the old secret could have created or could decrypt, apart from the records, models and HTTP tokens.
//
// This package is not part of the promised API.
package secret

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/trace"
)

// NewRekey returns the replacement of one secret with another. It retires every signing key, since the old secret gives
// access to them all. It also ends every sign-in, since no command lists those for review.
func NewRekey(oldKeys, newKeys *trace.Keys) host.Rekey {
	return host.Rekey{Old: oldKeys, New: newKeys, Item: func(kind string, value []byte) []byte {
		switch {
		case kind == signing.Kind:
			return signing.EmptyKeyring()
		case auth.IsSignInKind(kind):
			return auth.ExpiredSignIn()
		}
		return value
	}}
}

// ParseRekey is [NewRekey] for the text of two key files.
func ParseRekey(oldKey, newKey []byte) (host.Rekey, error) {
	oldKeys, err := home.ParseKey(oldKey)
	if err != nil {
		return host.Rekey{}, err
	}
	newKeys, err := home.ParseKey(newKey)
	if err != nil {
		return host.Rekey{}, fmt.Errorf("in the new key file, %w", err)
	}
	if oldKeys.ID() == newKeys.ID() {
		return host.Rekey{}, errors.New("the new secret is the same as the old; `openssl rand -hex 32` makes another")
	}
	return NewRekey(oldKeys, newKeys), nil
}

// ReplaceInHome gives a home a new, random secret, and returns its keys. For "", it uses the default home.
func ReplaceInHome(ctx context.Context, dir string) (keys *trace.Keys, err error) {
	if dir == "" {
		dir, err = home.Default()
	} else {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	h := home.Home{FS: home.Disk{}, Dir: dir}
	return h.ReplaceKey(func(oldKeys, newKeys *trace.Keys) error { return local.Rekey(ctx, h, NewRekey(oldKeys, newKeys)) })
}
