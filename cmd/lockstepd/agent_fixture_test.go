package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// The tests of agents drive the built binary, through the real SDKs, against mocks on loopback.
// Each workspace allows those hosts alone.

// testTimeout only keeps a broken test from hanging.
const testTimeout = 2 * time.Minute

type (
	args    = wire.Args
	request = mockmodel.Request
	reply   = mockmodel.Reply
)

// calls returns a model's reply that calls tools. The arguments are pairs of a tool's name and its JSON arguments.
func calls(namesAndArguments ...string) (r reply) {
	for pair := range slices.Chunk(namesAndArguments, 2) {
		r.Calls = append(r.Calls, mockmodel.Call{Name: pair[0], Arguments: pair[1]})
	}
	return r
}

// agentFixture is a trusted workspace with its own home, a mock model provider, and a mock HTTP service (the
// ledger) for the agent's tools to call. It follows one session at a time.
type agentFixture struct {
	*testing.T
	top, dir string
	env      []string
	model    *mockmodel.Server
	ledger   *httptest.Server
	index    string

	mu       sync.Mutex
	script   func(request) reply
	onLedger func(*http.Request) string
	entries  []string // of the ledger: method, path and idempotency key

	client *wire.Client
	kill   func()
}

func newAgentFixture(t *testing.T, format string) *agentFixture {
	t.Parallel()
	f := &agentFixture{T: t, top: t.TempDir()}
	f.dir = filepath.Join(f.top, "work")
	f.model = mockmodel.Start(t, format, func(r request) reply {
		f.mu.Lock()
		script := f.script
		f.mu.Unlock()
		return script(r)
	})
	f.ledger = httptest.NewServer(http.HandlerFunc(f.serveLedger))
	t.Cleanup(f.ledger.Close)
	f.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OTEL_"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	f.env = append(f.env, "LOCKSTEP_HOME="+filepath.Join(f.top, "home"))
	if f.model.KeyVariable != "" {
		f.env = append(f.env, f.model.KeyVariable+"="+mockmodel.Key)
	}
	f.check(os.CopyFS(filepath.Join(f.dir, ".lockstep", "workflows"), os.DirFS("../../testdata/agents")))
	f.allow(f.model.Host, f.ledger.Listener.Addr().String())
	t.Cleanup(f.checkAfterTest)
	return f
}

func (f *agentFixture) serveLedger(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	f.mu.Lock()
	f.entries = append(f.entries, r.Method+" "+r.URL.Path+" "+r.Header.Get("Idempotency-Key"))
	answer := f.onLedger
	f.mu.Unlock()
	if answer == nil {
		answer = func(*http.Request) string { return "Shipped, and lost." }
	}
	_, _ = io.WriteString(w, answer(r))
}

// wantLedger checks the methods and paths that the ledger has been asked for.
func (f *agentFixture) wantLedger(want ...string) {
	f.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.EqualFunc(f.entries, want, strings.HasPrefix) {
		f.Errorf("the ledger got %q, want %q", f.entries, want)
	}
}

func (f *agentFixture) setModelScript(script func(request) reply) *agentFixture {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script = script
	return f
}

func (f *agentFixture) setModelReplies(replies ...reply) *agentFixture {
	return f.setModelScript(mockmodel.InOrder(replies...))
}

// setLedgerAnswer sets the body of the ledger's answers. The function may block.
func (f *agentFixture) setLedgerAnswer(answer func(*http.Request) string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onLedger = answer
}

func (f *agentFixture) get(path string) string { return fmt.Sprintf(`{"url": %q}`, f.ledger.URL+path) }

func (f *agentFixture) post() string {
	return fmt.Sprintf(`{"method": "POST", "url": %q, "body": {"amount": 5}}`, f.ledger.URL+"/refunds")
}

func (f *agentFixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write writes a file. If it belongs to a workflow, the person then trusts it.
func (f *agentFixture) write(name, text string) {
	f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644))
	if strings.HasPrefix(name, ".lockstep/workflows/") {
		f.mustRun("trust", "--yes")
	}
}

func (f *agentFixture) allow(hosts ...string) {
	f.write(".lockstep/config.yaml", fmt.Sprintf("network:\n  allow: [\"%s\"]\n", strings.Join(hosts, `", "`)))
	f.mustRun("trust", "--yes")
}

func (f *agentFixture) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir = f.dir
	cmd.Env = f.env
	return cmd
}

func (f *agentFixture) mustRun(arguments ...string) []byte {
	f.Helper()
	var stderr bytes.Buffer
	cmd := f.command(arguments...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || bytes.Contains(append(stderr.Bytes(), out...), []byte(mockmodel.Key)) {
		f.Fatalf("lockstepd %s: %v, want exit 0 and no key\n%s%s", strings.Join(arguments, " "), err, out, &stderr)
	}
	return out
}

// serve starts a server on stdio, whose log is kept for [agentFixture.checkAfterTest].
func (f *agentFixture) serve() *agentFixture {
	cmd := f.command("serve", "--min-delay", "0s")
	log, err := os.CreateTemp(f.top, "log")
	f.check(err)
	defer log.Close()
	in, err := cmd.StdinPipe()
	f.check(err)
	out, err := cmd.StdoutPipe()
	f.check(err)
	cmd.Stderr = log
	f.check(cmd.Start())
	f.client = wire.New(in, out)
	f.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	f.Cleanup(f.kill)
	_, err = f.client.Initialize(nil)
	f.check(err)
	return f
}

func (f *agentFixture) call(tool string, arguments args) view.View {
	f.Helper()
	all := args{"session_index": f.index}
	maps.Copy(all, arguments)
	result, err := f.client.Call(tool, all)
	f.check(err)
	if result.IsError {
		f.Fatalf("%s: %s", tool, result.Content[0].Text)
	}
	return result.View
}

// startDesk starts the help desk workflow of testdata/agents in that notation. The lines end the spec of its
// agent, the clerk.
func (f *agentFixture) startDesk(notation string, lines ...string) *agentFixture {
	f.Helper()
	f.clerk(lines...)
	if f.client == nil {
		f.serve()
	}
	f.index = f.call("start_session", args{"workflow_id": "desk-" + notation, "variables": args{"ledger": f.ledger.URL}}).Session
	return f
}

// clerk writes the spec of the help desk's agent, ending in these lines.
func (f *agentFixture) clerk(lines ...string) {
	f.write(".lockstep/workflows/agents/clerk.yaml", f.model.Spec(lines...))
}

// waitUntilSettled waits for a checkpoint, an incident or the end.
func (f *agentFixture) waitUntilSettled() view.View {
	f.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		view := f.call("get_activity", nil)
		if !slices.Contains([]string{"active", "waiting", "checking"}, string(view.Status)) {
			return view
		}
		if time.Since(began) > testTimeout {
			f.Fatalf("the session stays at %+v", view)
		}
	}
}

// reaches waits for a checkpoint whose message holds that text.
func (f *agentFixture) reaches(checkpoint, text string) *agentFixture {
	f.Helper()
	if view := f.waitUntilSettled(); view.Checkpoint == nil || view.Checkpoint.CheckpointID != checkpoint || !strings.Contains(view.Checkpoint.Message, text) {
		shown, _ := json.Marshal(view)
		f.Fatalf("want %s with %q, got %s", checkpoint, text, shown)
	}
	return f
}

func (f *agentFixture) answer(option, comment string) *agentFixture {
	f.Helper()
	f.call("respond_checkpoint", args{"checkpoint_handle": f.call("present_checkpoint", nil).Checkpoint.Handle, "option_id": option, "comment": comment})
	return f
}

func (f *agentFixture) await(what string, signal <-chan struct{}) {
	f.Helper()
	select {
	case <-signal:
	case <-time.After(testTimeout):
		f.Fatalf("timed out waiting for %s", what)
	}
}

// wantModelInput checks the tool results and notes in the model's last request: there must be one for each part,
// containing it.
func (f *agentFixture) wantModelInput(parts ...string) *agentFixture {
	f.Helper()
	requests := f.model.Requests()
	if got := requests[len(requests)-1].LatestInputs; !slices.EqualFunc(got, parts, strings.Contains) {
		f.Errorf("the model is told %.500q, want %q", got, parts)
	}
	return f
}

// wantModelRequests checks how many requests the model has had, and returns them.
func (f *agentFixture) wantModelRequests(times int) []request {
	f.Helper()
	requests := f.model.Requests()
	if len(requests) != times {
		f.Fatalf("the model was asked %d times, want %d", len(requests), times)
	}
	return requests
}

func (f *agentFixture) record(rowType string) []trace.StoredRow {
	f.Helper()
	export, err := trace.ParseExport(f.mustRun("export", f.index))
	f.check(err)
	return slices.DeleteFunc(export.Rows, func(row trace.StoredRow) bool { return row.Type != rowType })
}

// wantReplay checks the session's record, and that doing so calls nobody.
func (f *agentFixture) wantReplay() {
	f.Helper()
	history := filepath.Join(f.top, "history.json")
	before := len(f.model.Requests())
	f.check(os.WriteFile(history, f.mustRun("export", f.index), 0o600))
	f.mustRun("replay", "-history", history)
	if len(f.model.Requests()) != before {
		f.Error("the replay called the model")
	}
}

// checkAfterTest ends every test: the last session replays, and no file holds the key.
func (f *agentFixture) checkAfterTest() {
	if f.index != "" {
		f.wantReplay()
	}
	f.check(filepath.WalkDir(f.top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(mockmodel.Key)) {
			f.Errorf("%s holds the key", path)
		}
		return err
	}))
}

func forEach(t *testing.T, names []string, test func(t *testing.T, name string)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}
