package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/workflows/engine"
)

func tasks(ids string) string {
	return `<task id="` + strings.Join(strings.Fields(ids), `"/><task id="`) + `"/>`
}

func timer(duration string) string {
	return "<timerEventDefinition><timeDuration>" + duration + "</timeDuration></timerEventDefinition>"
}

// labelled writes flows out of an element, each with its target's id in capitals as its label.
func labelled(from, targets string) (flows string) {
	for to := range strings.FieldsSeq(targets) {
		flows += fmt.Sprintf(`<sequenceFlow id="to-%s" name=%q sourceRef=%q targetRef=%[1]q/>`, to, strings.ToUpper(to), from)
	}
	return flows
}

func (w *testWorkspace) yaml(id, activities string) string {
	return w.write(filepath.Join(w.models, id+".yaml"), "id: "+id+"\nactivities:"+activities+"\n")
}

// wantReplay checks that a session's exported record replays, and that its signature is valid.
func (w *testWorkspace) wantReplay(index string) {
	w.t.Helper()
	w.run("replay", "-history", w.write("record.json", w.run("export", index)), "-key", w.write("key.pub", w.run("key")))
}

// wantAvailable checks the ids that the last view lists as available, separated by spaces.
func (a *agent) wantAvailable(want string) *agent {
	a.t.Helper()
	var got []string
	for _, item := range a.view.Available {
		got = append(got, item.ActivityID)
	}
	if strings.Join(got, " ") != want {
		a.t.Fatalf("%q is available, want %q", got, want)
	}
	return a
}

// wantInterrupted makes a call whose reply must name exactly these interrupted activities.
func (a *agent) wantInterrupted(want, tool string, arguments args) {
	a.t.Helper()
	result := a.ok(tool, arguments)
	if got := strings.Join(result.View.Interrupted, " "); got != want || strings.Contains(result.Content[0].Text, "stop working on: "+want) != (want != "") {
		a.t.Fatalf("%s tells of %q, want %q:\n%s", tool, got, want, result.Content[0].Text)
	}
}

func TestSendEventDeliversToTheWaitWithItsKey(t *testing.T) {
	w := newWorkspace(t)
	w.edit(w.process("orders", `<subProcess id="each"><multiInstanceLoopCharacteristics><extensionElements>
		<z:loopCharacteristics inputCollection="=orders" inputElement="order"/></extensionElements></multiInstanceLoopCharacteristics>
		<receiveTask id="payment" messageRef="m"/><task id="ship"><documentation>Ship {{order}} by {{carrier}}.</documentation>
		<extensionElements><ls:output name="parcel" type="string"/></extensionElements></task>
		<sequenceFlow id="f" sourceRef="payment" targetRef="ship"/></subProcess>
		<intermediateCatchEvent id="closing"><signalEventDefinition signalRef="s"/></intermediateCatchEvent>`, "each closing"),
		"><process", ` xmlns:z="http://camunda.org/schema/zeebe/1.0"><signal id="s" name="closed"/>
		<message id="m" name="paid"><extensionElements><z:subscription correlationKey="=order"/></extensionElements></message><process`)
	a := w.serve().start("orders", args{"orders": []string{"A1", "B2"}}).at("waiting")
	if awaited := a.view.Awaiting; len(awaited) != 2 || awaited[1].Name != "paid" || awaited[1].Correlation.Text() != "B2" {
		t.Fatalf("%+v", awaited)
	}
	wantText(t, a.refused("NOT_AVAILABLE", "send_event", args{"name": "payd"}).Content[0].Text, "Did you mean paid?")
	wantText(t, a.refused("NOT_AVAILABLE", "send_event", args{"name": "paid"}).Content[0].Text, "A1, B2", "correlation_key")
	a.refused("NOT_AVAILABLE", "send_event", args{"name": "closed"})
	a.refused("INVALID_ARGUMENT", "send_event", nil)
	a.refused("VARIABLE_PROTECTED", "send_event", args{"name": "paid", "variables": args{"order": "B2", "parcel": "forged"}})
	if a.ok("send_event", args{"name": "paid", "variables": args{"order": "B2", "carrier": "rail"}}).Meta.Token == "" {
		t.Error("the reply has no trace token")
	}
	wantText(t, a.at("active ship").view.Activities[0].Instructions, "Ship B2 by rail.")
	a.complete(args{"parcel": "1"}).at("waiting").ok("send_event", args{"name": "paid"})
	a.complete(args{"parcel": "2"}).ok("send_event", args{"name": "closed"})
	a.at("completed").refused("SESSION_ENDED", "send_event", args{"name": "closed"})
	messages := w.record(a.view.Session, engine.MessageReceived)
	signals := w.record(a.view.Session, engine.SignalReceived)
	if len(messages) != 2 || len(signals) != 1 {
		t.Errorf("%+v %+v", messages, signals)
	}
	w.wantReplay(a.view.Session)
}

func TestAWaitingCallReturnsWhenTheTimerFires(t *testing.T) {
	w := newWorkspace(t)
	w.process("pause", `<intermediateCatchEvent id="rest">`+timer("PT0.3S")+`</intermediateCatchEvent>`+tasks("after"), "rest after")
	a := w.serve().start("pause", nil).at("waiting")
	due := a.view.Awaiting[0].Due
	a.ok("get_activity", args{"wait": true})
	a.at("active after")
	if due.IsZero() || time.Now().Before(due) {
		t.Errorf("the timer fired before %v", due)
	}
	w.wantReplay(a.view.Session)
}

func TestTimersThatFellDueWithNoServerFireInOrderAtTheirOwnTimes(t *testing.T) {
	w := newWorkspace(t)
	w.process("deadline", tasks("work remind late")+`<boundaryEvent id="limit" attachedToRef="work">`+timer("PT0.5S")+`</boundaryEvent>
		<boundaryEvent id="tick" attachedToRef="work" cancelActivity="false"><timerEventDefinition><timeCycle>R/PT0.2S</timeCycle></timerEventDefinition></boundaryEvent>`,
		"tick remind", "limit late")
	a := w.serve().start("deadline", nil).at("active work")
	a.kill()
	report := a.report(nil)
	started := a.view.Awaiting[0].Due.Add(-200 * time.Millisecond)
	time.Sleep(time.Until(started.Add(700 * time.Millisecond)))

	a = w.serve().resume(a)
	a.refused("ACTIVITY_INTERRUPTED", "next_activity", report)
	a.wantInterrupted("work", "get_activity", nil)
	a.at("active remind remind late").wantInterrupted("", "get_activity", nil)
	var fired []string
	for _, row := range w.record(a.view.Session, engine.TimerFired) {
		fired = append(fired, fmt.Sprint(row.ElementID, " ", row.Time.Sub(started)))
	}
	if want := []string{"tick 200ms", "tick 400ms", "limit 500ms"}; !slices.Equal(fired, want) {
		t.Errorf("%q", fired)
	}
	w.wantReplay(a.complete(nil).complete(nil).complete(nil).at("completed").view.Session)
}

func TestEachAgentIsToldOfAnInterruptionOnItsNextCall(t *testing.T) {
	w := newWorkspace(t)
	w.write(filepath.Join(w.models, "resources", "guide.md"), "Read me.")
	w.process("recall", tasks("build tidy")+`<boundaryEvent id="stop" attachedToRef="build"><messageEventDefinition/></boundaryEvent>`, "stop tidy")
	a := w.serve().start("recall", nil)
	report := a.report(nil, args{"agent_id": "builder"})
	for _, name := range []string{"builder", "reader"} {
		a.wantInterrupted("", "get_activity", args{"agent_id": name})
	}
	a.wantInterrupted("build", "send_event", args{"name": "stop", "agent_id": "lead"})
	a.stop()

	a = w.serve().resume(a)
	a.wantInterrupted("", "get_activity", args{"agent_id": "lead"})
	a.wantInterrupted("build", "get_resource", args{"resource_id": "guide", "agent_id": "reader"})
	a.refused("ACTIVITY_INTERRUPTED", "next_activity", report)
	a.wantInterrupted("build", "get_activity", args{"agent_id": "builder"})
	a.wantInterrupted("", "get_activity", args{"agent_id": "builder"})
	a.at("active tidy")
}

func TestAnInterruptionThatEndsTheSessionIsReportedToo(t *testing.T) {
	w := newWorkspace(t)
	w.process("race", tasks("fast slow")+`<endEvent id="end"><terminateEventDefinition/></endEvent>`, "fast end")
	a := w.serve().start("race", nil).at("active fast slow")
	slow := reportOf(a.view.Activities[1], nil)
	a.wantInterrupted("slow", "next_activity", a.report(nil))
	wantText(t, a.at("completed").refused("SESSION_ENDED", "next_activity", slow).Content[0].Text, "was interrupted")
}

func TestALabelledGatewayIsTheAgentsChoiceOrThePersons(t *testing.T) {
	w := newWorkspace(t)
	w.process("drawn", tasks("look ship refuse mail phone post file redo")+`<userTask id="review"/><exclusiveGateway id="stock"/><inclusiveGateway id="tell"/>
		<inclusiveGateway id="told"/><exclusiveGateway id="verdict"/>`+labelled("stock", "ship refuse")+labelled("tell", "mail phone post")+labelled("verdict", "file redo"),
		"look stock", "ship tell", "mail told", "phone told", "post told review verdict")
	a := w.serve("--strict").start("drawn", nil).complete(nil).at("active").wantAvailable("ship refuse")
	wantText(t, a.refused("NOT_AVAILABLE", "next_activity", args{"activity_id": "mail"}).Content[0].Text, "ship, refuse")
	a.refused("NOT_AVAILABLE", "next_activity", args{"activity_id": "ship,refuse"})
	a.ok("next_activity", args{"activity_id": "ship", "agent_id": "clerk"})
	wantText(t, a.at("active ship").complete(nil).wantAvailable("mail phone post").view.Next, "comma-separated")
	a.choose("mail, post").at("active mail post").complete(nil).at("active post").complete(nil).at("checkpoint review")
	if options := a.view.Checkpoint.Options; len(options) != 2 || options[1].Label != "REDO" {
		t.Fatalf("%+v", options)
	}
	a.answer("to-file").at("active file").complete(nil).at("completed")
	choices := w.record(a.view.Session, engine.ChoiceMade)
	if len(choices) != 2 || choices[0].Attrs.String("agent_id") != "clerk" || !slices.Equal(choices[1].Event().PickedOptions(), []string{"mail", "post"}) {
		t.Errorf("%+v", choices)
	}
	w.wantReplay(a.view.Session)
}

func TestAdHocActivitiesStartInAnyOrderUntilTheAgentFinishes(t *testing.T) {
	w := newWorkspace(t)
	w.process("free", `<adHocSubProcess id="chores">`+tasks("docs tests")+`</adHocSubProcess>`+tasks("after"), "chores after")
	a := w.serve("--strict").start("free", nil).at("active").wantAvailable("docs tests chores")
	a.choose("tests").choose("docs").at("active tests docs").wantAvailable("docs tests")
	wantText(t, a.refused("NOT_AVAILABLE", "next_activity", args{"activity_id": "chores"}).Content[0].Text, "cannot be finished now")
	a.complete(nil).complete(nil).choose("tests").complete(nil).choose("chores").at("active after").wantAvailable("")
	w.wantReplay(a.view.Session)
}

func TestAgentsOnTwoServersShareParallelWorkAndTheTraceNamesThem(t *testing.T) {
	w := newWorkspace(t)
	w.yaml("team", `
  - id: both
    parallel: [{id: code, do: Write the code.}, {id: docs, do: Write the docs.}]
  - {id: merge, do: Merge them.}`)
	a := w.serve("--strict").start("team", nil).at("active code docs")
	b := w.serve("--strict").resume(a)
	code := a.view.Activities[0]
	docs := a.view.Activities[1]
	b.ok("next_activity", reportOf(docs, nil, args{"agent_id": "writer"}))
	b.at("active code")
	a.refused("HANDLE_USED", "next_activity", reportOf(docs, args{"mine": true}, args{"agent_id": "coder"}))
	a.ok("next_activity", reportOf(code, nil, args{"agent_id": "coder"}))
	a.at("active merge")

	var calls, results []string
	for _, call := range decode[query.Trace](t, w.run("trace", a.view.Session, "--json")).Events {
		if call.Tool == "next_activity" && call.Error == "" {
			calls = append(calls, call.AgentID+" "+call.ActivityID)
		}
	}
	for _, row := range w.record(a.view.Session, engine.CommandResult) {
		results = append(results, row.Attrs.String("agent_id")+" "+row.ElementID)
	}
	if want := []string{"writer docs", "coder code"}; !slices.Equal(calls, want) || !slices.Equal(results, want) {
		t.Errorf("the trace has %q, and the record %q", calls, results)
	}
}

func TestAChildSessionNamesItsParent(t *testing.T) {
	w := newWorkspace(t)
	w.process("job", tasks("work"))
	a := w.serve().start("job", nil)
	parent := a.view.Session
	a.refused("NOT_FOUND", "start_session", args{"workflow_id": "job", "parent_session": "nobody"})
	a.ok("start_session", args{"workflow_id": "job", "parent_session": parent})
	if started := w.record(a.view.Session, engine.CaseStarted)[0]; a.view.Session == parent || started.Attrs.String("parent") != parent {
		t.Errorf("%+v", started)
	}
	wantText(t, w.run("sessions", "--json"), `"parent_session": "`+parent)
	wantText(t, w.run("status", a.view.Session), parent)
	wantText(t, a.ok("get_activity", nil).Content[0].Text, parent)
	if a.view.Parent != parent {
		t.Errorf("%+v", a.view)
	}
}

func TestAPersonResolvesAnIncidentWhileTheServerRuns(t *testing.T) {
	w := newWorkspace(t)
	w.process("priced", tasks("quote aside large small")+`<exclusiveGateway id="size"/>
		<sequenceFlow id="l" sourceRef="size" targetRef="large"><conditionExpression>=amount > 100</conditionExpression></sequenceFlow>
		<sequenceFlow id="s" sourceRef="size" targetRef="small"><conditionExpression>=amount in [1..100]</conditionExpression></sequenceFlow>`, "quote size")
	a := w.serve().start("priced", nil)
	index := a.view.Session
	wantText(t, w.runWithInput("", "resolve", index).stderr, "has no incident")
	wantText(t, a.complete(nil).at("active aside").view.Incidents[0].Reason, "amount > 100") // the other token goes on
	wantText(t, a.complete(nil).at("incident").view.Next, "lockstep resolve "+index)
	wantText(t, w.exits(2, "resolve", index, "--set", "amount").stderr, "NAME=VALUE")
	wantText(t, w.runWithInput("", "resolve", index, "--element", "sise").stderr, "size")
	wantText(t, w.run("resolve", index, "--set", "amount=0"), "No flow out of size applies")
	w.run("resolve", "latest", "--input", `{"amount": 250}`)
	a.ok("get_activity", nil)
	a.at("active large").complete(nil).at("completed")
	if rows := w.record(index, engine.IncidentResolved); len(rows) != 2 || rows[1].Kind != engine.Input || rows[1].Event().Variables().Int("amount") != 250 {
		t.Errorf("%+v", rows)
	}
	w.wantReplay(index)
}

func TestACallIntoTheCatalogIsPinnedWithTheCaller(t *testing.T) {
	w := newWorkspace(t)
	model := w.write(".lockstep/workflows/main/main.yaml", "id: main\nactivities:\n  - {id: one, call: greet}\n  - {id: two, call: bugfix, with: {bug: It hangs}}\n")
	wantText(t, w.exits(1, "validate", model).stdout, `no workflow "greet"`)
	callee := w.write(filepath.Join(w.home, "workflows", "hello.yaml"), "id: greet\nactivities:\n  - {id: wave, do: Wave.}\n  - {id: bow, do: Bow.}\n")
	w.run("validate", model)
	w.run("simulate", model, "--auto")
	w.write(".lockstep/workflows/main/main.scenarios.yaml", "model: main.yaml\nscenarios:\n  - {name: calls, steps: [{complete: [wave, bow], expect: {activities: diagnose}}]}\n")
	w.run("test", model)

	a := w.serve().start("main", nil).at("active wave").complete(nil)
	w.edit(callee, "bow", "nod")
	a.warned("VERSION_DRIFT", "next_activity", a.at("active bow").report(nil))
	wantText(t, a.at("active diagnose").view.Activities[0].Inputs.Literal(), "It hangs")
	w.wantReplay(a.view.Session)
	w.run("replay", "-history", "record.json", "-model", model)
}

func TestVerifyHoldsACalledWorkflowToTheBaseBranchs(t *testing.T) {
	w := newWorkspace(t)
	const greet = "id: greet\nactivities:\n  - {id: wave, do: Wave.}\n"
	for _, project := range []string{".", "../base"} {
		w.write(project+"/.lockstep/workflows/main/main.yaml", "id: main\nactivities:\n  - {id: one, call: greet}\n")
		w.write(project+"/.lockstep/workflows/hello.yaml", greet)
	}
	a := w.serve().start("main", nil).complete(nil).at("completed")
	w.wantReplay(a.view.Session)
	verify := []string{"verify", "-history", "record.json", "-key", "key.pub", "-model", "../base/.lockstep/workflows/main/main.yaml"}
	wantText(t, w.exits(1, verify...).stdout, "ok    model", "FAIL  checks")
	w.write("../base/.lockstep/workflows/hello.yaml", greet+"  - {id: bow, do: Bow.}\n")
	wantText(t, w.exits(1, verify...).stdout, "FAIL  model")
}

func TestASessionWhoseTimersNeverCatchUpCanBeEnded(t *testing.T) {
	w := newWorkspace(t)
	w.process("spin", `<intermediateCatchEvent id="tick"><timerEventDefinition><timeDuration>PT0S</timeDuration></timerEventDefinition></intermediateCatchEvent>
<startEvent id="s"/><sequenceFlow id="in" sourceRef="s" targetRef="tick"/><sequenceFlow id="again" sourceRef="tick" targetRef="tick"/>`)
	a := w.serve().start("spin", nil)
	a.refused("UNAVAILABLE", "send_event", args{"name": "anything"})
	a.ok("end_session", args{"reason": "The model loops."})
	a.at("terminated")
}
