package server

import (
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/server/tools"
)

// connections are what MCP calls sessions, up to revision 2025-11-25. Each belongs to the
// caller who opened it, so that no other can end it, or read and answer its dialogs.
type connections struct{ owners sync.Map }

// callersConnections are those that one request may use.
type callersConnections struct {
	*connections
	caller string
	sweeps bool // it is the server itself, which ends any
}

func (c *connections) ResolveSessionIdManager(r *http.Request) mcpserver.SessionIdManager { //nolint:revive,staticcheck // mcp-go names it
	if r == nil {
		return callersConnections{connections: c, sweeps: true}
	}
	return callersConnections{connections: c, caller: tools.CallerOf(r.Context()).ID}
}

func (c callersConnections) Generate() string {
	id := rand.Text()
	c.owners.Store(id, c.caller)
	return id
}

func (c callersConnections) Validate(id string) (ended bool, err error) {
	owner, _ := c.owners.Load(id)
	return owner != c.caller, nil
}

func (c callersConnections) Terminate(id string) (refused bool, err error) {
	if c.sweeps {
		c.owners.Delete(id)
		return false, nil
	}
	return !c.owners.CompareAndDelete(id, c.caller), nil
}

// checked holds GET and DELETE to a connection of the caller's; mcp-go does that for POST alone.
func (c *connections) checked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get(mcpserver.HeaderKeySessionID)
		ended, _ := c.ResolveSessionIdManager(r).Validate(id)
		switch {
		case r.Method == http.MethodPost || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)):
			next.ServeHTTP(w, r)
		case id == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "This is MCP's streamable HTTP: POST an initialize request first.", http.StatusMethodNotAllowed)
		case ended:
			http.Error(w, "There is no such MCP session. Initialize again.", http.StatusNotFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
