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
	mostMessage = 16 << 20
	// lastWords is how long a server has to exit by itself, once its input is closed.
	lastWords = 2 * time.Second
)

// link is a client, with the process behind it if there is one.
type link struct {
	*client.Client
	kill   func()
	exited chan struct{}
	ran    checkrun.Result // once it has exited
	lines  *shortLines
}

func (s *servers) connect(ctx context.Context, call connector.Call, name string) (l *link, err error) {
	quiet := slog.New(slog.DiscardHandler) // a fault comes back as the call's error
	if server := call.Config.Servers[name]; server.URL == "" {
		l, err = startProgram(server.Command, call.Workspace, quiet)
	} else {
		l = new(link)
		l.Client, err = client.NewStreamableHttpClient(server.URL, transport.WithHTTPBasicClient(s.web.client(call.Config)),
			transport.WithHTTPMaxMessageBytes(mostMessage), transport.WithHTTPLogger(quiet))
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

// startProgram runs the server as a check is run, so that it and all that it starts end with the link, or with this process.
func startProgram(command config.Command, dir string, logger *slog.Logger) (_ *link, err error) {
	env := map[string]string{}
	for name, template := range command.Env {
		env[name], err = workspace.Fill(template)
		if err != nil {
			return nil, err
		}
	}
	command.Env = env
	command.Timeout = math.MaxInt64
	itsInput, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, itsOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, itsInput.Close(), requests.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{exited: make(chan struct{}), lines: &shortLines{from: replies}, kill: func() {
		cancel()
		_ = replies.Close()
	}}
	go func() {
		defer close(l.exited)
		defer itsInput.Close()
		defer itsOutput.Close()
		var err error
		l.ran, err = (process.Spec{Command: command, Input: itsInput, Output: itsOutput, Keep: mostQuoted}).Run(ctx, dir)
		if err != nil {
			l.ran = checkrun.Result{Outcome: checkrun.Missing, Reason: err.Error()}
		}
	}()
	pipes := transport.NewIO(l.lines, requests, nil)
	transport.WithCommandLogger(logger)(pipes)
	l.Client = client.NewClient(pipes)
	return l, nil
}

func (l *link) hasExited() bool {
	select {
	case <-l.exited:
		return true
	default:
		return false
	}
}

func (l *link) awaitExit() {
	if l.exited != nil {
		select {
		case <-l.exited:
		case <-time.After(lastWords):
		}
	}
}

func (l *link) stop() {
	_ = l.Close()
	l.awaitExit()
	if l.exited != nil {
		l.kill()
		<-l.exited
	}
}

// unavailable says why a server gave no answer, in its own last words if it has exited.
func (l *link) unavailable(name string, err error) error {
	if coded, ok := errors.AsType[*connector.Error](err); ok {
		return coded
	}
	if l.lines != nil && l.lines.passed.Load() {
		return connector.Errorf(connector.TooLarge, "The MCP server %s sent a message of more than %d MiB. Ask for less.", name, mostMessage>>20)
	}
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		l.awaitExit()
	}
	reason := fmt.Sprintf("%.2000v.", err)
	switch {
	case !l.hasExited():
	case l.ran.Outcome == checkrun.Missing:
		return connector.Errorf(notConfigured, "The MCP server %s cannot be started: %s.", name, l.ran.Reason)
	case l.ran.Outcome == checkrun.Exited:
		reason = fmt.Sprintf("it exited with %d. %s", l.ran.ExitCode, l.ran.Tail)
	default:
		reason = l.ran.Reason + ". " + l.ran.Tail
	}
	return connector.Retryablef(mcpUnavailable, "The MCP server %s gave no answer: %s", name, strings.TrimSpace(reason))
}

// shortLines fails at a line that is too long, which the client would read whole.
type shortLines struct {
	from   io.Reader
	length int
	passed atomic.Bool
}

func (s *shortLines) Read(p []byte) (int, error) {
	if s.length > mostMessage {
		s.passed.Store(true)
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
