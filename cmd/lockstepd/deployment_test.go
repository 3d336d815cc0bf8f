//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testport"
)

const maxWait = testassert.Timeout

// hostSetup prepares one kind of host for the conformance and fault suites.
type hostSetup struct {
	name string
	// prepare makes empty storage for a deployment whose servers have not started. It sets their flags, and the fields that say so.
	prepare func(d *deployment)
}

// hostSetups has local first, since the others are compared with it. Each team host adds itself in its own file.
var hostSetups = []hostSetup{{"local", func(d *deployment) {
	for _, n := range d.nodes {
		n.home = d.nodes[0].home
	}
}}}

// fault is a way to break a deployment. Its inject function returns another that undoes the damage.
type fault struct {
	name   string
	inject func() (undo func())
}

// deployment is three real servers on one host's storage, with a workspace that each of them trusts.
type deployment struct {
	*testing.T
	top, workspace, keyFile string
	nodes                   []*node
	tokens                  map[string]string // by role
	mockService             *mockService
	provider                *mockmodel.Server

	// operator, from prepare, returns the command line that has a command such as "token create" act on the running deployment.
	operator func(arguments ...string) []string
	// dump, from prepare, returns the content of the database, if there is one.
	dump func() string
	// faults, from prepare, are the host's own, beside servers that are killed and paused.
	faults []fault
	// outages, from prepare, each leave the first server running and unable to serve.
	outages []fault
}

// node is one server, which keeps its address and its home when it starts again.
type node struct {
	d             *deployment
	address, home string
	flags         []string // from prepare
	trusts        bool

	mu      sync.Mutex
	process *exec.Cmd
	mcpIDs  map[string]string // by token
}

func forEachHost(t *testing.T, test func(t *testing.T, row hostSetup)) {
	for _, row := range hostSetups {
		t.Run(row.name, func(t *testing.T) { test(t, row) })
	}
}

// newDeployment returns a deployment whose servers have not started. Its workspace may reach its own mocks, and
// nothing else.
func newDeployment(t *testing.T, row hostSetup) *deployment {
	d := &deployment{T: t, top: t.TempDir(), tokens: map[string]string{}, operator: func(arguments ...string) []string { return arguments }}
	d.workspace = filepath.Join(d.top, "work")
	d.keyFile = filepath.Join(d.top, "key")
	d.check(os.CopyFS(d.model("."), os.DirFS("testdata/hosts")))
	for _, example := range []string{"change", "incident"} {
		d.check(os.CopyFS(d.model(example), os.DirFS("../../testdata/examples/"+example)))
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	d.write(d.keyFile, hex.EncodeToString(key)+"\n")
	for i := range 3 {
		d.nodes = append(d.nodes, &node{d: d, address: freeAddress(t), home: filepath.Join(d.top, fmt.Sprint("home", i))})
	}
	row.prepare(d)
	d.mockService = newMockService(t)
	d.provider = mockmodel.Start(t, mockmodel.OpenAI, d.clerk)
	d.write(d.model("../config.yaml"), fmt.Sprintf("network:\n  allow: [%q, %q]\n", d.mockService.host, d.provider.Host))
	t.Cleanup(d.end)
	return d
}

// deploy starts the servers at once, and makes a token of each role.
func deploy(t *testing.T, row hostSetup) *deployment {
	d := newDeployment(t, row)
	d.start()
	for _, role := range []string{"agent", "approver", "admin"} {
		d.tokens[role] = strings.TrimSpace(d.operate("token", "create", "--role", role, "--name", role))
	}
	return d
}

func (d *deployment) start() {
	for _, n := range d.nodes {
		if !n.trusts {
			n.exits(0, "trust", "--yes")
			n.trusts = true
		}
	}
	for _, n := range d.nodes {
		n.start()
	}
	d.awaitReady()
}

// restart stops one server cleanly, kills the others, and starts them all.
func (d *deployment) restart() {
	d.nodes[0].stop()
	for _, n := range d.nodes[1:] {
		n.kill()
	}
	d.start()
}

func (d *deployment) awaitReady() {
	d.Helper()
	for _, n := range d.nodes {
		testassert.Eventually(d, n.address+" to be ready", func() bool { return n.readiness() == http.StatusOK })
	}
}

func (d *deployment) end() {
	for _, n := range d.nodes {
		n.kill()
		if log, _ := os.ReadFile(n.logFile()); d.Failed() || bytes.Contains(log, []byte("panic")) {
			d.Errorf("the log of %s ends:\n%s", n.address, log[max(0, len(log)-4000):])
		}
	}
}

func (d *deployment) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *deployment) model(name string) string {
	return filepath.Join(d.workspace, ".lockstep", "workflows", name)
}

func (d *deployment) write(path, text string) {
	d.Helper()
	d.check(os.MkdirAll(filepath.Dir(path), 0o755))
	d.check(os.WriteFile(path, []byte(text), 0o600))
}

// operate runs an operator's command, which must succeed.
func (d *deployment) operate(arguments ...string) string {
	d.Helper()
	return d.nodes[0].exits(0, d.operator(arguments...)...)
}

func freeAddress(t testing.TB) string { return testport.Address(t) }

func (n *node) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir = n.d.workspace
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.home + "-user", "LOCKSTEP_HOME=" + n.home, "OPENAI_API_KEY=" + mockmodel.Key}
	return cmd
}

// exits returns what a command printed: on standard output if it was to succeed, and otherwise on standard error.
func (n *node) exits(code int, arguments ...string) string {
	n.d.Helper()
	var stdout, stderr strings.Builder
	cmd := n.command(arguments...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		n.d.Fatalf("lockstepd %s: %v, want exit %d\n%s%s", strings.Join(arguments, " "), err, code, &stdout, &stderr)
	}
	if code != 0 {
		return stderr.String()
	}
	return stdout.String()
}

func (n *node) logFile() string { return filepath.Join(n.d.top, n.address+".log") }

// start does not wait for the server to be ready.
func (n *node) start() {
	log, err := os.OpenFile(n.logFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	n.d.check(err)
	defer log.Close()
	cmd := n.command(slices.Concat([]string{"serve", "--http", n.address, "--min-delay", "0s", "--rate-limit", "0"}, n.flags)...)
	cmd.Stderr = log
	n.d.check(cmd.Start())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.process = cmd
	n.mcpIDs = map[string]string{}
}

func (n *node) signal(signal syscall.Signal) {
	if n.process != nil {
		_ = n.process.Process.Signal(signal)
	}
}

func (n *node) kill() { _ = n.end(syscall.SIGKILL) }

// stop asks the server to close, which it must do cleanly.
func (n *node) stop() { n.d.check(n.end(syscall.SIGTERM)) }

func (n *node) end(signal syscall.Signal) (err error) {
	n.signal(signal)
	if n.process != nil {
		err = n.process.Wait()
	}
	n.process = nil
	return err
}

// readiness is the status of /readyz, or 0.
func (n *node) readiness() int {
	response, _ := n.send(http.MethodGet, "/readyz", "", nil)
	return response.status
}
