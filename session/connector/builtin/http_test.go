package builtin

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/connector"
)

type site struct {
	*httptest.Server
	host string
	hits atomic.Int64
}

// newSite answers as its query says, and otherwise with what it was sent.
func newSite(t *testing.T) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		query := r.URL.Query()
		for _, name := range []string{"Location", "Content-Type", "Content-Length", "Retry-After", "Set-Cookie"} {
			if query.Has(name) {
				w.Header().Set(name, query.Get(name))
			}
		}
		if status, err := strconv.Atoi(query.Get("status")); err == nil {
			w.WriteHeader(status)
		}
		switch {
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case r.URL.Path == "/slow":
			<-r.Context().Done()
		case r.URL.Path == "/endless":
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("é\x1b", 1000))
			}
		case query.Has("body"):
			_, _ = io.WriteString(w, query.Get("body"))
		default:
			_, _ = fmt.Fprintf(w, "%s %s type=%s key=%s token=%s body=%s", r.Method, r.URL.RequestURI(), r.Header.Get("Content-Type"),
				r.Header.Get("Idempotency-Key"), r.Header.Get("X-Token"), must(io.ReadAll(r.Body)))
		}
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

func newAllowedSite(t *testing.T) (*fixture, *site) {
	s := newSite(t)
	return newFixture(t, fmt.Sprintf("network: {allow: [%q]}", s.host)), s
}

func TestARequestCarriesTextAsText(t *testing.T) {
	b, s := newAllowedSite(t)
	b.wantResult("http:get", args{"url": s.URL + "/a b?x=1", "query": args{"q": "a&b=c #", "n": []any{1, 12345678901234567}, "none": nil}},
		`GET /a%20b?x=1&n=1&n=12345678901234567&q=a%26b%3Dc+%23 type= key= `, `"status":200`)
	b.wantResult("http:request", args{"method": "post", "url": s.URL, "body": args{"amount": 1.5}}, `POST / type=application/json key=key-1 token= body={\"amount\":1.5}`)
	b.wantResult("http:request", args{"method": "PUT", "url": s.URL, "body": `{"a":1}`}, `type=application/json`, `body={\"a\":1}`)
	b.wantResult("http:request", args{"method": "PUT", "url": s.URL, "body": "12", "headers": args{"idempotency-key": "mine"}}, `type=text/plain`, `key=mine `, `body=12`)
	b.wantResult("http:request", args{"method": "POST", "url": s.URL, "form": args{"to": "a&b"}}, `x-www-form-urlencoded`, `body=to=a%26b`)

	before := s.hits.Load()
	for _, bad := range []args{
		{"method": "FETCH", "url": s.URL},
		{"method": "GET", "url": s.host},
		{"method": "GET", "url": "ftp://" + s.host},
		{"method": "GET", "url": "http://me:pass@" + s.host},
		{"method": "GET", "url": s.URL, "headers": args{"A": "1\r\nB: 2"}},
		{"method": "GET", "url": s.URL, "headers": args{"Host": "other"}},
		{"method": "GET", "url": s.URL, "query": args{"a": args{"b": 1}}},
		{"method": "POST", "url": s.URL, "body": "x", "form": args{}},
	} {
		b.wantFailure(connector.InvalidArgument, "http:request", bad)
	}
	if s.hits.Load() != before {
		t.Error("a malformed request was sent")
	}
}

func TestABodyComesAsJSONTextOrBase64(t *testing.T) {
	b, s := newAllowedSite(t)
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, c := range []struct{ kind, body, want string }{
		{"application/json", `{"n":12345678901234567890.5}`, `"body":{"n":12345678901234567890.5}`},
		{"application/problem+json", "\ufeff7", `"body":7`},
		{"text/plain", ` [1]`, `"body":[1]`},
		{"text/plain", `7`, `"body":"7"`},
		{"application/json", `{"cut`, `"body":"{\"cut"`},
		{"application/json", deep, `"body":"[[[`},
		{"text/plain; charset=ISO-8859-1", "caf\xe9", `"body":"café"`},
		{"image/png", "\x89PNG\r\n\x1a\n", `"body":"iVBORw0KGgo=","encoding":"base64"`},
		{"text/plain", "", `"body":null`},
	} {
		b.wantResult("http:get", args{"url": s.URL + "?body=" + url.QueryEscape(c.body), "query": args{"Content-Type": c.kind, "Set-Cookie": "id=private"}}, c.want, "!private", "!truncated")
	}
	b.wantResult("http:get", args{"url": s.URL + "/endless"}, `"truncated":true`, "!\ufffd")
}

func TestFailuresHaveCodesAndSayWhetherToTryAgain(t *testing.T) {
	b, s := newAllowedSite(t)
	for status, again := range map[int]bool{400: false, 404: false, 408: true, 429: true, 500: true, 501: false, 503: true} {
		if err := b.wantFailure(fmt.Sprint("HTTP_", status), "http:get", args{"url": s.URL, "query": args{"status": status, "body": "Why"}}, "Why", "!status="); err.Retryable != again {
			t.Errorf("%d: retryable is %v", status, err.Retryable)
		}
	}
	if err := b.wantFailure("HTTP_403", "http:get", args{"url": s.URL + "?status=403&Retry-After=7"}); !err.Retryable || err.RetryAfter != 7*time.Second {
		t.Errorf("Retry-After gave %+v", err)
	}
	b.wantResult("http:get", args{"url": s.URL + "?status=404", "accept": []int{404}}, `"status":404`)
	b.wantFailure(unreachable, "http:get", args{"url": s.URL + "?Content-Length=99&body=short"})
	b.wantFailure(unreachable, "http:get", args{"url": s.URL + "/loop"}, "more than 10")
	b.call.Timeout = 50 * time.Millisecond
	b.wantFailure(connector.TimedOut, "http:get", args{"url": s.URL + "/slow"})
}

func TestOnlyAllowedHostsAreReachedAndEachGetsItsOwnHeaders(t *testing.T) {
	primary := newSite(t)
	other := newSite(t)
	unlisted := newSite(t)
	b := newFixture(t, fmt.Sprintf("network:\n  allow: [%q, %q]\n  headers:\n    %[1]q:\n      X-Token: Bearer ${SITE_TOKEN}", primary.host, other.host))
	via := func(method string, status int, to *site) args {
		return args{"method": method, "url": primary.URL, "body": "x", "query": args{"status": status, "Location": to.URL + "/there"}}
	}
	b.wantFailure(notConfigured, "http:get", args{"url": primary.URL}, "SITE_TOKEN")
	t.Setenv("SITE_TOKEN", "sesame")
	b.wantResult("http:get", args{"url": primary.URL, "headers": args{"X-Token": "mine"}}, "token=Bearer sesame ")
	b.wantResult("http:get", args{"url": other.URL, "headers": args{"X-Token": "${SITE_TOKEN}"}}, "token=${SITE_TOKEN} ")
	b.wantResult("http:request", via("POST", 307, other), "POST /there", "key=key-1 token= body=x")
	b.wantResult("http:request", via("POST", 303, other), "GET /there")
	b.wantFailure("HTTP_301", "http:request", via("POST", 301, other), "points to "+other.URL)

	b.wantFailure(connector.Forbidden, "http:get", args{"url": unlisted.URL}, "network.allow")
	b.wantFailure(connector.Forbidden, "http:request", via("GET", 302, unlisted), "redirects", unlisted.host)
	b.call.Config = nil
	b.wantFailure(connector.Forbidden, "http:get", args{"url": unlisted.URL})
	if unlisted.hits.Load() > 0 {
		t.Error("a host that is not allowed was reached")
	}
}
