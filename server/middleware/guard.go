// Package middleware holds the checks that an HTTP request passes before any route sees it: its host and origin, its token or
// cookie, and its caller's request rate. It also writes refusals as HTTP replies.
//
// Start at [SameSite] and [Guard.Require]. The package establishes who is calling. It must never decide what a caller may
// do: package session does that.
//
// This package is not part of the promised API.
package middleware

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
)

// Guard authenticates and rate-limits the callers of one service.
type Guard struct {
	service     *session.Service
	rateLimiter *rateLimiter
}

// New returns a Guard that allows each caller perSecond requests a second. 0 means no limit.
func New(service *session.Service, perSecond float64) *Guard {
	return &Guard{service: service, rateLimiter: newRateLimiter(perSecond)}
}

type scopeKey struct{}

// Scope returns the service as the request's caller may use it. It panics unless [Guard.Authenticate] has passed the
// request.
func Scope(r *http.Request) session.Scoped { return r.Context().Value(scopeKey{}).(session.Scoped) }

// Identify returns the holder of a request's bearer token or, if it has none, of its cookie.
func (g *Guard) Identify(r *http.Request) (auth.Caller, error) {
	if header := r.Header.Get("Authorization"); header != "" {
		if scheme, secret, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
			return g.service.Auth().Authenticate(r.Context(), strings.TrimSpace(secret))
		}
	}
	if cookie, err := r.Cookie(g.cookieName()); err == nil {
		return g.service.Auth().SignedIn(r.Context(), cookie.Value)
	}
	return auth.Caller{}, auth.ErrUnknownCaller
}

// Authenticate passes the request of a known caller on to next, and any other request to unauthenticated.
func (g *Guard) Authenticate(next, unauthenticated http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch caller, err := g.Identify(r); {
		case err == nil:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), scopeKey{}, g.service.As(caller))))
		case errors.Is(err, auth.ErrUnknownCaller):
			unauthenticated.ServeHTTP(w, r)
		default: // An unauthenticated caller must not see the cause.
			Refuse(w, enforcement.Unavailable.Refuse("The server cannot read its storage to check the token. "+
				"Retry the same call in a moment; its /readyz says why, or else `lockstep token list` there."))
		}
	})
}

// Require passes on the requests of known callers, within their rate limit, and refuses all others.
func (g *Guard) Require(next http.Handler) http.Handler {
	return g.Authenticate(g.Limit(next), g.Limit(http.HandlerFunc(RefuseUnauthenticated)))
}

// RefuseUnauthenticated refuses a request that has no valid token.
func RefuseUnauthenticated(w http.ResponseWriter, _ *http.Request) {
	SetChallenge(w)
	RefuseWithStatus(w, http.StatusUnauthorized, enforcement.Forbidden.Refuse(
		"This needs a token. Run `lockstep token create --role agent`, and send it as Authorization: Bearer TOKEN."))
}

// SetChallenge sets the header that goes with the status 401.
func SetChallenge(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="lockstep"`)
}

// Limit counts a request against its caller's rate limit or, if it is not authenticated, against its IP address's.
func (g *Guard) Limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, _, _ := net.SplitHostPort(r.RemoteAddr)
		if scope, isAuthenticated := r.Context().Value(scopeKey{}).(session.Scoped); isAuthenticated {
			key = scope.Caller().ID
		}
		wait := g.rateLimiter.take(key)
		if wait > 0 {
			refusal := enforcement.LimitExceeded.Refuse("This server takes %g requests a second from one caller. Wait, and send it again.", g.rateLimiter.perSecond)
			refusal.RetryAfterMs = wait.Milliseconds() + 1
			RefuseWithStatus(w, http.StatusTooManyRequests, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// cookieName returns a name that is unique to the home, since a browser shares cookies among the ports of one host.
func (g *Guard) cookieName() string {
	return "lockstep_" + g.service.SecretID()
}

// SetCookie signs a browser in. If the secret is "", it signs the browser out.
func (g *Guard) SetCookie(w http.ResponseWriter, r *http.Request, secret string) {
	cookie := &http.Cookie{Name: g.cookieName(), Value: secret, Path: "/", MaxAge: int(auth.SignInLifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// Cookie returns the secret in a request's cookie, or "".
func (g *Guard) Cookie(r *http.Request) string {
	if cookie, err := r.Cookie(g.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}
