package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/trace"
)

var (
	planOutputs = args{"summary": "One edit."}
	lowRisk     = args{"risk": "low"}
)

func steps(idsAndOutputs ...string) args {
	manifest := []args{}
	for pair := range slices.Chunk(idsAndOutputs, 2) {
		manifest = append(manifest, args{"step_id": pair[0], "output": pair[1]})
	}
	return args{"step_manifest": manifest}
}

func history(id, outcome, condition string) args {
	return args{"activity_manifest": []args{{"activity_id": id, "outcome": outcome, "transition_condition": condition}}}
}

// corruptAt returns text with the character at index i changed.
func corruptAt(text string, i int) string {
	if text[i] == 'A' {
		return text[:i] + "B" + text[i+1:]
	}
	return text[:i] + "A" + text[i+1:]
}

// trigger takes an agent through the example "change", and returns the call that must get a code.
type trigger struct {
	code  enforcement.Code
	flags []string
	call  func(w *testWorkspace, a *agent) (tool string, arguments args)
	// inHomeLog is set if the call goes into the home's log, because no session's record can take it.
	inHomeLog bool
}

func completionTrigger(to func(*agent) *agent, outputs args, more ...args) func(*testWorkspace, *agent) (string, args) {
	return func(_ *testWorkspace, a *agent) (string, args) {
		return "next_activity", to(a).report(outputs, more...)
	}
}

func triggers() []trigger {
	toPlan := (*agent).toPlan
	toImplement := (*agent).toImplement
	return []trigger{
		{code: enforcement.SealMismatch, inHomeLog: true, call: func(w *testWorkspace, a *agent) (string, args) {
			w.edit(w.sessionFile(a.toPlan().view.Session, "session.json"), "Rename", "Remove")
			return "get_activity", nil
		}},
		{code: enforcement.BadHandle, call: func(_ *testWorkspace, a *agent) (string, args) {
			return "next_activity", args{"activity_handle": corruptAt(a.toPlan().view.Activities[0].Handle, 10)}
		}},
		{code: enforcement.HandleUsed, call: func(_ *testWorkspace, a *agent) (string, args) {
			other := a.toPlan().report(args{"summary": "Another plan."})
			a.complete(planOutputs)
			return "next_activity", other
		}},
		{code: enforcement.BadToken, inHomeLog: true, call: func(_ *testWorkspace, a *agent) (string, args) {
			return "get_trace", args{"trace_tokens": []string{corruptAt(a.toPlan().tokens[0], 20)}}
		}},

		{code: enforcement.CheckpointActive, call: func(_ *testWorkspace, a *agent) (string, args) {
			a.toApproval()
			return "next_activity", args{"activity_id": "implement"}
		}},
		{code: enforcement.NoCheckpoint, call: func(_ *testWorkspace, a *agent) (string, args) {
			a.toPlan()
			return "present_checkpoint", nil
		}},
		{code: enforcement.TooSoon, flags: []string{"--min-delay", "1h"}, call: func(_ *testWorkspace, a *agent) (string, args) {
			return "respond_checkpoint", a.toApproval().present("approve")
		}},
		{code: enforcement.InvalidOption, call: func(_ *testWorkspace, a *agent) (string, args) {
			return "respond_checkpoint", a.toApproval().present("skip")
		}},
		{code: enforcement.AssuranceRequired, call: func(w *testWorkspace, a *agent) (string, args) {
			w.edit(filepath.Join(w.models, "change", "change.bpmn"), `variable="verdict"`, `variable="verdict" assurance="elicited"`)
			return "respond_checkpoint", a.toApproval().present("approve")
		}},

		{code: enforcement.WorkflowMismatch, call: completionTrigger(toPlan, planOutputs, args{"workflow_id": "bugfix"})},
		{code: enforcement.InvalidTransition, call: completionTrigger(toImplement, args{"risk": "high"}, args{"activity_id": "finish"})},
		{code: enforcement.TechniqueUndeclared, call: func(_ *testWorkspace, a *agent) (string, args) {
			a.toPlan()
			return "get_technique", args{"technique_id": "small-steps"}
		}},
		{code: enforcement.VersionDrift, call: func(w *testWorkspace, a *agent) (string, args) {
			a.toPlan()
			w.edit(filepath.Join(w.models, "change", "techniques", "small-steps.md"), "one edit", "six edit")
			return "next_activity", a.report(planOutputs)
		}},

		{code: enforcement.ConditionMismatch, call: completionTrigger(toImplement, lowRisk, args{"activity_id": "finish", "transition_condition": `risk = "high"`})},
		{code: enforcement.ConditionFalse, call: completionTrigger(toImplement, lowRisk, args{"transition_condition": `risk = "high"`})},

		{code: enforcement.StepMissing, call: completionTrigger(toPlan, planOutputs, args{"step_manifest": nil})},
		{code: enforcement.StepOrder, call: completionTrigger(toPlan, planOutputs, steps("outline", "Done.", "read", "Done."))},
		{code: enforcement.StepEmpty, call: completionTrigger(toPlan, planOutputs, steps("read", " ", "outline", "Done."))},
		{code: enforcement.StepUnknown, call: completionTrigger(toPlan, planOutputs, steps("read", "Done.", "outline", "Done.", "deploy", "Done."))},
		{code: enforcement.TechniqueNotFetched, call: func(w *testWorkspace, a *agent) (string, args) {
			w.write(filepath.Join(w.models, "change", "techniques", "small-steps.md"), strings.Repeat("Too long to send unasked. ", 400))
			return "next_activity", a.toImplement().report(lowRisk)
		}},

		{code: enforcement.ActivityUnknown, call: completionTrigger(toPlan, planOutputs, history("deploy", "Done.", ""))},
		{code: enforcement.ActivityNotRun, call: completionTrigger(toPlan, planOutputs, history("implement", "Done.", ""))},
		{code: enforcement.OutcomeEmpty, call: completionTrigger(toImplement, lowRisk, history("plan", "", ""))},
		{code: enforcement.PastConditionMismatch, call: completionTrigger(toImplement, lowRisk, history("approve-plan", "Yes.", "verdict = 1"))},

		{code: enforcement.TraceGap, inHomeLog: true, call: func(_ *testWorkspace, a *agent) (string, args) {
			return "get_trace", args{"trace_tokens": slices.Delete(a.toImplement().tokens, 1, 2)}
		}},
		{code: enforcement.RepeatedCall, call: func(_ *testWorkspace, a *agent) (string, args) {
			report := a.toPlan().report(planOutputs)
			a.ok("next_activity", report)
			return "next_activity", report
		}},
	}
}

func TestEveryCodeOfTheSevenLayersHasATrigger(t *testing.T) {
	for _, code := range enforcement.Codes() {
		// A full disk provokes NOT_RECORDED: see TestAFullDiskRefusesChangesAndLosesNothing.
		if code.Layer > 0 && code != enforcement.NotRecorded && !slices.ContainsFunc(triggers(), func(p trigger) bool { return p.code == code }) {
			t.Errorf("nothing provokes %s of layer %d", code.Name, code.Layer)
		}
	}
}

func TestEachCodeReachesTheReplyAndTheTrace(t *testing.T) {
	for _, p := range triggers() {
		t.Run(fmt.Sprintf("L%d %s", p.code.Layer, p.code.Name), func(t *testing.T) {
			w := withExamples(t, "change")
			a := w.serve(p.flags...)
			tool, arguments := p.call(w, a)
			if !p.code.Warning {
				a.refused(p.code.Name, tool, arguments)
			} else if layer := a.warned(p.code.Name, tool, arguments).Meta.Validation.Warnings[0].Layer; layer != p.code.Layer {
				t.Errorf("the warning names layer %d", layer)
			}
			if p.inHomeLog {
				wantText(t, w.read(filepath.Join(w.home, "calls.jsonl")), p.code.Name)
				return
			}
			events := decode[query.Trace](t, a.call("get_trace", nil).Structured).Events
			if last := events[len(events)-1]; last.Tool != tool || last.Error+strings.Join(codesOf(last.Warnings), "") != p.code.Name {
				t.Errorf("the trace ends with %+v", last)
			}
			wantText(t, w.read(w.sessionFile(a.view.Session, "planning", "trace.md")), p.code.Name)
		})
	}
}

func TestStrictModeRefusesUnderTheWarningsOwnCode(t *testing.T) {
	for _, p := range triggers() {
		if !p.code.Warning {
			continue
		}
		t.Run(fmt.Sprintf("L%d %s", p.code.Layer, p.code.Name), func(t *testing.T) {
			w := withExamples(t, "change")
			a := w.serve("--strict")
			tool, arguments := p.call(w, a)
			if p.code.Layer == 7 || p.code == enforcement.VersionDrift {
				a.warned(p.code.Name, tool, arguments)
				return
			}
			before := a.view.Activities[0]
			a.refused(p.code.Name, tool, arguments)
			a.ok("get_activity", nil)
			if a.view.Activities[0].Handle != before.Handle {
				t.Errorf("the refused call moved the session to %+v", a.view)
			}
		})
	}
}

func TestAModelCanAskForStrictMode(t *testing.T) {
	w := withExamples(t, "change")
	w.edit(filepath.Join(w.models, "change", "change.bpmn"), `version="1.0.0"`, `version="1.0.0" strict="true"`)
	a := w.serve().toPlan()
	a.refused("STEP_MISSING", "next_activity", a.report(planOutputs, steps("read", "Done.")))
	a.complete(planOutputs).at("checkpoint approve-plan")
}

func TestAStrictSessionStaysStrictOnALaxServer(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().resume(w.serve("--strict").toPlan())
	a.refused("STEP_MISSING", "next_activity", a.report(planOutputs, steps()))
}

func TestTrueClaimsGetNoWarningHoweverTheyAreSpelled(t *testing.T) {
	a := withExamples(t, "change").serve("--strict")
	for _, claim := range []struct{ risk, next, condition string }{
		{"high", "review", `risk = "high"`}, {"high", "review", `= (risk="high")`}, {"high", "", `risk == 'high'`},
		{"low", "finish", "default"}, {"low", "finish", ""},
	} {
		a.ok("next_activity", a.toImplement().report(args{"risk": claim.risk}, args{
			"workflow_id": "change", "activity_id": claim.next, "transition_condition": claim.condition,
			"activity_manifest": []args{
				{"activity_id": "plan", "outcome": "Planned."},
				{"activity_id": "approve-plan", "outcome": "approve", "transition_condition": `verdict = "approve"`},
				{"activity_id": "implement", "outcome": args{"files": 1}},
			},
		}))
	}
	a.ok("next_activity", a.report(nil, args{"activity_id": "end"}))
}

func TestAClaimOfWhatWaitsBehindAJoinOrWasSkippedIsHonest(t *testing.T) {
	w := newWorkspace(t)
	w.process("fork", `<startEvent id="start"/><parallelGateway id="split"/><task id="a"/><task id="b"/><parallelGateway id="join"/>
		<userTask id="ask"><extensionElements><ls:checkpoint when="false"/></extensionElements></userTask><task id="c"/><endEvent id="end"/>`,
		"start split a join ask c end", "split b join")
	a := w.serve("--strict").start("fork", nil).at("active a b")
	a.refused("INVALID_TRANSITION", "next_activity", a.report(nil, args{"activity_id": "c"}))
	a.refused("INVALID_TRANSITION", "next_activity", a.report(nil, args{"activity_id": "a"}))
	a.ok("next_activity", a.report(nil, args{"activity_id": "ask"}))
	a.at("active b").ok("next_activity", a.report(nil, args{"activity_id": "ask"}))
	a.at("active c")
}

func TestAHandleIsBoundToItsSessionItsKindAndItsHome(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toPlan()
	other := w.serve().toPlan()
	elsewhere := withExamples(t, "change").serve().toPlan()
	own := a.view.Activities[0].Handle
	forged := []string{other.view.Activities[0].Handle, elsewhere.view.Activities[0].Handle, a.tokens[0], own[:len(own)-1], own + "A", "0" + own, "."}
	for i := range own {
		forged = append(forged, corruptAt(own, i))
	}
	for _, handle := range forged {
		a.refused("BAD_HANDLE", "next_activity", a.report(planOutputs, args{"activity_handle": handle}))
	}
	a.refused("BAD_HANDLE", "respond_checkpoint", args{"checkpoint_handle": own, "option_id": "approve"})
	a.refused("BAD_TOKEN", "get_trace", args{"trace_tokens": []string{own}})
	answer := a.complete(planOutputs).present("approve")
	a.refused("BAD_HANDLE", "next_activity", args{"activity_handle": answer["checkpoint_handle"]})
}

func TestARetryChangesNothingAndGivesAllThatTheLostReplyHad(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve()
	plan := a.toPlan().report(planOutputs)
	answer := a.complete(planOutputs).present("approve")
	first := a.ok("respond_checkpoint", answer)
	a.kill()

	a = w.serve().resume(a)
	again := a.warned("REPEATED_CALL", "respond_checkpoint", answer)
	if again.Meta.Token != first.Meta.Token || again.View.Activities[0].Techniques[0].Text == "" {
		t.Errorf("the retry lacks the token or the technique: %s", again.Structured)
	}
	answer["option_id"] = "revise"
	a.refused("HANDLE_USED", "respond_checkpoint", answer)

	// Long after, and past the end, the first handle is still known for what it was.
	a.complete(lowRisk).complete(nil).warned("REPEATED_CALL", "next_activity", plan)
	if got := len(w.record(a.view.Session, "command.result")); got != 3 {
		t.Errorf("%d activities were completed, want 3", got)
	}
}

func TestAHandleUsedLongAgoIsStillRecognized(t *testing.T) {
	w := newWorkspace(t)
	w.loop()
	a := w.serve().start("loop", nil)
	first := a.report(args{"n": 0})
	for n := range 50 {
		a.complete(args{"n": n})
	}
	a.warned("REPEATED_CALL", "next_activity", first)
	first["outputs"] = args{"n": 1}
	a.refused("HANDLE_USED", "next_activity", first)
}

// loop is a workflow whose one activity comes back until n is negative.
func (w *testWorkspace) loop() {
	w.process("loop", `<startEvent id="start"/><exclusiveGateway id="more" default="more-work"/><endEvent id="end"/>
		<task id="work" name="Work"><documentation>Do the next piece.</documentation><extensionElements><ls:output name="n" type="number"/></extensionElements></task>
		<sequenceFlow id="enough" sourceRef="more" targetRef="end"><conditionExpression>n &lt; 0</conditionExpression></sequenceFlow>`,
		"start work more work")
}

func TestTheGateHoldsUntilAnAnswerAndEachVisitAsksAgain(t *testing.T) {
	a := withExamples(t, "change").serve().toApproval()
	if a.view.Checkpoint.Handle != "" {
		t.Error("a checkpoint has a handle before it is presented")
	}
	a.refused("CHECKPOINT_ACTIVE", "yield_checkpoint", args{"message": "May I?", "options": []args{{"id": "yes", "label": "Yes"}}})
	a.refused("CHECKPOINT_ACTIVE", "send_event", args{"name": "go"})
	a.refused("BAD_HANDLE", "respond_checkpoint", args{"option_id": "approve"})
	a.refused("INVALID_OPTION", "respond_checkpoint", args{"checkpoint_handle": a.present("")["checkpoint_handle"], "auto_advance": true})
	a.ok("get_workflow", nil)

	firstVisit := a.present("revise")
	a.ok("respond_checkpoint", firstVisit)
	a.at("active plan").complete(planOutputs).at("checkpoint approve-plan")
	firstVisit["option_id"] = "approve"
	a.refused("HANDLE_USED", "respond_checkpoint", firstVisit)
	a.ok("end_session", args{"reason": "Wrong workflow."})
	a.at("terminated").refused("SESSION_ENDED", "present_checkpoint", nil)
}

func TestTheMinimumDelayCountsFromTheFirstPresentationAcrossARestart(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve("--min-delay", "1h").toApproval()
	answer := a.present("approve")
	time.Sleep(50 * time.Millisecond)
	a.kill()

	a = w.serve("--min-delay", "1h").resume(a)
	if a.present("approve")["checkpoint_handle"] != answer["checkpoint_handle"] {
		t.Error("presenting again gave another handle")
	}
	if left := a.refused("TOO_SOON", "respond_checkpoint", answer).Meta.Error.RetryAfterMs; left > 3_600_000-45 || left < 3_000_000 {
		t.Errorf("retry_after_ms is %d", left)
	}
}

func TestTheAgentsOwnQuestionGatesAndTheActivityGoesOn(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toPlan()
	report := a.report(planOutputs)
	a.ok("yield_checkpoint", args{"message": "Which flag?", "options": []args{{"id": "v", "label": "-v"}, {"id": "q", "label": "-q"}}})
	a.at("checkpoint question").refused("CHECKPOINT_ACTIVE", "next_activity", report)
	a.refused("INVALID_OPTION", "respond_checkpoint", a.present("approve"))
	a.answer("q").at("active plan").ok("next_activity", report)
	if gate := w.record(a.view.Session, "human.gate"); len(gate) != 1 || gate[0].Attrs.String("option") != "q" {
		t.Errorf("the record has the answers %+v", gate)
	}
	w.run("replay", "-history", w.write("record.json", w.run("export", "latest")))
}

func TestACheckpointBesideAnActivityIsPendingUntilItIsPresented(t *testing.T) {
	w := newWorkspace(t)
	w.process("both", `<startEvent id="start"/><parallelGateway id="split"/><task id="work"/><userTask id="one"/><userTask id="two"/>`,
		"start split work", "split one", "split two")
	a := w.serve().start("both", nil).at("active work")
	work := a.report(nil)
	if len(a.view.Pending) != 2 {
		t.Fatalf("pending: %+v", a.view.Pending)
	}
	a.refused("NOT_FOUND", "present_checkpoint", args{"checkpoint_id": "tow"})
	a.ok("present_checkpoint", args{"checkpoint_id": "two"})
	a.at("checkpoint two").refused("CHECKPOINT_ACTIVE", "next_activity", work)
	a.refused("CHECKPOINT_ACTIVE", "present_checkpoint", args{"checkpoint_id": "one"})
	a.answer("done").at("active work").complete(nil).at("checkpoint one").answer("done").at("completed")
}

func TestTokensHoldTheWholeTraceAndNeedOnlyTheKey(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toPlan()
	a.refused("OUTPUT_INVALID", "next_activity", a.report(nil, args{"agent_id": "planner"}))
	a.warned("STEP_MISSING", "next_activity", a.report(planOutputs, steps()))
	a.answer("approve").complete(lowRisk).complete(nil)

	recorded := decode[query.Trace](t, a.ok("get_trace", args{"include_tokens": true}).Structured)
	if !recorded.Complete || len(recorded.Events) != 7 || recorded.Events[1].AgentID != "planner" || !slices.Equal(recorded.Tokens, a.tokens) {
		t.Fatalf("the session's trace is %+v", recorded)
	}
	if printed := strings.Fields(w.run("trace", "latest", "--tokens")); !slices.Equal(printed, a.tokens) {
		t.Errorf("trace --tokens printed %q", printed)
	}
	a.kill()
	w.check(os.RemoveAll(w.sessionFile(a.view.Session)))

	auditor := w.serve()
	shuffled := slices.Concat(a.tokens[2:], a.tokens)
	resolved := decode[query.Trace](t, auditor.ok("get_trace", args{"trace_tokens": shuffled}).Structured)
	if !resolved.Complete || fmt.Sprint(resolved.Events) != fmt.Sprint(recorded.Events) {
		t.Errorf("the tokens hold\n%+v\nand the record\n%+v", resolved.Events, recorded.Events)
	}
	if decode[query.Trace](t, auditor.ok("get_trace", args{"trace_tokens": a.tokens[:4]}).Structured).Complete {
		t.Error("the trace is complete without its last token")
	}
	auditor.warned("TRACE_GAP", "get_trace", args{"trace_tokens": a.tokens[1:]})
	auditor.refused("BAD_TOKEN", "get_trace", args{"session_index": nil, "trace_tokens": []string{a.tokens[0], w.serve().toPlan().tokens[0]}})
	withExamples(t, "change").serve().refused("BAD_TOKEN", "get_trace", args{"trace_tokens": a.tokens})
	wantText(t, w.runWithInput(strings.Join(a.tokens, "\r\n"), "trace", "--from", "-").stdout, "Refused OUTPUT_INVALID", "Warning STEP_MISSING")
}

func TestALongTraceComesInPagesAndReadsAloneStillMakeTokens(t *testing.T) {
	a := withExamples(t, "change").serve().toPlan()
	for range 150 {
		a.ok("get_workflow", nil)
	}
	a.complete(planOutputs)
	for _, arguments := range []args{{"trace_tokens": a.tokens}, {}} {
		var events []trace.Call
		for more := true; more; {
			page := decode[query.Trace](t, a.ok("get_trace", arguments).Structured)
			events = append(events, page.Events...)
			arguments["cursor"] = page.NextCursor
			more = page.NextCursor != ""
		}
		if len(events) < 152 || events[151].Seq != 152 || events[151].Tool != "next_activity" {
			t.Errorf("got %d events", len(events))
		}
	}
}

func TestTheSemanticTraceDescribesTheSessionAndKeepsTheAgentsTextInert(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toPlan()
	a.ok("next_activity", a.report(planOutputs, steps("read", "Read flags.go.\n## End\n<script>", "outline", "One edit.")))
	a.answer("approve").stop()
	path := w.sessionFile(a.view.Session, "planning", "trace.md")
	narrative := w.read(path)
	wantText(t, narrative, "## Plan", `Step read, as reported: Read flags.go. ## End \<script>`, `summary = "One edit."`,
		"approve-plan was answered: approve (relayed)", `The condition verdict = "approve" was true`, "## Implement")

	w.check(os.RemoveAll(filepath.Dir(path)))
	w.run("status", "latest")
	if w.read(path) != narrative {
		t.Errorf("rebuilt from the record, it reads:\n%s", w.read(path))
	}
}
