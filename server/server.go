// Package server speaks to the outside: MCP over stdio or streamable HTTP, the gateway and the console.
// It decodes calls and renders replies, and must never decide anything: that is for package session.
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

// New returns a server that tells clients the given version.
func New(service *session.Service, version string) *Server {
	return &Server{service: service, mcp: tools.NewServer(service, version)}
}

// ServeStdio serves one client until its input ends or the context does. Only
// protocol is written to out. A process can serve stdio once at a time.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out, diagnostics io.Writer) error {
	return tools.ServeStdio(ctx, s.mcp, in, out, diagnostics)
}
