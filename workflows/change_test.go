package workflows_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// bundleOf makes a bundle from alternating file names and texts. The first file is its main model.
func bundleOf(files ...string) workflows.Bundle {
	bundle := workflows.Bundle{Main: files[0], Files: map[string]string{}}
	for i := 0; i < len(files); i += 2 {
		bundle.Files[files[i]] = files[i+1]
	}
	return bundle
}

// loadModels loads the workflow of such a bundle, which must have no problems.
func loadModels(t *testing.T, files ...string) *workflows.Workflow {
	t.Helper()
	bundle := bundleOf(files...)
	for _, problem := range workflows.Validate(bundle) {
		t.Errorf("validate: %+v", problem)
	}
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		t.Fatal(err)
	}
	return workflow
}

func yamlWorkflow(id, activities string) string {
	return "id: " + id + "\nactivities:\n" + activities
}

// caseOf is a case with the plan item "first", and the task "review", which starts once the change is large.
func caseOf(id, first string) string {
	return `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:ls="urn:lockstep:model:1"><case id="` + id + `"><casePlanModel id="plan">
<planItem id="first" definitionRef="First"/>
<planItem id="review" definitionRef="Review"><entryCriterion sentryRef="large"/></planItem>
<sentry id="large"><ifPart><condition>change.lines &gt; 100</condition></ifPart></sentry>
<task id="Review"/>` + first + `</casePlanModel></case></definitions>`
}

const (
	plainTask     = `<task id="First"/>`
	reviewIfLarge = "  - {id: review, do: Review., when: change.lines > 100}\n"
)

func TestProveIsReadInEachNotation(t *testing.T) {
	usual := []engine.Check{{Name: "test"}, {Name: "lint", Optional: true}, {Name: "build", Optional: true}}
	for name, text := range map[string]string{
		"w.yaml": yamlWorkflow("w", "  - {id: first, do: Fix., prove: fix}"),
		"w.cmmn": caseOf("w", `<task id="First"><extensionElements><ls:prove kind="fix"/></extensionElements></task>`),
		"w.bpmn": `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1"><process id="w">
<task id="first"><extensionElements><ls:prove kind="fix"/></extensionElements></task></process></definitions>`,
	} {
		workflow := loadModels(t, name, text)
		first := workflow.Activities[0]
		if first.Prove != engine.ClaimFix || !reflect.DeepEqual(first.Checks, usual) || !workflow.JudgesChange() {
			t.Errorf("%s: %+v", name, first)
		}
	}
	own := loadModels(t, "w.yaml", yamlWorkflow("w", "  - {id: first, do: Fix., prove: change, checks: [unit]}"))
	if checks := own.Activities[0].Checks; len(checks) != 1 || checks[0].Name != "unit" {
		t.Errorf("the activity's own checks became %+v", checks)
	}
}

func TestABadProveIsRefused(t *testing.T) {
	for keys, says := range map[string]string{
		"prove: bugfix": "fix",
		"prove: null":   "prove has no value",
		"prove: fix, checks: [{name: test, expect: fail}]": "test is expected to fail",
	} {
		_, err := workflows.Load(bundleOf("w.yaml", yamlWorkflow("w", "  - {id: a, do: Fix., "+keys+"}")), "")
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestTheMeasuredChangeSteersAWorkflow(t *testing.T) {
	const large = "{complete: first, change: {lines: 600}"
	first := "  - {id: first, do: Work.}\n"
	for _, test := range []struct {
		name  string
		files []string
		steps string
	}{
		{"a large change", []string{"w.yaml", yamlWorkflow("w", first+reviewIfLarge)}, large + ", expect: {activities: review}}"},
		{"no change", []string{"w.yaml", yamlWorkflow("w", first+reviewIfLarge)}, "{complete: first, expect: completed}"},
		{"a later step keeps it", []string{"w.yaml", yamlWorkflow("w", first+"  - {id: second, do: More.}\n"+reviewIfLarge)},
			large + "}, {complete: second, expect: {activities: review}}"},
		{"an error", []string{"w.yaml", yamlWorkflow("w", "  - {id: first, do: Work., on_error: review}\n"+reviewIfLarge)},
			"{complete: first, error: STUCK, expect: completed}"},
		{"paths in a text", []string{"w.yaml", yamlWorkflow("w", first+`  - {id: b, do: "Read {{change.paths[1]}}."}`)},
			"{complete: first, change: {paths: [a.go]}, expect: {text: Read a.go.}}"},
		{"a decision", []string{"w.yaml", yamlWorkflow("w", first+`  - {id: size, result: depth, decide: {rules: [{if: {change.lines: "> 100"}, then: deep}, {then: light}]}}`)},
			large + ", expect: {variables: {depth: deep}}}"},
		{"the agent cannot set it", []string{"w.yaml", yamlWorkflow("w", first+reviewIfLarge)},
			"{complete: first, outputs: {change: {lines: 1}}, refused: protected}"},
		{"a sentry", []string{"w.cmmn", caseOf("w", plainTask)}, large + ", expect: {activities: review}}"},
		{"into a called case", []string{"w.yaml", yamlWorkflow("w", "  - {id: work, do: Work.}\n  - {id: c, call: c}"), "c.cmmn", caseOf("c", plainTask)},
			"{complete: work, change: {lines: 600}, expect: {activities: [first, review]}}"},
		{"out of a called case", []string{"w.yaml", yamlWorkflow("w", "  - {id: c, call: c}\n  - {id: last, do: Sign., when: change.files > 5}"), "c.cmmn", caseOf("c", plainTask)},
			"{complete: first, change: {lines: 600}}, {complete: review, change: {files: 6}, expect: {activities: last}}"},
		{"out of a called process", []string{"w.cmmn", caseOf("w", `<processTask id="First" processRef="p"/>`), "p.yaml", yamlWorkflow("p", "  - {id: work, do: Work.}")},
			"{complete: work, change: {lines: 600}, expect: {activities: review}}"},
		{"a conditional event", []string{"w.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="w"><task id="first"/><task id="other"/><task id="review"/>
<boundaryEvent id="large" attachedToRef="other"><conditionalEventDefinition><condition>=change.lines &gt; 100</condition></conditionalEventDefinition></boundaryEvent>
<sequenceFlow id="f" sourceRef="large" targetRef="review"/></process></definitions>`}, large + ", expect: {activities: review}}"},
		{"from a case into one that it has called", []string{"w.cmmn", strings.NewReplacer(`"first"`, `"call"`, `"review"`, `"work"`, `<entryCriterion sentryRef="large"/>`, "",
			`<sentry id="large"><ifPart><condition>change.lines &gt; 100</condition></ifPart></sentry>`, "").Replace(caseOf("w", `<caseTask id="First" caseRef="c"/>`)), "c.cmmn", caseOf("c", plainTask)},
			"{complete: work, change: {lines: 600}, expect: {activities: [first, review]}}"},
		{"into a case that is running already", []string{"w.yaml", yamlWorkflow("w", "  - {id: both, parallel: [{id: work, do: Work.}, {id: c, call: c}]}"), "c.cmmn", caseOf("c", plainTask)},
			"{complete: work, change: {lines: 600}, expect: {activities: [first, review]}}"},
	} {
		t.Run(test.name, func(t *testing.T) {
			workflow := loadModels(t, test.files...)
			if !workflow.ReadsChange || !workflow.NeedsEvidence() {
				t.Error("the workflow is not known to read the change")
			}
			file, err := scenario.Parse("w.scenarios.yaml", []byte("model: w\nscenarios: [{name: one, steps: ["+test.steps+"]}]"))
			if err != nil {
				t.Fatal(err)
			}
			report, err := file.Run(workflow.Bundle)
			if err != nil {
				t.Fatal(err)
			}
			if failure := report.Results[0].Failure; failure != nil {
				t.Error(failure)
			}
		})
	}
}

// advanceAndRestore applies an event, and returns the next state after a round trip through a
// snapshot.
func advanceAndRestore(t *testing.T, workflow *workflows.Workflow, state engine.State, event engine.Event) engine.State {
	t.Helper()
	step, err := workflow.Advance(state, event)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := step.State.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	restored, err := workflow.Machine.Restore(saved)
	if err != nil {
		t.Fatal(err)
	}
	return restored
}

func TestTheChangeSurvivesSnapshotsUnlessItIsHidden(t *testing.T) {
	activities := "  - {id: a, do: A., on_error: b}\n  - {id: b, do: B.}\n  - {id: c, do: \"Lines: {{change.lines}}\"}\n"
	for inputs, want := range map[string]string{"": "Lines: 7", "inputs: {change: context}\n": "Lines:"} {
		workflow := loadModels(t, "w.yaml", inputs+yamlWorkflow("w", activities))
		state := advanceAndRestore(t, workflow, nil, engine.Start("w", nil, ""))
		failure := engine.Fail(state.Waits().First(engine.WaitActivity), engine.Failure{Code: "STUCK"})
		state = advanceAndRestore(t, workflow, state, failure.WithChange(engine.ChangeSize{Lines: 7}.Value()))
		state = advanceAndRestore(t, workflow, state, engine.Complete(state.Waits().First(engine.WaitActivity), nil))
		text := state.Waits().First(engine.WaitActivity).Text
		if text != want || workflow.ReadsChange != (inputs == "") {
			t.Errorf("with %q: the text is %q, and ReadsChange is %t", inputs, text, workflow.ReadsChange)
		}
	}
}

func TestAnObservedChangeDoesNotAffectTheCase(t *testing.T) {
	observed := engine.Event{Type: engine.ChangeObserved}
	for name, text := range map[string]string{"w.yaml": yamlWorkflow("w", "  - {id: a, do: A.}"), "w.cmmn": caseOf("w", plainTask)} {
		workflow := loadModels(t, name, text)
		state := advanceAndRestore(t, workflow, nil, engine.Start("w", nil, ""))
		step, err := workflow.Advance(state, observed)
		if err != nil || step.State != state || len(step.Rows)+len(step.Commands) > 0 {
			t.Errorf("%s: %+v, %v", name, step, err)
		}
		_, err = workflow.Advance(advanceAndRestore(t, workflow, state, engine.Cancel("")), observed)
		if !errors.Is(err, engine.ErrRejected) {
			t.Errorf("%s: after the end: %v", name, err)
		}
	}
}

func TestASimulationOffersAChangeForEachBranch(t *testing.T) {
	simulation, err := scenario.Start(loadModels(t, "w.yaml", yamlWorkflow("w", "  - {id: a, do: A.}\n"+reviewIfLarge)), nil)
	if err != nil {
		t.Fatal(err)
	}
	moves := simulation.Moves()
	if len(moves) != 2 || !strings.Contains(moves[1].Label, "lines: 101") {
		t.Errorf("the moves are %+v", moves)
	}
}
