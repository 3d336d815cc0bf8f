package bpmn_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// simulate starts a simulation and performs the steps, which are written as in a scenario file.
func simulate(t *testing.T, workflow *workflows.Workflow, variables engine.Attrs, steps ...string) *scenario.Simulation {
	t.Helper()
	sim, err := scenario.Start(workflow, variables)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		if err := sim.Do(step); err != nil {
			t.Fatal(err)
		}
	}
	return sim
}

func TestAnEventThatDoesNotFitIsRejected(t *testing.T) {
	workflow := compileTestdata(t, "events")["reminders"]
	state := simulate(t, workflow, nil).State()
	activity := state.Waits().First(engine.WaitActivity)
	timer := state.Waits().NextTimer()
	early := engine.Fire(timer)
	early.Time = early.Time.Add(-time.Millisecond)
	for name, event := range map[string]engine.Event{
		"an early timer":          early,
		"a timer completed":       engine.Complete(timer, nil),
		"a timer sent":            engine.Deliver(timer, nil),
		"an activity fired":       engine.Fire(activity),
		"an activity picked":      engine.Pick(activity, "a"),
		"an activity resolved":    engine.Resolve(activity, nil),
		"a key that is not there": engine.Complete(&engine.Wait{Key: 99, ElementID: "a"}, nil),
		"a second start":          engine.Start("reminders", nil, ""),
	} {
		if _, err := workflow.Advance(state, event); !errors.Is(err, engine.ErrRejected) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	workflow = compileTestdata(t, "drawing")["labels"]
	state = simulate(t, workflow, nil).State()
	for _, ids := range [][]string{nil, {"end"}, {"ship", "refuse"}} {
		if _, err := workflow.Advance(state, engine.Pick(state.Waits().First(engine.WaitChoice), ids...)); !errors.Is(err, engine.ErrRejected) {
			t.Errorf("picking %q gave %v", ids, err)
		}
	}
}

func TestAnInterruptedActivityIsWithdrawn(t *testing.T) {
	workflow := compileTestdata(t, "gateways")["join-behind-boundary"]
	state := simulate(t, workflow, nil, "complete a").State()
	step := advance(t, workflow, state, engine.Fire(state.Waits().NextTimer()))
	if !slices.Contains(step.Commands, engine.Command{Wait: state.Waits().First(engine.WaitActivity), Withdrawn: true}) {
		t.Errorf("%+v", step.Commands)
	}
}

func TestALoopThatNeverWaitsIsAnIncidentThatCanBeResolved(t *testing.T) {
	simulate(t, compileTestdata(t, "gateways")["spin"], engine.Attrs{}.WithInt("x", 1), "expect: {incident: STEP_LIMIT}", "resolve: {x: 2}, expect: completed")
}

func TestALoopOfCostlyScriptsEndsSoon(t *testing.T) {
	workflow := load(t, `<process id="p"><startEvent id="s"/><scriptTask id="a"><extensionElements>
<zeebe:script expression="=count(for i in 1..500 return exp(0))" resultVariable="n"/></extensionElements></scriptTask>`+flows("s>a>a")+"</process>")
	counted := &countingMachine{Machine: workflow.Machine}
	workflow.Machine = counted
	if run, err := scenario.Auto(workflow, nil); err != nil || !strings.Contains(run.Stuck, "expressions took") || counted.events > 3 {
		t.Errorf("after %d events: %+v, %v", counted.events, run, err)
	}
}

type countingMachine struct {
	engine.Machine
	events int
}

func (m *countingMachine) Advance(state engine.State, event engine.Event) (engine.Step, error) {
	m.events++
	return m.Machine.Advance(state, event)
}

func TestADecisionRecordsItsInputsRulesAndResult(t *testing.T) {
	rows := rowBytes(simulate(t, compileTestdata(t, "native")["decided"], engine.Attrs{}.WithInt("size", 12)).Turns()[0].Rows)
	const want = `decision.evaluated decide {"decision":"depth","inputs":{"size":12},"result":"full","rules":[{"decision":"depth","id":"full","index":2}]}`
	if !bytes.Contains(rows, []byte(want)) {
		t.Errorf("%s", rows)
	}
}

func TestAWaitHasItsLaneAndItsInstancesValues(t *testing.T) {
	workflow := load(t, `<process id="p"><laneSet><lane name="Team"><flowNodeRef>sub</flowNodeRef>
		<childLaneSet><lane name="Reviewer"><flowNodeRef>sub</flowNodeRef></lane></childLaneSet></lane></laneSet>
		<subProcess id="sub"><multiInstanceLoopCharacteristics xmlns:c="http://camunda.org/schema/1.0/bpmn" c:collection="${files}" c:elementVariable="file"/>
		<task id="a"/></subProcess></process>`)
	wait := simulate(t, workflow, engine.Attrs{}.With("files", feel.List(feel.String("x.go")))).State().Waits().First(engine.WaitActivity)
	if inputs := wait.Inputs.Value.Literal(); wait.Lane != "Reviewer" || inputs != `{file: "x.go", loopCounter: 1}` {
		t.Error(wait.Lane, inputs)
	}
}

func TestTheStandardsMappingsAndCorrelationRun(t *testing.T) {
	simulate(t, load(t, `<message id="m" name="paid"/>
		<correlationProperty id="number"><correlationPropertyRetrievalExpression messageRef="m"/></correlationProperty>
		<process id="p"><dataObject id="o" name="total"/>
		<task id="a"><documentation>Pay {{gross}}</documentation><ioSpecification><dataInput id="i" name="gross"/></ioSpecification>
		<dataInputAssociation><targetRef>i</targetRef><transformation>net * 2</transformation></dataInputAssociation>
		<dataOutputAssociation><targetRef>o</targetRef><assignment><from>gross + tip</from><to>o</to></assignment></dataOutputAssociation></task>
		<receiveTask id="b" messageRef="m"/>`+flows("a>b")+`<correlationSubscription>
		<correlationPropertyBinding correlationPropertyRef="number"><dataPath>net</dataPath></correlationPropertyBinding></correlationSubscription></process>`),
		engine.Attrs{}.WithInt("net", 5), "expect: {text: Pay 10}", "complete: a, outputs: {tip: 1}, expect: {variables: {total: 11, gross: null}}",
		"send: paid, variables: {net: 6}, refused: net = 5", "send: paid, variables: {net: 5}, expect: completed")
}

func TestTransitionsLeadToTheNextActivity(t *testing.T) {
	for _, c := range []struct{ file, process, activity, want string }{
		{"gateways", "conditional-flows", "a", "always; big x > 1; small default"},
		{"events", "timers", "a", "b"},
		{"events", "links", "a", "b"},
		{"events", "errors", "a", "fail bad; end default"},
		{"drawing", "asked", "review", "a; b"},
	} {
		activities := compileTestdata(t, c.file)[c.process].Activities
		var got []string
		for _, way := range activities[slices.IndexFunc(activities, func(a *engine.Activity) bool { return a.ID == c.activity })].Transitions {
			got = append(got, strings.TrimSpace(way.To+" "+way.Condition()))
			if way.Default {
				got[len(got)-1] += " default"
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: %q", c.process, got)
		}
	}
}

func TestAFrozenSnapshotOpens(t *testing.T) {
	workflow := compileTestdata(t, "activities")["undo-nested"]
	frozen, err := os.ReadFile("testdata/snapshot-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	state, err := workflow.Machine.Restore(frozen)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for state.Status() == engine.Running {
		wait := state.Waits().First(engine.WaitActivity)
		texts = append(texts, wait.ElementID+wait.Text)
		state = advance(t, workflow, state, engine.Complete(wait, nil)).State
	}
	if want := []string{"a", "b", "c", "undoB", "undoAUndo y", "undoAUndo x"}; !slices.Equal(texts, want) {
		t.Errorf("%q", texts)
	}
	if _, err := compileTestdata(t, "patterns")["sequence"].Machine.Restore(frozen); err == nil {
		t.Error("it opens as another workflow's")
	}
	if _, err := workflow.Machine.Restore(bytes.Replace(frozen, []byte(`"version":1`), []byte(`"version":2`), 1)); err == nil {
		t.Error("a later version opens")
	}
}
