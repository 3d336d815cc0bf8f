package workflows_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// seedWith adds the files that match the patterns to the fuzz corpus.
func seedWith(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			f.Fatalf("no file matches %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(string(text))
		}
	}
}

// failsToLoadOrRuns returns a fuzz target. It checks that a file which does not load has an error
// that says why, and that one which loads can be advanced.
func failsToLoadOrRuns(name string) func(*testing.T, string) {
	return func(t *testing.T, text string) {
		bundle := workflows.Bundle{Main: name, Files: map[string]string{name: text}}
		problems := workflows.Validate(bundle)
		workflow, err := workflows.Load(bundle, "")
		if err != nil {
			if !slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Severity == engine.Error }) {
				t.Fatalf("it is valid, and does not load: %v", err)
			}
			return
		}
		sim, err := scenario.Start(workflow, nil)
		for step := 0; err == nil && step < 10 && len(sim.Moves()) > 0; step++ {
			err = sim.Apply(sim.Moves()[0].Events...)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzBPMN(f *testing.F) {
	seedWith(f, "../testdata/examples/*/*.bpmn", "yamlform/testdata/*.bpmn")
	f.Fuzz(failsToLoadOrRuns("m.bpmn"))
}

func FuzzCMMN(f *testing.F) {
	seedWith(f, "../testdata/examples/*/*.cmmn", "library/files/*/*.cmmn")
	f.Fuzz(failsToLoadOrRuns("m.cmmn"))
}

func FuzzScenarios(f *testing.F) {
	seedWith(f, "testdata/yaml/*"+scenario.Suffix)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := scenario.Parse("m"+scenario.Suffix, []byte(text)); (file == nil) == (err == nil) {
			t.Fatalf("want a file or an error, got %v and %v", file, err)
		}
	})
}
