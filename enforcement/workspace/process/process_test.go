//go:build unix

package process_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func command(argv ...string) process.Spec {
	return process.Spec{Command: config.Command{Argv: argv}}
}

func script(text string) process.Spec { return command("sh", "-c", text) }

func run(f workspacetest.Folder, c process.Spec) checkrun.Result {
	return workspacetest.Must(c.Run(f.Context(), f.Dir))
}

func TestOutcomes(t *testing.T) {
	f := workspacetest.NewFolder(t).Write("plain", "not executable")
	slow := command("sleep", "60")
	elsewhere := command("true")
	slow.Command.Timeout = 50 * time.Millisecond
	elsewhere.Command.Dir = "absent"
	for _, c := range []struct {
		check   process.Spec
		outcome checkrun.Outcome
		code    int
		reason  string
	}{
		{command("true"), checkrun.Exited, 0, ""},
		{script("exit 3"), checkrun.Exited, 3, ""},
		{command("no-such-program"), checkrun.Missing, -1, "not on the PATH"},
		{command("./plain"), checkrun.Missing, -1, "chmod +x"},
		{elsewhere, checkrun.Missing, -1, "absent"},
		{script("kill -9 $$"), checkrun.Killed, -1, "killed"},
		{slow, checkrun.TimedOut, -1, "50ms"},
	} {
		r := run(f, c.check)
		if r.Outcome != c.outcome || r.ExitCode != c.code || !strings.Contains(r.Reason, c.reason) || r.Passed() != (c.code == 0) || r.Failed() != (c.code > 0) {
			t.Errorf("%q: got %+v", c.check.Command.Argv, r)
		}
	}
}

func TestACommandsArgumentsEnvironmentAndInput(t *testing.T) {
	f := workspacetest.NewFolder(t).Write("web/bin/show", "#!/bin/sh\nprintf '%s|' \"$1\" \"$LS_TASK\" \"$MODE\" \"${LOCKSTEP_HOME-unset}\" \"${PWD##*/}\" \"$(cat)\"")
	f.OK(os.Chmod(f.Path("web/bin/show"), 0o755))
	t.Setenv("LOCKSTEP_HOME", "/secret")
	for _, program := range []string{"./bin/show", "show"} {
		c := command(program, "$(touch x); *")
		c.Command.Dir = "web"
		c.Command.Env = map[string]string{"MODE": "trusted", "PATH": "bin:" + os.Getenv("PATH")}
		c.Env = map[string]string{"LS_TASK": "`id`", "MODE": "agent"}
		if r := run(f, c); r.Tail != "$(touch x); *|`id`|trusted|unset|web||" {
			t.Errorf("got %+v", r)
		}
	}
}

func TestOutputIsCleanedButDigestedAsWritten(t *testing.T) {
	const written = "\x1b[1;31mFA\x1b[0mIL\r\n\x1b]8;;file\x1b\\link\x1b]8;;\a \x1b(B\xff\x00é\u009b\n50%\r100%\n"
	c := script("cat out; echo stderr >&2")
	c.Match = "^FAIL$"
	r := run(workspacetest.NewFolder(t).Write("out", written), c)
	if r.Tail != "FAIL\nlink \ufffdé\n50%\n100%\nstderr\n" || !r.Matched || r.Truncated ||
		r.OutputSHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(written+"stderr\n"))) {
		t.Errorf("got %+v", r)
	}
}

func TestLongOutput(t *testing.T) {
	filler := strings.Repeat("日本語", 20_000)
	f := workspacetest.NewFolder(t).Write("out", filler+"needle\nhere"+filler+"end")
	for pattern, want := range map[string]bool{`needle\s+here`: true, "end$": true, "absent": false, "": false} {
		c := command("cat", "out")
		c.Match = pattern
		r := run(f, c)
		if r.Matched != want || !r.Truncated || len(r.Tail) > checkrun.TailBytes || !utf8.ValidString(r.Tail) ||
			!strings.HasSuffix(filler+"end", r.Tail) || len(r.Tail) < checkrun.TailBytes-3 {
			t.Errorf("%q: matched %t, %d bytes of tail", pattern, r.Matched, len(r.Tail))
		}
	}
}

func BenchmarkCheckOutput(b *testing.B) {
	const size = 32 << 20
	c := script(fmt.Sprint("yes ok | head -c ", size))
	c.Match = "FAIL: Test\\w+"
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		if r := run(workspacetest.NewFolder(b), c); r.OutputBytes != size {
			b.Fatalf("%d bytes", r.OutputBytes)
		}
	}
}

// awaitPID waits until the command has written a process id to the file "pid", and returns it.
func awaitPID(f workspacetest.Folder) int {
	for range 3000 {
		text, _ := os.ReadFile(f.Path("pid"))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return pid
		}
		time.Sleep(10 * time.Millisecond)
	}
	panic("the command wrote no pid")
}

func wantGone(f workspacetest.Folder, pid int) {
	for range 500 {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z") {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	f.Errorf("process %d was left running", pid)
}

func TestNoProcessIsLeft(t *testing.T) {
	const child = "trap '' TERM; sleep 600 & echo $! >pid; "
	t.Run("after an exit", func(t *testing.T) {
		f := workspacetest.NewFolder(t)
		if r := run(f, script(child+"echo done")); !r.Passed() || r.Tail != "done\n" {
			t.Errorf("got %+v", r)
		}
		wantGone(f, awaitPID(f))
	})
	t.Run("in another process group", func(t *testing.T) {
		if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
			t.Skip("needs bash, on Linux or macOS")
		}
		f := workspacetest.NewFolder(t)
		run(f, command("bash", "-c", "set -m; "+child))
		wantGone(f, awaitPID(f))
	})
	t.Run("after a timeout", func(t *testing.T) {
		f := workspacetest.NewFolder(t)
		c := script(child + "wait")
		c.Command.Timeout = time.Second
		if r := run(f, c); r.Outcome != checkrun.TimedOut {
			t.Errorf("got %+v", r)
		}
		wantGone(f, awaitPID(f))
	})
	t.Run("after a cancel", func(t *testing.T) {
		f := workspacetest.NewFolder(t)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			awaitPID(f)
			cancel()
		}()
		if r := workspacetest.Must(script(child+"wait").Run(ctx, f.Dir)); r.Outcome != checkrun.Cancelled {
			t.Errorf("got %+v", r)
		}
		wantGone(f, awaitPID(f))
	})
}

func TestADaemonThatHoldsThePipeDoesNotHoldTheCheck(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	f := workspacetest.NewFolder(t)
	r := run(f, script("setsid sh -c 'echo $$ >pid; exec sleep 600' & until [ -s pid ]; do sleep 0.01; done; echo done"))
	f.OK(syscall.Kill(awaitPID(f), syscall.SIGKILL))
	if !r.Passed() || r.Tail != "done\n" {
		t.Errorf("got %+v", r)
	}
}

func TestMalformedChecksAreErrors(t *testing.T) {
	valid := command("true").Command
	for _, c := range []process.Spec{{}, {Command: valid, Match: "("}, {Command: valid, Env: map[string]string{"A": "\x00"}}} {
		if _, err := c.Run(t.Context(), t.TempDir()); err == nil {
			t.Errorf("%+v ran", c)
		}
	}
}
