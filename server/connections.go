package server

import (
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/server/tools"
)

// connections tracks what MCP calls sessions, up to revision 2025-11-25. Each belongs to the caller who opened it, so that
// no other caller can end it, or read and answer its dialogs.
type connections struct {
	owners sync.Map // from a connection's id to its caller's id
}

// callerConnections is mcp-go's SessionIdManager for one caller.
type callerConnections struct {
	*connections
	caller   string
	isServer bool // the server itself, which may end any idle connection
}

func (c *connections) ResolveSessionIdManager(r *http.Request) mcpserver.SessionIdManager { //nolint:revive,staticcheck // mcp-go names it
	if r == nil {
		return callerConnections{connections: c, isServer: true}
	}
	return callerConnections{connections: c, caller: tools.CallerOf(r.Context()).ID}
}

func (c callerConnections) Generate() string {
	id := rand.Text()
	c.owners.Store(id, c.caller)
	return id
}

func (c callerConnections) Validate(id string) (ended bool, err error) {
	owner, _ := c.owners.Load(id)
	return owner != c.caller, nil
}

func (c callerConnections) Terminate(id string) (refused bool, err error) {
	if c.isServer {
		c.owners.Delete(id)
		return false, nil
	}
	return !c.owners.CompareAndDelete(id, c.caller), nil
}

// requireOwner lets GET and DELETE use only a connection of the caller's. mcp-go checks that only for POST.
func (c *connections) requireOwner(next http.Handler) http.Handler {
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
