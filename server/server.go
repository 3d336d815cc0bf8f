// Package server connects Lockstep to the outside: MCP over stdio or streamable HTTP, the gateway and the console.
//
// Start at [New], and then [Server.ServeStdio] or [Server.ServeOn]. The file routes.go shows which subpackage serves which
// path. The MCP tools are in server/tools, and the coding clients' hook payloads in server/hooks.
//
// The package and its subpackages decode calls and render replies. They must never decide anything: packages session and
// enforcement do that.
package server

import (
	"context"
	"io"

	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
)

// Server is the MCP server of a service.
type Server struct {
	service *session.Service
	mcp     *mcpserver.MCPServer
}

// New returns a server that reports the given version to its clients.
func New(service *session.Service, version string) *Server {
	return &Server{service: service, mcp: tools.NewServer(service, version)}
}

// ServeStdio serves one client until its input ends or the context does. Only
// protocol messages are written to out. A process can serve only one stdio client at a time.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out, diagnostics io.Writer) error {
	return tools.ServeStdio(ctx, s.mcp, in, out, diagnostics)
}
