package bpmn_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// compileTestdata returns the workflows of a model in testdata, by id.
func compileTestdata(t testing.TB, name string) map[string]*workflows.Workflow {
	t.Helper()
	bundle, err := catalog.Read(filepath.Join("testdata", name+".bpmn"))
	if err != nil {
		t.Fatal(err)
	}
	all, problems := workflows.Compile(bundle)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	byID := map[string]*workflows.Workflow{}
	for _, workflow := range all {
		byID[workflow.ID()] = workflow
	}
	return byID
}

func TestScenariosPassAndReplay(t *testing.T) {
	files, err := scenario.Find("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), scenario.Suffix)
		t.Run(name, func(t *testing.T) {
			report, err := scenario.RunFile(file)
			if err != nil {
				t.Fatal(err)
			}
			recompiled := compileTestdata(t, name)
			for _, result := range report.Results {
				t.Run(result.Name, func(t *testing.T) {
					if result.Failure != nil {
						t.Fatal(result.Failure)
					}
					checkReplay(t, recompiled[result.Workflow], result.Turns)
				})
			}
		})
	}
}

func TestAutoEndsEveryModelThatCanEnd(t *testing.T) {
	stuck := map[string]string{"deadlock": "can no longer arrive", "uncaught": "No error boundary", "needs-input": "needs the input topic"}
	for _, name := range []string{"patterns", "gateways", "events", "activities", "pools", "drawing", "native"} {
		for id, workflow := range compileTestdata(t, name) {
			run, err := scenario.Auto(workflow, nil)
			if err != nil {
				t.Fatal(id, err)
			}
			if (run.Stuck == "") != (stuck[id] == "") || !strings.Contains(run.Stuck, stuck[id]) {
				t.Errorf("%s: %q after %.200q", id, run.Stuck, run.Moves)
			}
		}
	}
}
