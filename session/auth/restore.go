package auth

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

// This file keeps a restore from making a secret valid again.

// revocation is kept for good under a revoked token's key, and goes into every later backup.
type revocation struct {
	At time.Time `json:"at"`
}

// revoke notes the revocation first, so that no failure leaves a token that is gone but could be restored.
func (s *Store) revoke(ctx context.Context, key string, note revocation) error {
	if err := s.revoked.Set(ctx, key, &note); err != nil {
		return err
	}
	// This note outlives a database that is lost. A home that cannot be written to must not keep a token valid.
	_ = s.home.Replace(s.homeNotePath(key), []byte("lockstep-revoked/1\n"))
	return s.tokens.Delete(ctx, key)
}

func (s *Store) homeNotePath(key string) string { return s.home.Path("revoked", key) }

// wasRevoked reports whether the host or this machine's home knows that a token was revoked.
func (s *Store) wasRevoked(ctx context.Context, key string) (bool, error) {
	if _, err := s.home.FS.Stat(s.homeNotePath(key)); err == nil {
		return true, nil
	}
	note, err := s.revoked.Get(ctx, key)
	return note != nil, err
}

// IsSignInKind reports whether items of a kind are the console's links or sign-ins. They are never backed up or
// restored, since a link may have been used and a browser signed out since.
func IsSignInKind(kind string) bool { return kind == linksKind || kind == signInsKind }

// IsCredentialKind reports whether items of a kind may be restored only through [Store.Restore].
func IsCredentialKind(kind string) bool {
	return kind == tokensKind || kind == revokedKind || IsSignInKind(kind)
}

// Saved is the credentials in a backup.
type Saved struct {
	Items map[string][]host.Item // by kind
	// PredatesRevocations means that the backup was made by a release that revoked a token by only deleting it.
	// If the host is the one that was backed up, a token that it lacks now has then been revoked.
	// HostHasItsSessions is one sign of that, and the other is a token that the host still has.
	PredatesRevocations, HostHasItsSessions bool
}

// Restored is what [Store.Restore] did.
type Restored struct {
	// Valid describes each token that was added, and Revoked each that was left out.
	Valid, Revoked []string
	// Revocations counts those that the host did not know of.
	Revocations int
}

// Restore applies a backup's revocations, and adds those of its tokens that have never been revoked.
func (s *Store) Restore(ctx context.Context, saved Saved) (restored Restored, err error) {
	restored.Revocations, err = s.restoreRevocations(ctx, saved.Items[revokedKind])
	if err != nil {
		return restored, err
	}
	existing, err := s.tokens.All(ctx)
	if err != nil {
		return restored, err
	}
	isSameHost := saved.HostHasItsSessions
	for _, item := range saved.Items[tokensKind] {
		isSameHost = isSameHost || existing[item.Key] != nil
	}
	for _, item := range saved.Items[tokensKind] {
		if existing[item.Key] != nil {
			continue
		}
		caller, err := s.tokens.Decode(item.Value)
		if err != nil {
			return restored, err
		}
		wasRevoked, err := s.wasRevoked(ctx, item.Key)
		if err != nil {
			return restored, err
		}
		description := strings.TrimSpace(fmt.Sprintf("%s %s %s", caller.ID, caller.Role, caller.Name))
		if wasRevoked || saved.PredatesRevocations && isSameHost {
			restored.Revoked = append(restored.Revoked, description)
			continue
		}
		if err := s.tokens.Set(ctx, item.Key, caller); err != nil {
			return restored, err
		}
		restored.Valid = append(restored.Valid, description)
	}
	return restored, nil
}

// restoreRevocations also removes the tokens, which the restore of an older backup may have added.
func (s *Store) restoreRevocations(ctx context.Context, saved []host.Item) (added int, err error) {
	known, err := s.revoked.All(ctx)
	if err != nil {
		return 0, err
	}
	for _, item := range saved {
		note, err := s.revoked.Decode(item.Value)
		if err != nil {
			return added, err
		}
		if err := s.revoke(ctx, item.Key, *note); err != nil {
			return added, err
		}
		if known[item.Key] == nil {
			added++
		}
	}
	return added, nil
}
