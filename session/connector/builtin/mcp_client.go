package builtin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	maxMessageBytes = 16 << 20
	// exitTimeout is how long a server has to exit by itself after its input is closed.
	exitTimeout = 2 * time.Second
)

// mcpClient is a client of an MCP server, together with the server's process if it is a local program.
type mcpClient struct {
	*client.Client
	kill    func()
	exited  chan struct{}
	outcome checkrun.Result // set once the process has exited
	lines   *lineLimitReader
	// knowsTools is set once the client has the tools' schemas, from which it makes the Mcp-Param-* headers.
	knowsTools atomic.Bool
}

// quiet discards the MCP client's log, because failures are returned as the call's error.
var quiet = slog.New(slog.DiscardHandler)

// connect returns a client of the named server. It may return one with an error too, which the caller must stop.
func (s *servers) connect(ctx context.Context, call connector.Call, name string) (*mcpClient, error) {
	server := call.Config.Servers[name]
	if server.URL != "" {
		return connectOverHTTP(ctx, name, server.URL, s.web.client(call.Config))
	}
	l, err := connectToProgram(ctx, name, server.Command, call.Workspace)
	if err == nil || ctx.Err() != nil || connector.ErrorOf(err).Code != mcpUnavailable {
		return l, err
	}
	// The client begins with server/discover, and some older servers exit on any first request but initialize.
	l.stop()
	return connectToProgram(ctx, name, server.Command, call.Workspace, client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
}

func connectOverHTTP(ctx context.Context, name, url string, web *http.Client) (*mcpClient, error) {
	statuses := &mcpStatusTransport{server: name, next: web.Transport}
	web.Transport = statuses
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPBasicClient(web),
		transport.WithHTTPMaxMessageBytes(maxMessageBytes), transport.WithHTTPLogger(quiet))
	if err != nil {
		return nil, cannotStart(name, err)
	}
	l := &mcpClient{Client: c}
	if err := l.initialize(ctx); err != nil {
		return l, l.unavailable(name, cmp.Or(statuses.connectError(), err))
	}
	return l, nil
}

func connectToProgram(ctx context.Context, name string, command config.Command, dir string, options ...client.ClientOption) (*mcpClient, error) {
	l, err := startProgram(command, dir, options)
	if err != nil {
		return nil, cannotStart(name, err)
	}
	if err := l.initialize(ctx); err != nil {
		return l, l.unavailable(name, err)
	}
	return l, nil
}

func cannotStart(name string, reason any) error {
	return connector.Errorf(notConfigured, "The MCP server %s cannot be started: %v.", name, reason)
}

func (l *mcpClient) initialize(ctx context.Context) error {
	if err := l.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	_, err := l.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "lockstep", Version: "1"}}})
	return err
}

func (l *mcpClient) listTools(ctx context.Context) ([]mcp.Tool, error) {
	listed, err := l.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	l.knowsTools.Store(true)
	return listed.Tools, nil
}

// callTool calls a tool. Over HTTP, the protocol since 2026-07-28 repeats in headers the arguments that the tool's
// schema marks, so the tools are listed first, and again if the server says that the headers are wrong.
func (l *mcpClient) callTool(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	needsSchema := l.exited == nil && mcp.IsModernProtocol(l.ProtocolVersion())
	if needsSchema && !l.knowsTools.Load() {
		// A token may allow calls but no listing, and most tools need no such header.
		_, err := l.listTools(ctx)
		if _, isUndelivered := errors.AsType[*transport.Error](err); isUndelivered && connector.ErrorOf(err).Retryable {
			return nil, err
		}
	}
	reply, err := l.CallTool(ctx, request)
	if !needsSchema || !mcp.IsHeaderMismatch(err) {
		return reply, err
	}
	if _, err := l.listTools(ctx); err != nil {
		return nil, err
	}
	return l.CallTool(ctx, request)
}

// startProgram starts the server in the same way as a check, so that it and its child processes end with the client or
// with this process.
func startProgram(command config.Command, dir string, options []client.ClientOption) (_ *mcpClient, err error) {
	env := map[string]string{}
	for name, template := range command.Env {
		env[name], err = workspace.ExpandEnv(template)
		if err != nil {
			return nil, err
		}
	}
	command.Env = env
	command.Timeout = math.MaxInt64
	serverStdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, serverStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, serverStdin.Close(), requests.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &mcpClient{exited: make(chan struct{}), lines: &lineLimitReader{from: replies}, kill: func() {
		cancel()
		_ = replies.Close()
	}}
	go func() {
		defer close(l.exited)
		defer serverStdin.Close()
		defer serverStdout.Close()
		var err error
		l.outcome, err = (process.Spec{Command: command, Input: serverStdin, Output: serverStdout, Keep: maxQuotedBytes}).Run(ctx, dir)
		if err != nil {
			l.outcome = checkrun.Result{Outcome: checkrun.Missing, Reason: err.Error()}
		}
	}()
	pipes := transport.NewIO(l.lines, requests, nil)
	transport.WithCommandLogger(quiet)(pipes)
	l.Client = client.NewClient(pipes, options...)
	return l, nil
}

func (l *mcpClient) hasExited() bool {
	select {
	case <-l.exited:
		return true
	default:
		return false
	}
}

func (l *mcpClient) awaitExit() {
	if l.exited != nil {
		select {
		case <-l.exited:
		case <-time.After(exitTimeout):
		}
	}
}

func (l *mcpClient) stop() {
	_ = l.Close()
	l.awaitExit()
	if l.exited != nil {
		l.kill()
		<-l.exited
	}
}

// unavailable returns an error that says why a server did not respond. If it has exited, the error quotes the end of
// its output.
func (l *mcpClient) unavailable(name string, err error) error {
	if coded, ok := errors.AsType[*connector.Error](err); ok {
		return coded
	}
	if l.lines != nil && l.lines.exceeded.Load() {
		return connector.Errorf(connector.TooLarge, "The MCP server %s sent a message of more than %d MiB. Ask for less.", name, maxMessageBytes>>20)
	}
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		l.awaitExit()
	}
	reason := fmt.Sprintf("%.2000v.", err)
	switch {
	case !l.hasExited():
	case l.outcome.Outcome == checkrun.Missing:
		return cannotStart(name, l.outcome.Reason)
	case l.outcome.Outcome == checkrun.Exited:
		reason = fmt.Sprintf("it exited with %d. %s", l.outcome.ExitCode, l.outcome.Tail)
	default:
		reason = l.outcome.Reason + ". " + l.outcome.Tail
	}
	return connector.Retryablef(mcpUnavailable, "The MCP server %s gave no answer: %s", name, strings.TrimSpace(reason))
}

// lineLimitReader fails on a line longer than maxMessageBytes, which the client would otherwise read into memory.
type lineLimitReader struct {
	from     io.Reader
	length   int
	exceeded atomic.Bool
}

func (s *lineLimitReader) Read(p []byte) (int, error) {
	if s.length > maxMessageBytes {
		s.exceeded.Store(true)
		return 0, io.ErrShortBuffer
	}
	n, err := s.from.Read(p)
	if end := bytes.LastIndexByte(p[:n], '\n'); end >= 0 {
		s.length = n - end - 1
	} else {
		s.length += n
	}
	return n, err
}
