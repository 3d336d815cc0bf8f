package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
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
}

func (s *servers) connect(ctx context.Context, call connector.Call, name string) (l *mcpClient, err error) {
	quiet := slog.New(slog.DiscardHandler) // Failures are returned as the call's error.
	if server := call.Config.Servers[name]; server.URL == "" {
		l, err = startProgram(server.Command, call.Workspace, quiet)
	} else {
		l = new(mcpClient)
		l.Client, err = client.NewStreamableHttpClient(server.URL, transport.WithHTTPBasicClient(s.web.client(call.Config)),
			transport.WithHTTPMaxMessageBytes(maxMessageBytes), transport.WithHTTPLogger(quiet))
	}
	if err != nil {
		return nil, connector.Errorf(notConfigured, "The MCP server %s cannot be started: %v.", name, err)
	}
	err = l.Start(context.WithoutCancel(ctx))
	if err == nil {
		_, err = l.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "lockstep", Version: "1"}}})
	}
	if err != nil {
		return l, l.unavailable(name, err)
	}
	return l, nil
}

// startProgram starts the server in the same way as a check, so that it and its child processes end with the client or
// with this process.
func startProgram(command config.Command, dir string, logger *slog.Logger) (_ *mcpClient, err error) {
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
	transport.WithCommandLogger(logger)(pipes)
	l.Client = client.NewClient(pipes)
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
		return connector.Errorf(notConfigured, "The MCP server %s cannot be started: %s.", name, l.outcome.Reason)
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
