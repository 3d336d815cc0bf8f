//go:build unix

package main

import "testing"

func TestChecksScopesAndHooksHoldAnInvestigation(t *testing.T) {
	r := newRepository(t).trustCommands(countedCommand("test", "! test -e tests/cause.sh"))
	h := hookedClient{repository: r, hookClient: hookClients()[0]}
	a := r.serve("--strict").start("investigation", args{"problem": "It says one"}).at("active frame")
	wantText(t, h.edits("source.txt"), "outside the edit scope of frame")
	a.complete(args{"symptom": "One."}).at("active").wantAvailableOnRefresh("reproduce trace history ask test-hypothesis")
	wantText(t, h.stops(), "has a choice to make")
	wantText(t, h.compacts(), "Available: test-hypothesis")
	wantText(t, pageText(r.run("report", "latest")), "It stands at: Ask the person")
	a.choiceRefused("inquiry", "test-hypothesis is required").choiceRefused("pin", "cause-known").choiceRefused("report", "sentry concluded")

	// An edit between two activities counts against the second.
	r.write("source.txt", "two\n")
	confirmed := args{"hypothesis": "source.txt says so.", "observed": "It does.", "verdict": "confirmed"}
	a.choose("test-hypothesis").refused("SCOPE_VIOLATION", "next_activity", a.report(confirmed))
	r.write("source.txt", "one\n")
	a.complete(confirmed).wantAvailableOnRefresh("reproduce trace history ask pin inquiry").choose("pin")
	a.refused("CHECK_FAILED", "next_activity", a.report(args{"failure": "None."}))
	a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "No test can."}}))
	a.wantAvailableOnRefresh("reproduce trace history ask pin inquiry").choose("pin")
	wantSilence(t, h.edits("tests/cause.sh"))
	r.write("tests/cause.sh", "false\n")
	a.choiceRefused("inquiry", "pin is active").complete(args{"failure": "One, want two."}).choose("inquiry").at("active report")
	a.complete(args{"finding": "source.txt:1", "next_step": "Write two."}).at("completed")

	r.wantValidRecord(a)
	r.commit()
	wantText(t, r.run("verify", "-history", "../record.json", "-key", "../key.pem", "--workflow", "investigation", "-config", configFile), "test failed as it should")
	page := r.run("report", "latest")
	wantText(t, pageText(page), "test failed as it should", "test-hypothesis may not change: source.txt", "The agent chose Complete: The search; the report follows")
	wantText(t, page, `"pin" class="task visited"`, `"bisect" class="task"`, `"concluded" class="entryCriterion visited"`, `"abandoned" class="entryCriterion"`)
	// The workflow asked for the test that fails, so the agent is not sent back for it.
	wantSilence(t, h.stops())
}

func TestACaseIsNotCompletedByHandOverAnUncheckedEdit(t *testing.T) {
	r := newRepository(t).trustCommands(countedCommand("test", "true"))
	model := r.caseModel(`<planItem id="fix" definitionRef="work"><itemControl><repetitionRule/><requiredRule/><manualActivationRule/></itemControl></planItem>
<task id="work"><extensionElements><ls:check name="test"/></extensionElements></task>`)
	a := r.serve().start("c", nil).choose("fix").complete(nil)
	r.write("source.txt", "unchecked\n")
	wantText(t, a.refused("SCOPE_VIOLATION", "next_activity", args{"activity_id": "plan"}).Content[0].Text, "source.txt", "lockstep accept")
	r.wantValidRecord(a.choose("fix").complete(nil).choose("plan").at("completed"))
	r.commit()
	r.run("verify", "-history", "../record.json", "-key", "../key.pem", "-model", model, "-config", configFile)
}
