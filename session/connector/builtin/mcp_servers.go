package builtin

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/lockstep/lockstep/session/connector"
)

// maxIdle is how long a server keeps running after its last call.
const maxIdle = 5 * time.Minute

// servers keeps each session's MCP servers between calls, since a server may hold state, such as a browser's page.
type servers struct {
	web      *web
	stopping sync.WaitGroup

	mu   sync.Mutex
	open map[serverKey]*connection
}

type serverKey struct{ session, server, config string }

type connection struct {
	key       serverKey
	ready     chan struct{} // closed once mcpClient or err is set
	mcpClient *mcpClient
	err       error
	// The mutex of servers guards users, idle and dropped.
	users   int
	idle    *time.Timer
	dropped bool
}

// use runs a request on a session's server, which it starts if necessary.
func (s *servers) use(ctx context.Context, call connector.Call, name string, request func(*mcpClient) error) error {
	expired := false
	err := s.useOnce(ctx, call, name, func(c *mcpClient) error {
		err := request(c)
		expired = errors.Is(err, transport.ErrSessionTerminated)
		return err
	})
	if !expired {
		return err
	}
	// The server has forgotten the MCP session, and so has not acted on the request. The connection was dropped.
	return s.useOnce(ctx, call, name, request)
}

func (s *servers) useOnce(ctx context.Context, call connector.Call, name string, request func(*mcpClient) error) error {
	c, first := s.acquire(serverKey{call.Session, name, call.Config.Digest})
	broken := true
	defer func() { s.release(c, broken) }()
	if first {
		func() {
			defer close(c.ready)
			c.mcpClient, c.err = s.connect(ctx, call, name)
		}()
	}
	select {
	case <-c.ready:
	case <-ctx.Done():
		broken = false
		return ctx.Err()
	}
	if c.err != nil {
		return c.err
	}
	err := request(c.mcpClient)
	if _, coded := errors.AsType[*connector.Error](err); err == nil || coded {
		broken = false
		return err
	}
	_, broken = errors.AsType[*transport.Error](err)
	if broken {
		return c.mcpClient.unavailable(name, err)
	}
	return connector.Errorf(mcpFailed, "The MCP server %s refused the call: %.2000v.", name, err)
}

func (s *servers) acquire(key serverKey) (c *connection, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c = s.open[key]
	if c != nil && c.users == 0 && c.mcpClient.hasExited() {
		s.drop(c)
		c = nil
	}
	first = c == nil
	if first {
		if s.open == nil {
			s.open = map[serverKey]*connection{}
		}
		c = &connection{key: key, ready: make(chan struct{})}
		s.open[key] = c
	}
	c.users++
	if c.idle != nil {
		c.idle.Stop()
	}
	return c, first
}

func (s *servers) release(c *connection, broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	if broken || c.dropped {
		s.drop(c)
	} else if c.users == 0 {
		c.idle = time.AfterFunc(maxIdle, func() { s.dropWhere(func(other *connection) bool { return other == c }) })
	}
}

// drop makes the next call start a new server, and stops this one once nobody uses it. The caller must hold s.mu.
func (s *servers) drop(c *connection) {
	c.dropped = true
	if s.open[c.key] == c {
		delete(s.open, c.key)
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	if c.users == 0 && c.mcpClient != nil {
		s.stopping.Go(c.mcpClient.stop)
	}
}

func (s *servers) dropWhere(matches func(*connection) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.open {
		if matches(c) {
			s.drop(c)
		}
	}
}

func (s *servers) forget(session string) {
	s.dropWhere(func(c *connection) bool { return c.key.session == session })
}

func (s *servers) close() {
	s.dropWhere(func(*connection) bool { return true })
	s.stopping.Wait()
}
