//go:build unix

package dbos

import (
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
)

// relay puts a TCP proxy in front of the database. After failOver, existing connections neither respond nor close, and
// new ones work.
func (m *team) relay() (relayed string, failOver func()) {
	parsed, err := url.Parse(m.url)
	m.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	m.check(err)
	m.Cleanup(func() { _ = listener.Close() })
	var generation atomic.Int64
	pass := func(to, from net.Conn, createdIn int64) {
		defer to.Close()
		for data := make([]byte, 32<<10); ; {
			size, err := from.Read(data)
			if generation.Load() != createdIn {
				<-m.Context().Done()
				return
			}
			if _, unwritten := to.Write(data[:size]); err != nil || unwritten != nil {
				return
			}
		}
	}
	go func(database string) {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			if called, err := net.Dial("tcp", database); err == nil {
				go pass(called, caller, generation.Load())
				go pass(caller, called, generation.Load())
			}
		}
	}(parsed.Host)
	parsed.Host = listener.Addr().String()
	return parsed.String(), func() { generation.Add(1) }
}

func TestJobsGoOnAfterAFailoverThatClosesNoConnection(t *testing.T) {
	m := newTeam(t, testpostgres.Start(t))
	usual := queueTimeout
	t.Cleanup(func() { queueTimeout = usual })
	queueTimeout = 3 * time.Second
	relayed, failOver := m.relay()
	worker, err := m.open(relayed, key)
	m.check(err)
	worker.Work()
	direct := m.server()
	m.awaitCompletion(m.start(direct, "nap").Session)

	failOver()
	m.awaitCompletion(m.start(direct, "nap").Session)
	testassert.Eventually(m, "the server to be ready", func() bool { return worker.Ready(t.Context()) == nil })
}
