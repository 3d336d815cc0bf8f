package middleware

import (
	"net"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
)

// RefusePlainHTTP refuses requests that have crossed a network without TLS, so that nobody comes to send tokens that way
// by mistake. It can believe a request's headers, because a caller who forges them exposes only their own token.
func RefusePlainHTTP(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isHealthCheck := r.URL.Path == "/healthz" || r.URL.Path == "/readyz"
		// A request for a loopback name has come through a tunnel, or through a container's published port.
		if r.TLS != nil || isHealthCheck || isFromThisMachine(r) || IsLoopback(r.Host) || isForwardedFromHTTPS(r) {
			next.ServeHTTP(w, r)
			return
		}
		Refuse(w, enforcement.Forbidden.Refuse("This request crossed the network without TLS, so others may have read its token. "+
			"Start the server with --tls-cert and --tls-key or, on a VPN or behind a proxy, with --plain-http."))
	})
}

func isFromThisMachine(r *http.Request) bool {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return !isTCP || IsLoopback(r.RemoteAddr) || local.IP.Equal(net.ParseIP(hostname(r.RemoteAddr)))
}

func isForwardedFromHTTPS(r *http.Request) bool {
	forwarded := strings.ReplaceAll(strings.ToLower(r.Header.Get("Forwarded")), `"`, "")
	return strings.Contains(forwarded, "proto=https") || strings.HasPrefix(strings.ToLower(r.Header.Get("X-Forwarded-Proto")), "https")
}
