// Package testproxy is a TCP proxy between a test's Raft nodes on loopback. With it the test can
// partition a running node from the others. Only tests import it.
package testproxy

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy proxies connections until its test ends.
type Proxy struct {
	tb       testing.TB
	mu       sync.Mutex
	changed  *sync.Cond
	isolated map[string]string // the id of each partitioned node, by the address that it listens on
	traffic  bytes.Buffer
	closed   bool
}

// maxTrafficBytes limits the traffic that is recorded.
const maxTrafficBytes = 1 << 20

// New returns a proxy with no nodes.
func New(tb testing.TB) *Proxy {
	b := &Proxy{tb: tb, isolated: map[string]string{}}
	b.changed = sync.NewCond(&b.mu)
	tb.Cleanup(func() { b.update(func() { b.closed = true }) })
	return b
}

// update makes a change under the lock, and wakes the connections that are blocked.
func (b *Proxy) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

func (b *Proxy) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.tb.Fatal(err)
	}
	return listener
}

// AddNode returns a free address for a node to listen on, and the public address that is proxied to it.
func (b *Proxy) AddNode() (listen, public string) {
	relay := b.listen()
	free := b.listen()
	listen = free.Addr().String()
	_ = free.Close()
	b.tb.Cleanup(func() { _ = relay.Close() })
	go func() {
		for {
			conn, err := relay.Accept()
			if err != nil {
				return
			}
			go b.serve(conn, listen)
		}
	}()
	return listen, relay.Addr().String()
}

// Partition blocks all traffic to and from a node, as a dead link does. The blocked data arrives after reconnect is called.
func (b *Proxy) Partition(listen, id string) (reconnect func()) {
	b.update(func() { b.isolated[listen] = id })
	return func() { b.update(func() { delete(b.isolated, listen) }) }
}

// Traffic returns the first bytes that passed through the proxy.
func (b *Proxy) Traffic() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Clone(b.traffic.Bytes())
}

// serve proxies one connection to the node that listens on target.
func (b *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	hello := make([]byte, 4096)
	size, _ := client.Read(hello)
	hello = hello[:size]
	node, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer node.Close()
	// A node sends its id in the server name of its TLS hello.
	isBlocked := func() bool {
		for listen, id := range b.isolated {
			if listen == target || bytes.Contains(hello, []byte("n"+id+"-")) {
				return true
			}
		}
		return false
	}
	go b.relay(client, node, nil, isBlocked)
	b.relay(node, client, hello, isBlocked)
}

// relay writes data, and then copies between the connections. It waits while isBlocked, which it calls under the lock.
func (b *Proxy) relay(to, from net.Conn, data []byte, isBlocked func() bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		b.mu.Lock()
		for isBlocked() && !b.closed {
			b.changed.Wait()
		}
		b.traffic.Write(data[:min(len(data), maxTrafficBytes-b.traffic.Len())])
		b.mu.Unlock()
		if _, err := to.Write(data); err != nil {
			return
		}
		size, err := from.Read(buffer)
		data = buffer[:size]
		if err != nil {
			return
		}
	}
}
