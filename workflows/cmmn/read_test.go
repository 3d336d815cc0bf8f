package cmmn_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

func TestValidateReportsEachProblemWithItsElement(t *testing.T) {
	native := task("native", extended(`<ls:output name="risk" type="string" values="low,high"/>`))
	withFileItem := func(attrs string) string {
		return `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"><caseFileItemDefinition id="shape"><property name="p"/></caseFileItemDefinition>
<case id="c"><caseFileModel><caseFileItem id="f" ` + attrs + `/></caseFileModel><casePlanModel id="plan">` + task("a") + `</casePlanModel></case></definitions>`
	}
	var doubling string
	for i := range 20 {
		doubling += fmt.Sprintf(`<stage id="d%d"><planItem id="l%[1]d" definitionRef="d%d"/><planItem id="r%[1]d" definitionRef="d%[2]d"/></stage>`, i, i+1)
	}
	for _, c := range []struct{ model, want string }{
		{plan(task("a", entry("b.complete")), task("b", entry("a.complete"))), "warning DEAD_SENTRY a-entry1: .*needs the event complete of b"},
		{plan(task("a", required, entry("?1 > 2"))), "warning UNREACHABLE a: a is required and can never start"},
		{plan(milestone("m"), task("a", entry("m.complete"))), `DEAD_SENTRY a-entry1: .*no event complete \(its end is occur\)`},
		{plan(task("b"), task("a", entry("b.manualStart"))), "DEAD_SENTRY a-entry1: .*b starts by itself"},
		{plan(task("b", manual), task("a", entry("b.start"))), "DEAD_SENTRY a-entry1: .*that event is manualStart"},
		{plan(task("b"), task("a", entry("b.complete", "b.exit"))), "DEAD_SENTRY a-entry1: .*b ends only once"},
		{plan(stage("s", body(task("a", entry("s.complete"))))), "DEAD_SENTRY a-entry1: .*a has ended"},
		{plan(task("a", exit("a.complete"))), "DEAD_SENTRY a-exit1: .*does not exit a"},
		{plan(task("a", entry())), "DEAD_SENTRY a-entry1: .*no on-part and no if-part"},
		{plan(human("h"), task("a", entry("h.terminate"))), "DEAD_SENTRY a-entry1: .*cannot terminate it"},
		{plan(native, task("a", entry(`?risk = "hihg"`))), "DEAD_SENTRY a-entry1: .*never true for the values that risk can have"},
		{plan(native, task("a", entry(`?risc = "high"`))), "warning UNSET_VARIABLE a-entry1: .*Did you mean risk"},
		{plan(task("a", repeats, entry("?ready"))), "warning BAD_STRUCTURE a: a never repeats"},
		{plan(task("b"), human("h"), stage("s", entry("h.complete"), body(task("a", entry("b.complete"))))), "warning BAD_STRUCTURE a-entry1: .*without waiting for the stage's entry criteria"},
		{plan(task("a", attrs(`flowable:class="x.Y"`), extended(`<camunda:taskListener class="x.Z"/>`))), "warning UNBOUND a-def: .*not run: class, taskListener"},
		{plan(task("a", entry("?${bean.check(x)}"))), "warning CONDITION_NOT_RUN a-entry1: .*bean.check"},
		{withFileItem(`multiplicity="OneOrMore"`), "warning UNSUPPORTED_ELEMENT f: multiplicity"},
		{withFileItem(`definitionRef="shape"`), "warning UNSUPPORTED_ELEMENT f: The structure of f"},
		{plan(callsProcess()), `warning UNBOUND call: There is no workflow "p"`},
		{plan(timer("t", "PT5")), "warning CONDITION_NOT_RUN t: The timer has no time"},

		{plan(native, callsProcess()), `error DANGLING_REFERENCE call: There is no workflow "p"`},
		{plan(native, timer("t", "PT5")), "error BAD_EXPRESSION t: The timer has no time"},
		{plan(native, task("a", entry("?risk ="))), "error BAD_EXPRESSION a-entry1"},
		{plan(task("a", extended(`<ls:connector type="get"/>`))), "is not namespace:operation"},
		{plan(task("a", nonBlocking, extended(`<ls:check name="test"/>`))), "error BAD_EXTENSION a: ls:check has no effect on a non-blocking task"},
		{plan(task("a", allows("skip"))), "error BAD_EXTENSION a: ls:operations has"},
		{plan(task("triage"), task("a", entry("triag.complete"))), "error DANGLING_REFERENCE a-entry1: .*Did you mean triage"},
		{plan(task("b"), task("a", entry("b-def.complete"))), "error DANGLING_REFERENCE a-entry1: .*names a task"},
		{plan(task("b"), task("a", entry("b.completed"))), "error BAD_STRUCTURE a-entry1: .*Did you mean complete"},
		{plan(`<planItem id="a"/>`), "error DANGLING_REFERENCE a: This planItem has no definitionRef"},
		{plan(task("a"), task("a")), "error DUPLICATE_ID a: "},
		{plan(stage("s", body(`<planItem id="t" definitionRef="s-def"/>`))), "error BAD_STRUCTURE t: t lies inside its own definition"},
		{plan(item("caseTask", "a", attrs(`caseRef="c"`))), "error BAD_STRUCTURE : The case c calls itself"},
		{plan(`<planItem id="top" definitionRef="d0"/><stage id="d20"/>` + doubling), "error LIMIT_EXCEEDED"},
		{plan(), "error BAD_STRUCTURE plan: The case is empty"},
		{`<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"/>`, "error BAD_STRUCTURE : The file has no case"},
	} {
		var found string
		for _, p := range workflows.Validate(bundleOf(t, c.model)) {
			found += fmt.Sprintf("%s %s %s: %s\n", p.Severity, p.Code, p.Element, p.Message)
		}
		if !regexp.MustCompile(c.want).MatchString(found) {
			t.Errorf("want %s, found:\n%s", c.want, found)
		}
	}
}

func TestACycleOfCallsThroughAProcessIsRefused(t *testing.T) {
	_, err := workflows.Load(bundleOf(t, plan(callsProcess()), "p.bpmn", process("p", `<callActivity id="back" calledElement="c"/>`, "")), "")
	if err == nil || !strings.Contains(err.Error(), "The case c calls itself") {
		t.Errorf("got %v", err)
	}
}

func loadIncidentExample(t *testing.T) *workflows.Workflow {
	t.Helper()
	bundle, err := catalog.Read("../../testdata/examples/incident/incident.cmmn")
	if err != nil {
		t.Fatal(err)
	}
	if problems := workflows.Validate(bundle); len(problems) > 0 {
		t.Fatal(problems)
	}
	return load(t, bundle.Files[bundle.Main])
}

func TestAnItemThatIsOnlyCreatedIsNotCovered(t *testing.T) {
	workflow := loadIncidentExample(t)
	sim, _ := scenario.Start(workflow, nil)
	if coverage := scenario.Cover(workflow, sim.Turns()); coverage.Reached != 2 || coverage.Total != 6 {
		t.Errorf("coverage is %+v", coverage)
	}
}

func TestASnapshotOfFormat1CanBeContinued(t *testing.T) {
	workflow := loadIncidentExample(t)
	data, err := os.ReadFile("testdata/snapshot1.json")
	if err != nil {
		t.Fatal(err)
	}
	state, err := workflow.Machine.Restore(data)
	if err != nil {
		t.Fatal(err)
	}
	step, err := workflow.Advance(state, engine.Complete(state.Waits().First(engine.WaitActivity), nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := engine.Choose(step.State, "rollback"); err != nil || step.State.Waits().First(engine.WaitCheckpoint).ElementID != "sign-off" {
		t.Errorf("%v in %s", err, snapshotOf(t, step.State))
	}
	if _, err := load(t, plan(task("other"))).Machine.Restore(data); err == nil {
		t.Error("another case took the snapshot")
	}
}

// Each mutation drops or swaps an attribute, or renames an element, and leaves the XML well-formed.
func TestADamagedModelIsRefusedOrRuns(t *testing.T) {
	attribute := regexp.MustCompile(`( (?:id|\w+Refs?))(="[^"]*")`)
	kinds := strings.Fields("task humanTask stage planFragment milestone planItem discretionaryItem timerEventListener decisionTask caseTask sentry")
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 11))
		model := randomCase(random)
		for range random.IntN(2) + 1 {
			_, inner, _ := strings.Cut(model, "<casePlanModel")
			all := attribute.FindAllStringSubmatch(inner, -1)
			victim := all[random.IntN(len(all))]
			other := all[random.IntN(len(all))]
			from := kinds[random.IntN(len(kinds))]
			to := kinds[random.IntN(len(kinds))]
			model = []string{
				strings.Replace(model, victim[0], "", 1),
				strings.Replace(model, victim[0], victim[1]+other[2], 1),
				strings.NewReplacer("<"+from+" ", "<"+to+" ", "</"+from+">", "</"+to+">").Replace(model),
			}[random.IntN(3)]
		}
		bundle := bundleOf(t, model)
		workflow, err := workflows.Load(bundle, "")
		fatal := slices.ContainsFunc(workflows.Validate(bundle), func(p engine.Problem) bool { return p.Severity == engine.Error })
		if fatal != (err != nil) {
			t.Fatalf("seed %d: validation and loading disagree: %v", seed, err)
		}
		if fatal {
			continue
		}
		sim, err := scenario.Start(workflow, nil)
		for step := 0; err == nil && step < 10 && len(sim.Moves()) > 0; step++ {
			err = sim.Apply(sim.Moves()[random.IntN(len(sim.Moves()))].Events...)
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
