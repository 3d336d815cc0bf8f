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
	// leaderTimeout is how long a call waits for a leader. It is a little longer than an election takes.
	leaderTimeout = 4 * time.Second
	// shortTimeout replaces leaderTimeout for calls that arrive when there has been no leader for longer than that.
	shortTimeout = 200 * time.Millisecond
	// responseTimeout limits the wait for a leader that is connected but does not respond.
	responseTimeout = 15 * time.Second
	retryDelay      = 50 * time.Millisecond
	clusterHeader   = "Lockstep-Cluster"
)

var (
	// errNotLeader means that a call changed nothing, and must be sent to another node.
	errNotLeader = errors.New("that node is not the leader")
	errNoQuorum  = host.Unavailable("there is no leader, since this node reaches no majority of the cluster's nodes")
	errNotJoined = host.Unavailable("this node has not joined its cluster yet; a new cluster forms once all of its --peers run")
)

// Client sends calls to the leader, whether that is in this process or in another.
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
	transport := &http.Transport{
		MaxIdleConnsPerHost: maxBatch,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return credentials.Dial(ctx, address, peer.Calls, peer.Route{From: self})
		},
	}
	return &Client{credentials: credentials, self: self, leader: leader, http: transport}, err
}

// Close ends the client's connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Method is a remote procedure that the leader runs for any node.
type Method[In, Out any] struct {
	Name string
	// Writes means that a call is never sent again if it may have arrived. Any other method is a read, and never returns
	// stale data.
	Writes bool
}

// Call runs the method on the leader. If this node is the leader, it calls local. It waits for an election to finish.
func (m Method[In, Out]) Call(ctx context.Context, c *Client, in In, local func(In) (Out, error)) (out Out, err error) {
	began := time.Now()
	for {
		v, err := c.leader(ctx)
		if err != nil {
			return out, err
		}
		limit := began.Add(leaderTimeout)
		cause := error(errNoQuorum)
		switch {
		case v.term != nil:
			out, err = m.lead(ctx, v.term, in, local)
			if !errors.Is(err, errNotLeader) {
				return out, err
			}
		case v.address != "":
			var retry bool
			out, retry, err = m.forward(ctx, c, v, in)
			if !retry {
				return out, err
			}
			cause = host.Unavailable("the leader does not answer: " + err.Error())
		case v.notJoined:
			cause = errNotJoined
			fallthrough
		default:
			limit = began.Add(max(shortTimeout, min(leaderTimeout, v.since.Add(leaderTimeout).Sub(began))))
		}
		if ctx.Err() != nil || !time.Now().Before(limit) {
			return out, cause
		}
		select {
		case <-v.ctx.Done():
		case <-ctx.Done():
		case <-time.After(retryDelay):
		}
	}
}

// lead runs the method on this node. Before a read, it confirms that the node is still the leader.
func (m Method[In, Out]) lead(ctx context.Context, term *Term, in In, local func(In) (Out, error)) (out Out, err error) {
	if !m.Writes {
		if err := term.confirm(ctx); err != nil {
			return out, err
		}
	}
	return local(in)
}

// forward sends the call to the leader, and reports whether it should be retried.
func (m Method[In, Out]) forward(ctx context.Context, c *Client, v *view, in In) (out Out, retry bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	defer context.AfterFunc(v.ctx, func() {
		if m.Writes { // A leader that is handing over its leadership still responds.
			time.AfterFunc(electionTimeout/2, cancel)
		} else {
			cancel()
		}
	})()
	refused, err := c.send(ctx, v.address, m.Name, in, &out)
	if _, unsent := errors.AsType[peer.DialError](err); err != nil && m.Writes && !unsent {
		return out, false, host.Unavailable("the leader was lost before it confirmed the change")
	}
	return out, err != nil || errors.Is(refused, errNotLeader), cmp.Or(err, refused)
}

// send makes one call to one node. The result refused is the error that the node returned, and err is a failure to get
// a response.
func (c *Client) send(ctx context.Context, address, name string, in, out any) (refused, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return err, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/"+name, bytes.NewReader(body)) // The dialer adds TLS.
	if err != nil {
		return nil, peer.DialError{Address: address, Cause: err}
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
		var remoteErr wireError
		err = json.Unmarshal(body, &remoteErr)
		return remoteErr.err(), err
	}
	return host.Unavailable(fmt.Sprintf("the node at %s does not take the call %q (%s); run one version of lockstepd on all", address, name, response.Status)), nil
}
