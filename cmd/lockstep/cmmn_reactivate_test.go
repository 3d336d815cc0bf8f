//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// fixable is a case whose checked work can be done any number of times.
const fixable = `<planItem id="fix" definitionRef="work"><itemControl><repetitionRule/><requiredRule/><manualActivationRule/></itemControl></planItem>
<task id="work"><extensionElements><ls:check name="test"/><ls:scope allow="source.txt"/></extensionElements></task>`

func TestOnlyAPersonReactivatesACompletedCaseAndTheRecordShowsIt(t *testing.T) {
	r := newRepository(t).trustCommands(countedCommand("test", "true"))
	h := hookedClient{repository: r, hookClient: hookClients()[0]}
	model := r.caseModel(fixable)
	verify := func(code int) string {
		r.write("../record.json", r.run("export", "latest"))
		return r.exits(code, "verify", "-history", "../record.json", "-key", "../key.pem", "-model", model, "-config", configFile).stdout
	}
	a := r.serve().start("c", nil).choose("fix").complete(nil).choose("plan").at("completed")
	r.wantValidRecord(a)
	index := a.view.Session
	a.refused("SESSION_ENDED", "next_activity", args{"activity_id": "reactivate:plan"})
	wantText(t, h.runs("lockstep accept; lockstep reactivate "+index), "`lockstep reactivate` is the person's")
	r.wantExit(1, r.runWithInput("y\n", "reactivate", index), "at a terminal")
	wantText(t, r.run("sessions", "--open"), "No sessions")

	r.write("mine.txt", "the person's\n")
	r.wantExit(0, r.atTerminal("", "", "reactivate", index, "--set", "why=regressed"), "fix", "count as the person's")
	r.wantExit(1, r.atTerminal("", "", "reactivate", index), "active already")
	r.wantExit(1, r.atTerminal("", "", "close", index), "cancel it before")
	wantText(t, r.run("sessions", "--open"), index)
	wantText(t, h.stops(), "has a choice to make")
	wantText(t, verify(1), "reactivated, and not finished")
	wantText(t, pageText(r.run("report", index)), "Not finished", "The case was reactivated")
	wantText(t, r.run("prune", "--older-than", "0s", "--yes"), "deleted: 0.")

	a.kill()
	a = r.serve().resume(a).wantAvailableOnRefresh("fix plan").choose("fix")
	r.write("mine.txt", "the agent's\n")
	a.refused("SCOPE_VIOLATION", "next_activity", a.report(nil))
	r.write("mine.txt", "the person's\n")
	r.write("source.txt", "two\n")
	r.wantValidRecord(a.complete(nil).choose("plan").at("completed"))
	wantSilence(t, h.stops())
	r.commit()
	wantText(t, verify(0), "reactivate", "status was completed")
	wantText(t, pageText(r.run("report", index)), "Someone intervened with lockstep reactivate")

	r.wantExit(0, r.atTerminal("", "", "close", index), "completed, and closed permanently")
	r.wantExit(1, r.atTerminal("", "", "reactivate", index), "the case is closed")
	verify(0)
}

func TestACaseThatEndsAgainAtOnceKeepsNoCopyOfItsWorkspace(t *testing.T) {
	r := newRepository(t).trustCommands(countedCommand("test", "true"))
	r.caseModel(fixable + `<planItem id="m" definitionRef="enough"><entryCriterion sentryRef="again"/></planItem><milestone id="enough"/>
<sentry id="again"><planItemOnPart sourceRef="plan"><standardEvent>reactivate</standardEvent></planItemOnPart></sentry>
<sentry id="s"><planItemOnPart sourceRef="m"/></sentry><exitCriterion sentryRef="s"/>`)
	a := r.serve().start("c", nil)
	a.ok("end_session", args{"reason": "Enough."})
	r.wantExit(0, r.atTerminal("", "", "reactivate", "latest"), "terminated")
	if kept, _ := filepath.Glob(filepath.Join(r.home, "trees", "*")); len(kept) > 0 {
		t.Errorf("the home keeps %q", kept)
	}
}

func TestAReactivationThatACrashKeptOutOfTheIndexIsStillListed(t *testing.T) {
	r := newFolderWithoutGit(t)
	r.caseModel(`<planItem id="a" definitionRef="work"/><task id="work"/>`)
	a := r.serve().start("c", nil).complete(nil).at("completed")
	a.stop()
	index := filepath.Join(r.home, "index.jsonl")
	before := r.read(index)
	r.wantExit(0, r.atTerminal("", "", "reactivate", a.view.Session))
	r.write(index, before)
	base := strings.TrimSuffix(r.listen(), "/mcp")
	r.write(r.outside+"/token", r.token("auditor"))
	wantText(t, r.run("sessions", "--open", "--remote", base, "--token-file", r.outside+"/token"), a.view.Session)
}

func TestATimerOfAReactivatedCaseFiresAndItsSessionIsPrunedOnceItHasEnded(t *testing.T) {
	w := newWorkspace(t)
	w.caseModel(`<planItem id="a" definitionRef="work"/><task id="work"/><planItem id="t" definitionRef="late"/>
<timerEventListener id="late"><timerExpression>pause</timerExpression></timerEventListener>
<sentry id="s"><planItemOnPart sourceRef="t"/></sentry><exitCriterion sentryRef="s"/>`)
	a := w.serve().start("c", args{"pause": "PT1H"})
	a.ok("end_session", args{"reason": "Enough."})
	r := repository{testWorkspace: w}
	r.wantExit(0, r.atTerminal("", "", "reactivate", "latest", "--set", "pause=PT1S"))
	// Only the server can fire it: a look at the file takes no lock.
	for limit := time.Now().Add(time.Minute); !strings.Contains(w.read(w.sessionFile(a.view.Session, "history.jsonl")), "timer.fired"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("the timer did not fire")
		}
	}
	wantText(t, w.run("prune", "--older-than", "0s", "--yes"), "deleted: 1.")
	wantText(t, w.run("sessions"), "No sessions")
}

func TestAnAdminReactivatesARemoteCase(t *testing.T) {
	r, tm := newTeamRepository(t)
	r = r.trustCommands(countedCommand("test", "true"))
	r.caseModel(fixable)
	a := r.serve().start("c", nil).choose("fix")
	a.ok("end_session", args{"reason": "Enough."})
	index := a.view.Session
	r.wantExit(1, r.atTerminal("", "", "reactivate", index), "FORBIDDEN")
	r.wantExit(1, r.atTerminal("", "", "close", index), "FORBIDDEN")
	wantText(t, tm.teammate(t, tm.token("admin")).run("reactivate", index), "lockstep accept "+index)
	r.acceptEdits(index)
	a.wantAvailableOnRefresh("fix").choose("fix")
	wantText(t, hookedClient{repository: r, hookClient: hookClients()[0]}.stops(), "fix")
	r.write("source.txt", "two\n")
	a.choiceRefused("plan", "fix is active").complete(nil).choose("plan").at("completed")
}

func TestOnlyACaseIsReactivatedAndASimulatedOneToo(t *testing.T) {
	r := newFolderWithoutGit(t)
	r.begin("{id: edit, do: Edit.}").complete(nil)
	r.wantExit(1, r.atTerminal("", "", "reactivate", "latest"), "only a CMMN case")
	model := r.caseModel(`<planItem id="a" definitionRef="work"/><task id="work"/>`)
	r.wantExit(0, r.runWithInput("cancel enough\nreactivate\ncomplete a\nclose\n", "simulate", model), "completed")
}
