package builtin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/session/connector"
)

// refusalStatuses come from a server's access control, rate limit or proxy, and say nothing about the MCP request.
var refusalStatuses = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusRequestTimeout,
	http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// mcpStatusTransport explains the HTTP errors of an MCP server. The MCP client would drop Retry-After, and report any
// 4xx on connecting as a server that is too old.
type mcpStatusTransport struct {
	server string
	next   http.RoundTripper

	mu          sync.Mutex
	lastRefusal error // the latest response with one of refusalStatuses
	lastFailure error // the latest response with another error status
}

func (t *mcpStatusTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(request)
	if err != nil || reply.StatusCode < http.StatusBadRequest || request.Method != http.MethodPost {
		return reply, err
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxJSONBytes))
	_ = reply.Body.Close()
	if err != nil {
		return nil, err
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	// The specification has 404 for a session that has expired, but many servers answer 400.
	hasSession := request.Header.Get(transport.HeaderKeySessionID) != ""
	if hasSession && reply.StatusCode == http.StatusBadRequest && isAboutSession(body) {
		return nil, transport.ErrSessionTerminated
	}
	failure := t.failureOf(reply, body)
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(refusalStatuses, reply.StatusCode) {
		t.lastRefusal = failure
		return nil, failure
	}
	t.lastFailure = failure
	return reply, nil
}

// isAboutSession reports whether an error's body speaks of the MCP session, and not of an argument with such a name.
func isAboutSession(body []byte) bool {
	var reply struct{ Error struct{ Code int } }
	_ = json.Unmarshal(body, &reply) // Many servers answer in plain text.
	return reply.Error.Code != mcp.INVALID_PARAMS && bytes.Contains(bytes.ToLower(body), []byte("session"))
}

// failureOf describes an error response, with what a person can do about it.
func (t *mcpStatusTransport) failureOf(reply *http.Response, body []byte) *connector.Error {
	failure := connector.ErrorOf(statusError("The MCP server "+t.server, reply, &response{Body: string(body)}))
	failure.Code = mcpUnavailable
	switch reply.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Message += "\nCheck the host's token under network.headers in the config, and what that token may do."
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		failure.Message += "\nCheck the server's url in the config. It must speak streamable HTTP, not the older SSE transport."
	}
	return failure
}

// connectError returns the response that best explains why connecting failed, or nil if none was an error. Connecting
// tries two versions of the protocol, and a refusal of the first may be why the second was tried.
func (t *mcpStatusTransport) connectError() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.lastRefusal, t.lastFailure)
}
