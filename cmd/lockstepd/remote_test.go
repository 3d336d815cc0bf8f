//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// laptop is a developer's machine: lockstep, with a home and a project that no server has.
type laptop struct {
	*testClient
	top, project, server string
	env                  []string
}

func (tc *testClient) laptop(server string) *laptop {
	l := &laptop{testClient: tc, top: tc.TempDir(), server: server}
	l.project = filepath.Join(l.top, "project")
	l.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.top, "LOCKSTEP_HOME=" + filepath.Join(l.top, "home"), "LOCKSTEP_TOKEN=" + tc.d.tokens["agent"]}
	// Only a process of the laptop's has its home in the environment.
	l.edit(".lockstep/config.yaml", `commands: {test: [sh, -c, 'echo >> "$HOME/runs"; grep -q fixed src/a.go']}`)
	l.edit("src/a.go", "broken")
	l.run("trust", "--yes")
	return l
}

func (l *laptop) edit(name, text string) { l.d.write(filepath.Join(l.project, name), text) }

func (l *laptop) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(lockstepBinary, arguments...)
	cmd.Dir = l.project
	cmd.Env = l.env
	return cmd
}

func (l *laptop) run(arguments ...string) []byte {
	l.Helper()
	var stderr strings.Builder
	cmd := l.command(arguments...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		l.Fatalf("lockstep %s: %v\n%s%s", strings.Join(arguments, " "), err, out, &stderr)
	}
	return out
}

func (l *laptop) ask(arguments ...string) []byte {
	l.Helper()
	return l.run(append(arguments, "--remote", l.server)...)
}

// serve starts the server that an agent would, and returns what makes a call that must get those codes.
func (l *laptop) serve() func(codes, tool string, arguments wire.Args) *wire.Result {
	cmd := l.command("serve", "--remote", l.server, "--max-wait", maxWait.String())
	in, err := cmd.StdinPipe()
	l.check(err)
	out, err := cmd.StdoutPipe()
	l.check(err)
	l.check(cmd.Start())
	l.Cleanup(func() {
		_ = in.Close()
		l.check(cmd.Wait())
	})
	client := wire.New(in, out)
	_, err = client.Initialize(nil)
	l.check(err)
	return func(codes, tool string, arguments wire.Args) *wire.Result {
		l.Helper()
		result, err := client.Call(tool, arguments)
		l.check(err)
		if codesIn(result) != codes {
			l.Fatalf("%s got %q, want %q: %v", tool, codesIn(result), codes, result.Content)
		}
		if result.View.Status != "" {
			l.view = result.View
		}
		return result
	}
}

// prove takes the workflow "proof" to its end, and holds the server's record to what happened here.
func (l *laptop) prove() {
	call := l.serve()
	call("", "start_session", wire.Args{"workflow_id": "proof"})
	index := l.view.Session
	done := l.report(nil, wire.Args{"session_index": index})
	call("CHECK_FAILED", "next_activity", done)
	l.edit("src/a.go", "fixed")
	l.edit("notes.txt", "out of scope")
	call("SCOPE_VIOLATION", "next_activity", done)
	l.wantText(l.askAtTerminal("accept", index), "notes.txt")
	call("", "next_activity", done)
	l.at("completed")
	if runs, _ := os.ReadFile(filepath.Join(l.top, "runs")); len(runs) != 2 {
		l.Errorf("the check ran %d times on the laptop, want 2", len(runs))
	}

	machine, err := os.Hostname()
	l.check(err)
	export, err := trace.ParseExport(l.ask("export", index))
	l.check(err)
	var checks []trace.Check
	for _, row := range export.Rows {
		if row.Type == engine.CheckResult {
			checks = append(checks, trace.CheckOf(row.Attrs))
		}
	}
	if len(checks) != 1 || !checks[0].Passed || checks[0].Machine != machine || checks[0].SubmittedBy != "agent" {
		l.Errorf("the record has the checks %+v", checks)
	}
	l.wantText(l.ask("sessions"), index)
	l.wantText(l.ask("status", "latest"), index, "completed")
	l.wantText(l.ask("report", index), "ran on "+machine+", submitted by agent")
	if own := l.run("sessions"); strings.Contains(string(own), index) {
		l.Errorf("the laptop's home has the session: %s", own)
	}
	call("", "start_session", wire.Args{"workflow_id": "proof"})
	l.wantText(l.ask("cancel", l.view.Session), l.view.Session)
	call("SESSION_ENDED", "next_activity", l.report(nil, wire.Args{"session_index": l.view.Session}))
	l.started = append(l.started, index)
}

// balancer is the address of a load balancer that gives each request to the next server.
func (tc *testClient) balancer() string {
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: tc.d.nodes[int(turn.Add(1))%len(tc.d.nodes)].address})
	}})
	tc.Cleanup(balancer.Close)
	return balancer.URL
}

func conformRemote(tc *testClient) {
	tc.publish("proof")
	tc.laptop(tc.balancer()).prove()
}

// conformReactivation takes a remote case to three ends. Its checks, its timer and the lists must each start again.
func conformReactivation(tc *testClient) {
	model, err := os.ReadFile(tc.d.model("reopen.cmmn"))
	tc.check(err)
	tc.api("admin", http.StatusCreated, "POST /models?name=reopen.cmmn", string(model))
	tc.api("admin", http.StatusOK, "POST /models/reopen/activate", wire.Args{"version": 1})
	l := tc.laptop("http://" + tc.next().address)
	call := l.serve()
	call("", "start_session", wire.Args{"workflow_id": "reopen", "variables": wire.Args{"pause": "PT1H"}})
	index := l.view.Session
	session := wire.Args{"session_index": index}
	route := "POST /sessions/" + index
	call("", "end_session", wire.Args{"session_index": index, "reason": "Enough."})
	tc.api("agent", http.StatusForbidden, route+"/reactivate", nil)
	tc.api("agent", http.StatusForbidden, route+"/close", nil)

	adminToken := filepath.Join(l.top, "admin")
	tc.d.write(adminToken, tc.d.tokens["admin"])
	l.ask("reactivate", index, "--token-file", adminToken)
	if !slices.Contains(tc.sessions("status=open"), index) {
		tc.Error("the reactivated session is not listed as open")
	}
	l.askAtTerminal("accept", index)
	call("", "get_activity", session)
	call("CHECK_FAILED", "next_activity", l.report(nil, session))
	l.edit("src/a.go", "fixed")
	call("", "next_activity", l.report(nil, session))
	tc.waitForEnd(index)

	tc.api("admin", http.StatusOK, route+"/reactivate", wire.Args{"variables": wire.Args{"pause": "PT1S"}})
	testassert.Eventually(tc, "the timer to end the case", func() bool { return slices.Contains(tc.sessions("status=terminated"), index) })
	l.ask("close", index, "--token-file", adminToken)
	tc.wantText(tc.api("admin", http.StatusConflict, route+"/reactivate", nil), "the case is closed")
	tc.started = append(tc.started, index)
}

func TestRemoteOverTLS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes a certificate authority from SSL_CERT_FILE")
	}
	t.Parallel()
	d := deploy(t, hostSetup{prepare: prepareOneNode})
	n := d.nodes[0]
	tc := d.newClient(t)
	tc.publish("proof")
	n.stop()

	lender := httptest.NewTLSServer(http.NotFoundHandler()) // of a certificate for loopback
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	d.check(err)
	certFile := filepath.Join(d.top, "cert.pem")
	keyFile := filepath.Join(d.top, "key.pem")
	d.write(certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	d.write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	n.flags = append(n.flags, "--tls-cert", certFile, "--tls-key", keyFile)
	n.start()
	l := tc.laptop("https://" + n.address)
	testassert.Eventually(d, "the server to be ready", func() bool {
		response, err := lender.Client().Get(l.server + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})

	for server, want := range map[string]string{l.server: "SSL_CERT_FILE", "http://" + n.address: "http or https"} {
		if said, err := l.command("sessions", "--remote", server).CombinedOutput(); err == nil || !strings.Contains(string(said), want) {
			t.Errorf("%s, with no trust in the certificate, gives %v: %s", server, err, said)
		}
	}
	l.env = append(l.env, "SSL_CERT_FILE="+certFile)
	l.prove()
}
