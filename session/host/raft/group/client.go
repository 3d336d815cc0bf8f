package group

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/peer"
	"github.com/lockstep/lockstep/trace"
)

const (
	// patience is how long a call waits for a leader: longer than an election takes, and no longer.
	patience = 4 * time.Second
	// shortPatience is for the calls that come once that has run out.
	shortPatience = 200 * time.Millisecond
	// answerPatience bounds the wait for a leader that is alive and does not answer.
	answerPatience = 15 * time.Second
	retryAfter     = 50 * time.Millisecond
	clusterHeader  = "Lockstep-Cluster"
)

var (
	// errNotLeader is a call that changed nothing, and is for another node.
	errNotLeader = errors.New("that node does not lead")
	errNoQuorum  = host.Unavailable("there is no leader, since this node reaches no majority of the cluster's nodes")
	errOutside   = host.Unavailable("this node has not joined its cluster yet; a new cluster forms once all of its --peers run")
)

// Client takes calls to the leader, in this process or another.
type Client struct {
	credentials peer.Credentials
	self        string
	cluster     func() string
	known       func() []string // the addresses of some nodes
	leader      func(context.Context) (*view, error)
	http        *http.Transport
}

func newClient(keys *trace.Keys, self string, leader func(context.Context) (*view, error)) (*Client, error) {
	credentials, err := peer.NewCredentials(keys)
	return &Client{credentials: credentials, self: self, leader: leader,
		http: &http.Transport{MaxIdleConnsPerHost: mostInBatch, IdleConnTimeout: time.Minute, DisableCompression: true,
			DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				return credentials.Dial(ctx, address, peer.Calls, peer.Route{From: self})
			}}}, err
}

// Close ends the client's connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Method is something that the leader does for any node.
type Method[In, Out any] struct {
	Name string
	// Writes means that a call which may have arrived is never sent again. Any other is a read, and is never stale.
	Writes bool
}

// Call has the leader answer: through here if that is this node. It waits out an election.
func (m Method[In, Out]) Call(ctx context.Context, c *Client, in In, here func(In) (Out, error)) (out Out, err error) {
	began := time.Now()
	for {
		v, err := c.leader(ctx)
		if err != nil {
			return out, err
		}
		limit := began.Add(patience)
		cause := error(errNoQuorum)
		switch {
		case v.term != nil:
			out, err = m.lead(ctx, v.term, in, here)
			if !errors.Is(err, errNotLeader) {
				return out, err
			}
		case v.address != "":
			var again bool
			out, again, err = m.forward(ctx, c, v, in)
			if !again {
				return out, err
			}
			cause = host.Unavailable("the leader does not answer: " + err.Error())
		case v.outside:
			cause = errOutside
			fallthrough
		default:
			limit = began.Add(max(shortPatience, min(patience, v.since.Add(patience).Sub(began))))
		}
		if ctx.Err() != nil || !time.Now().Before(limit) {
			return out, cause
		}
		select {
		case <-v.ctx.Done():
		case <-ctx.Done():
		case <-time.After(retryAfter):
		}
	}
}

func (m Method[In, Out]) lead(ctx context.Context, term *Term, in In, here func(In) (Out, error)) (out Out, err error) {
	if !m.Writes {
		if err := term.confirm(ctx); err != nil {
			return out, err
		}
	}
	return here(in)
}

// forward tells whether the call is to be made again.
func (m Method[In, Out]) forward(ctx context.Context, c *Client, v *view, in In) (out Out, again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	defer context.AfterFunc(v.ctx, func() {
		if m.Writes { // a leader that hands over still answers
			time.AfterFunc(silence/2, cancel)
		} else {
			cancel()
		}
	})()
	refused, err := c.send(ctx, v.address, m.Name, in, &out)
	if _, unsent := errors.AsType[peer.Unreached](err); err != nil && m.Writes && !unsent {
		return out, false, host.Unavailable("the leader was lost before it confirmed the change")
	}
	return out, err != nil || errors.Is(refused, errNotLeader), cmp.Or(err, refused)
}

// send makes one call to one node. It tells the node's refusal from a failure to hear it.
func (c *Client) send(ctx context.Context, address, name string, in, out any) (refused, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return err, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/"+name, bytes.NewReader(body)) // the dialer adds the TLS
	if err != nil {
		return nil, peer.Unreached{Address: address, Cause: err}
	}
	request.Header.Set(clusterHeader, c.cluster())
	response, err := c.http.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK:
		return nil, json.Unmarshal(body, out)
	case http.StatusConflict:
		var fault wireError
		err = json.Unmarshal(body, &fault)
		return fault.err(), err
	}
	return host.Unavailable(fmt.Sprintf("the node at %s does not take the call %q (%s); run one version of lockstepd on all", address, name, response.Status)), nil
}
