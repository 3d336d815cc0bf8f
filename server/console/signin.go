package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/server/page"
	"github.com/lockstep/lockstep/session/auth"
)

// local keeps a way back from leading to another site.
func local(path string) string {
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return "/"
	}
	return path
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	switch {
	case !strings.Contains(r.Header.Get("Accept"), "text/html"):
		guard.Unknown(w, r)
	case r.Method == http.MethodGet:
		showSignIn(w, r.URL.RequestURI(), "")
	default:
		showSignIn(w, "/", "You were signed out, so nothing was done. Sign in, and do it again.")
	}
}

func showSignIn(w http.ResponseWriter, next, fault string) {
	body, _ := render("signin", struct{ Next, Fault string }{local(next), fault}) // two strings always render
	guard.Challenge(w)
	page.WriteBare(w, page.Page{Title: "Sign in", Status: http.StatusUnauthorized, Body: body})
}

func (c *console) signInByLink(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	// A program that only looks at a link must not spend it.
	if code == "" || r.Method != http.MethodGet {
		showSignIn(w, "/", "")
		return
	}
	secret, err := c.service.Auth().SignInByLink(r.Context(), code)
	if _, stranger := c.guard.Identify(r); err != nil && stranger == nil { // the same browser has opened it again
		http.Redirect(w, r, local(r.FormValue("next")), http.StatusSeeOther)
		return
	}
	c.admit(w, r, secret, err, "That link has been used, or has expired. Run lockstep ui for a new one.")
}

func (c *console) signInByToken(w http.ResponseWriter, r *http.Request) {
	secret, err := c.service.Auth().SignInByToken(r.Context(), strings.TrimSpace(r.PostFormValue("token")))
	c.admit(w, r, secret, err, "That is not a token of this server, or it has been revoked.")
}

func (c *console) admit(w http.ResponseWriter, r *http.Request, secret string, err error, unknown string) {
	switch next := r.FormValue("next"); {
	case errors.Is(err, auth.ErrUnknownCaller):
		showSignIn(w, next, unknown)
	case err != nil:
		showSignIn(w, next, "The server cannot use its storage, so it cannot sign you in. Try again later.")
	default:
		c.guard.SetCookie(w, r, secret)
		http.Redirect(w, r, local(next), http.StatusSeeOther)
	}
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := c.service.Auth().SignOut(r.Context(), c.guard.Cookie(r)); err != nil {
		return err
	}
	c.guard.SetCookie(w, r, "")
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}
