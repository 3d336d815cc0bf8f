package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/server/tools"
)

const (
	// maxIdleConnections limits the connections that mcp-go holds, at about 25 KB each, while no request uses them.
	maxIdleConnections = 64
	// maxEndedConnections limits the ended connections that are remembered. An older one works again, for its own caller.
	maxEndedConnections = 4096
)

// connections tracks what MCP calls sessions, up to revision 2025-11-25. Each belongs to the caller who opened it, so that
// no other caller can end it, or read and answer its dialogs.
//
// Most clients never end their connection, and one that is gone looks like one that is idle. So no connection expires.
// Instead mcp-go is made to forget all but the most recent idle ones, and one that is used again is rebuilt from its id.
type connections struct {
	ids connectionIDs
	// transport is mcp-go's handler.
	transport http.Handler
	ended     *lru.Cache[string, struct{}]

	// mu guards which connections the transport holds: each is in either inUse or idle.
	mu    sync.Mutex
	inUse map[string]int // counts the requests in progress, including streams and calls that wait for a dialog
	idle  *lru.Cache[string, struct{}]
}

func newConnections() *connections {
	c := &connections{ids: connectionIDs{key: []byte(rand.Text())}, inUse: map[string]int{}}
	c.ended, _ = lru.New[string, struct{}](maxEndedConnections) // This fails only for a size below 1.
	c.idle, _ = lru.New[string, struct{}](maxIdleConnections + 1)
	return c
}

// serve passes a request to the transport. The message is the body of a POST.
func (c *connections) serve(w http.ResponseWriter, r *http.Request, message []byte) {
	request := &connectionRequest{connections: c, caller: tools.CallerOf(r.Context()).ID, message: message}
	id := r.Header.Get(mcpserver.HeaderKeySessionID)
	ended, _ := request.Validate(id)
	// GET and DELETE may use only a connection of the caller's. mcp-go checks that only for POST.
	switch {
	case r.Method == http.MethodPost || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)):
	case id == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "This is MCP's streamable HTTP: POST an initialize request first.", http.StatusMethodNotAllowed)
		return
	case ended:
		http.Error(w, "There is no such MCP session. Initialize again.", http.StatusNotFound)
		return
	}
	if !ended {
		c.acquire(id)
		defer c.release(id)
	}
	defer func() {
		if request.opened != "" {
			c.release(request.opened)
		}
	}()
	c.transport.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), idManagerKey{}, request)))
}

// acquire makes the transport hold a connection until release is called.
func (c *connections) acquire(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasIdle := c.idle.Remove(id)
	if !wasIdle && c.inUse[id] == 0 {
		c.sendOwnRequest(http.MethodPost, id, initializeFor(id))
	}
	c.inUse[id]++
}

func (c *connections) release(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inUse[id]--
	if c.inUse[id] > 0 {
		return
	}
	delete(c.inUse, id)
	c.idle.Add(id, struct{}{})
	if c.idle.Len() > maxIdleConnections {
		oldest, _, _ := c.idle.RemoveOldest()
		c.sendOwnRequest(http.MethodDelete, oldest, "")
	}
}

// sendOwnRequest makes the transport create or forget a connection, which it does only on a request. It does no I/O.
func (c *connections) sendOwnRequest(method, id, body string) {
	ctx := context.WithValue(context.Background(), idManagerKey{}, fixedID(id))
	request, _ := http.NewRequestWithContext(ctx, method, "/mcp", strings.NewReader(body)) // The method and the URL are valid.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(mcpserver.HeaderKeySessionID, id)
	c.transport.ServeHTTP(discardedReply{}, request)
}

// idManagerKey is the key under which a request's context has its SessionIdManager.
type idManagerKey struct{}

func (*connections) ResolveSessionIdManager(r *http.Request) mcpserver.SessionIdManager { //nolint:revive,staticcheck // mcp-go names it
	if r == nil { // mcp-go is shutting down.
		return fixedID("")
	}
	return r.Context().Value(idManagerKey{}).(mcpserver.SessionIdManager)
}

// connectionRequest is mcp-go's SessionIdManager for one request of a client.
type connectionRequest struct {
	*connections
	caller  string
	message []byte
	// opened is the connection that the request has opened, if any.
	opened string
}

func (r *connectionRequest) Generate() string {
	r.opened = r.ids.issue(r.caller, r.message)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inUse[r.opened]++
	return r.opened
}

func (r *connectionRequest) Validate(id string) (ended bool, err error) {
	return !r.ids.isOf(r.caller, id) || r.ended.Contains(id), nil
}

func (r *connectionRequest) Terminate(id string) (refused bool, err error) {
	if !r.ids.isOf(r.caller, id) {
		return true, nil
	}
	r.ended.Add(id, struct{}{})
	return false, nil
}

// fixedID is the SessionIdManager for the server's own request about one connection.
type fixedID string

func (id fixedID) Generate() string                        { return string(id) }
func (fixedID) Validate(string) (ended bool, err error)    { return false, nil }
func (fixedID) Terminate(string) (refused bool, err error) { return false, nil }

// discardedReply is an [http.ResponseWriter] that keeps nothing.
type discardedReply struct{}

func (discardedReply) Header() http.Header            { return http.Header{} }
func (discardedReply) Write(data []byte) (int, error) { return len(data), nil }
func (discardedReply) WriteHeader(int)                {}
