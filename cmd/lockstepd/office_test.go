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
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
)

// The tests of agents drive the built binary, through the real SDKs, against mocks on loopback.
// Each workspace allows those hosts alone.

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

type (
	args    = wire.Args
	request = mockmodel.Request
	reply   = mockmodel.Reply
)

func calls(namesAndArguments ...string) (r reply) {
	for pair := range slices.Chunk(namesAndArguments, 2) {
		r.Calls = append(r.Calls, mockmodel.Call{Name: pair[0], Arguments: pair[1]})
	}
	return r
}

// office is a trusted workspace with its home, a provider, a ledger, and at most one session at a time.
type office struct {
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

func newOffice(t *testing.T, format string) *office {
	t.Parallel()
	o := &office{T: t, top: t.TempDir()}
	o.dir = filepath.Join(o.top, "work")
	o.model = mockmodel.Start(t, format, func(r request) reply {
		o.mu.Lock()
		script := o.script
		o.mu.Unlock()
		return script(r)
	})
	o.ledger = httptest.NewServer(http.HandlerFunc(o.serveLedger))
	t.Cleanup(o.ledger.Close)
	o.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OTEL_"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	o.env = append(o.env, "LOCKSTEP_HOME="+filepath.Join(o.top, "home"))
	if o.model.KeyVariable != "" {
		o.env = append(o.env, o.model.KeyVariable+"="+mockmodel.Key)
	}
	o.check(os.CopyFS(filepath.Join(o.dir, ".lockstep", "workflows"), os.DirFS("../../testdata/agents")))
	o.allow(o.model.Host, o.ledger.Listener.Addr().String())
	t.Cleanup(o.audit)
	return o
}

func (o *office) serveLedger(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	o.mu.Lock()
	o.entries = append(o.entries, r.Method+" "+r.URL.Path+" "+r.Header.Get("Idempotency-Key"))
	answer := o.onLedger
	o.mu.Unlock()
	if answer == nil {
		answer = func(*http.Request) string { return "Shipped, and lost." }
	}
	_, _ = io.WriteString(w, answer(r))
}

// wantLedger checks the methods and paths that the ledger has been asked for.
func (o *office) wantLedger(want ...string) {
	o.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.EqualFunc(o.entries, want, strings.HasPrefix) {
		o.Errorf("the ledger got %q, want %q", o.entries, want)
	}
}

func (o *office) plays(script func(request) reply) *office {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.script = script
	return o
}

func (o *office) says(replies ...reply) *office { return o.plays(mockmodel.InOrder(replies...)) }

// ledgerAnswers sets the body of the ledger's answers. The function may block.
func (o *office) ledgerAnswers(answer func(*http.Request) string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onLedger = answer
}

func (o *office) get(path string) string { return fmt.Sprintf(`{"url": %q}`, o.ledger.URL+path) }

func (o *office) post() string {
	return fmt.Sprintf(`{"method": "POST", "url": %q, "body": {"amount": 5}}`, o.ledger.URL+"/refunds")
}

func (o *office) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *office) write(name, text string) {
	o.check(os.WriteFile(filepath.Join(o.dir, name), []byte(text), 0o644))
}

func (o *office) allow(hosts ...string) {
	o.write(".lockstep/config.yaml", fmt.Sprintf("network:\n  allow: [\"%s\"]\n", strings.Join(hosts, `", "`)))
	o.succeeds("trust", "--yes")
}

func (o *office) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir = o.dir
	cmd.Env = o.env
	return cmd
}

func (o *office) succeeds(arguments ...string) []byte {
	o.Helper()
	var stderr bytes.Buffer
	cmd := o.command(arguments...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || bytes.Contains(append(stderr.Bytes(), out...), []byte(mockmodel.Key)) {
		o.Fatalf("lockstepd %s: %v, want exit 0 and no key\n%s%s", strings.Join(arguments, " "), err, out, &stderr)
	}
	return out
}

// serve starts a server on stdio, whose log is kept for [office.audit].
func (o *office) serve() *office {
	cmd := o.command("serve", "--min-delay", "0s")
	log, err := os.CreateTemp(o.top, "log")
	o.check(err)
	defer log.Close()
	in, err := cmd.StdinPipe()
	o.check(err)
	out, err := cmd.StdoutPipe()
	o.check(err)
	cmd.Stderr = log
	o.check(cmd.Start())
	o.client, o.kill = wire.New(in, out), sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	o.Cleanup(o.kill)
	_, err = o.client.Initialize(nil)
	o.check(err)
	return o
}

func (o *office) call(tool string, arguments args) session.AgentView {
	o.Helper()
	all := args{"session_index": o.index}
	maps.Copy(all, arguments)
	result, err := o.client.Call(tool, all)
	o.check(err)
	if result.IsError {
		o.Fatalf("%s: %s", tool, result.Content[0].Text)
	}
	return result.View
}

// desk starts the help desk of a notation, with a clerk whose spec ends in these lines.
func (o *office) desk(notation string, lines ...string) *office {
	o.Helper()
	o.clerk(lines...)
	if o.client == nil {
		o.serve()
	}
	o.index = o.call("start_session", args{"workflow_id": "desk-" + notation, "variables": args{"ledger": o.ledger.URL}}).Session
	return o
}

func (o *office) clerk(lines ...string) {
	o.write(".lockstep/workflows/agents/clerk.yaml", o.model.Spec(lines...))
}

// settled waits for a checkpoint, an incident or the end.
func (o *office) settled() session.AgentView {
	o.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		view := o.call("get_activity", nil)
		if !slices.Contains([]string{"active", "waiting", "checking"}, string(view.Status)) {
			return view
		}
		if time.Since(began) > patience {
			o.Fatalf("the session stays at %+v", view)
		}
	}
}

// reaches waits for a checkpoint whose message holds that text.
func (o *office) reaches(checkpoint, text string) *office {
	o.Helper()
	if view := o.settled(); view.Checkpoint == nil || view.Checkpoint.CheckpointID != checkpoint || !strings.Contains(view.Checkpoint.Message, text) {
		shown, _ := json.Marshal(view)
		o.Fatalf("want %s with %q, got %s", checkpoint, text, shown)
	}
	return o
}

func (o *office) answer(option, comment string) *office {
	o.Helper()
	o.call("respond_checkpoint", args{"checkpoint_handle": o.call("present_checkpoint", nil).Checkpoint.Handle, "option_id": option, "comment": comment})
	return o
}

func (o *office) await(what string, signal <-chan struct{}) {
	o.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		o.Fatalf("waited in vain for %s", what)
	}
}

// told checks that the model's last request has these results, or notes, in it.
func (o *office) told(parts ...string) *office {
	o.Helper()
	requests := o.model.Requests()
	if got := requests[len(requests)-1].Told; !slices.EqualFunc(got, parts, strings.Contains) {
		o.Errorf("the model is told %.500q, want %q", got, parts)
	}
	return o
}

func (o *office) asked(times int) []request {
	o.Helper()
	requests := o.model.Requests()
	if len(requests) != times {
		o.Fatalf("the model was asked %d times, want %d", len(requests), times)
	}
	return requests
}

func (o *office) record(rowType string) []trace.StoredRow {
	o.Helper()
	export, err := trace.ParseExport(o.succeeds("export", o.index))
	o.check(err)
	return slices.DeleteFunc(export.Rows, func(row trace.StoredRow) bool { return row.Type != rowType })
}

// replays checks the session's record, and that doing so calls nobody.
func (o *office) replays() {
	o.Helper()
	history := filepath.Join(o.top, "history.json")
	before := len(o.model.Requests())
	o.check(os.WriteFile(history, o.succeeds("export", o.index), 0o600))
	o.succeeds("replay", "-history", history)
	if len(o.model.Requests()) != before {
		o.Error("the replay called the model")
	}
}

// audit ends every test: the last session replays, and no file holds the key.
func (o *office) audit() {
	if o.index != "" {
		o.replays()
	}
	o.check(filepath.WalkDir(o.top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(mockmodel.Key)) {
			o.Errorf("%s holds the key", path)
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
