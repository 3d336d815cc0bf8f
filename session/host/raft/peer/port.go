package peer

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// Port accepts connections from processes that hold the key, and separates them by protocol.
type Port struct {
	net.Listener
	config     *tls.Config
	admits     func(Protocol, Route) bool
	ctx        context.Context
	cancel     context.CancelFunc
	byProtocol map[Protocol]chan net.Conn
	handshakes sync.WaitGroup
}

// Listen opens a port. It keeps a connection only if the other side proves the key and admits returns true.
func (c Credentials) Listen(address string, admits func(Protocol, Route) bool) (*Port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &Port{Listener: listener, config: c.config.Clone(), admits: admits,
		byProtocol: map[Protocol]chan net.Conn{Raft: make(chan net.Conn), Calls: make(chan net.Conn)}}
	p.config.NextProtos = []string{string(Raft), string(Calls)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.handshakes.Go(func() {
		for p.ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				p.handshakes.Go(func() { p.handshake(conn) })
			} else if p.ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond) // The process has probably run out of file descriptors.
			}
		}
	})
	return p, nil
}

// handshake authenticates a connection and passes it to its protocol's listener, or closes it.
func (p *Port) handshake(raw net.Conn) {
	ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
	defer cancel()
	conn := tls.Server(raw, p.config)
	if conn.HandshakeContext(ctx) != nil {
		_ = raw.Close()
		return
	}
	negotiated := conn.ConnectionState()
	protocol := Protocol(negotiated.NegotiatedProtocol)
	if p.byProtocol[protocol] == nil || !p.admits(protocol, routeOf(negotiated.ServerName)) {
		_ = raw.Close()
		return
	}
	forget := context.AfterFunc(p.ctx, func() { _ = raw.Close() })
	select {
	case p.byProtocol[protocol] <- &trackedConn{Conn: conn, forget: forget}:
	case <-p.ctx.Done():
		_ = raw.Close()
	}
}

// trackedConn is a connection that is closed when its port closes.
type trackedConn struct {
	net.Conn
	forget func() bool
}

func (t *trackedConn) Close() error {
	t.forget()
	return t.Conn.Close()
}

// Close closes the port and every connection that it accepted.
func (p *Port) Close() error {
	p.cancel()
	defer p.handshakes.Wait()
	return p.Listener.Close()
}

// For returns a listener for one protocol. Closing it leaves the port open.
func (p *Port) For(protocol Protocol) net.Listener {
	l := &listener{Listener: p.Listener, conns: p.byProtocol[protocol]}
	l.ctx, l.cancel = context.WithCancel(p.ctx)
	return l
}

type listener struct {
	net.Listener
	conns  <-chan net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.cancel()
	return nil
}
