package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/items"
	"github.com/lockstep/lockstep/trace"
)

const (
	tokenPrefix   = "lst_"
	tokenIDLength = 12
)

// The kinds of item that a [Store] keeps.
const (
	tokensKind  = "tokens"
	revokedKind = "revoked"
	linksKind   = "links"
	signInsKind = "signins"
)

// ErrUnknownCaller means that a secret was never issued, or is no longer valid.
var ErrUnknownCaller = errors.New("the secret is unknown, already used, expired or revoked")

// Store keeps HTTP tokens, sign-in links and sign-ins, each under the SHA-256 of its secret.
type Store struct {
	tokens  items.Collection[Caller]
	revoked items.Collection[revocation]
	links   items.Collection[credential]
	signIns items.Collection[credential]
	home    home.Home
	now     func() time.Time
	audit   AuditFunc
}

// AuditFunc puts an action on the record of every open session.
type AuditFunc func(ctx context.Context, action, detail string)

// NewStore returns the store that is kept in a host's items. The home gets a second note of each revocation.
func NewStore(hostItems host.Items, h home.Home, now func() time.Time, audit AuditFunc) *Store {
	return &Store{
		tokens:  items.NewCollection[Caller](hostItems, tokensKind),
		revoked: items.NewCollection[revocation](hostItems, revokedKind),
		links:   items.NewCollection[credential](hostItems, linksKind),
		signIns: items.NewCollection[credential](hostItems, signInsKind),
		home:    h,
		now:     now,
		audit:   audit,
	}
}

// CreateToken returns the secret of a new HTTP token, and its holder. The secret cannot be shown again.
func (s *Store) CreateToken(ctx context.Context, role Role, name string) (string, Caller, error) {
	if !slices.Contains([]Role{Agent, Approver, Auditor, Admin}, role) {
		return "", Caller{}, fmt.Errorf("%q is not a role; use agent, approver, auditor or admin", role)
	}
	secret := tokenPrefix + rand.Text()
	key := items.HashKey(secret)
	caller := Caller{ID: key[:tokenIDLength], Role: role, Name: name, Created: trace.Instant(s.now())}
	if err := s.tokens.Set(ctx, key, &caller); err != nil {
		return "", Caller{}, err
	}
	if caller.MayApprove() {
		// Such a token could answer for a person, so whoever audits a session should know of it.
		s.audit(ctx, "token", fmt.Sprintf("Created the %s token %s %s", role, caller.ID, name))
	}
	return secret, caller, nil
}

// Authenticate returns the holder of an HTTP token. It asks the host each time, so that a new or revoked token takes effect at once.
func (s *Store) Authenticate(ctx context.Context, secret string) (Caller, error) {
	return s.tokenHolder(ctx, items.HashKey(secret))
}

func (s *Store) tokenHolder(ctx context.Context, key string) (Caller, error) {
	caller, err := s.tokens.Get(ctx, key)
	if err != nil {
		return Caller{}, err
	}
	if caller == nil {
		return Caller{}, ErrUnknownCaller
	}
	return *caller, nil
}

// Callers lists the holders of HTTP tokens, oldest first.
func (s *Store) Callers(ctx context.Context) ([]Caller, error) {
	tokens, err := s.tokens.All(ctx)
	if err != nil {
		return nil, err
	}
	callers := []Caller{}
	for _, caller := range tokens {
		callers = append(callers, *caller)
	}
	slices.SortFunc(callers, func(a, b Caller) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return callers, nil
}

// RevokeToken removes an HTTP token by its id, and reports whether there was one.
func (s *Store) RevokeToken(ctx context.Context, id string) (bool, error) {
	tokens, err := s.tokens.All(ctx)
	if err != nil {
		return false, err
	}
	for key, caller := range tokens {
		if caller.ID == id {
			return true, s.revoke(ctx, key, revocation{At: trace.Instant(s.now())})
		}
	}
	return false, nil
}
