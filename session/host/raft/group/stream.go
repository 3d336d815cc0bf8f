package group

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host/raft/peer"
)

// serverAddress is a member's address as the library has it. The id is part of it, so that
// no message reaches a node that merely lives where the member did.
func serverAddress(id, address string) raft.ServerAddress {
	return raft.ServerAddress(id + "@" + address)
}

func addressOf(server raft.ServerAddress) string {
	_, address, _ := strings.Cut(string(server), "@")
	return address
}

// inOrder is a transport whose heartbeats wait for the library's main loop, as all other messages do.
type inOrder struct{ *raft.NetworkTransport }

// SetHeartbeatHandler declines the library's fast path, which changes the term behind that loop's back. A deposed
// leader would then write an entry in its successor's term, and keep it in the place of the successor's own.
func (inOrder) SetHeartbeatHandler(func(raft.RPC)) {}

// stream is the library's use of the port. It is a [raft.StreamLayer], and its own [net.Addr].
type stream struct {
	net.Listener
	node *Node
}

func (s stream) Addr() net.Addr  { return s }
func (s stream) Network() string { return "tcp" }
func (s stream) String() string  { return string(serverAddress(s.node.self, s.node.address)) }

func (s stream) Dial(server raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	n := s.node
	id, address, _ := strings.Cut(string(server), "@")
	conn, err := n.credentials.Dial(n.ctx, address, peer.Raft, peer.Route{From: n.self, To: id, Cluster: n.identity().Cluster})
	if err != nil {
		return nil, err
	}
	return outgoing{conn, context.AfterFunc(n.ctx, func() { _ = conn.Close() })}, nil
}

// outgoing is a connection that closes with its node, so that closing never waits for one that does not answer.
type outgoing struct {
	net.Conn
	forget func() bool
}

func (o outgoing) Close() error {
	o.forget()
	return o.Conn.Close()
}
