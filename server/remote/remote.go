// Package remote is the developer's side of a team's server. A [Client] serves an agent on stdio, answers its hooks, and
// runs a person's commands, all on sessions that the server stores. Package server/remoteapi is the other side.
//
// Start at [Locate] and [New]. The package must never send a token to any address but its own server's, or put one in a
// message.
//
// This package is not part of the promised API.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/remoteapi"
	"github.com/lockstep/lockstep/server/tools"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	dialTimeout = 4 * time.Second
	// replyTimeout is how long a server may take to begin a reply, on top of any wait that the call asked for.
	replyTimeout  = 15 * time.Second
	bodyTimeout   = 5 * time.Minute
	maxReplyBytes = 1 << 30
)

// Client calls one server. It is safe for concurrent use.
type Client struct {
	address    Address
	httpClient *http.Client
	runner     *remoterunner.Runner
	maxWait    time.Duration
}

// New reads the options that [session.NewRemoteRunner] does. It sends nothing yet.
func New(address Address, options session.Options) (_ *Client, err error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * dialTimeout, IdleConnTimeout: 50 * time.Second, MaxIdleConnsPerHost: 4}
	c := &Client{address: address, maxWait: cmp.Or(options.MaxWait, session.DefaultMaxWait), httpClient: &http.Client{Transport: transport,
		// A redirect is not followed, since the token is only for this address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	c.runner, err = session.NewRemoteRunner(options, address.URL, upstream{c})
	return c, err
}

// Close stops the checks that still run.
func (c *Client) Close() {
	c.runner.Close()
	c.httpClient.CloseIdleConnections()
}

// Hooks returns the hooks' view of the server's sessions that are open on this machine.
func (c *Client) Hooks() hookstate.Hooks { return c.runner.Hooks() }

// callServer makes one request that needs no evidence. Its error is a refusal.
func callServer[T any](ctx context.Context, c *Client, operation string, request remoteapi.Request) (T, error) {
	result, _, err := send[T](ctx, c, operation, request)
	return result, err
}

// submit makes a person's request on a session, with the evidence that the server asks for. Config is as for [remoterunner.Runner.Submit].
func submit[T any](ctx context.Context, c *Client, operation, index string, config bool, request remoteapi.Request) (result T, err error) {
	err = c.runner.Submit(ctx, index, config, func(from remoterunner.Submission) (need *evidence.Request, err error) {
		request.From = &from
		result, need, err = send[T](ctx, c, operation, request)
		return need, err
	})
	return result, err
}

// send makes one request. It returns the server's result, or the evidence that it needs first, or a refusal.
func send[T any](ctx context.Context, c *Client, operation string, request remoteapi.Request) (result T, need *evidence.Request, err error) {
	err = c.exchange(ctx, operation, request, func(reply *http.Response) error {
		result, need, err = decodeReply[T](c, reply)
		return err
	})
	return result, need, err
}

// exchange makes one request, and calls read with the reply if that came from a Lockstep server.
func (c *Client) exchange(ctx context.Context, operation string, request remoteapi.Request, read func(*http.Response) error) error {
	if request.From == nil {
		request.From = new(c.runner.NewSubmission())
	}
	wait := time.Duration(request.Call.WaitMs) * time.Millisecond
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	timeout := time.AfterFunc(wait+replyTimeout, func() { abort(errors.New("it did not answer in time")) })
	defer timeout.Stop()
	reply, err := c.post(ctx, operation, request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	timeout.Reset(bodyTimeout)
	if reply.Header.Get(remoteapi.Header) == "" {
		return c.unexpectedReply(reply)
	}
	return read(reply)
}

func decodeReply[T any](c *Client, reply *http.Response) (result T, need *evidence.Request, err error) {
	var response remoteapi.Response[T]
	switch err := json.NewDecoder(io.LimitReader(reply.Body, maxReplyBytes)).Decode(&response); {
	case err != nil:
		return result, nil, c.unreachable(fmt.Errorf("its reply was cut short: %w", err))
	case reply.StatusCode == http.StatusUnauthorized:
		_, source, _ := c.address.token()
		return result, nil, enforcement.Forbidden.Refuse("The server at %s does not know the token in %s. The person needs a new one from its operator: `lockstep token create --role agent`.", c.address.URL, source)
	case response.Refusal != nil:
		return result, nil, response.Refusal
	}
	return response.Result, response.Need, nil
}

func (c *Client) post(ctx context.Context, operation string, request remoteapi.Request) (*http.Response, error) {
	token, _, err := c.address.token()
	if err != nil {
		return nil, enforcement.Forbidden.Refuse("%v.", err)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, enforcement.InvalidArgument.Refuse("The request cannot be written: %v.", err)
	}
	httpRequest, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address.URL+remoteapi.Prefix+"/"+operation, bytes.NewReader(body))
	if err != nil {
		return nil, c.unreachable(err)
	}
	httpRequest.Header.Set("Authorization", "Bearer "+token)
	httpRequest.Header.Set("Content-Type", "application/json")
	reply, err := c.httpClient.Do(httpRequest)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return reply, nil
}

// unreachable returns the refusal for a request that got no usable reply.
func (c *Client) unreachable(cause error) error {
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return enforcement.Unavailable.Refuse("The server at %s cannot be trusted: %v. The person can add its authority to the system's, or name it in SSL_CERT_FILE.", c.address.URL, cause)
	}
	if errors.Is(cause, http.ErrSchemeMismatch) {
		return enforcement.Unavailable.Refuse("The server at %s does not speak TLS. The person should check the URL, with its port and its http or https.", c.address.URL)
	}
	return enforcement.Unavailable.Refuse("The team's server at %s cannot be reached: %v. Make the same call again in a moment, which is safe; if this lasts, tell the person.", c.address.URL, cause)
}

// unexpectedReply returns the refusal for a reply that lacks Lockstep's header. Such a reply comes from a proxy, another
// program, or the server's check of host and origin.
func (c *Client) unexpectedReply(reply *http.Response) error {
	var response remoteapi.Response[any]
	_ = json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&response)
	switch {
	case reply.StatusCode >= http.StatusInternalServerError || reply.StatusCode == http.StatusTooManyRequests:
		return c.unreachable(fmt.Errorf("it answered %s", reply.Status))
	case reply.StatusCode == http.StatusForbidden && response.Refusal != nil && response.Refusal.Code == enforcement.Forbidden.Name:
		return response.Refusal
	}
	return enforcement.Unavailable.Refuse("The server at %s (%s) is not a Lockstep server that accepts --remote. The person should check the URL, with its http or https, and the server's version.", c.address.URL, reply.Status)
}

// upstream adapts a Client to the interfaces through which the tools and the remote runner call the server.
type upstream struct{ *Client }

func (u upstream) Call(ctx context.Context, call tools.Forwarded, from remoterunner.Submission) remoterunner.Reply {
	relayed, err := callServer[remoterunner.Reply](ctx, u.Client, "call", remoteapi.Request{Call: call, From: &from})
	if err != nil {
		return remoterunner.Reply{Refusal: refusals.From(err)}
	}
	return relayed
}

func (u upstream) Overviews(ctx context.Context) []discovery.Overview {
	overviews, _ := callServer[[]discovery.Overview](ctx, u.Client, "workflows", remoteapi.Request{}) // The tool discover reports the error.
	return overviews
}

func (u upstream) HookState(ctx context.Context, index string, recall bool) (hookstate.State, error) {
	return callServer[hookstate.State](ctx, u.Client, "post", remoteapi.Request{Session: index, Recall: recall})
}

func (u upstream) IsOpen(ctx context.Context, index string, activity engine.Key) (bool, error) {
	return callServer[bool](ctx, u.Client, "open", remoteapi.Request{Session: index, Activity: activity})
}

// ServeStdio serves one client until its input ends or the context does. Only protocol messages are written to out.
func (c *Client) ServeStdio(ctx context.Context, version string, in io.Reader, out, diagnostics io.Writer) error {
	return tools.ServeStdio(ctx, tools.NewForwarder(c.runner, upstream{c}, c.maxWait, version), in, out, diagnostics)
}
