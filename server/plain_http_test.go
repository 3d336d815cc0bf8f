package server_test

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/lockstep/lockstep/server"
)

// networkListener makes a listener on loopback look like one on a network, whose clients are all at one address.
type networkListener struct {
	net.Listener
	client string
}

type networkConn struct {
	net.Conn
	client string
}

const serverIP = "192.0.2.1"

func tcpAddress(ip string) net.Addr { return &net.TCPAddr{IP: net.ParseIP(ip), Port: 8700} }

func (networkListener) Addr() net.Addr     { return tcpAddress(serverIP) }
func (networkConn) LocalAddr() net.Addr    { return tcpAddress(serverIP) }
func (c networkConn) RemoteAddr() net.Addr { return tcpAddress(c.client) }

func (l networkListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return networkConn{Conn: conn, client: l.client}, err
}

func TestPlainHTTPFromAnotherMachineIsRefusedUnlessTheOperatorAllowsIt(t *testing.T) {
	const otherIP, name, caller = "192.0.2.2", "lockstep.example", "/api/v1/caller"
	s := newTestServer(t)
	for description, c := range map[string]struct {
		options            server.HTTPOptions
		client, host, path string
		headers            []string
		status             int
	}{
		"the gateway":             {client: otherIP, host: name, path: caller, status: 403},
		"MCP":                     {client: otherIP, host: name, path: "/mcp", status: 403},
		"the sign-in page":        {client: otherIP, host: name, path: "/signin", status: 403},
		"a proxy without TLS":     {client: otherIP, host: name, path: caller, headers: []string{"X-Forwarded-Proto", "http"}, status: 403},
		"a health check":          {client: otherIP, host: name, path: "/readyz", status: 200},
		"this machine":            {client: serverIP, host: name, path: caller, status: 200},
		"loopback":                {client: "::1", host: name, path: caller, status: 200},
		"a container's port":      {client: otherIP, host: "127.0.0.1:8700", path: caller, status: 200},
		"a proxy with TLS":        {client: otherIP, host: name, path: caller, headers: []string{"X-Forwarded-Proto", "https"}, status: 200},
		"a standard proxy":        {client: otherIP, host: name, path: caller, headers: []string{"Forwarded", "for=192.0.2.3;proto=https"}, status: 200},
		"a proxy that is listed":  {options: server.HTTPOptions{Hosts: []string{name}}, client: otherIP, host: name, path: caller, status: 200},
		"a network that is known": {options: server.HTTPOptions{PlainHTTP: true}, client: otherIP, host: name, path: caller, status: 200},
	} {
		listener := must(server.Listen(":0", c.options))
		ctx, cancel := context.WithCancel(t.Context())
		served := make(chan error, 1)
		go func() {
			served <- server.New(s.service, "test").ServeOn(ctx, networkListener{Listener: listener, client: c.client}, c.options)
		}()
		request := s.admin.request(http.MethodGet, c.path, nil, c.headers...)
		request.URL.Host = listener.Addr().String()
		request.Host = c.host
		t.Log(description)
		got := s.do(request).want(c.status)
		if c.status == http.StatusForbidden {
			got.want(c.status, "--tls-cert", "--plain-http")
		}
		cancel()
		s.check(<-served)
	}
}
