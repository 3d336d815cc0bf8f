package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session/auth"
)

// localPath returns the path if a redirect to it would stay on this site, and otherwise "/".
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return "/"
	}
	return path
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	switch {
	case !strings.Contains(r.Header.Get("Accept"), "text/html"):
		middleware.RefuseUnauthenticated(w, r)
	case r.Method == http.MethodGet:
		showSignIn(w, r.URL.RequestURI(), "")
	default:
		showSignIn(w, "/", "You were signed out, so nothing was done. Sign in, and do it again.")
	}
}

func showSignIn(w http.ResponseWriter, next, message string) {
	body, _ := render("signin", struct{ Next, Error string }{localPath(next), message}) // Two strings always render.
	middleware.SetChallenge(w)
	layout.WriteSignedOut(w, layout.Page{Title: "Sign in", Status: http.StatusUnauthorized, Body: body})
}

func (c *console) signInByLink(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	// A program that only previews a link must not use it up.
	if code == "" || r.Method != http.MethodGet {
		showSignIn(w, "/", "")
		return
	}
	secret, err := c.service.Auth().SignInByLink(r.Context(), code)
	_, identifyErr := c.guard.Identify(r)
	if err != nil && identifyErr == nil { // A browser that is already signed in has opened the link again.
		http.Redirect(w, r, localPath(r.FormValue("next")), http.StatusSeeOther)
		return
	}
	c.finishSignIn(w, r, secret, err, "That link has been used, or has expired. Run lockstep ui for a new one.")
}

func (c *console) signInByToken(w http.ResponseWriter, r *http.Request) {
	secret, err := c.service.Auth().SignInByToken(r.Context(), strings.TrimSpace(r.PostFormValue("token")))
	c.finishSignIn(w, r, secret, err, "That is not a token of this server, or it has been revoked.")
}

// finishSignIn sets the cookie and redirects, or shows the form again if the sign-in failed with err.
func (c *console) finishSignIn(w http.ResponseWriter, r *http.Request, secret string, err error, invalidMessage string) {
	switch next := r.FormValue("next"); {
	case errors.Is(err, auth.ErrUnknownCaller):
		showSignIn(w, next, invalidMessage)
	case err != nil:
		showSignIn(w, next, "The server cannot use its storage, so it cannot sign you in. Try again later.")
	default:
		c.guard.SetCookie(w, r, secret)
		http.Redirect(w, r, localPath(next), http.StatusSeeOther)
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
