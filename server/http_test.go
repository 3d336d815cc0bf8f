package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/server/remoteapi"
)

// writeCertificate writes a new certificate for loopback, and returns the transport of a client that trusts it alone.
func writeCertificate(t *testing.T, certFile, keyFile string) *http.Transport {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	for file, block := range map[string]*pem.Block{certFile: {Type: "CERTIFICATE", Bytes: der}, keyFile: {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}} {
		if err := os.WriteFile(file+".new", pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(file+".new", file); err != nil {
			t.Fatal(err)
		}
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(must(x509.ParseCertificate(der)))
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true, ForceAttemptHTTP2: true}
}

func TestTLSIsServedAndARenewalNeedsNoRestart(t *testing.T) {
	folder := t.TempDir()
	httpOptions := server.HTTPOptions{CertFile: filepath.Join(folder, "cert.pem"), KeyFile: filepath.Join(folder, "key.pem")}
	first := writeCertificate(t, httpOptions.CertFile, httpOptions.KeyFile)
	s := newTestServerWith(t, httpOptions)
	s.auditor.do(s.auditor.request(http.MethodGet, "/healthz", nil)).want(400, "HTTPS")

	s.origin = strings.Replace(s.origin, "http:", "https:", 1)
	s.client.Transport = first
	r := s.agent.startAtCheckpoint("")
	s.auditor.follow(r).wantRows(r.rows())
	s.agent.mcp("tools/list", nil).want(200, "next_activity")
	if _, signedIn := s.auditor.signIn(); !strings.Contains(signedIn.header.Get("Set-Cookie"), "Secure") {
		t.Errorf("the cookie is %q", signedIn.header.Get("Set-Cookie"))
	}

	spare := filepath.Join(folder, "spare.pem")
	renewed := writeCertificate(t, httpOptions.CertFile, spare)
	s.auditor.api("GET /caller", nil).want(200) // half renewed
	s.check(os.Rename(spare, httpOptions.KeyFile))
	s.client.Transport = renewed
	s.auditor.api("GET /caller", nil).want(200)

	for wantText, bad := range map[string]server.HTTPOptions{"go together": {CertFile: httpOptions.CertFile}, "must be PEM": {CertFile: httpOptions.KeyFile, KeyFile: httpOptions.CertFile}} {
		if _, err := server.Listen(":0", bad); err == nil || !strings.Contains(err.Error(), wantText) {
			t.Errorf("%+v: %v", bad, err)
		}
	}
}

func TestOversizedHeadersAndRemoteCallsAreRefused(t *testing.T) {
	s := newTestServer(t)
	s.do(s.agent.request(http.MethodGet, "/healthz", nil, "X-Padding", strings.Repeat("x", 70<<10))).want(431)
	call := strings.NewReader(strings.Repeat(" ", 32<<20) + "{}")
	if got := s.do(s.agent.request(http.MethodPost, remoteapi.Prefix+"/call", call, "Content-Type", "application/json")); !strings.Contains(got.body, "at most 32 MiB") {
		t.Errorf("status %d: %s", got.status, got.body)
	}
}

func TestEachCallerHasTheirOwnRateLimit(t *testing.T) {
	const burst = 5
	s := newTestServerWith(t, server.HTTPOptions{RateLimit: 0.001})
	for caller, status := range map[testClient]int{s.agent: 200, s.auditor: 200, s.anonymous(): 401} {
		for range burst {
			caller.api("GET /caller", nil).want(status)
		}
		if got := caller.api("GET /caller", nil).want(429, "LIMIT_EXCEEDED", "retry_after_ms"); got.header.Get("Retry-After") == "" {
			t.Error("it does not say when to try again")
		}
		caller.open("/").want(429)
		caller.open("/healthz").want(200)
	}
	s.agent.mcp("tools/list", nil).want(200)
	_, guess := testClient{testServer: s, token: "lst_guess"}.signIn()
	guess.want(429)
}

func TestShuttingDownFinishesTheCallsThatHaveBegun(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	rows := s.auditor.follow(r)
	rows.wantRows(r.rows())

	// The server asks for the body once its handler runs, and gets it only when it is shutting down.
	body, sender := io.Pipe()
	begun := make(chan struct{})
	replied := make(chan reply, 1)
	stopped := make(chan error, 1)
	request := s.approver.request(http.MethodPost, gateway.Prefix+r.path("/checkpoints/confirm"), body, "Expect", "100-continue")
	s.client.Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
	go func() {
		defer close(replied)
		replied <- s.do(request.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(begun) }})))
	}()
	<-begun
	go func() { stopped <- s.stop() }()
	if event := rows.next(); len(event) > 0 {
		t.Errorf("the stream should close, for its client to connect again, and sent %v", event)
	}
	must(io.WriteString(sender, `{"option_id": "keep"}`))
	s.check(sender.Close())
	(<-replied).want(200, `"status":"completed"`)
	s.check(<-stopped)

	s.serve(server.HTTPOptions{})
	s.auditor.api("GET "+r.path(""), nil).want(200, `"status":"completed"`)
}
