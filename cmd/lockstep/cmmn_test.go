package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/query"
)

func (a *agent) choose(id string) *agent {
	a.t.Helper()
	a.ok("next_activity", args{"activity_id": id})
	return a
}

// wantAvailableOnRefresh calls get_activity, and checks the available ids, separated by spaces, in its JSON and
// its text.
func (a *agent) wantAvailableOnRefresh(want string) *agent {
	a.t.Helper()
	text := a.ok("get_activity", nil).Content[0].Text
	var got []string
	for _, item := range a.view.Available {
		got = append(got, item.ActivityID)
		wantText(a.t, text, "Available: "+item.ActivityID)
	}
	if strings.Join(got, " ") != want {
		a.t.Fatalf("available is %q, want %q", got, want)
	}
	return a
}

// choiceRefused chooses an item, and the call must be refused with those words.
func (a *agent) choiceRefused(id string, words ...string) *agent {
	a.t.Helper()
	wantText(a.t, a.refused("NOT_AVAILABLE", "next_activity", args{"activity_id": id}).Content[0].Text, words...)
	return a
}

// caseModel writes the case "c" into the folder of workflows. Its plan model is "plan".
func (w *testWorkspace) caseModel(items string) string {
	return w.write(filepath.Join(w.models, "c.cmmn"), `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:ls="urn:lockstep:model:1">`+
		`<case id="c"><casePlanModel id="plan">`+items+`</casePlanModel></case></definitions>`)
}

// wantValidRecord checks that an ended session's tokens are complete, and that its signed record replays.
func (w *testWorkspace) wantValidRecord(a *agent) {
	w.t.Helper()
	if !decode[query.Trace](w.t, a.ok("get_trace", args{"trace_tokens": a.tokens}).Structured).Complete {
		w.t.Error("the tokens are not whole")
	}
	w.run("replay", "-history", w.write("../record.json", w.run("export", a.view.Session)), "-key", w.write("../key.pem", w.run("key")))
}

func TestAMildIncidentHasNoRollbackAndEndsOnlyBySignOff(t *testing.T) {
	w := withExamples(t, "incident")
	a := w.serve("--strict").start("incident", nil).at("active triage").wantAvailableOnRefresh("")
	a.choiceRefused("rollback", `applicability rule only-severe does not hold: severity = "high"`).choiceRefused("mitigate", "sentry triaged", "complete of triage")
	a.refused("OUTPUT_INVALID", "next_activity", a.report(args{"severity": "grave"}))
	a.refused("INVALID_TRANSITION", "next_activity", a.report(args{"severity": "low"}, args{"activity_id": "rollback"}))
	a.complete(args{"severity": "low"}).at("active mitigate").wantAvailableOnRefresh("")
	a.choiceRefused("rollback", "only-severe").choiceRefused("sign-off", "sentry is-stable").choiceRefused("plan", "mitigate is active", "sign-off is required")
	a.refused("VARIABLE_PROTECTED", "next_activity", a.report(args{"severity": "high"}))
	a.complete(nil).at("checkpoint sign-off")
	a.refused("CHECKPOINT_ACTIVE", "next_activity", args{"activity_id": "plan"})
	a.answer("done").at("completed").refused("SESSION_ENDED", "next_activity", args{"activity_id": "rollback"})
	w.wantValidRecord(a)
	wantText(t, w.run("report", "latest"), `"mitigate" class="task visited"`, `"stable" class="milestone visited"`, `"rollback" class="task"`)
}

func TestASevereIncidentOffersARollbackAndSurvivesACrash(t *testing.T) {
	w := withExamples(t, "incident")
	a := w.serve("--strict").start("incident", nil).complete(args{"severity": "high"}).at("active mitigate").wantAvailableOnRefresh("rollback")
	wantText(t, w.run("report", "latest"), `"mitigate" class="task current"`, `"sign-off" class="humanTask"`)
	a.choose("rollback").at("active mitigate rollback").wantAvailableOnRefresh("").choiceRefused("rollback", "rollback is active already")
	a.kill()
	a = w.serve("--strict").resume(a)
	report := a.report(nil)
	a.ok("next_activity", report)
	a.warned("REPEATED_CALL", "next_activity", report)
	a.at("active rollback")
	if len(a.view.Pending) != 1 {
		t.Errorf("sign-off is not pending in %+v", a.view)
	}
	a.choiceRefused("plan", "sign-off is active").complete(nil).at("checkpoint sign-off").answer("done").at("completed")
	w.wantValidRecord(a)
	wantText(t, pageText(w.run("report", "latest")), "The agent chose Roll back")
}

func TestClaimsInACaseAreComparedWithItsSentries(t *testing.T) {
	w := newWorkspace(t)
	w.caseModel(`<planItem id="a" definitionRef="rate"/><planItem id="b" definitionRef="work"/>
<planItem id="both" definitionRef="work"><entryCriterion sentryRef="a-and-b"/></planItem>
<planItem id="risky" definitionRef="work"><entryCriterion sentryRef="a-if"/></planItem>
<planItem id="s" definitionRef="stage"><entryCriterion sentryRef="a-done"/></planItem>
<sentry id="a-and-b"><planItemOnPart sourceRef="a"/><planItemOnPart sourceRef="b"/></sentry>
<sentry id="a-if"><planItemOnPart sourceRef="a"/><ifPart><condition>risk > 1</condition></ifPart></sentry>
<sentry id="a-done"><planItemOnPart sourceRef="a"/></sentry>
<stage id="stage"><planItem id="first" definitionRef="work"/><planItem id="second" definitionRef="work"><entryCriterion sentryRef="first-done"/></planItem>
  <sentry id="first-done"><planItemOnPart sourceRef="first"/></sentry></stage>
<task id="work"/><task id="rate"><extensionElements><ls:step id="look">Look.</ls:step><ls:output name="risk" type="number"/></extensionElements></task>`)
	a := w.serve()
	for _, c := range []struct {
		claims args
		want   string
	}{
		{args{"activity_id": "first"}, ""},
		{args{"activity_id": "both"}, ""}, // it waits for b too, as behind a join
		{args{"activity_id": "second"}, "INVALID_TRANSITION"},
		{args{"activity_id": "risky", "transition_condition": "risk > 1"}, "INVALID_TRANSITION CONDITION_FALSE"},
		{args{"transition_condition": "risk > 2"}, "CONDITION_MISMATCH"},
		{args{"step_manifest": nil}, "STEP_MISSING"},
		{args{"activity_manifest": []args{{"activity_id": "both", "outcome": "Done."}}}, "ACTIVITY_NOT_RUN"},
	} {
		a.warned(c.want, "next_activity", a.start("c", nil).report(args{"risk": 1}, c.claims))
	}
}

func TestAUserEventATimerAndACallMoveACaseOn(t *testing.T) {
	w := newWorkspace(t)
	w.process("repair", `<task id="patch"/>`)
	w.caseModel(`<planItem id="alarm" definitionRef="event"/><planItem id="soon" definitionRef="timer"/>
<planItem id="call" definitionRef="process"><itemControl><requiredRule/></itemControl><entryCriterion sentryRef="due"/></planItem>
<planItem id="extra" definitionRef="work"><itemControl><manualActivationRule/></itemControl></planItem>
<sentry id="due"><planItemOnPart sourceRef="soon"/></sentry>
<userEventListener id="event"/><processTask id="process" processRef="repair"/><task id="work"/>
<timerEventListener id="timer"><timerExpression>PT0.05S</timerExpression><planItemStartTrigger sourceRef="alarm"/></timerEventListener>`)
	a := w.serve().start("c", nil).wantAvailableOnRefresh("extra").choiceRefused("alarm", "is a listener").choiceRefused("plan", "call is required", "sentry due")
	wantText(t, a.view.Next, "next_activity", "send_event")
	a.choose("extra").complete(nil).at("waiting").ok("send_event", args{"name": "alarm"})
	a.ok("get_activity", args{"wait": true})
	a.at("active patch").complete(nil).at("completed")
	w.wantValidRecord(a)
}

func TestARetryOfAStartCompletesNothing(t *testing.T) {
	w := newWorkspace(t)
	const byHand = `<itemControl><manualActivationRule/></itemControl>`
	w.caseModel(`<planItem id="s" definitionRef="stage">` + byHand + `</planItem>
<stage id="stage"><planItem id="extra" definitionRef="work">` + byHand + `</planItem></stage><task id="work"/>`)
	w.process("nested", `<adHocSubProcess id="outer"><adHocSubProcess id="s"><task id="extra"/></adHocSubProcess></adHocSubProcess>`)
	for _, id := range []string{"c", "nested"} {
		a := w.serve().start(id, nil).choose("s")
		a.warned("REPEATED_CALL", "next_activity", args{"activity_id": "s"})
		a.kill()
		a2 := w.serve()
		a2.view = a.view
		a2.warned("REPEATED_CALL", "next_activity", args{"activity_id": "s"})
		wantText(t, a2.ok("get_activity", nil).Content[0].Text, "Available: extra")
		if text := a2.ok("next_activity", args{"activity_id": "s"}).Content[0].Text; strings.Contains(text, "Available: extra") {
			t.Errorf("%s: s was not completed: %s", id, text)
		}
	}
}

func TestAViewCountsTheItemsThatItHasNoRoomFor(t *testing.T) {
	w := newWorkspace(t)
	items := ""
	for i := range 130 {
		items += fmt.Sprintf(`<planItem id="t%d" definitionRef="work"><itemControl><manualActivationRule/><requiredRule/></itemControl></planItem>`, i)
	}
	w.caseModel(items + `<task id="work"/>`)
	a := w.serve().start("c", nil)
	wantText(t, a.ok("get_activity", nil).Content[0].Text, "30 more are available")
	if len(a.view.Available) != 100 || a.view.MoreAvailable != 30 {
		t.Errorf("%d are listed and %d counted", len(a.view.Available), a.view.MoreAvailable)
	}
	wantText(t, a.ok("get_workflow", nil).Content[0].Text, "t129")
	a.choose("t129").at("active t129")
}

func TestSentriesThatFeedEachOtherStopTheSessionWithAnIncident(t *testing.T) {
	w := newWorkspace(t)
	const again = `<itemControl><repetitionRule/></itemControl>`
	w.caseModel(`<planItem id="kick" definitionRef="work"/><task id="work"/><milestone id="m"/>
<planItem id="ping" definitionRef="m">` + again + `<entryCriterion sentryRef="kicked"/><entryCriterion sentryRef="ponged"/></planItem>
<planItem id="pong" definitionRef="m">` + again + `<entryCriterion sentryRef="pinged"/></planItem>
<sentry id="kicked"><planItemOnPart sourceRef="kick"/></sentry>
<sentry id="pinged"><planItemOnPart sourceRef="ping"/></sentry><sentry id="ponged"><planItemOnPart sourceRef="pong"/></sentry>`)
	a := w.serve().start("c", nil).complete(nil).at("incident")
	wantText(t, a.view.Incidents[0].Reason, "feed each other", "ping, pong")
	a.ok("end_session", args{"reason": "The model loops."})
	a.at("terminated")
}

func TestTheCorpusOfCasesThroughTheCommands(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), filepath.Join(root, "../shared/corpora")), "cmmn", "*", "*.cmmn"))
	if len(files) == 0 {
		t.Skip("no CMMN corpus; set LOCKSTEP_CORPORA")
	}
	w := newWorkspace(t)
	loaded := 0
	ended := 0
	for _, file := range files {
		if checked := w.runWithInput("", "validate", file); checked.code != 0 {
			if checked.code != 1 || !strings.Contains(checked.stdout, ": error: ") {
				t.Errorf("%s is refused without a cause: %+v", file, checked)
			}
			continue
		}
		history := filepath.Base(file) + ".json"
		loaded++
		if w.runWithInput("", "simulate", file, "--auto", "--out", history).code == 0 {
			ended++
		}
		w.run("replay", "-history", history)
	}
	t.Logf("of %d files, %d load and replay, and %d run to an end", len(files), loaded, ended)
	if loaded*10 < len(files)*9 {
		t.Error("too few load")
	}
}
