//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session/view"
)

// statusOf reads a session's status as a person would.
func (r repository) statusOf(a *agent) view.Status {
	r.t.Helper()
	return decode[view.View](r.t, r.run("status", a.view.Session, "--json")).Status
}

func (r repository) wantToReach(a *agent, want view.Status) {
	r.t.Helper()
	var got view.Status
	testassert.Eventually(r.t, "the session to stop waiting", func() bool {
		got = r.statusOf(a)
		return got != view.Waiting
	})
	if got != want {
		r.t.Fatalf("the session is %s, want %s", got, want)
	}
}

// editsAfterTheCheck runs a session whose second activity writes source.txt, which the first one's test has seen.
// The workflow goes on with the last activities.
func editsAfterTheCheck(t *testing.T, text string, last ...string) (repository, *agent) {
	r := newLintedRepository(t, append([]string{checkedActivity, "{id: polish, do: Polish.}"}, last...)...)
	a := r.fixes()
	r.write("source.txt", text)
	return r, a
}

func TestATimerRunsStaleChecksBeforeItCompletesASession(t *testing.T) {
	t.Parallel()
	const pause = "{id: settle, wait: 100ms}"
	r, a := editsAfterTheCheck(t, "two, polished\n", pause)
	r.wantToReach(a.complete(nil), view.Completed)
	r.wantRuns("test", 2)
	r.exportLatest()
	r.wantFailing("")

	r, a = editsAfterTheCheck(t, "broken\n", pause)
	r.wantToReach(a.complete(nil), view.Terminated)
	wantText(t, r.run("export", "latest"), "checks no longer pass", "The check test")

	r, a = editsAfterTheCheck(t, "two\n", pause)
	r.wantToReach(a.complete(nil), view.Completed)
	r.wantRuns("test", 1)
}

func TestAConnectorRunsStaleChecksBeforeItCompletesASession(t *testing.T) {
	t.Parallel()
	r, a := editsAfterTheCheck(t, "broken\n", "{id: look, connector: 'fs:read', with: {path: source.txt}}")
	r.wantToReach(a.complete(nil), view.AtIncident)
	wantText(t, r.run("status", "latest"), "The check test")
	r.write("source.txt", "two again\n")
	r.wantExit(0, r.atTerminal("", "", "resolve", "latest"))
	r.wantToReach(a, view.Completed)
	r.exportLatest()
	r.wantFailing("")
}

func TestAnEventOrAnAnswerRunsStaleChecksBeforeItCompletesASession(t *testing.T) {
	t.Parallel()
	r, a := editsAfterTheCheck(t, "broken\n", "{id: hear, wait_for: merged}")
	a.complete(nil).refused("CHECK_FAILED", "send_event", args{"name": "merged"})
	r.write("source.txt", "two again\n")
	a.ok("send_event", args{"name": "merged"})
	r.exportLatest()
	r.wantFailing("")

	r, a = editsAfterTheCheck(t, "broken\n", shipCheckpoint(""))
	a.complete(nil)
	r.wantExit(1, r.atTerminal("", "", "approve", "latest", "ship"), "CHECK_FAILED")
	// An edit to the config must not be a way around the checks.
	trusted := r.read(configFile)
	r.write(configFile, trusted+"# edited\n")
	r.wantExit(1, r.atTerminal("", "", "approve", "latest", "ship"), "UNTRUSTED")
	r.write(configFile, trusted)
	r.write("source.txt", "two again\n")
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "ship"))
	r.exportLatest()
	r.wantFailing("")
}

func TestACheckWhoseResultPassedMustStillPassAtTheEnd(t *testing.T) {
	t.Parallel()
	r := newLintedRepository(t, "{id: fix, do: Fix it., checks: [{name: test, result: green}]}", lintedActivity)
	a := r.fixes()
	r.write("source.txt", "broken\n")
	a.completionRefused("CHECK_FAILED", "The check test")
	r.write("source.txt", "two again\n")
	a.complete(nil).at("completed")
	r.exportLatest()
	r.wantFailing("")
}

func TestARemoteSessionRunsStaleChecksBeforeItIsLeftToTheServer(t *testing.T) {
	t.Parallel()
	for _, last := range []string{shipCheckpoint(""), "{id: settle, wait: 100ms}"} {
		r := newRepository(t)
		tm := r.joinTeam()
		r.trustCommands(countedCommand("test", "grep -q two source.txt"))
		r.workflow(checkedActivity, "{id: polish, do: Polish.}", last)
		a := r.fixes()
		r.write("source.txt", "broken\n")
		a.completionRefused("CHECK_FAILED", "The check test")
		r.write("source.txt", "two again\n")
		a.complete(nil)
		if strings.Contains(last, "ask") {
			approver := repository{testWorkspace: tm.teammate(t, tm.token("approver"))}
			r.wantExit(0, approver.atTerminal("", "", "approve", a.view.Session, "ship"))
		}
		r.wantToReach(a, view.Completed)
		r.wantRuns("test", 3)
		r.exportLatest()
		r.run("verify", "-history", recordFile, "-key", r.write(r.outside+"/key.pem", r.run("key")), "-model", r.models+"/work.yaml")
	}
}

func TestCodeOutsideASubfolderWorkspaceCounts(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shell("mkdir app lib && echo two > lib/shared.txt && echo one > app/source.txt")
	r.dir = r.path("app")
	r.trustCommands(countedCommand("test", "grep -q two ../lib/shared.txt"))
	r.models = r.path(".lockstep/workflows")
	r.workflow(checkedActivity, "{id: polish, do: Polish.}")
	r.write(".lockstep/keys.pem", r.run("key"))
	r.commit()
	r.shell(`cp -R .lockstep "$OUTSIDE/base"`)

	a := r.fixes()
	r.write("../lib/shared.txt", "broken\n")
	a.completionRefused("CHECK_FAILED", "The check test")
	r.write("../lib/shared.txt", "two again\n")
	a.complete(nil).at("completed")
	r.exportLatest()
	r.write("../lib/.lockstep/records/other.json", "{}")
	r.wantFailing("")
	r.commit()
	r.wantFailing("", "--tree", "HEAD")

	r.write("../lib/shared.txt", "broken\n")
	wantText(t, r.wantFailing("tree"), "files outside it")
	r.wantFailing("", "--tree", "HEAD")
	r.commit()
	r.wantFailing("tree", "--tree", "HEAD")
}

func TestAPassIsNotReusedOnceAnIgnoredFileHasChanged(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "echo $$ > test.log && grep -q good dist/app"), countedCommand("lint", "echo $$ > lint.log"))
	r.shell("printf 'dist\\n*.log\\n__pycache__\\n' > .gitignore && mkdir dist __pycache__ && echo good > dist/app")
	a := r.begin("{id: a, do: Work., checks: [test]}", "{id: b, do: Work., checks: [test, lint]}", "{id: c, do: Build., checks: [test]}").complete(nil)
	r.write("__pycache__/app.pyc", "A cache does not count, and nor does what the checks write.")
	a.complete(nil)
	r.wantRuns("test", 1)
	r.wantRuns("lint", 1)
	r.write("dist/app", "broken")
	a.completionRefused("CHECK_FAILED", "The check test")
}

func TestAnExaminationIsNotReusedOnceAnIgnoredFileHasChanged(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "grep -q two source.txt && grep -q good .env"))
	r.shell("echo .env > .gitignore && echo good > .env")
	r.commit()
	a := r.begin("{id: a, do: Work., prove: change}", "{id: b, do: Work., prove: change}")
	r.write("source.txt", "two\n")
	a.complete(nil)
	r.write(".env", "broken")
	if reply := a.call("next_activity", a.report(nil)); !reply.IsError {
		t.Errorf("the session went on: %s", reply.Content[0].Text)
	}
}
