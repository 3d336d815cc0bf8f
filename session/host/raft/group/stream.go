package group

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host/raft/peer"
)

// serverAddress returns a member's address in the form that the library stores. It includes the id, so that no message
// reaches a different node at the member's old address.
func serverAddress(id, address string) raft.ServerAddress {
	return raft.ServerAddress(id + "@" + address)
}

func addressOf(server raft.ServerAddress) string {
	_, address, _ := strings.Cut(string(server), "@")
	return address
}

// orderedTransport is a transport whose heartbeats go through the library's main loop, like all other messages.
type orderedTransport struct{ *raft.NetworkTransport }

// SetHeartbeatHandler disables the library's fast path, which changes the term without the main loop knowing. A
// deposed leader could then write an entry in its successor's term, and keep it instead of the successor's entry.
func (orderedTransport) SetHeartbeatHandler(func(raft.RPC)) {}

// stream connects the library to the node's port. It implements [raft.StreamLayer] and [net.Addr].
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

// outgoing is a connection that is closed when its node closes, so that closing never waits for a peer that does not
// respond.
type outgoing struct {
	net.Conn
	forget func() bool
}

func (o outgoing) Close() error {
	o.forget()
	return o.Conn.Close()
}
