// Package guard is what an HTTP request passes before any route sees it: the
// checks of its host and origin, its token or cookie, and its caller's rate.
// It says who calls, and never what they may do: that is package session's.
//
// This package is not part of the promised API.
package guard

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

// Guard admits the callers of one service.
type Guard struct {
	service *session.Service
	rates   *rates
}

// New limits each caller to so many requests a second; 0 is no limit.
func New(service *session.Service, perSecond float64) *Guard {
	return &Guard{service: service, rates: newRates(perSecond)}
}

type scopeKey struct{}

// Scope is the service as an admitted request's caller may use it.
func Scope(r *http.Request) session.Scoped { return r.Context().Value(scopeKey{}).(session.Scoped) }

// Identify returns the holder of a request's token or, where it has none, of its cookie.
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

// Admit passes a known caller on to next, and any other to stranger.
func (g *Guard) Admit(next, stranger http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch caller, err := g.Identify(r); {
		case err == nil:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), scopeKey{}, g.service.As(caller))))
		case errors.Is(err, auth.ErrUnknownCaller):
			stranger.ServeHTTP(w, r)
		default: // the cause is not for someone who is not known yet
			Refuse(w, enforcement.Unavailable.Refuse("The server cannot read its storage to check the token. "+
				"Retry the same call in a moment; its /readyz says why, or else `lockstep token list` there."))
		}
	})
}

// Require holds known callers to their rate, and refuses all others.
func (g *Guard) Require(next http.Handler) http.Handler {
	return g.Admit(g.Limit(next), g.Limit(http.HandlerFunc(Unknown)))
}

// Unknown refuses a request for want of a token.
func Unknown(w http.ResponseWriter, _ *http.Request) {
	Challenge(w)
	RefuseAs(w, http.StatusUnauthorized, enforcement.Forbidden.Refuse(
		"This needs a token. Run `lockstep token create --role agent`, and send it as Authorization: Bearer TOKEN."))
}

// Challenge sets the header that goes with the status 401.
func Challenge(w http.ResponseWriter) { w.Header().Set("WWW-Authenticate", `Bearer realm="lockstep"`) }

// Limit counts a request against its caller or, before [Guard.Admit] has found one, against its address.
func (g *Guard) Limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _, _ := net.SplitHostPort(r.RemoteAddr)
		if scope, admitted := r.Context().Value(scopeKey{}).(session.Scoped); admitted {
			who = scope.Caller().ID
		}
		if wait := g.rates.take(who); wait > 0 {
			refusal := enforcement.LimitExceeded.Refuse("This server takes %g requests a second from one caller. Wait, and send it again.", g.rates.perSecond)
			refusal.RetryAfterMs = wait.Milliseconds() + 1
			RefuseAs(w, http.StatusTooManyRequests, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// cookieName differs from home to home, since a browser shares cookies among the ports of one host.
func (g *Guard) cookieName() string {
	return "lockstep_" + strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' {
			return r
		}
		return -1
	}, g.service.AsOwner().PublicKey().ID())
}

// SetCookie signs a browser in or, with no secret, out.
func (g *Guard) SetCookie(w http.ResponseWriter, r *http.Request, secret string) {
	cookie := &http.Cookie{Name: g.cookieName(), Value: secret, Path: "/", MaxAge: int(auth.SignInLifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// Cookie is the secret in a request's cookie, or "".
func (g *Guard) Cookie(r *http.Request) string {
	if cookie, err := r.Cookie(g.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}
