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
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
)

// The tests in this folder drive the built binary, as a client or a person would.

const configFile = ".lockstep/config.yaml"

var (
	binary   string
	root, _  = filepath.Abs("../..")
	examples = filepath.Join(root, "testdata", "examples")
)

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	folder, err := os.MkdirTemp("", "lockstep-test-")
	if err == nil {
		defer os.RemoveAll(folder)
		binary, err = build(folder, "lockstep", ".")
	}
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
	// The environment is the tests' own, so that all that they compiled is used again.
	if out, err := exec.Command("go", "build", "-race="+raceSetting(), "-ldflags=-s", "-o", path, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// raceSetting is "true" if the tests were built for the race detector. The binary then is too, and exits at the first race.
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

// world is a home, a workspace and a folder of workflows, all empty at first.
type world struct {
	t                 testing.TB
	home, dir, models string
	env               []string
	team              *team // set once the sessions are a team's server's
}

func newWorld(t testing.TB) *world {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	w := &world{t: t, home: filepath.Join(top, "home"), dir: filepath.Join(top, "my project"), models: filepath.Join(top, "workflows")}
	w.check(os.Mkdir(w.dir, 0o755))
	w.check(os.Mkdir(w.models, 0o755))
	w.joinTeamIfAsked()
	return w
}

// withExamples copies the examples into the world's folder of workflows.
func withExamples(t testing.TB, names ...string) *world {
	w := newWorld(t)
	for _, name := range names {
		w.check(os.CopyFS(filepath.Join(w.models, name), os.DirFS(filepath.Join(examples, name))))
	}
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write writes a file, by a path that is absolute or from the workspace, and returns its absolute path.
func (w *world) write(path, text string) string {
	w.t.Helper()
	path = w.path(path)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(withoutForks(func() error { return os.WriteFile(path, []byte(text), 0o644) }))
	return path
}

// withoutForks keeps another test's child from inheriting a file that is being written, which Linux would then refuse to run.
func withoutForks(write func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write()
}

func (w *world) read(path string) string {
	w.t.Helper()
	text, err := os.ReadFile(w.path(path))
	w.check(err)
	return string(text)
}

func (w *world) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.dir, path)
}

// edit replaces text in a file, which must hold it.
func (w *world) edit(path, old, replacement string) {
	w.t.Helper()
	text := w.read(path)
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s does not hold %q", path, old)
	}
	w.write(path, strings.ReplaceAll(text, old, replacement))
}

// process writes a BPMN process into the folder of workflows. Each chain, such as "start a b end", becomes flows.
func (w *world) process(id, elements string, chains ...string) string {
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

// stored is the path of a file in a session's folder.
func (w *world) stored(index string, names ...string) string {
	return filepath.Join(w.home, "sessions", index, filepath.Join(names...))
}

// command is the binary, in the workspace and on the world's home.
func (w *world) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(binary, arguments...)
	cmd.Dir, cmd.Env = w.dir, slices.Concat(os.Environ(), []string{"LOCKSTEP_HOME=" + w.home}, w.env)
	return cmd
}

type ran struct {
	stdout, stderr string
	code           int
}

func (w *world) feed(stdin string, arguments ...string) ran {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.command(arguments...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// exits runs a command that must end with that code.
func (w *world) exits(code int, arguments ...string) ran {
	w.t.Helper()
	r := w.feed("", arguments...)
	if r.code != code {
		w.t.Fatalf("lockstep %s: exit %d, want %d\n%s%s", strings.Join(arguments, " "), r.code, code, r.stdout, r.stderr)
	}
	return r
}

// run runs a command that must succeed, and returns what it printed.
func (w *world) run(arguments ...string) string {
	w.t.Helper()
	return w.exits(0, arguments...).stdout
}

// record returns a session's exported rows of a type.
func (w *world) record(index, rowType string) []trace.StoredRow {
	w.t.Helper()
	export := must(trace.ParseExport([]byte(w.run("export", index))))
	return slices.DeleteFunc(export.Rows, func(row trace.StoredRow) bool { return row.Type != rowType })
}

func decode[T any, Text ~string | ~[]byte](t testing.TB, text Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, []byte(text))
	}
	return value
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// agent makes calls, and keeps the last view and every trace token.
type agent struct {
	t      testing.TB
	send   func(tool string, arguments any) (*wire.Result, error)
	view   session.AgentView
	tokens []string

	// Of a server on stdio.
	client  *wire.Client
	process *exec.Cmd
	stop    func() // closes its input, and waits for it to exit
}

func (w *world) serveArguments(flags ...string) []string {
	if w.team != nil {
		return append([]string{"serve"}, flags...)
	}
	return append([]string{"serve", "--workflows", w.models, "--min-delay", "0s"}, flags...)
}

// serve starts a server on stdio, with no minimum delay unless a flag sets one.
func (w *world) serve(flags ...string) *agent {
	w.t.Helper()
	return w.connect(w.command(w.serveArguments(flags...)...), nil)
}

func (w *world) connect(cmd *exec.Cmd, capabilities args) *agent {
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

// resume takes over another agent's place in its session, without a call.
func (a *agent) resume(other *agent) *agent {
	a.view = other.view
	a.tokens = other.tokens
	return a
}

// call adds the session's index, unless the arguments have one or give it as nil.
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

// ok makes a call that must earn neither a refusal nor a warning.
func (a *agent) ok(tool string, arguments args) *wire.Result {
	a.t.Helper()
	return a.warned("", tool, arguments)
}

// warned makes a call that must go through with just these codes, separated by spaces: in _meta, the JSON and the text.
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

// report is an honest completion of the first open activity, with any further arguments laid over it.
func (a *agent) report(outputs args, more ...args) args {
	a.t.Helper()
	if len(a.view.Activities) == 0 {
		a.t.Fatalf("no activity is open in %+v", a.view)
	}
	return reportOf(a.view.Activities[0], outputs, more...)
}

func reportOf(activity session.ActivityView, outputs args, more ...args) args {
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

// at checks where the session stands: its status, then its checkpoint or else its activities, separated by spaces.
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

// The example "change", from its start up to each place.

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
