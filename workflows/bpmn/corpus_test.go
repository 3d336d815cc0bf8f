package bpmn_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// TestInterchangeCorpus runs every process of every file. With -v it says why each of the others does not load or end.
func TestInterchangeCorpus(t *testing.T) {
	folder := filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora"), "miwg")
	files, _ := filepath.Glob(filepath.Join(folder, "*", "*.bpmn"))
	if len(files) == 0 {
		t.Skipf("the MIWG corpus is not in %s; set LOCKSTEP_CORPORA", folder)
	}
	var loaded, ended, valid int
	for _, file := range files {
		name, _ := filepath.Rel(folder, file)
		report := t.Logf
		if filepath.Dir(name) == "Reference" {
			report = t.Errorf
		}
		bundle, err := catalog.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		compiled, problems := workflows.Compile(bundle)
		if err := problems.Err(); err != nil {
			report("refused: %s: %v", name, err)
			continue
		}
		loaded++
		if err := workflows.Validate(bundle).Err(); err != nil {
			report("invalid: %s: %v", name, err)
		} else {
			valid++
		}
		allEnd := true
		recompiled, _ := workflows.Compile(bundle)
		for i, workflow := range compiled {
			run, err := scenario.Auto(workflow, nil)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			checkReplay(t, recompiled[i], run.Turns())
			if run.Stuck != "" {
				allEnd = false
				report("stuck: %s: %s: %s", name, workflow.ID(), run.Stuck)
			}
		}
		if allEnd {
			ended++
		}
	}
	t.Logf("of %d files, %d load, %d are valid, and %d run to an end", len(files), loaded, valid, ended)
	if loaded*100 < len(files)*95 || ended*100 < len(files)*90 {
		t.Error("fewer than 95% load, or fewer than 90% run to an end")
	}
}
