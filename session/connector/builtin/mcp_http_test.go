package builtin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

var pingArgs = args{"server": "web", "tool": "ping", "arguments": args{"region": "eu", "zone": "b"}}

// addPing adds a tool that mirrors one argument into a header, and answers with that header.
func addPing(s *server.MCPServer, argument string) {
	schema := fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"string","x-mcp-header":%[1]q}}}`, argument)
	s.AddTool(mcp.NewToolWithRawSchema("ping", "", []byte(schema)), func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("pong " + request.Header.Get("Mcp-Param-"+argument)), nil
	})
}

// withWebServer configures an MCP server over HTTP. The gateway in front of it may answer a request in its place.
func withWebServer(t *testing.T, gateway func(w http.ResponseWriter, r *http.Request, body string) (answered bool)) (*fixture, *server.MCPServer) {
	s := server.NewMCPServer("web", "1")
	addPing(s, "region")
	handler := server.NewStreamableHTTPServer(s)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !gateway(w, r, string(body)) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	return newFixture(t, fmt.Sprintf("mcp: {web: {url: %q}}\nnetwork: {allow: [%q]}", web.URL, web.Listener.Addr())), s
}

func TestAnMCPCallMirrorsItsArgumentsIntoHeaders(t *testing.T) {
	var lists atomic.Int32
	b, s := withWebServer(t, func(w http.ResponseWriter, r *http.Request, body string) bool {
		if strings.Contains(body, "tools/list") {
			lists.Add(1)
		}
		unroutable := strings.Contains(body, "tools/call") && r.Header.Get("Mcp-Param-Region") == "" && r.Header.Get("Mcp-Param-Zone") == ""
		if unroutable {
			http.Error(w, "No route.", http.StatusBadRequest)
		}
		return unroutable
	})
	b.wantResult("mcp:call", pingArgs, "pong eu")
	b.wantResult("mcp:call", pingArgs, "pong eu")
	if lists.Load() != 1 {
		t.Errorf("the tools were listed %d times, want once", lists.Load())
	}
	addPing(s, "zone")
	b.wantResult("mcp:call", pingArgs, "pong b")
}

func TestAnExpiredMCPSessionIsInitializedAgain(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			var expirations, handshakes atomic.Int32
			b, _ := withWebServer(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
				switch {
				case strings.Contains(body, "server/discover"):
					http.Error(w, "Unknown method.", http.StatusBadRequest)
					return true
				case strings.Contains(body, `"initialize"`):
					handshakes.Add(1)
				case strings.Contains(body, "tools/call") && expirations.Load() > 0:
					expirations.Add(-1)
					http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`, status)
					return true
				}
				return false
			})
			b.wantResult("mcp:call", pingArgs, "pong")
			expirations.Store(1)
			b.wantResult("mcp:call", pingArgs, "pong")
			if handshakes.Load() != 2 {
				t.Errorf("got %d handshakes, want 2", handshakes.Load())
			}
			expirations.Store(100)
			b.wantFailure(mcpUnavailable, "mcp:call", pingArgs, "session")
			if handshakes.Load() != 3 {
				t.Errorf("got %d handshakes, want only one more", handshakes.Load())
			}
		})
	}
}

func TestAnErrorAboutAnArgumentCalledSessionDoesNotEndTheMCPSession(t *testing.T) {
	var handshakes atomic.Int32
	b, _ := withWebServer(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
		switch {
		case strings.Contains(body, "server/discover"):
			http.Error(w, "Unknown method.", http.StatusBadRequest)
			return true
		case strings.Contains(body, `"initialize"`):
			handshakes.Add(1)
		case strings.Contains(body, "tools/call"):
			http.Error(w, `{"jsonrpc":"2.0","id":3,"error":{"code":-32602,"message":"Invalid session_id: expected a string"}}`, http.StatusBadRequest)
			return true
		}
		return false
	})
	b.wantFailure(mcpFailed, "mcp:call", pingArgs, "expected a string")
	if handshakes.Load() != 1 {
		t.Errorf("got %d handshakes, want 1", handshakes.Load())
	}
}

func TestAToolIsCalledEvenIfItsServerRefusesToListTools(t *testing.T) {
	b, _ := withWebServer(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
		isList := strings.Contains(body, "tools/list")
		if isList {
			http.Error(w, "This token may only call tools.", http.StatusForbidden)
		}
		return isList
	})
	b.wantResult("mcp:call", args{"server": "web", "tool": "ping"}, "pong")
}

func TestAnMCPServersHTTPErrorIsReportedAsItIs(t *testing.T) {
	tests := []struct {
		status    int
		onlyFor   string // a part of the bodies of the requests that fail
		advice    string
		retryable bool
	}{
		{status: http.StatusUnauthorized, advice: "network.headers"},
		{status: http.StatusForbidden, advice: "network.headers"},
		{status: http.StatusForbidden, onlyFor: "tools/call", advice: "network.headers"},
		{status: http.StatusNotFound, advice: "url in the config"},
		{status: http.StatusTooManyRequests, retryable: true},
		{status: http.StatusTooManyRequests, onlyFor: "tools/call", retryable: true},
		{status: http.StatusServiceUnavailable, retryable: true},
	}
	for _, test := range tests {
		t.Run(fmt.Sprint(test.status, test.onlyFor), func(t *testing.T) {
			var wantWait time.Duration
			if test.retryable {
				wantWait = 7 * time.Second
			}
			b, _ := withWebServer(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
				if !strings.Contains(body, test.onlyFor) {
					return false
				}
				if test.retryable {
					w.Header().Set("Retry-After", "7")
				}
				http.Error(w, "Not now.", test.status)
				return true
			})
			failure := b.wantFailure(mcpUnavailable, "mcp:call", pingArgs, fmt.Sprint("answered ", test.status), "Not now.", test.advice, "!legacy")
			if failure.Retryable != test.retryable || failure.RetryAfter != wantWait {
				t.Errorf("got %+v", failure)
			}
		})
	}
}
