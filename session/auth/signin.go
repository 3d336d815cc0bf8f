package auth

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/lockstep/lockstep/session/items"
)

// How long the console's secrets are valid.
const (
	LinkLifetime   = 10 * time.Minute
	SignInLifetime = 12 * time.Hour
)

// credential is a one-time link or a browser's sign-in.
type credential struct {
	// Token is the key of the HTTP token that it stands for. If that is empty, it stands for the home's owner, whom Owner names.
	Token   string    `json:"token,omitempty"`
	Owner   string    `json:"owner,omitempty"`
	Expires time.Time `json:"expires"`
}

// ExpiredSignIn returns the stored form of a link or sign-in that is no longer valid.
func ExpiredSignIn() []byte { return items.Encode(credential{}) }

// issue stores a credential under a new secret, and returns the secret. It also deletes the credentials that have expired.
func (s *Store) issue(ctx context.Context, collection items.Collection[credential], issued credential, lifetime time.Duration) (string, error) {
	others, _ := collection.All(ctx)
	for key, other := range others {
		if s.now().After(other.Expires) {
			_ = collection.Delete(ctx, key) // it is invalid even if it stays
		}
	}
	secret := rand.Text()
	issued.Expires = s.now().Add(lifetime)
	return secret, collection.Set(ctx, items.HashKey(secret), &issued)
}

// credentialHolder returns whom a credential stands for. A nil or expired one is [ErrUnknownCaller].
func (s *Store) credentialHolder(ctx context.Context, c *credential) (Caller, error) {
	if c == nil || s.now().After(c.Expires) {
		return Caller{}, ErrUnknownCaller
	}
	if c.Token != "" {
		return s.tokenHolder(ctx, c.Token)
	}
	return Caller{ID: "console", Role: Admin, Name: c.Owner}, nil
}

// CreateLink returns the code of a link that signs the home's owner in to the console, once, as an admin.
func (s *Store) CreateLink(ctx context.Context) (string, error) {
	return s.issue(ctx, s.links, credential{Owner: Caller{}.UserName()}, LinkLifetime)
}

// SignInByLink uses up a link's code, and returns the secret for the browser's cookie.
func (s *Store) SignInByLink(ctx context.Context, code string) (string, error) {
	link, err := s.links.Take(ctx, items.HashKey(code))
	if err != nil {
		return "", err
	}
	if _, err := s.credentialHolder(ctx, link); err != nil {
		return "", err
	}
	return s.issue(ctx, s.signIns, *link, SignInLifetime)
}

// SignInByToken returns the secret for a cookie that has the token's role and name, and is revoked with it.
func (s *Store) SignInByToken(ctx context.Context, token string) (string, error) {
	if _, err := s.Authenticate(ctx, token); err != nil {
		return "", err
	}
	return s.issue(ctx, s.signIns, credential{Token: items.HashKey(token)}, SignInLifetime)
}

// SignedIn returns the holder of a cookie's secret.
func (s *Store) SignedIn(ctx context.Context, secret string) (Caller, error) {
	signIn, err := s.signIns.Get(ctx, items.HashKey(secret))
	if err != nil {
		return Caller{}, err
	}
	return s.credentialHolder(ctx, signIn)
}

// SignOut makes a cookie's secret invalid.
func (s *Store) SignOut(ctx context.Context, secret string) error {
	return s.signIns.Delete(ctx, items.HashKey(secret))
}
