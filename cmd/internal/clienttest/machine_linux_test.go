package clienttest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

var logHooks = flag.Bool("log-hooks", false, "log the working directory and arguments of each run of lockstep, and each hook's payload")

// machine is one person's computer: a fresh home with one client and one git repository, and a mock model.
type machine struct {
	t        *testing.T
	client   *client
	home     string
	project  string
	env      []string
	modelURL string

	mu    sync.Mutex
	chats []*chat
}

// newMachine returns a machine on which Lockstep is installed, but not yet set up.
func newMachine(t *testing.T, c *client) *machine {
	if *installedClients == "" {
		t.Skip("`make clients` runs this test")
	}
	m := &machine{t: t, client: c}
	home, err := os.MkdirTemp("/home", c.name+"-")
	m.check(err)
	if !*keepFiles {
		// Copilot unpacks 200 MB into each home.
		t.Cleanup(func() { _ = os.RemoveAll(home) })
	}
	m.home = home
	m.project = filepath.Join(home, "shop")
	m.modelURL = mockmodel.StartForClients(t, m.answer)
	t.Cleanup(m.killProcesses)
	path := []string{filepath.Join(home, "bin"), programsFolder, filepath.Join(clientsFolder, "bin"), "/usr/local/bin", "/usr/bin", "/bin"}
	m.env = []string{"HOME=" + home, "PATH=" + strings.Join(path, ":"), "SHELL=/bin/bash", "LANG=C.UTF-8", "npm_config_update_notifier=false"}
	m.write(filepath.Join(home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
	// Some clients run commands in a login shell, which resets the PATH.
	m.write(filepath.Join(home, ".profile"), "PATH="+strings.Join(path, ":")+"\n")
	if *logHooks {
		m.logLockstepRuns()
	}
	m.createProject()
	c.configure(m)
	return m
}

// setUp returns a machine on which the person has run `lockstep init`, and has committed what it wrote.
func setUp(t *testing.T, c *client) *machine {
	m := newMachine(t, c)
	m.initLockstep()
	return m
}

func (m *machine) initLockstep() {
	m.t.Helper()
	m.run(m.project, "lockstep", "init", "--client", m.client.name, "--yes")
	m.commit()
	if m.client == codex {
		m.trustCodexHooks()
	}
}

// trustCodexHooks answers the dialog in which Codex asks whether to trust the project's hooks.
func (m *machine) trustCodexHooks() {
	m.t.Helper()
	term := m.newChat().openTerminal(m.project, []string{"codex", "--no-daemon"})
	term.waitFor("Hooks need review")
	term.choose("Trust all and continue")
	term.waitUntil("Codex to save its trust", func() bool {
		return strings.Contains(m.read(filepath.Join(m.home, ".codex", "config.toml")), "trusted_hash")
	})
	term.close()
}

// killProcesses ends all that the test started, including Codex's daemon, which leaves its process group. Only this
// machine's processes have its home, and /proc shows only the suite's own.
func (m *machine) killProcesses() {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environment, _ := os.ReadFile(file)
		if slices.Contains(strings.Split(string(environment), "\x00"), "HOME="+m.home) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
	}
}

// logLockstepRuns puts a script in front of lockstep on the PATH.
func (m *machine) logLockstepRuns() {
	log := filepath.Join(m.home, "runs.log")
	script := filepath.Join(m.home, "bin", "lockstep")
	m.write(script, fmt.Sprintf(`#!/bin/bash
[[ $1 == hook ]] && payload=$(cat) && exec <<<"$payload"
echo "$PWD (parent $PPID $(</proc/$PPID/comm)): lockstep $* $payload" >>%s
exec %s/lockstep "$@"
`, log, programsFolder))
	m.check(os.Chmod(script, 0o755))
	m.t.Cleanup(func() { m.t.Log(m.read(log)) })
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(path, text string) {
	m.t.Helper()
	m.check(os.MkdirAll(filepath.Dir(path), 0o755))
	m.check(os.WriteFile(path, []byte(text), 0o644))
}

func (m *machine) read(path string) string {
	m.t.Helper()
	data, err := os.ReadFile(path)
	m.check(err)
	return string(data)
}

// command returns a command with the machine's environment, and nothing of this process's.
func (m *machine) command(dir string, arguments ...string) *exec.Cmd {
	// env finds the program on the machine's PATH.
	cmd := exec.Command("/usr/bin/env", arguments...)
	cmd.Dir = dir
	cmd.Env = append(slices.Clone(m.env), "PWD="+dir)
	return cmd
}

// try runs a command, and returns all that it printed and whether it succeeded.
func (m *machine) try(dir string, arguments ...string) (output string, ok bool) {
	data, err := m.command(dir, arguments...).CombinedOutput()
	return string(data), err == nil
}

// run runs a command that must succeed.
func (m *machine) run(dir string, arguments ...string) string {
	m.t.Helper()
	output, ok := m.try(dir, arguments...)
	if !ok {
		m.t.Fatalf("%q failed:\n%s", arguments, output)
	}
	return output
}

func (m *machine) commit() {
	m.t.Helper()
	m.run(m.project, "git", "add", "-A")
	m.run(m.project, "git", "commit", "--quiet", "--allow-empty", "-m", "Work")
}

// object is a JSON object.
type object = map[string]any

func toJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// contains fails the test unless text holds all the parts.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// lacks fails the test if text holds one of the parts.
func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}
