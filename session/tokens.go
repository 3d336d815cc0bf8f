package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace"
)

const (
	tokenPrefix = "lst_"
	tokenIDSize = 12
)

// ErrUnknownCaller means that a secret was never issued, or no longer counts.
var ErrUnknownCaller = errors.New("the secret is unknown, spent, expired or revoked")

// tokens are kept under their SHA-256. The token itself is kept nowhere.
func (s *Service) tokens() shelf[Caller] { return shelf[Caller]{s.host, "tokens"} }

// CreateToken returns the secret of a new HTTP token. It is kept nowhere, and cannot be shown again.
func (s *Service) CreateToken(ctx context.Context, role Role, name string) (string, Caller, error) {
	if !slices.Contains([]Role{Agent, Approver, Auditor, Admin}, role) {
		return "", Caller{}, fmt.Errorf("%q is no role; use agent, approver, auditor or admin", role)
	}
	secret := tokenPrefix + rand.Text()
	caller := Caller{ID: keyOf(secret)[:tokenIDSize], Role: role, Name: name, Created: trace.Instant(s.now())}
	err := s.tokens().set(ctx, keyOf(secret), &caller)
	if err == nil && (role == Approver || role == Admin) {
		// Such a token could answer for a person, so whoever audits a session should know of it.
		s.noteInOpenSessions(ctx, nil, "token", fmt.Sprintf("Created the %s token %s %s", role, caller.ID, name))
	}
	return secret, caller, err
}

// Authenticate returns the holder of an HTTP token. It asks the host each time, so that a new or revoked token counts at once.
func (s *Service) Authenticate(ctx context.Context, secret string) (Caller, error) {
	return s.holder(ctx, keyOf(secret))
}

func (s *Service) holder(ctx context.Context, key string) (Caller, error) {
	caller, err := s.tokens().get(ctx, key)
	if caller == nil || err != nil {
		return Caller{}, cmp.Or(err, ErrUnknownCaller)
	}
	return *caller, nil
}

// Callers lists the holders of HTTP tokens, oldest first.
func (s *Service) Callers(ctx context.Context) ([]Caller, error) {
	tokens, err := s.tokens().all(ctx)
	callers := []Caller{}
	for _, caller := range tokens {
		callers = append(callers, *caller)
	}
	slices.SortFunc(callers, func(a, b Caller) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return callers, err
}

// RevokeToken removes an HTTP token by its id, and reports whether there was one.
func (s *Service) RevokeToken(ctx context.Context, id string) (bool, error) {
	tokens, err := s.tokens().all(ctx)
	for key, caller := range tokens {
		if caller.ID == id {
			return true, s.tokens().set(ctx, key, nil)
		}
	}
	return false, err
}
