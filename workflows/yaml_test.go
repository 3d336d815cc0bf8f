package workflows_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

func compileYAML(t *testing.T, text string) ([]*workflows.Workflow, workflows.Problems) {
	t.Helper()
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"w.yaml":                        {Data: []byte(text)},
		"techniques/small-steps.md":     {Data: []byte("Go slowly.")},
		"resources/review-checklist.md": {Data: []byte("Look.")},
	}, "w.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return workflows.Compile(bundle)
}

func loadYAML(t *testing.T, text string) *workflows.Workflow {
	t.Helper()
	compiled, problems := compileYAML(t, text)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return compiled[0]
}

func changeYAML(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../testdata/examples/change/change.yaml.example")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// shownToAgent formats every part of a definition that an agent can be shown.
func shownToAgent(d *engine.Definition) string {
	var out strings.Builder
	text := func(template engine.Template) (parts []string) {
		for _, part := range template {
			parts = append(parts, part.Text)
		}
		return parts
	}
	fmt.Fprintln(&out, d.ID, d.Title, d.Description, d.Version, d.Strict, d.Rules, d.Inputs, d.Owners)
	for _, a := range d.Activities {
		fmt.Fprintf(&out, "%s %q %q %v %v %v %v %v\n", a.ID, a.Name, text(a.Instructions), a.Rules, a.Outputs, a.Checks, a.Scope, a.Resources)
		for _, step := range a.Steps {
			fmt.Fprintf(&out, "  step %s %q %s\n", step.ID, text(step.Text), step.Technique)
		}
		if a.Checkpoint != nil {
			fmt.Fprintf(&out, "  checkpoint %v\n", *a.Checkpoint)
		}
		for _, way := range a.Transitions {
			fmt.Fprintf(&out, "  to %s if %q default %v\n", way.To, way.Condition(), way.Default)
		}
	}
	return out.String()
}

func TestTheYAMLAndBPMNExamplesLookTheSameToAnAgent(t *testing.T) {
	bundle, err := workflows.ReadBundle(os.DirFS("../testdata/examples/change"), "change.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := workflows.Load(bundle, "")
	if err != nil {
		t.Fatal(err)
	}
	written := loadYAML(t, changeYAML(t))
	got := shownToAgent(written.Definition)
	want := shownToAgent(drawn.Definition)
	if got != want || !strings.Contains(got, "to end ") {
		t.Errorf("YAML:\n%s\nBPMN:\n%s", got, want)
	}
	if len(written.Problems) > 0 {
		t.Errorf("problems: %v", written.Problems)
	}
}

func TestEveryWayToSaveYAMLGivesTheSameWorkflow(t *testing.T) {
	text := strings.Replace(changeYAML(t), "Make a change", "Café", 1)
	want := loadYAML(t, text).Digest
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+crlf)))
	for name, saved := range map[string]string{
		"CRLF": crlf, "BOM": "\ufeff" + text, "UTF-16": string(wide),
	} {
		if got := loadYAML(t, saved).Digest; got != want {
			t.Errorf("%s gives another digest", name)
		}
	}
}

func TestYAMLScalarsAreWhatTheirKeyNeeds(t *testing.T) {
	w := loadYAML(t, `%YAML 1.2
---
id: no
version: 1.10
title: 007
strict: yes
inputs:
  go: {type: string, values: [1.10, no, null], default: 1.10}
activities:
  - &base {id: on, name: 2024-01-01, do: true}
  - {<<: *base, id: again}
  - {id: sure, ask: "Sure?", options: {yes: No, no: 0x10}, default: no}
`)
	options := w.Activities[2].Checkpoint.Options
	got := fmt.Sprintln(w.ID(), w.Version, w.Title, w.Strict, w.Inputs[0].Values, w.Inputs[0].Default.Canonical(),
		w.Activities[0].ID, w.Activities[1].ID, w.Activities[1].Name, w.Activities[1].Instructions[0].Text,
		options[0].ID, options[0].Label[0].Text, options[1].ID, options[1].Label[0].Text)
	if want := `no 1.10 007 true [1.10 no null] "1.10" on again 2024-01-01 true yes No no 0x10` + "\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestACalledWorkflowsProblemsPointAtItsOwnYAML(t *testing.T) {
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"outer.yaml": {Data: []byte("id: outer\nactivities:\n  - {id: a, call: inner}\n")},
		"inner.yaml": {Data: []byte("id: inner\nactivities:\n  - id: b\n    do: Work {{1 +}}\n")},
	}, "outer.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := workflows.Load(bundle, ""); err == nil || !strings.Contains(err.Error(), "inner.yaml:4:9: ") {
		t.Errorf("got %v", err)
	}
}

func TestYAMLProblemsNameTheirPlaceAndCause(t *testing.T) {
	const head = "id: w\nactivities:\n  - id: a\n    do: Work.\n" // what follows is on line 5
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)+"x")
	}
	for _, c := range []struct{ name, text, place, says string }{
		{"empty", "# nothing\n", "1:1", "is empty"},
		{"not a mapping", "- a\n", "1:1", "Expected a workflow"},
		{"newer format", "lockstep: 2\n" + head, "1:11", "Upgrade"},
		{"near key", head + "    ouputs: {x: string}\n", "5:5", "Did you mean outputs?"},
		{"near kind", "id: w\nactivities:\n  - {id: a, aks: Sure}\n", "3:13", "Did you mean ask?"},
		{"key of another kind", head + "    options: [a]\n", "5:5", "belongs to an activity with ask"},
		{"key of another language", head + "    if: x\n", "5:5", "Did you mean when?"},
		{"two kinds", head + "    ask: Sure?\n", "3:5", "both do and ask"},
		{"near target", head + "    next: revew\n  - {id: review, do: Look.}\n", "5:11", "Did you mean review?"},
		{"tab", head + "\tnext: end\n", "5:1", "tab"},
		{"tab after spaces", head + "  \tnext: end\n", "5:3", "tab"},
		{"duplicate key", head + "    do: More.\n", "5:5", "already on line 4"},
		{"duplicate id", head + "  - {id: a, do: More.}\n", "5:10", "already on line 3"},
		{"reserved id", head + "  - {id: end, do: More.}\n", "5:10", "Lockstep's own"},
		{"id with a dot", head + "  - {id: a.next, do: More.}\n", "5:10", "cannot be an id"},
		{"runaway alias", bomb + head, "6:9", "aliases written out"},
		{"endless placeholders", "id: w\nactivities:\n  - id: a\n    do: x" + strings.Repeat("{{/*}}", 100_000), "4:9", "more than 200"},
		{"alias of itself", "id: w\nactivities: &all [*all]\n", "2:19", "alias"},
		{"deep", "id: " + strings.Repeat("[", 100_000), "1:104", "nest deeper"},
		{"deep dashes", strings.Repeat("- ", 100_000), "1:201", "nest deeper"},
		{"endless keys", strings.Repeat("k: 1\n", 100_000), "1001:2", "more than 1000 keys"},
		{"endless empty items", strings.Repeat("-\n", 100_000), "2001:1", "nothing after them"},
		{"endless documents", strings.Repeat("---\nx\n", 100_000), "3:1", "second YAML document"},
		{"two documents", head + "---\nid: x\n", "6:3", "second YAML document"},
		{"bare !", head + "    when: !done && ready\n", "5:11", "starts with ! in double quotes"},
		{"bare {{", head + "    name: {{task}} first\n", "5:11", "double quotes"},
		{"bare *", head + "    scope: {allow: [*.go]}\n", "5:21", "starts with *"},
		{"bare @", head + "    scope: {allow: [@tests]}\n", "5:21", "starts with @"},
		{"no-break space", strings.Replace(head, " ", "\u00a0", 1), "1:4", "no-break space"},
		{"merge conflict", head + "<<<<<<< HEAD\n    name: A\n=======\n    name: B\n>>>>>>> other\n", "5:1", "merge conflict"},
		{"id that XML lacks", head + "  - {id: nº1, do: More.}\n", "5:10", "cannot be an id"},
		{"code fence", "```yaml\n" + head + "```\n", "1:1", "code fence"},
		{"bare #", head + "    name: Close ticket #12 too\n", "5:24", "drop #12 too as a comment"},
		{"bare colon", head + "    name: Do this: now\n", "5:11", "double quotes"},
		{"bare comma", head + "    steps: [{id: s, do: List them, in order.}]\n", "5:36", "a comma ends a value"},
		{"step with a colon", head + "    steps:\n      - Run this: go test\n", "6:9", "double quotes"},
		{"type of another language", head + "    outputs: {n: int}\n", "5:18", "Write number."},
		{"command as a check", head + "    checks: [go test ./...]\n", "5:14", "looks like a command line"},
		{"max without else", head + "    next: {to: a, max: 2}\n", "5:12", "else is missing"},
		{"default before if", head + "    next: [end, {if: x, to: a}]\n", "5:18", "never taken"},
		{"way out of a group", head + "  - {id: g, activities: [{id: b, do: B., next: a}]}\n", "5:48", "cannot leave its list"},
		{"duration without unit", head + "  - {id: b, ask: B, default: done, auto_advance: 30}\n", "5:50", "such as 30s"},
		// The BPMN reader finds the rest.
		{"bad condition", head + "    next:\n      - {to: a, if: x +}\n", "6:21", `"x +" is not FEEL`},
		{"bad template", head + "  - id: b\n    do: |\n      One.\n      Two {{ 1 + }}.\n", "6:9", "not FEEL"},
		{"bad when of a step", head + "    steps: [{do: S., when: x ==}]\n", "5:28", "not FEEL"},
		{"missing technique", head + "    steps: [{do: S., technique: smal-steps}]\n", "5:33", "Did you mean small-steps?"},
		{"bad pattern", head + "    checks: [{name: test, match: (}]\n", "5:34", "not a regular expression"},
		{"default that is no option", head + "  - {id: b, ask: B, options: [x], default: y}\n", "5:44", "not an option"},
		{"bad cell", head + "  - {id: b, result: r, decide: {rules: [{if: {n: \"> +\"}, then: x}]}}\n", "5:50", "+"},
		{"bad value", head + "  - {id: b, set: {n: = 1 +}}\n", "5:22", "not FEEL"},
		{"bad list", head + "    for_each: {item: x, in: 1 +}\n", "5:29", "not FEEL"},
		{"unknown workflow", head + "  - {id: b, call: nowhere}\n", "5:19", "nowhere"},
		{"unreachable", head + "    next: end\n  - {id: b, do: B.}\n", "6:6", "never runs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := compileYAML(t, c.text)
			if len(problems) != 1 {
				t.Fatalf("want one problem, got %d: %v", len(problems), problems)
			}
			if got := problems.Error(); !strings.HasPrefix(got, "w.yaml:"+c.place+": ") || !strings.Contains(got, c.says) {
				t.Errorf("got %s\nwant %s: … %s", got, c.place, c.says)
			}
		})
	}
}

func TestValidateWarnsOfAConditionThatCannotWork(t *testing.T) {
	const model = `id: w
inputs: {title: string, files: list, page: context, mode: {values: [fast]}, either: string}
activities:
  - id: a
    do: Work.
    checks: [{name: lint, result: clean}]
    outputs: {risk: {values: [low, high]}, done: boolean, count: number, level: {values: [1, 2]}, mode: {values: [slow]}, either: number, size: {values: [s]}}
  - {id: q, ask: Well?, variable: answer, options: {go: Go, stop: {set: {size: xl}}}}
`
	for condition, says := range map[string]string{
		"risk == 'hihg'":                              "Did you mean high?",
		"done && !('hihg' != risk)":                   "Did you mean high?",
		"risk in ['low', 'mid']":                      `risk is never "mid"`,
		"answer == 'stpo'":                            "Did you mean stop?",
		"done == 'true'":                              "done is a boolean",
		"clean == 'pass'":                             "clean is a boolean",
		"count == '3'":                                "count is a number",
		"1 < count < 3":                               "is a boolean and 3 is a number",
		"title":                                       "neither true nor false",
		"!count":                                      "neither true nor false",
		"files.length > 0":                            "Write count(files).",
		"title.includes('a')":                         "no methods",
		"count.total > 1":                             "has no .total",
		"risk == 'low' || title == null":              "",
		"level == 1 && page.length > 1":               "",
		"mode == 'fast' || mode == 'slow'":            "",
		"either == 1 || either == 'a'":                "",
		"size == 'xl' && files != []":                 "",
		"files.name == ['a']":                         "",
		"some done in files satisfies done == 'true'": "",
	} {
		for _, use := range []string{"{id: b, do: B., when: %q}", "{id: b, ask: B., when: %q}", "{id: b, steps: [{do: S., when: %q}]}"} {
			problems := workflows.Validate(workflows.Bundle{Main: "w.yaml", Files: map[string]string{"w.yaml": model + "  - " + fmt.Sprintf(use, condition)}})
			if says == "" && len(problems) == 0 {
				continue
			}
			if says == "" || len(problems) != 1 || problems[0].Code != "DOUBTFUL_CONDITION" || !strings.Contains(problems[0].Message, says) ||
				problems[0].Line != 9 || problems[0].Column != 5+strings.Index(use, "%q") {
				t.Errorf("%s in %s: got %v, want %q", condition, use, problems, says)
			}
		}
	}
}
