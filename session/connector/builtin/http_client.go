package builtin

import (
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 64 << 10
	// connectTimeout limits a dial, which continues after its request is aborted.
	connectTimeout = 30 * time.Second
)

// web holds the connections that requests share.
type web struct {
	once      sync.Once
	transport *http.Transport
}

// client returns an HTTP client that reaches only the hosts that the config allows.
func (w *web) client(cfg *config.Config) *http.Client {
	w.once.Do(func() {
		w.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16,
			IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxHeaderBytes,
			DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout}
	})
	return &http.Client{Transport: allowlistTransport{cfg, w.transport}, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	switch last := before[len(before)-1]; {
	case len(before) > maxRedirects:
		return connector.Errorf(unreachable, "%s redirects more than %d times.", displayURL(before[0].URL), maxRedirects)
	case last.URL.Scheme == "https" && next.URL.Scheme == "http":
		return connector.Errorf(connector.Forbidden, "%s redirects from HTTPS to %s, which is not followed.", displayURL(last.URL), displayURL(next.URL))
	case next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther:
		// The redirected GET would succeed, and the workflow would continue as if the original request had taken effect.
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}

// allowlistTransport checks every hop, so that a redirect can neither leave the allowed hosts nor carry one host's
// headers to another.
type allowlistTransport struct {
	config *config.Config
	next   http.RoundTripper
}

func (f allowlistTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := f.authorize(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	propagation.TraceContext{}.Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	return f.next.RoundTrip(request)
}

// authorize checks that the request's host is allowed, and adds the config's headers for that host.
func (f allowlistTransport) authorize(request *http.Request) error {
	if !f.config.Allows(request.URL) {
		lead := "The host"
		if request.Response != nil {
			lead = displayURL(request.Response.Request.URL) + " redirects to another host, and"
		}
		return connector.Errorf(connector.Forbidden, "%s %.200q is not in network.allow. A person adds it to %s, and runs `lockstep trust`.",
			lead, request.URL.Host, config.Path)
	}
	for name, template := range f.config.HeadersFor(request.URL) {
		value, err := workspace.ExpandEnv(template)
		if err == nil {
			err = checkHeader(name, value)
		}
		if err != nil {
			return connector.Errorf(notConfigured, "The headers for %s cannot be made: %v.", request.URL.Host, err)
		}
		request.Header.Set(name, value)
	}
	return nil
}
