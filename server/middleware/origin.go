package middleware

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
)

func hostname(hostport string) string { return strings.ToLower((&url.URL{Host: hostport}).Hostname()) }

// IsLoopback reports whether a host, with or without a port, is a loopback name or address.
func IsLoopback(hostport string) bool {
	name := hostname(hostport)
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// isProxied reports whether a request comes from a listed host's own page, through a proxy that has replaced the name
// in its Host header or removed the port.
func isProxied(r *http.Request, origin *url.URL, hosts []string) bool {
	originIsListed := slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, origin.Host) })
	nameWasReplaced := !isListed(r.Host, hosts)
	portWasRemoved := strings.EqualFold(r.Host, origin.Hostname())
	return originIsListed && (nameWasReplaced || portWasRemoved)
}

// isListed reports whether a host's name is among the hosts. It ignores ports.
func isListed(hostport string, hosts []string) bool {
	return slices.ContainsFunc(hosts, func(host string) bool { return hostname(host) == hostname(hostport) })
}

// isCrossOrigin reports whether a page of another origin sent the request, other than by a link that a person followed.
func isCrossOrigin(r *http.Request, hosts []string) bool {
	// To a browser, another port of this host is "same-site".
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
	if r.Header.Get("Origin") == "" {
		return false
	}
	switch origin, err := url.Parse(r.Header.Get("Origin")); {
	case err != nil:
		return true
	case strings.EqualFold(origin.Host, r.Host):
		return false
	case r.Header.Get("Sec-Fetch-Site") == "same-origin":
		return !isListed(origin.Host, hosts)
	default: // Over plain HTTP a browser sends no Sec-Fetch-Site, so the port has to be the listed one too.
		return !isProxied(r, origin, hosts)
	}
}

// SameSite refuses requests from other sites' pages. It recognizes them by their Origin and Sec-Fetch-Site headers, and
// by the foreign Host that DNS rebinding would leave. It also sets the security headers that all replies share.
func SameSite(next http.Handler, loopback bool, hosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'") // A page replaces this with its own.
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case (loopback || len(hosts) > 0) && !IsLoopback(r.Host) && !isListed(r.Host, hosts):
			Refuse(w, enforcement.Forbidden.Refuse("This server does not answer to that host name. If it should, start it with --allow-host."))
		case isCrossOrigin(r, hosts):
			Refuse(w, enforcement.Forbidden.Refuse("Pages of another origin may not call this server. Use an MCP client, or the console."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
