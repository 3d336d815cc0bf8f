package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// loadChange loads the example workflow change.
func loadChange(t *testing.T) *workflows.Workflow {
	t.Helper()
	bundle, err := catalog.Read("../../testdata/examples/change/change.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		t.Fatal(err)
	}
	return workflow
}

// withSteps returns a scenario file with one scenario of these steps.
func withSteps(steps string) []byte {
	return []byte("model: m.bpmn\nscenarios:\n  - name: one\n    steps:\n      - " + steps + "\n")
}

func TestScenariosCoverTheExample(t *testing.T) {
	files, err := scenario.Find("testdata")
	if err != nil {
		t.Fatal(err)
	}
	report, err := scenario.RunFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Failure != nil {
			t.Error(result.Failure)
		}
	}
	if coverage := report.Coverage[0]; coverage.Total != 19 || coverage.Reached != 19 {
		t.Errorf("coverage is %+v", coverage)
	}
}

func TestAFailureSaysWhatWasExpectedAndWhatWasThere(t *testing.T) {
	const toImplement = "complete: plan\n      - answer: approve\n      - "
	for steps, want := range map[string]string{
		"expect: {activities: [finish]}":                            "s:5:18: Expected activities [finish], but found [plan].",
		"expect: completed":                                         "Expected the status completed. The status is active; activities: plan.",
		"expect: {variables: {task: other}}":                        `Expected task = "other", but it is "sample task".`,
		"expect: {variables: {tusk: 1}}":                            "not set. Did you mean task?",
		"expect: {text: nowhere}":                                   `Expected text with "nowhere"`,
		"expect: {incident: NO_FLOW}":                               `Expected incident with "NO_FLOW"`,
		"expect: {not_passed: finsh}":                               `no element "finsh". Did you mean finish?`,
		"expect: {not_passed: start}":                               "Expected start to be passed 0 times, but it was passed 1.",
		"expect: {passed: [start, start]}":                          "but it passed start.",
		"complete: plna":                                            "No activity plna is open. Did you mean plan?",
		"{complete: plan, instance: 2}":                             "Only 1 of plan are open",
		"{complete: plan, outputs: {summarx: x}}":                   "Did you mean summary?",
		"{complete: plan, outputs: {summary: 1}}":                   "summary is a string, and 1 is not. Put text in quotes.",
		"{complete: plan, checks: {test: pass}}":                    `plan has no check "test"`,
		"{complete: plan, error: OOPS}":                             "no error boundary",
		"{complete: plan, refused: x}":                              "but it went through",
		"{send: ping, refused: busy}":                               `Expected a refusal with "busy"`,
		"answer: approve":                                           "No checkpoint is open.",
		"choose: finish":                                            "nothing to choose",
		toImplement + "complete: implement":                         "needs its output risk",
		toImplement + "{complete: implement, outputs: {risk: mid}}": `risk is one of low, high, and "mid" is not.`,
	} {
		file, err := scenario.Parse("s", withSteps(steps))
		if err != nil {
			t.Fatal(err)
		}
		report, err := file.Run(loadChange(t).Bundle)
		if err != nil {
			t.Fatal(err)
		}
		if failure := report.Results[0].Failure; report.Passed || !strings.Contains(failure.Error(), want) {
			t.Errorf("%s: got %v, want %s", steps, failure, want)
		}
	}
}

func TestAnInvalidFileNamesThePositionAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%sx]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		string(withSteps("complet: plan")):                 `s:5:9: A step has no key "complet". Did you mean complete?`,
		string(withSteps("{complete: a, output: {}}")):     "Did you mean outputs?",
		string(withSteps("expect: {activitiez: []}")):      "Did you mean activities?",
		string(withSteps("expect: complete")):              "Did you mean completed?",
		string(withSteps("expect: {}")):                    "does nothing",
		string(withSteps("wait: P1M")):                     "not a length of time",
		string(withSteps("resolve: {a: !feel 1 +}")):       "cannot be evaluated",
		string(withSteps("{complete: a, checks: {t: 3}}")): "pass or fail",
		"":                               "A scenario file is a mapping",
		"model: a\nmodel: b\n":           `s:2:1: The key "model" is already on line 1`,
		"model: a\nscenarios:\n\t- x":    "s:3:1: This line is indented with a tab",
		"model: a\n":                     "no scenario",
		"a: &a [*a]":                     "alias",
		bomb:                             "alias",
		strings.Repeat("[", 100000):      "nest deeper",
		strings.Repeat("k: 1\n", 100000): "more than 1000 keys",
		"model:\u00a0a\nscenarios: []\n": "no-break space",
		"```yaml\nmodel: a\n```\n":       "code fence",
		string(withSteps("expect: {text: {{task}} }")):               "double quotes",
		string(withSteps("{complete: a, expect: {text: }}")):         "would always hold",
		string(withSteps("{complete: a, expect: {not_passed: []}}")): "would always hold",
	} {
		if _, err := scenario.Parse("s", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestScenariosAreFoundUnderEitherExtension(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"a.yaml", "a.scenarios.yaml", "b.yml", "b.scenarios.yml"} {
		if err := os.WriteFile(filepath.Join(folder, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a := filepath.Join(folder, "a.scenarios.yaml")
	b := filepath.Join(folder, "b.scenarios.yml")
	for path, want := range map[string][]string{folder: {a, b}, filepath.Join(folder, "b.yml"): {b}} {
		if got, err := scenario.Find(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %v, want %v", path, got, err, want)
		}
	}
}

func TestAFileFromWindowsIsRead(t *testing.T) {
	text := "\uFEFF" + strings.ReplaceAll(string(withSteps("complete: plan")), "\n", "\r\n")
	if file, err := scenario.Parse("s", []byte(text)); err != nil || file.Model != "m.bpmn" {
		t.Fatal(file, err)
	}
}

func TestAutoReachesTheEnd(t *testing.T) {
	run, err := scenario.Auto(loadChange(t), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{`complete plan with summary = "sample summary"`, "answer approve-plan with approve", `complete implement with risk = "low"`, "complete finish"}
	if run.Status() != "completed" || run.Stuck != "" || !slices.Equal(run.Moves, want) {
		t.Errorf("%s %s %q", run.Status(), run.Stuck, run.Moves)
	}
}

func TestAPersonStepsByMoveOrByTypedLine(t *testing.T) {
	sim, err := scenario.Start(loadChange(t), nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := sim.Do("complete plan, outputs: {summary: short}"); err != nil {
		t.Fatal(err)
	}
	if err := sim.Do("answer: maybe"); err == nil || len(sim.Turns()) != 2 {
		t.Fatalf("a wrong answer gave %v after %d turns", err, len(sim.Turns()))
	}
	moves := sim.Moves()
	if err := sim.Apply(moves[1].Events...); err != nil || sim.Summary() != "The status is active; activities: plan." {
		t.Errorf("%s gave %v. %s", moves[1].Label, err, sim.Summary())
	}
}
