package catalog_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// writeFiles writes files under root, and returns root.
func writeFiles(t *testing.T, root string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func decisionModel(namespace, body string) string {
	return `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" name="n" namespace="` + namespace + `">` + body + "</definitions>"
}

// filesWithCalls returns a model that uses other workflows and decisions, next to files that it
// does not use.
func filesWithCalls() map[string]string {
	return map[string]string{
		"main/main.yaml":   "id: main\nactivities:\n  - {id: first, call: near}\n  - {id: second, call: far}\n  - {id: pick, decide: route, result: way}\n",
		"main/other.bpmn":  `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="near"><task id="a"/></process></definitions>`,
		"main/unused.yaml": "id: unused\nactivities:\n  - {id: a, do: Stay near.}\n",
		"main/rules/r.dmn": decisionModel("urn:r", `<import name="base" namespace="urn:base"/><decision id="route" name="route">
			<informationRequirement><requiredDecision href="urn:base#limit"/></informationRequirement><literalExpression><text>base.limit + 1</text></literalExpression></decision>`),
		"main/rules/base.dmn":      decisionModel("urn:base", `<decision id="limit" name="limit"><literalExpression><text>41</text></literalExpression></decision>`),
		"main/rules/unused.dmn":    decisionModel("urn:unused", ""),
		"far/far.yaml":             "id: far\nrules: [Be brief.]\nactivities:\n  - id: b\n    do: Look.\n    steps: [{id: s, do: Closely., technique: look}]\n    checks: [test]\n    outputs: {seen: {type: string}}\n",
		"far/techniques/look.md":   "Open your eyes.",
		"far/techniques/unused.md": "Nothing.",
	}
}

func TestABundlePinsWhatItUsesAndNoMore(t *testing.T) {
	root := writeFiles(t, t.TempDir(), filesWithCalls())
	bundle, err := catalog.Read(filepath.Join(root, "main", "main.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"_sibling/far/far.yaml", "main.yaml", "other.bpmn", "rules/base.dmn", "rules/r.dmn", "techniques/look.md"}
	if got := slices.Sorted(maps.Keys(bundle.Files)); !slices.Equal(got, want) {
		t.Fatalf("%q", got)
	}
	if err := os.RemoveAll(root); err != nil {
		t.Fatal(err)
	}
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		t.Fatal(err)
	}
	if called := workflow.Activities[1]; !workflow.NeedsEvidence() || workflow.Owners["seen"] != "b" || !slices.Equal(called.Rules, []string{"Be brief."}) {
		t.Errorf("the definition leaves out what it calls: %v, %+v", workflow.Owners, called)
	}
	run, err := scenario.Auto(workflow, nil)
	if err != nil || run.Stuck != "" || run.State().Variables().Literal() != "{way: 42}" {
		t.Fatal(err, run.Stuck, run.State().Variables())
	}
}

func TestAChangeToACalledFileChangesTheDigest(t *testing.T) {
	root := writeFiles(t, t.TempDir(), filesWithCalls())
	var c catalog.Catalog
	before := c.Digest(filepath.Join(root, "main", "main.yaml"))
	writeFiles(t, root, map[string]string{"far/techniques/look.md": "Look twice."})
	if after := c.Digest(filepath.Join(root, "main", "main.yaml")); after == before || after == "" {
		t.Error(before, after)
	}
}

func TestAProblemInAUsedFileIsReportedThere(t *testing.T) {
	for file, c := range map[string]struct{ text, reportedIn, says string }{
		"far/far.yaml":            {"id: far\nactivities:\n  - {id: b, doo: x}\n", "far/far.yaml", "doo"},
		"main/rules/base.dmn":     {decisionModel("urn:base", `<decision id="limit" name="limit"><literalExpression><text>1 +</text></literalExpression></decision>`), "main/rules/base.dmn", ""},
		"main/techniques/look.md": {"Something else.", "far/far.yaml", "differs"},
	} {
		root := writeFiles(t, writeFiles(t, t.TempDir(), filesWithCalls()), map[string]string{file: c.text})
		problems, err := catalog.Validate(filepath.Join(root, "main", "main.yaml"))
		if err != nil || len(problems) == 0 || problems[0].File != filepath.Join(root, c.reportedIn) || !strings.Contains(problems[0].Message, c.says) {
			t.Errorf("%s: %v %+v", file, err, problems)
		}
	}
}

func TestValidateReadsADecisionModelWithItsImports(t *testing.T) {
	root := writeFiles(t, t.TempDir(), filesWithCalls())
	file := filepath.Join(root, "main", "rules", "r.dmn")
	if problems, err := catalog.Validate(file); err != nil || len(problems) > 0 {
		t.Fatal(err, problems)
	}
	writeFiles(t, root, map[string]string{"main/rules/base.dmn": ""})
	if problems, err := catalog.Validate(file); err != nil || len(problems) == 0 || problems[0].Code != "DANGLING_REFERENCE" {
		t.Fatal(err, problems)
	}
}

// callerYAML returns a workflow whose only activity calls another.
func callerYAML(id, callee string) string {
	return "id: " + id + "\nactivities:\n  - {id: " + id + "-call, call: " + callee + "}\n"
}

func TestACallReachesTheCatalogInItsOrderAndThenTheLibrary(t *testing.T) {
	own := writeFiles(t, t.TempDir(), map[string]string{"main/main.yaml": callerYAML("main", "bugfix")})
	other := t.TempDir()
	source := filepath.Join(own, "main", "main.yaml")
	var c catalog.Catalog
	firstActivity := func() string {
		t.Helper()
		entry, found := c.List(own, other).Find("main")
		if !found {
			t.Fatal(c.List(own, other).Broken)
		}
		if bundle, err := catalog.Read(source, own, other); err != nil || bundle.Digest() != entry.Digest || c.Digest(source, own, other) != entry.Digest {
			t.Fatal("the digests differ", err)
		}
		return entry.Activities[0].ID
	}
	if got := firstActivity(); got != "diagnose" {
		t.Errorf("the library's starts with %s", got)
	}
	writeFiles(t, other, map[string]string{
		"team/any name.yaml":             callerYAML("bugfix", "helper"),
		"team/helper/helper.yaml":        "id: helper\nactivities:\n  - {id: theirs, do: Look., resources: guide}\n",
		"team/helper/resources/guide.md": "Closely.",
	})
	if got := firstActivity(); got != "theirs" {
		t.Errorf("the second folder's starts with %s", got)
	}
	writeFiles(t, other, map[string]string{"team/helper/helper.yaml": "id: helper\nactivities:\n  - {id: edited, do: Look.}\n"})
	if got := firstActivity(); got != "edited" {
		t.Errorf("after an edit it starts with %s", got)
	}
	writeFiles(t, own, map[string]string{"fix.yaml": "id: bugfix\nactivities:\n  - {id: ours, do: Look.}\n"})
	if got := firstActivity(); got != "ours" {
		t.Errorf("the first folder's starts with %s", got)
	}
}

func TestAProblemInACalledWorkflowOfTheCatalogIsReportedThere(t *testing.T) {
	own := writeFiles(t, t.TempDir(), map[string]string{"main.yaml": callerYAML("main", "bugfix")})
	other := writeFiles(t, t.TempDir(), map[string]string{"deep/bugfix.yaml": "id: bugfix\nactivities:\n  - {id: b, doo: x}\n"})
	problems, err := catalog.Validate(filepath.Join(own, "main.yaml"), other)
	if err != nil || len(problems) == 0 || problems[0].File != filepath.Join(other, "deep", "bugfix.yaml") || problems[0].Line != 3 {
		t.Errorf("%v %+v", err, problems)
	}
}

func TestOneWorkflowCanCallTheWholeLibrary(t *testing.T) {
	text := "id: all\nactivities:\n"
	for _, entry := range new(catalog.Catalog).List().Entries {
		text += "  - {id: run-" + entry.ID() + ", call: " + entry.ID() + "}\n"
	}
	problems, err := catalog.Validate(filepath.Join(writeFiles(t, t.TempDir(), map[string]string{"all.yaml": text}), "all.yaml"))
	if err != nil || workflows.Problems(problems).Err() != nil {
		t.Errorf("%v %+v", err, problems)
	}
}
