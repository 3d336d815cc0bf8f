package cmmn_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

const (
	decisions = `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" namespace="urn:test" name="d">
<decision id="grade" name="grade"><decisionTable hitPolicy="UNIQUE"><input><inputExpression><text>n</text></inputExpression></input><output name="level"/>
<rule><inputEntry><text>&lt;= 5</text></inputEntry><outputEntry><text>"low"</text></outputEntry></rule>
<rule><inputEntry><text>&gt;= 5</text></inputEntry><outputEntry><text>"high"</text></outputEntry></rule></decisionTable></decision></definitions>`
	verdictTask = `<task id="work"><documentation>For {{who}}</documentation><extensionElements><ls:output name="verdict" type="string"/></extensionElements></task>`
	pause       = `<intermediateCatchEvent id="pause"><timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition></intermediateCatchEvent>`
)

func callsProcess(options ...option) string {
	return item("processTask", "call", append(options, attrs(`processRef="p"`))...)
}

func TestDecisionTasks(t *testing.T) {
	dmnFiles := []string{"rules.dmn", decisions}
	decide := item("decisionTask", "d", entry("a.complete"), extended(`<ls:decision ref="grade" result="level"/>`))
	runScenarios(t, []scenarioTest{
		{name: "the result steers a sentry", otherFiles: dmnFiles, model: plan(task("a"), decide, task("x", entry("d.complete", `?level = "high"`))), steps: `
			complete: a, outputs: {level: low}, refused: protected
			complete: a, outputs: {n: 9}, expect: {activities: x}`},
		{name: "a decision that fails is an incident, and holds the case", otherFiles: dmnFiles, model: autoPlan(task("a"), decide), steps: `
			complete: a, outputs: {n: 5}, expect: {incident: DECISION_FAILED, available: []}
			resolve: {n: 1}, expect: {status: completed, variables: {level: low}}`},
		{name: "unless a sentry handles the fault", otherFiles: dmnFiles, model: plan(task("a"), decide, task("x", entry("d.fault"))), steps: `
			complete: a, outputs: {n: 5}, expect: {activities: x, incident: []}`},
		{name: "the standard's reference and mappings", otherFiles: dmnFiles, model: strings.Replace(plan(item("decisionTask", "d", attrs(`decisionRef="ref"`), body(
			`<input id="i" name="size"/><output id="o" name="mark"/><parameterMapping sourceRef="i" targetRef="di"/><parameterMapping sourceRef="do" targetRef="o"/>`))),
			"</definitions>", `<decision id="ref" externalRef="grade"><input id="di" name="n"/><output id="do" name="level"/></decision></definitions>`, 1), steps: `
			start: {size: 7}
			expect: {variables: {mark: high}}`},
	})
}

func TestACaseCallsAProcessOrACase(t *testing.T) {
	p := []string{"p.bpmn", process("p", verdictTask+pause+`<userTask id="ask"/>`, "work pause ask")}
	broken := []string{"p.bpmn", process("p", `<task id="work"/><endEvent id="end"><errorEventDefinition errorRef="broken"/></endEvent>`, "work end")}
	signal := `<intermediateCatchEvent id="heard"><signalEventDefinition signalRef="go"/></intermediateCatchEvent>`
	runScenarios(t, []scenarioTest{
		{name: "its waits appear in the caller, and its results come back", otherFiles: p, model: plan(callsProcess(), task("own"), task("x", entry("call.complete", `?verdict = "ok"`))), steps: `
			start: {who: us}
			expect: {activities: [work, own], text: For us}
			complete: own, outputs: {verdict: ok}, refused: protected
			complete: work, outputs: {verdict: ok}
			wait: 1h
			answer: done, expect: {activities: [own, x], passed: [work, ask, call]}`},
		{name: "only what is mapped comes back", otherFiles: p, model: plan(callsProcess(body(
			`<extensionElements><camunda:in sourceExpression="${'them'}" target="who"/><camunda:out source="verdict" target="outcome"/></extensionElements>`))), steps: `
			expect: {text: For them}
			complete: work, outputs: {verdict: ok}
			wait: 1h
			answer: done, expect: {variables: {outcome: ok, verdict: null, who: null}}`},
		{name: "an exit withdraws its waits", otherFiles: p, model: plan(callsProcess(exit("quit.occur")), userEvent("quit"), task("own")), steps: `
			send: quit, expect: {activities: own}`},
		{name: "a suspension hides them", otherFiles: p, model: plan(callsProcess(allows("suspend"))), steps: `
			complete: work
			choose: "suspend:call", expect: {awaiting: []}
			wait: 3h, expect: {checkpoint: []}
			choose: "resume:call", expect: {checkpoint: ask}`},
		{name: "a non-blocking call goes on beside the case, which waits for it to end", otherFiles: p, model: autoPlan(stage("s", body(callsProcess(nonBlocking))), task("x", entry("s.complete"))), steps: `
			expect: {activities: [work, x], passed: [call, s]}
			complete: [x, work]
			wait: 1h
			answer: done, expect: {status: completed, variables: {verdict: null}}`},
		{name: "a failure is a fault", otherFiles: broken, model: plan(callsProcess(), task("x", entry("call.fault", `?error.code = "BROKEN"`))), steps: `
			complete: work, expect: {activities: x}`},
		{name: "or else an incident", otherFiles: broken, model: autoPlan(callsProcess()), steps: `
			complete: work, expect: {incident: [CALL_FAILED, BROKEN]}
			resolve: {}, expect: {activities: work}`},
		{name: "a missing input is an incident", otherFiles: []string{"p.bpmn", process("p", `<extensionElements><ls:input name="who" required="true"/></extensionElements>`+verdictTask, "")},
			model: plan(callsProcess()), steps: `
			expect: {incident: p needs the input who}
			resolve: {who: us}, expect: {text: For us}`},
		{name: "a signal reaches the case and all that it has called", otherFiles: []string{"p.bpmn", process("p", signal, "")},
			model: plan(callsProcess(), `<planItem id="again" definitionRef="call-def"/>`, item("eventListener", "own", attrs(`flowable:eventType="signal" flowable:signalRef="go"`))), steps: `
			send: go, expect: {status: completed, times: {heard: 2, own: 1}}`},
		{name: "a called case offers, and explains, through its caller", model: plan(item("caseTask", "call", attrs(`caseRef="inner"`))),
			otherFiles: []string{"inner.cmmn", caseOf("inner", "", "", task("a", manual, required), task("b", entry("a.complete")))}, steps: `
			choose: b, refused: b waits for the sentry b-entry1
			choose: a
			complete: [a, b], expect: completed`},
	})
}

func TestAProcessCallsACase(t *testing.T) {
	inner := caseOf("inner", "", "", task("a", manual, required, extended(`<ls:output name="found" type="boolean"/>`)), task("b", manual, entry("a.complete")))
	const after = `<task id="after"><documentation>Found: {{found}}</documentation></task>`
	runScenarios(t, []scenarioTest{
		{name: "and goes on with its results", otherFiles: []string{"inner.cmmn", inner}, model: process("m", `<callActivity id="call" calledElement="inner"/>`+after, "call after"), steps: `
			choose: b, refused: b waits for the sentry
			choose: a
			complete: a, outputs: {found: true}, expect: {available: [b, plan]}
			choose: plan, expect: {activities: after, text: "Found: true", available: []}`},
		{name: "a boundary event interrupts it", otherFiles: []string{"inner.cmmn", inner}, model: process("m", `<callActivity id="call" camunda:caseRef="inner"/>`+after+
			`<boundaryEvent id="late" attachedToRef="call"><timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition></boundaryEvent>`, "late after"), steps: `
			choose: a
			wait: 1h, expect: {activities: after, available: []}`},
		{name: "once for each instance", otherFiles: []string{"inner.cmmn", caseOf("inner", "", "", task("a", body("<documentation>No. {{loopCounter}}</documentation>")))},
			model: process("m", `<callActivity id="call" calledElement="inner"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></callActivity>`, ""), steps: `
			expect: {text: [No. 1, No. 2]}
			complete: [a, a], expect: completed`},
		{name: "which calls a process in turn", model: process("m", `<callActivity id="call" calledElement="inner"/>`, ""),
			otherFiles: []string{"inner.cmmn", caseOf("inner", "", "", callsProcess()), "p.bpmn", process("p", verdictTask, "")}, steps: `
			complete: work, outputs: {verdict: ok}, expect: {status: completed, variables: {verdict: ok}}`},
	})
}

func TestACalledWorkflowKeepsItsRulesAndChecksAndIsNamedInTheRecord(t *testing.T) {
	workflow := load(t, plan(task("own"), callsProcess()), "p.bpmn", process("p",
		`<extensionElements><ls:rule>Be brief.</ls:rule></extensionElements><task id="work"><extensionElements><ls:check name="test"/></extensionElements></task>`, ""))
	sim, err := scenario.Start(workflow, nil)
	if err != nil {
		t.Fatal(err)
	}
	waits := slices.Collect(sim.State().Waits().Of(engine.WaitActivity))
	if !workflow.NeedsEvidence() || !slices.Equal(waits[1].Activity.Rules, []string{"Be brief."}) {
		t.Errorf("evidence %v, rules %q", workflow.NeedsEvidence(), waits[1].Activity.Rules)
	}
	if !slices.ContainsFunc(sim.Turns()[0].Rows, func(row engine.Row) bool {
		return row.ElementID == "work" && row.Attrs.String(engine.InWorkflow) == "p" && engine.Key(row.Attrs.Int("key")) == waits[1].Key
	}) {
		t.Errorf("no row has the caller's key %d:\n%s", waits[1].Key, formatRows(sim.Turns()[0].Rows))
	}
}

func TestACalledCaseIsClosedWhenItEndsAndCalledAgainIfInterrupted(t *testing.T) {
	calls := func(id string, options ...option) string {
		return item("caseTask", id, append(options, attrs(`caseRef="inner"`))...)
	}
	_, turns := scenarioTest{otherFiles: []string{"inner.cmmn", caseOf("inner", "", "", task("i"))}, model: plan(calls("first"), calls("second", entry("first.complete"))), steps: `
		complete: i, expect: {activities: i, passed: first}
		cancel: enough
		reactivate: {}, expect: {activities: i}
		complete: i, expect: {status: completed, passed: second}`}.run(t)
	var closed []string
	for _, turn := range turns {
		for _, row := range turn.Rows {
			if row.Attrs.String("transition") == "close" {
				closed = append(closed, row.Attrs.String(engine.InWorkflow))
			}
		}
	}
	if !slices.Equal(closed, []string{"inner", "inner"}) {
		t.Errorf("the cases closed are %q, want the called one twice and never the caller", closed)
	}
}
