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
	mostRedirects   = 10
	mostHeaderBytes = 64 << 10
	// toConnect bounds a dial, which goes on after its request is aborted.
	toConnect = 30 * time.Second
)

// web holds the connections that requests share.
type web struct {
	once      sync.Once
	transport *http.Transport
}

// client reaches only what the config allows.
func (w *web) client(cfg *config.Config) *http.Client {
	w.once.Do(func() {
		w.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16,
			IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: mostHeaderBytes,
			DialContext: (&net.Dialer{Timeout: toConnect}).DialContext, TLSHandshakeTimeout: toConnect}
	})
	return &http.Client{Transport: fence{cfg, w.transport}, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	switch last := before[len(before)-1]; {
	case len(before) > mostRedirects:
		return connector.Errorf(unreachable, "%s redirects more than %d times.", shown(before[0].URL), mostRedirects)
	case last.URL.Scheme == "https" && next.URL.Scheme == "http":
		return connector.Errorf(connector.Forbidden, "%s redirects from HTTPS to %s, which is not followed.", shown(last.URL), shown(next.URL))
	case next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther:
		// A GET in its place would succeed, and the workflow would go on as if the request had had its effect.
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}

// fence sees each hop, so a redirect can neither leave the allowed hosts nor take one host's headers to another.
type fence struct {
	config *config.Config
	next   http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := f.admit(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	propagation.TraceContext{}.Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	return f.next.RoundTrip(request)
}

func (f fence) admit(request *http.Request) error {
	if !f.config.Allows(request.URL) {
		lead := "The host"
		if request.Response != nil {
			lead = shown(request.Response.Request.URL) + " redirects to another host, and"
		}
		return connector.Errorf(connector.Forbidden, "%s %.200q is not in network.allow. A person adds it to %s, and runs `lockstep trust`.",
			lead, request.URL.Host, config.Path)
	}
	for name, template := range f.config.HeadersFor(request.URL) {
		value, err := workspace.Fill(template)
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
