//go:build unix

package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// blockingCheck is a line of shell that runs until release is called, and exits with the status given to that.
const blockingCheck = `until [ -s "$OUTSIDE/release" ]; do sleep 0.05; done; echo the end; exit $(cat "$OUTSIDE/release")`

// startBlockedCheck starts a session, and completes its first activity, whose check keeps running. It returns the
// arguments of that call.
func (r repository) startBlockedCheck(activities ...string) (*agent, args) {
	r.t.Helper()
	r.workflow(activities...)
	a := r.serve("--max-wait", "100ms").start("work", nil)
	report := a.report(nil)
	a.ok("next_activity", report)
	return a.at("checking"), report
}

func (r repository) release(status string) { r.write(filepath.Join(r.outside, "release"), status) }

// releaseInBackground lets the check end while the agent makes no call, and waits until its result is in the
// record.
func (r repository) releaseInBackground(status string) {
	r.t.Helper()
	calls := len(r.record("latest", "tool.call"))
	r.release(status)
	waitUntil(r.t, "the check ends", func() bool { return len(r.record("latest", "tool.call")) > calls })
}

func TestALongChecksResultReachesTheAgentThroughAnyTool(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"next_activity", "get_activity"} {
		for _, when := range []string{"while it runs", "once it has ended"} {
			for want, activities := range map[string][]string{"completed": {checkedActivity}, "active tell": {checkedActivity, finalActivity}} {
				t.Run(tool+" "+when+" to "+want, func(t *testing.T) {
					r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
					a, again := r.startBlockedCheck(activities...)
					if tool == "get_activity" {
						again = args{"wait": true}
					}
					a.ok(tool, again)
					a.at("checking")
					if when == "while it runs" {
						r.release("0")
					} else {
						r.releaseInBackground("0")
					}
					tokens := len(a.tokens)
					waitUntil(t, "the agent hears", func() bool { return a.ok(tool, again).View.Status != "checking" })
					a.at(want)
					if len(a.tokens) != tokens+1 {
						t.Error("the move came with no token")
					}
					if want != "completed" {
						a.complete(nil)
					}
					a.wantCompleteTrace()
					r.wantRuns("test", 1)
				})
			}
		}
	}
}

func TestAFailureInTheBackgroundIsReportedOnceAndThenRunAgain(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"next_activity", "get_activity"} {
		r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
		a, report := r.startBlockedCheck(checkedActivity)
		r.releaseInBackground("1")
		if tool == "next_activity" {
			wantText(t, a.refused("CHECK_FAILED", tool, report).Content[0].Text, "the end")
		} else {
			wantText(t, a.ok(tool, args{"wait": true}).Content[0].Text, "CHECK_FAILED", "the end")
			a.at("active fix")
		}
		r.wantRuns("test", 1)
		r.release("0")
		waitUntil(t, "it passes", func() bool { return a.ok("next_activity", report).View.Status == "completed" })
		r.wantRuns("test", 2)
		a.wantCompleteTrace()
	}
}

func TestAFailureIsNotReportedOnceItsActivityIsOver(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
	a, report := r.startBlockedCheck("{id: fix, do: Fix it., checks: [test], on_error: tell}", finalActivity)
	r.releaseInBackground("1")
	report["error"] = args{"code": "STUCK", "message": "It takes too long."}
	a.ok("next_activity", report)
	if refused := a.ok("get_activity", nil).View.Refused; refused != nil {
		t.Errorf("the agent is told of %v", refused)
	}
}

func TestParallelChecksLeaveNoGapInTheTrace(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
	r.workflow("{id: all, parallel: ["+checkedActivity+", {id: more, do: More., checks: [test]}, {id: docs, do: Write.}]}", finalActivity)
	a := r.serve("--max-wait", "100ms").start("work", nil)
	for _, activity := range a.view.Activities {
		a.ok("next_activity", reportOf(activity, nil))
	}
	r.release("0")
	waitUntil(t, "both checks end", func() bool { return len(r.recordedChecks()) == 2 })
	a.ok("get_activity", args{"wait": true})
	a.at("active tell").complete(nil).wantCompleteTrace()
}

func TestCallingAgainIgnoresTheFilesOfARunningCheck(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "touch scratch; trap 'rm scratch' EXIT; "+blockingCheck))
	a, report := r.startBlockedCheck("{id: fix, do: Fix it., checks: [test], scope: read-only}")
	waitUntil(t, "the check writes its file", func() bool { _, err := os.Stat(r.path("scratch")); return err == nil })
	a.ok("next_activity", report)
	r.release("0")
	waitUntil(t, "it passes", func() bool { return a.ok("next_activity", report).View.Status == "completed" })
}

func TestAnEditDuringALongCheckMakesItRunAgain(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
	a, report := r.startBlockedCheck(checkedActivity)
	r.write("source.txt", "two")
	r.releaseInBackground("0")
	waitUntil(t, "it passes", func() bool { return a.ok("next_activity", report).View.Status == "completed" })
	r.wantRuns("test", 2)
	if checks := r.recordedChecks(); len(checks) != 1 || checks[0].Tree != r.shell("git add -A && git write-tree") {
		t.Errorf("the record has %+v", checks)
	}
}

func TestAWaitingCallReportsProgressAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", blockingCheck))
	a := r.begin(checkedActivity)
	var progress []string
	a.client.OnNotification = func(method string, params json.RawMessage) {
		progress = append(progress, method+string(params))
		if len(progress) > 1 {
			return
		}
		// The first call is still open, on this same connection.
		a.ok("get_workflow", nil)
		a.ok("get_activity", nil)
		a.at("checking")
		wantText(t, r.run("status", "latest"), "fix")
		r.release("0")
	}
	result := must(a.client.Request("tools/call", args{"name": "next_activity", "_meta": args{"progressToken": "p1"},
		"arguments": a.report(nil, args{"session_index": a.view.Session})}))
	wantText(t, string(result), `"status":"completed"`, "trace_token")
	wantText(t, strings.Join(progress, "\n"), "notifications/progress", `"p1"`, "Running the check test")
}

func TestACheckIsKilledOnceItIsNoLongerNeeded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(repository, *agent){
		"end_session":         func(_ repository, a *agent) { a.ok("end_session", args{"reason": "Enough."}) },
		"cancel":              func(r repository, _ *agent) { r.run("cancel", "latest") },
		"the client leaves":   func(_ repository, a *agent) { a.stop() },
		"the server is ended": func(r repository, a *agent) { r.check(a.process.Process.Signal(syscall.SIGTERM)) },
		"an error": func(_ repository, a *agent) {
			a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "It hangs."}}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The pipe ends when the last process that holds it does.
			r := newRepository(t).trustCommands(countedCommand("test", `exec 3> "$OUTSIDE/alive"; sleep 100 & echo >&3; wait`))
			r.check(syscall.Mkfifo(filepath.Join(r.outside, "alive"), 0o600))
			r.workflow("{id: fix, do: Fix it., checks: [test], on_error: tell}", finalActivity)
			a := r.serve("--max-wait", "100ms").start("work", nil)
			before := a.view
			a.ok("next_activity", a.report(nil))
			alive := must(os.Open(filepath.Join(r.outside, "alive")))
			defer alive.Close()
			must(alive.Read(make([]byte, 1)))

			a.view = before
			end(r, a)
			_ = alive.SetReadDeadline(time.Now().Add(20 * time.Second))
			if _, err := io.ReadAll(alive); err != nil {
				t.Errorf("the check still runs: %v", err)
			}
			if checks := r.recordedChecks(); len(checks) > 0 {
				t.Errorf("the record has %+v", checks)
			}
		})
	}
}
