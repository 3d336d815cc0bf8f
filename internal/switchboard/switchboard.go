// Package switchboard stands between a test's Raft nodes on loopback, so that the test can cut one off
// from the others while it runs on. It is for tests alone.
package switchboard

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Board relays connections until its test ends.
type Board struct {
	tb     testing.TB
	mu     sync.Mutex
	news   *sync.Cond
	cut    map[string]string // the id of each node that is cut off, by the address that it listens on
	heard  bytes.Buffer
	closed bool
}

// mostHeard bounds what a board remembers.
const mostHeard = 1 << 20

// New returns a board with no lines.
func New(tb testing.TB) *Board {
	b := &Board{tb: tb, cut: map[string]string{}}
	b.news = sync.NewCond(&b.mu)
	tb.Cleanup(func() { b.change(func() { b.closed = true }) })
	return b
}

func (b *Board) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	b.news.Broadcast()
}

func (b *Board) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.tb.Fatal(err)
	}
	return listener
}

// Line returns a free address for a node to listen on, and the one at which the board relays to it.
func (b *Board) Line() (listen, public string) {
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
			go b.connect(conn, listen)
		}
	}()
	return listen, relay.Addr().String()
}

// Cut holds back all that goes to or from a node, as a dead link does. What was held arrives once the link is mended.
func (b *Board) Cut(listen, id string) (mend func()) {
	b.change(func() { b.cut[listen] = id })
	return func() { b.change(func() { delete(b.cut, listen) }) }
}

// Heard returns the first bytes that crossed the board.
func (b *Board) Heard() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Clone(b.heard.Bytes())
}

func (b *Board) connect(caller net.Conn, target string) {
	defer caller.Close()
	hello := make([]byte, 4096)
	size, _ := caller.Read(hello)
	hello = hello[:size]
	node, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer node.Close()
	// A node gives its id in the server name of its TLS hello.
	held := func() bool {
		for listen, id := range b.cut {
			if listen == target || bytes.Contains(hello, []byte("n"+id+"-")) {
				return true
			}
		}
		return false
	}
	go b.relay(caller, node, nil, held)
	b.relay(node, caller, hello, held)
}

func (b *Board) relay(to, from net.Conn, data []byte, held func() bool) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		b.mu.Lock()
		for held() && !b.closed {
			b.news.Wait()
		}
		b.heard.Write(data[:min(len(data), mostHeard-b.heard.Len())])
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
