package peer

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// Port takes the connections of those who hold the key, and sorts them by protocol.
type Port struct {
	net.Listener
	config  *tls.Config
	admits  func(Protocol, Route) bool
	ctx     context.Context
	cancel  context.CancelFunc
	sorted  map[Protocol]chan net.Conn
	greeted sync.WaitGroup
}

// Listen opens a port. Of the connections that prove the key, it keeps those that admits accepts.
func (c Credentials) Listen(address string, admits func(Protocol, Route) bool) (*Port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &Port{Listener: listener, config: c.config.Clone(), admits: admits,
		sorted: map[Protocol]chan net.Conn{Raft: make(chan net.Conn), Calls: make(chan net.Conn)}}
	p.config.NextProtos = []string{string(Raft), string(Calls)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.greeted.Go(func() {
		for p.ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				p.greeted.Go(func() { p.greet(conn) })
			} else if p.ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond) // out of descriptors, most likely
			}
		}
	})
	return p, nil
}

func (p *Port) greet(raw net.Conn) {
	ctx, cancel := context.WithTimeout(p.ctx, connectPatience)
	defer cancel()
	conn := tls.Server(raw, p.config)
	if conn.HandshakeContext(ctx) == nil {
		agreed := conn.ConnectionState()
		if protocol := Protocol(agreed.NegotiatedProtocol); p.sorted[protocol] != nil && p.admits(protocol, routeOf(agreed.ServerName)) {
			select {
			case p.sorted[protocol] <- &tracked{conn, context.AfterFunc(p.ctx, func() { _ = raw.Close() })}:
				return
			case <-p.ctx.Done():
			}
		}
	}
	_ = raw.Close()
}

// tracked is a connection that closes with its port.
type tracked struct {
	net.Conn
	forget func() bool
}

func (t *tracked) Close() error {
	t.forget()
	return t.Conn.Close()
}

// Close also ends the connections that came in.
func (p *Port) Close() error {
	p.cancel()
	defer p.greeted.Wait()
	return p.Listener.Close()
}

// For returns a listener for one protocol. Closing it leaves the port open.
func (p *Port) For(protocol Protocol) net.Listener {
	l := &listener{Listener: p.Listener, conns: p.sorted[protocol]}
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
