package guard

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
)

func hostname(hostport string) string { return strings.ToLower((&url.URL{Host: hostport}).Hostname()) }

// IsLoopback tells whether a host, with or without a port, is this machine's own.
func IsLoopback(hostport string) bool {
	name := hostname(hostport)
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// proxied tells whether a request comes from a listed host's own page, through a proxy
// that has put another name in its Host, or has cut the port off.
func proxied(r *http.Request, origin *url.URL, hosts []string) bool {
	is := func(host string) bool { return strings.EqualFold(host, origin.Host) }
	direct := slices.ContainsFunc(hosts, func(host string) bool { return hostname(host) == hostname(r.Host) })
	return slices.ContainsFunc(hosts, is) && (!direct || strings.EqualFold(r.Host, origin.Hostname()))
}

// SameSite keeps other sites' pages out: by their Origin, by what the browser says of where
// a request comes from, and by the Host that DNS rebinding would leave. It sets the headers that all replies share.
func SameSite(next http.Handler, loopback bool, hosts []string) http.Handler {
	listed := func(hostport string) bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return hostname(host) == hostname(hostport) })
	}
	foreign := func(r *http.Request) bool {
		// A link from elsewhere may open a page. Another port of this host is elsewhere too.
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
			return !listed(origin.Host)
		default: // over plain HTTP a browser says no more, so the port has to be the listed one too
			return !proxied(r, origin, hosts)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'") // a page sets its own
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case (loopback || len(hosts) > 0) && !IsLoopback(r.Host) && !listed(r.Host):
			Refuse(w, enforcement.Forbidden.Refuse("This server does not answer to that host name. If it should, start it with --allow-host."))
		case foreign(r):
			Refuse(w, enforcement.Forbidden.Refuse("Pages of another origin may not call this server. Use an MCP client, or the console."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
