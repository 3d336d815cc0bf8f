//go:build unix

package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
)

// repository is a world whose workspace has a config, and mostly git too.
type repository struct {
	*world
	// side is a folder outside the workspace, which checks know as $SIDE.
	side string
}

func outsideGit(t testing.TB) repository {
	w := newWorld(t)
	r := repository{w, filepath.Join(filepath.Dir(w.dir), "side")}
	w.check(os.Mkdir(r.side, 0o755))
	w.env = append(w.env, "SIDE="+r.side, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "SSH_AUTH_SOCK=",
		"GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.com", "GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.com")
	return r
}

func newRepository(t testing.TB) repository {
	r := outsideGit(t)
	r.shell("git init -qb main && echo one > source.txt && git add -A && git commit -qm first")
	return r
}

// shellCommand is a line for sh, in the workspace and with the binary on its PATH.
func (r repository) shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = r.dir, r.command().Env
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	return cmd
}

func (r repository) shell(line string) string {
	r.t.Helper()
	out, err := r.shellCommand(line).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) commit() { r.t.Helper(); r.shell("git add -A && git commit -qm more") }

// counted is a command of the config that runs a shell line, and counts its runs.
func counted(name, line string) string {
	return fmt.Sprintf("  %s: %s\n", name, must(json.Marshal([]string{"sh", "-c", `echo >> "$SIDE/` + name + `.runs"; ` + line})))
}

func (r repository) wantRuns(name string, want int) {
	r.t.Helper()
	if runs, _ := os.ReadFile(filepath.Join(r.side, name+".runs")); len(runs) != want {
		r.t.Errorf("%s ran %d times, want %d", name, len(runs), want)
	}
}

// trusting writes the config's commands, and whatever follows them, and trusts it.
func (r repository) trusting(commands ...string) repository {
	r.t.Helper()
	r.write(configFile, "commands:\n"+strings.Join(commands, ""))
	r.run("trust", "--yes")
	return r
}

// workflow writes the workflow "work", with these activities in YAML.
func (r repository) workflow(activities ...string) {
	r.write(filepath.Join(r.models, "work.yaml"), "id: work\nactivities:\n  - "+strings.Join(activities, "\n  - ")+"\n")
}

// begin starts a server, and a session of a workflow with these activities.
func (r repository) begin(activities ...string) *agent {
	r.t.Helper()
	r.workflow(activities...)
	return r.serve().start("work", nil)
}

func (r repository) recordedChecks() (checks []trace.Check) {
	r.t.Helper()
	for _, row := range r.record("latest", "check.result") {
		checks = append(checks, trace.CheckOf(row.Attrs))
	}
	return checks
}

// turnedDown reports the first open activity as done, which must be refused with that code and those words.
func (a *agent) turnedDown(code string, words ...string) *agent {
	a.t.Helper()
	wantText(a.t, a.refused(code, "next_activity", a.report(nil)).Content[0].Text, words...)
	return a
}

// wantWholeTrace checks that the agent was given every token of its ended session.
func (a *agent) wantWholeTrace() {
	a.t.Helper()
	if !decode[session.Trace](a.t, a.ok("get_trace", args{"trace_tokens": a.tokens}).Structured).Complete {
		a.t.Error("the agent never got the last token")
	}
}

// sshKey writes a key pair, and returns the private key's file and the approver's line for a config.
func (r repository) sshKey(name, passphrase string) (file, line string) {
	private := ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
	block := must(ssh.MarshalPrivateKey(private, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase)))
	}
	public := string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public()))))
	file = r.write(filepath.Join(r.side, name), string(pem.EncodeToMemory(block)))
	r.write(file+".pub", public)
	return file, "  " + name + ": " + public
}

// atTerminal runs a command on a pty, and types the answer once the prompt shows. It returns the screen as stdout.
func (r repository) atTerminal(prompt, answer string, arguments ...string) ran {
	r.t.Helper()
	cmd := r.command(arguments...)
	terminal := must(pty.Start(cmd))
	defer terminal.Close()
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	var screen bytes.Buffer
	for prompt != "" && !strings.Contains(screen.String(), prompt) {
		if _, err := io.CopyN(&screen, terminal, 1); err != nil {
			r.t.Fatalf("it never asked %q:\n%s", prompt, &screen)
		}
	}
	if prompt != "" {
		must(terminal.WriteString(answer + "\n"))
	}
	_, _ = io.Copy(&screen, terminal) // ends with an error when the command does
	_ = cmd.Wait()
	return ran{stdout: screen.String(), code: cmd.ProcessState.ExitCode()}
}

func (r repository) wantExit(code int, got ran, words ...string) {
	r.t.Helper()
	if got.code != code {
		r.t.Fatalf("exit %d, want %d\n%s%s", got.code, code, got.stdout, got.stderr)
	}
	wantText(r.t, got.stdout+got.stderr, words...)
}

// soon waits for something that another process brings about.
func soon(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
