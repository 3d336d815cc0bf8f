package session

import (
	"context"
	"crypto/rand"
	"time"
)

// How long the console's secrets count.
const (
	LinkLifetime   = 10 * time.Minute
	SignInLifetime = 12 * time.Hour
)

// pass is a one-time link or a browser's sign-in, kept under the SHA-256 of its secret.
type pass struct {
	// Token is the key of the token that it stands for. Without one it is the home's owner's.
	Token   string    `json:"token,omitempty"`
	Owner   string    `json:"owner,omitempty"`
	Expires time.Time `json:"expires"`
}

func (s *Service) links() shelf[pass]   { return shelf[pass]{s.host, "links"} }
func (s *Service) signIns() shelf[pass] { return shelf[pass]{s.host, "signins"} }

// issue also clears away the passes that have expired.
func (s *Service) issue(ctx context.Context, passes shelf[pass], p pass, lifetime time.Duration) (string, error) {
	others, _ := passes.all(ctx)
	for key, other := range others {
		if s.now().After(other.Expires) {
			_ = passes.set(ctx, key, nil) // it counts for nothing either way
		}
	}
	secret := rand.Text()
	p.Expires = s.now().Add(lifetime)
	return secret, passes.set(ctx, keyOf(secret), &p)
}

func (s *Service) bearer(ctx context.Context, p *pass, err error) (Caller, error) {
	switch {
	case err != nil:
		return Caller{}, err
	case p == nil || s.now().After(p.Expires):
		return Caller{}, ErrUnknownCaller
	case p.Token != "":
		return s.holder(ctx, p.Token)
	}
	return Caller{ID: "console", Role: Admin, Name: p.Owner}, nil
}

// CreateLink returns the code of a link that signs the home's owner in to the console, once, as an admin.
func (s *Service) CreateLink(ctx context.Context) (string, error) {
	return s.issue(ctx, s.links(), pass{Owner: userName()}, LinkLifetime)
}

// SignInByLink spends a link's code, and returns the secret for the browser's cookie.
func (s *Service) SignInByLink(ctx context.Context, code string) (string, error) {
	link, err := s.links().take(ctx, keyOf(code))
	if _, err := s.bearer(ctx, link, err); err != nil {
		return "", err
	}
	return s.issue(ctx, s.signIns(), *link, SignInLifetime)
}

// SignInByToken returns the secret for a cookie that has the token's role and name, and is revoked with it.
func (s *Service) SignInByToken(ctx context.Context, token string) (string, error) {
	if _, err := s.Authenticate(ctx, token); err != nil {
		return "", err
	}
	return s.issue(ctx, s.signIns(), pass{Token: keyOf(token)}, SignInLifetime)
}

// SignedIn returns the holder of a cookie's secret.
func (s *Service) SignedIn(ctx context.Context, secret string) (Caller, error) {
	signIn, err := s.signIns().get(ctx, keyOf(secret))
	return s.bearer(ctx, signIn, err)
}

// SignOut makes a cookie's secret worthless.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	return s.signIns().set(ctx, keyOf(secret), nil)
}
