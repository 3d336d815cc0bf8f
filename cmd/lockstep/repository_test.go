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

	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/trace"
)

// repository is a test workspace with helpers for checks, shell commands and approvers. It is usually a git
// repository.
type repository struct {
	*testWorkspace
	// outside is a folder outside the workspace. Checks and shell commands know it as $OUTSIDE.
	outside string
}

func newFolderWithoutGit(t testing.TB) repository {
	w := newWorkspace(t)
	r := repository{w, filepath.Join(filepath.Dir(w.dir), "outside")}
	w.check(os.Mkdir(r.outside, 0o755))
	w.env = append(w.env, "OUTSIDE="+r.outside, "SSH_AUTH_SOCK=")
	w.env = append(w.env, isolatedGitEnv...)
	return r
}

// newRepository returns a git repository with one commit, which holds source.txt.
func newRepository(t testing.TB) repository {
	r := newFolderWithoutGit(t)
	r.shell("git init -qb main && echo one > source.txt && git add -A && git commit -qm first")
	return r
}

// shellCommand is a line for sh, in the workspace and with the binary on its PATH.
func (r repository) shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = r.command().Env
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

func (r repository) commit() {
	r.t.Helper()
	r.shell("git add -A && git commit -qm more")
}

// countedCommand returns a config's entry for a command that runs a line of shell. wantRuns checks how often it
// ran.
func countedCommand(name, line string) string {
	return fmt.Sprintf("  %s: %s\n", name, must(json.Marshal([]string{"sh", "-c", `echo >> "$OUTSIDE/` + name + `.runs"; ` + line})))
}

func (r repository) wantRuns(name string, want int) {
	r.t.Helper()
	if runs, _ := os.ReadFile(filepath.Join(r.outside, name+".runs")); len(runs) != want {
		r.t.Errorf("%s ran %d times, want %d", name, len(runs), want)
	}
}

// trustCommands writes a config that is "commands:" followed by these lines, and trusts it.
func (r repository) trustCommands(commands ...string) repository {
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

// completionRefused reports the first open activity as done. The call must be refused with that code and those
// words.
func (a *agent) completionRefused(code string, words ...string) *agent {
	a.t.Helper()
	wantText(a.t, a.refused(code, "next_activity", a.report(nil)).Content[0].Text, words...)
	return a
}

// wantCompleteTrace checks that the agent was given every token of its ended session.
func (a *agent) wantCompleteTrace() {
	a.t.Helper()
	if !decode[query.Trace](a.t, a.ok("get_trace", args{"trace_tokens": a.tokens}).Structured).Complete {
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
	file = r.write(filepath.Join(r.outside, name), string(pem.EncodeToMemory(block)))
	r.write(file+".pub", public)
	return file, "  " + name + ": " + public
}

// acceptEdits runs `lockstep accept` as a person would, and returns the screen.
func (w *testWorkspace) acceptEdits(index string) string {
	w.t.Helper()
	r := repository{testWorkspace: w}
	result := r.atTerminal("", "", "accept", index)
	r.wantExit(0, result)
	return result.stdout
}

// atTerminal runs a command on a pty, and types the answer once the prompt shows. It returns the screen as stdout.
func (r repository) atTerminal(prompt, answer string, arguments ...string) commandResult {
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
	return commandResult{stdout: screen.String(), code: cmd.ProcessState.ExitCode()}
}

func (r repository) wantExit(code int, got commandResult, words ...string) {
	r.t.Helper()
	if got.code != code {
		r.t.Fatalf("exit %d, want %d\n%s%s", got.code, code, got.stdout, got.stderr)
	}
	wantText(r.t, got.stdout+got.stderr, words...)
}

// waitUntil polls a condition that another process brings about, for at most a minute.
func waitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
