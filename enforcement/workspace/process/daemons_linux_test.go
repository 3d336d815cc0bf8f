package process_test

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

// daemon leaves the command's session, and writes its process id to the file "started".
const daemon = "setsid sh -c 'echo $$ >started; exec sleep 600' >/dev/null 2>&1"

// announce passes the daemon's process id on to awaitPID.
const announce = "until [ -s started ]; do sleep 0.01; done; cp started pid; "

func TestOnlyACommandThatIsKilledLosesItsDaemons(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	finished := workspacetest.NewFolder(t)
	run(finished, script(daemon+" & "+announce))
	survivor := awaitPID(finished)
	defer func() { finished.OK(syscall.Kill(survivor, syscall.SIGKILL)) }()

	for name, text := range map[string]string{
		"its parent has exited":           "(" + daemon + " &); " + announce + "sleep 600",
		"it has an empty environment":     "env -i " + daemon + " & " + announce + "sleep 600",
		"a signal from elsewhere ends it": "(" + daemon + " &); " + announce + "kill -9 $$",
	} {
		t.Run(name, func(t *testing.T) {
			f := workspacetest.NewFolder(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if strings.HasSuffix(text, "sleep 600") {
				go func() {
					awaitPID(f)
					cancel()
				}()
			}
			workspacetest.Must(script(text).Run(ctx, f.Dir))
			wantGone(f, awaitPID(f))
		})
	}
	if stat, err := os.ReadFile("/proc/" + strconv.Itoa(survivor) + "/stat"); err != nil || strings.Contains(string(stat), ") Z") {
		t.Error("the daemon of a command that exited was killed")
	}
}
