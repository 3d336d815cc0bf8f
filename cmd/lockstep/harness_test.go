package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// The tests in this folder drive the built binary, as a client or a person would.
//
// A test that only runs commands is a script in testdata/script; see script_test.go. A test that also needs an MCP
// client starts from a testWorkspace (this file) or a repository (repository_test.go), whose serve method returns
// an agent to make calls with.

const configFile = ".lockstep/config.yaml"

var (
	binary   string
	root, _  = filepath.Abs("../..")
	examples = filepath.Join(root, "testdata", "examples")
)

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	folder, err := os.MkdirTemp("", "lockstep-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(folder)
	binary, err = build(folder, "lockstep", ".")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func build(folder, name, pkg string) (string, error) {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(folder, name)
	// The build uses the tests' environment, so that it reuses the packages compiled for them.
	if out, err := exec.Command("go", "build", "-race="+raceSetting(), "-ldflags=-s", "-o", path, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// raceSetting returns "true" if the tests were built with the race detector. The binary is then built with it too,
// and exits at the first race.
func raceSetting() string {
	info, _ := debug.ReadBuildInfo()
	racing := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if racing {
		os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	}
	return strconv.FormatBool(racing)
}

type args = wire.Args

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testWorkspace is a temporary place to run the binary in: a Lockstep home, a workspace (dir) and a folder of
// workflows (models). All three start empty.
type testWorkspace struct {
	t                 testing.TB
	home, dir, models string
	env               []string
	team              *team // Set if the sessions are kept on a team's server.
}

func newWorkspace(t testing.TB) *testWorkspace {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	w := &testWorkspace{t: t, home: filepath.Join(top, "home"), dir: filepath.Join(top, "my project"), models: filepath.Join(top, "workflows")}
	w.check(os.Mkdir(w.dir, 0o755))
	w.check(os.Mkdir(w.models, 0o755))
	w.joinTeamIfListed()
	return w
}

// withExamples returns a test workspace with the named folders of testdata/examples among its workflows.
func withExamples(t testing.TB, names ...string) *testWorkspace {
	w := newWorkspace(t)
	for _, name := range names {
		w.check(os.CopyFS(filepath.Join(w.models, name), os.DirFS(filepath.Join(examples, name))))
	}
	return w
}

// check fails the test if err is not nil.
func (w *testWorkspace) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write writes a file, by a path that is absolute or from the workspace, and returns its absolute path.
func (w *testWorkspace) write(path, text string) string {
	w.t.Helper()
	path = w.path(path)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(withoutForks(func() error { return os.WriteFile(path, []byte(text), 0o644) }))
	return path
}

// withoutForks runs write while no process can be forked. Otherwise another test's child could inherit the open
// file, and Linux would then refuse to execute it.
func withoutForks(write func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write()
}

func (w *testWorkspace) read(path string) string {
	w.t.Helper()
	text, err := os.ReadFile(w.path(path))
	w.check(err)
	return string(text)
}

func (w *testWorkspace) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.dir, path)
}

// edit replaces text in a file, which must hold it.
func (w *testWorkspace) edit(path, old, replacement string) {
	w.t.Helper()
	text := w.read(path)
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s does not hold %q", path, old)
	}
	w.write(path, strings.ReplaceAll(text, old, replacement))
}

// process writes a BPMN process into the folder of workflows. Each chain, such as "start a b end", becomes flows.
func (w *testWorkspace) process(id, elements string, chains ...string) string {
	var flows strings.Builder
	for _, chain := range chains {
		ids := strings.Fields(chain)
		for i := range len(ids) - 1 {
			fmt.Fprintf(&flows, `<sequenceFlow id="%s-%s" sourceRef="%[1]s" targetRef="%[2]s"/>`, ids[i], ids[i+1])
		}
	}
	return w.write(filepath.Join(w.models, id+".bpmn"), fmt.Sprintf(
		`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1"><process id=%q>%s%s</process></definitions>`, id, elements, &flows))
}

// sessionFile returns the path of a file in a session's folder in the home.
func (w *testWorkspace) sessionFile(index string, names ...string) string {
	return filepath.Join(w.home, "sessions", index, filepath.Join(names...))
}

// command returns a command that runs the binary in the workspace, with its home.
func (w *testWorkspace) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir = w.dir
	env := []string{"LOCKSTEP_HOME=" + w.home, "CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "GEMINI_CLI_HOME=", "COPILOT_HOME=", "XDG_STATE_HOME="}
	// These commands use a person's own client settings, which must not be those of whoever runs the tests.
	if slices.Contains(arguments, "--client") || slices.Contains(arguments, "--remove") || slices.Contains(arguments, "doctor") {
		env = append(env, "HOME="+w.userDir(), "USERPROFILE="+w.userDir(), "AppData="+w.userDir(), "XDG_CONFIG_HOME=",
			"PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	cmd.Env = slices.Concat(os.Environ(), env, w.env)
	return cmd
}

// userDir is the home folder of the person who sets up clients.
func (w *testWorkspace) userDir() string { return filepath.Join(filepath.Dir(w.home), "user") }

// commandResult is what a finished command printed, and its exit code.
type commandResult struct {
	stdout, stderr string
	code           int
}

// runWithInput runs a command with that text on standard input, whatever its exit code.
func (w *testWorkspace) runWithInput(stdin string, arguments ...string) commandResult {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.command(arguments...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return commandResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// exits runs a command that must end with that code.
func (w *testWorkspace) exits(code int, arguments ...string) commandResult {
	w.t.Helper()
	r := w.runWithInput("", arguments...)
	if r.code != code {
		w.t.Fatalf("lockstep %s: exit %d, want %d\n%s%s", strings.Join(arguments, " "), r.code, code, r.stdout, r.stderr)
	}
	return r
}

// run runs a command that must succeed, and returns what it printed.
func (w *testWorkspace) run(arguments ...string) string {
	w.t.Helper()
	return w.exits(0, arguments...).stdout
}

// record returns a session's exported rows of a type.
func (w *testWorkspace) record(index, rowType string) []trace.StoredRow {
	w.t.Helper()
	export := must(trace.ParseExport([]byte(w.run("export", index))))
	return slices.DeleteFunc(export.Rows, func(row trace.StoredRow) bool { return row.Type != rowType })
}

// decode parses JSON, and fails the test if it cannot.
func decode[T any, Text ~string | ~[]byte](t testing.TB, text Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, []byte(text))
	}
	return value
}

// wantText checks that text contains each of the parts.
func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// agent is an MCP client that acts as a coding agent. It remembers the last view and every trace token.
type agent struct {
	t      testing.TB
	send   func(tool string, arguments any) (*wire.Result, error)
	view   view.View
	tokens []string

	// These fields are set only for a server on stdio.
	client  *wire.Client
	process *exec.Cmd
	stop    func() // closes its input, and waits for it to exit
}

func (w *testWorkspace) serveArguments(flags ...string) []string {
	// On a loaded machine a check can outlast the default wait. A later flag overrides this one.
	flags = append([]string{"--max-wait", "3m"}, flags...)
	if w.team != nil {
		return append([]string{"serve"}, flags...)
	}
	return append([]string{"serve", "--workflows", w.models, "--min-delay", "0s"}, flags...)
}

// serve starts a server on stdio, with no minimum delay unless a flag sets one.
func (w *testWorkspace) serve(flags ...string) *agent {
	w.t.Helper()
	return w.connect(w.command(w.serveArguments(flags...)...), nil)
}

// connect starts cmd as a server on stdio, and returns an agent that has completed the handshake.
func (w *testWorkspace) connect(cmd *exec.Cmd, capabilities args) *agent {
	w.t.Helper()
	in := must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	cmd.Stderr = os.Stderr
	w.check(cmd.Start())
	a := &agent{t: w.t, client: wire.New(in, out), process: cmd, stop: sync.OnceFunc(func() {
		_ = in.Close()
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait()
	})}
	w.t.Cleanup(a.stop)
	a.send = a.client.Call
	_, err := a.client.Initialize(capabilities)
	w.check(err)
	return a
}

func (a *agent) kill() {
	_ = a.process.Process.Kill()
	a.stop()
}

// resume makes this agent continue another's session, by copying its view and tokens. It makes no call.
func (a *agent) resume(other *agent) *agent {
	a.view = other.view
	a.tokens = other.tokens
	return a
}

// call calls a tool, whatever the outcome. It adds session_index to the arguments, unless they set it, even to
// nil.
func (a *agent) call(tool string, arguments args) *wire.Result {
	a.t.Helper()
	all := args{"session_index": a.view.Session}
	maps.Copy(all, arguments)
	result, err := a.send(tool, all)
	if err != nil {
		a.t.Fatalf("%s: %v", tool, err)
	}
	if result.View.Status != "" {
		a.view = result.View
	}
	if token := result.Meta.Token; token != "" && !slices.Contains(a.tokens, token) {
		a.tokens = append(a.tokens, token)
	}
	return result
}

func codesOf(warnings []trace.Warning) (codes []string) {
	for _, warning := range warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

// ok makes a call that must get neither a refusal nor a warning.
func (a *agent) ok(tool string, arguments args) *wire.Result {
	a.t.Helper()
	return a.warned("", tool, arguments)
}

// warned makes a call that must succeed with exactly these warnings, whose codes are separated by spaces. It
// checks _meta, the JSON and the text.
func (a *agent) warned(codes, tool string, arguments args) *wire.Result {
	a.t.Helper()
	result := a.call(tool, arguments)
	status := "warning"
	if codes == "" {
		status = "valid"
	}
	validation := result.Meta.Validation
	if result.IsError || validation.Status != status || strings.Join(codesOf(validation.Warnings), " ") != codes || !slices.Equal(result.View.Warnings, validation.Warnings) {
		a.t.Fatalf("%s: want the warnings %q, got %+v\n%s", tool, codes, validation, result.Content[0].Text)
	}
	wantText(a.t, result.Content[0].Text, strings.Fields(codes)...)
	return result
}

// refused makes a call that must be refused under that code.
func (a *agent) refused(code, tool string, arguments args) *wire.Result {
	a.t.Helper()
	result := a.call(tool, arguments)
	if !result.IsError || result.Meta.Error.Code != code || result.Meta.Validation.Status != "error" || !strings.HasPrefix(result.Content[0].Text, code+": ") {
		a.t.Fatalf("%s: want %s, got:\n%s", tool, code, result.Content[0].Text)
	}
	return result
}

func (a *agent) start(workflow string, variables args) *agent {
	a.t.Helper()
	a.tokens = nil
	a.ok("start_session", args{"workflow_id": workflow, "variables": variables})
	return a
}

// report returns the arguments of next_activity that honestly complete the first open activity. Entries of more
// are added to them, or replace them.
func (a *agent) report(outputs args, more ...args) args {
	a.t.Helper()
	if len(a.view.Activities) == 0 {
		a.t.Fatalf("no activity is open in %+v", a.view)
	}
	return reportOf(a.view.Activities[0], outputs, more...)
}

func reportOf(activity view.Activity, outputs args, more ...args) args {
	var steps []args
	for _, step := range activity.Steps {
		steps = append(steps, args{"step_id": step.ID, "output": "Done."})
	}
	report := args{"activity_handle": activity.Handle, "outputs": outputs, "step_manifest": steps}
	for _, extra := range more {
		maps.Copy(report, extra)
	}
	return report
}

func (a *agent) complete(outputs args) *agent {
	a.t.Helper()
	a.ok("next_activity", a.report(outputs))
	return a
}

// present presents the checkpoint, and returns the arguments that answer it with that option.
func (a *agent) present(option string) args {
	a.t.Helper()
	a.ok("present_checkpoint", nil)
	return args{"checkpoint_handle": a.view.Checkpoint.Handle, "option_id": option}
}

func (a *agent) answer(option string) *agent {
	a.t.Helper()
	a.ok("respond_checkpoint", a.present(option))
	return a
}

// at checks the session's state. want is its status, followed by its checkpoint or else its activities, separated
// by spaces.
func (a *agent) at(want string) *agent {
	a.t.Helper()
	got := []string{string(a.view.Status)}
	if a.view.Checkpoint != nil {
		got = append(got, a.view.Checkpoint.CheckpointID)
	} else {
		for _, activity := range a.view.Activities {
			got = append(got, activity.ActivityID)
		}
	}
	if strings.Join(got, " ") != want {
		a.t.Fatalf("the session is at %q, want %q", got, want)
	}
	return a
}

// The methods below start the example "change", and take it to one of its steps.

func (a *agent) toPlan() *agent {
	a.t.Helper()
	return a.start("change", args{"task": "Rename a flag"}).at("active plan")
}

func (a *agent) toApproval() *agent {
	a.t.Helper()
	return a.toPlan().complete(args{"summary": "One edit."}).at("checkpoint approve-plan")
}

func (a *agent) toImplement() *agent {
	a.t.Helper()
	return a.toApproval().answer("approve").at("active implement")
}

func (a *agent) toEnd() *agent {
	a.t.Helper()
	return a.toImplement().complete(args{"risk": "low"}).complete(nil).at("completed")
}

// isolatedGitEnv keeps git from reading the user's settings, and gives it an identity.
var isolatedGitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.com", "GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.com",
}
