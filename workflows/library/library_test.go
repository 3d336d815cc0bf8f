package library_test

import (
	"bytes"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/library"
	"github.com/lockstep/lockstep/workflows/scenario"
)

var playbooks = []string{"feature", "bugfix", "refactor", "code-review", "dependency-upgrade", "release", "check"}

// checkFullCoverage checks that a bundle has no problems, and that its scenarios pass and reach
// every element.
func checkFullCoverage(t *testing.T, bundle workflows.Bundle, scenarios []byte) {
	t.Helper()
	if problems := workflows.Validate(bundle); len(problems) > 0 {
		t.Fatalf("problems: %+v", []engine.Problem(problems))
	}
	file, err := scenario.Parse("scenarios", scenarios)
	if err != nil {
		t.Fatal(err)
	}
	if file.Model != bundle.Main {
		t.Errorf("the scenarios name %s, not %s", file.Model, bundle.Main)
	}
	report, err := file.Run(bundle)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Failure != nil {
			t.Errorf("%s: %v", result.Name, result.Failure)
		}
	}
	if coverage := report.Coverage[0]; coverage.Total == 0 || len(coverage.Missed) > 0 {
		t.Errorf("of %d elements, no scenario reaches %v", coverage.Total, coverage.Missed)
	}
}

func TestScenariosCoverEveryElementAsYAMLAndAsCompiledBPMN(t *testing.T) {
	listing := new(catalog.Catalog).List()
	if len(listing.Broken) > 0 {
		t.Errorf("broken: %v", listing.Broken)
	}
	for _, id := range playbooks {
		t.Run(id, func(t *testing.T) {
			entry, found := listing.Find(id)
			scenarios, err := fs.ReadFile(library.Files(), id+"/"+id+scenario.Suffix)
			if !found || err != nil {
				t.Fatalf("found %v: %v", found, err)
			}
			checkFullCoverage(t, entry.Bundle, scenarios)

			bpmn, err := diagram.BPMN(entry.Workflow)
			if err != nil {
				t.Fatal(err)
			}
			compiled := workflows.Bundle{Main: id + ".bpmn", Files: maps.Clone(entry.Bundle.Files)}
			delete(compiled.Files, entry.Bundle.Main)
			compiled.Files[compiled.Main] = bpmn
			checkFullCoverage(t, compiled, bytes.Replace(scenarios, []byte(".yaml"), []byte(".bpmn"), 1))
		})
	}
}

func TestPlaybooksNeedOnlyTheTestCommandAndStayShort(t *testing.T) {
	const maxBytes = 700
	listing := new(catalog.Catalog).List()
	for _, id := range playbooks {
		entry, found := listing.Find(id)
		if !found {
			t.Fatalf("no %s", id)
		}
		for _, activity := range entry.Activities {
			for _, check := range activity.Checks {
				if check.Name != "test" && !check.Optional {
					t.Errorf("%s: %s needs the command %s", id, activity.ID, check.Name)
				}
				if check.Result == "" && !strings.Contains(elementIDs(entry.Elements), " "+activity.ID+".error.") {
					t.Errorf("%s: %s has a blocking check and no way out", id, activity.ID)
				}
			}
			size := 0
			for _, part := range activity.Instructions {
				size += len(part.Text)
			}
			if size > maxBytes {
				t.Errorf("%s: the instructions of %s have %d bytes", id, activity.ID, size)
			}
		}
	}
}

func elementIDs(elements []engine.Element) string {
	var ids strings.Builder
	for _, element := range elements {
		ids.WriteString(" " + element.ID)
	}
	return ids.String()
}

func TestTheStarterRunsUnderAnyGoodName(t *testing.T) {
	for _, id := range []string{"ship-it", "plan", "no", "café"} {
		bundle, err := workflows.Starter(id)
		if err != nil {
			t.Fatal(err)
		}
		if workflow, err := workflows.Load(bundle, id); err != nil || workflow.Title != id {
			t.Fatalf("%s: %v", id, err)
		}
		checkFullCoverage(t, bundle, []byte(bundle.Files[id+scenario.Suffix]))
	}
	for _, id := range []string{"", "../up", "a b", "a: b", "1st", "end", "carry-out"} {
		if _, err := workflows.Starter(id); err == nil {
			t.Errorf("%q was taken as an id", id)
		}
	}
}

func TestACopyOfAPlaybookRunsUnderItsNewName(t *testing.T) {
	for _, original := range append([]string{"investigation"}, playbooks...) {
		bundle, err := workflows.StarterFrom("ours", original)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := workflows.Load(bundle, "ours"); err != nil {
			t.Fatal(err)
		}
		checkFullCoverage(t, bundle, []byte(bundle.Files["ours"+scenario.Suffix]))
	}
	if _, err := workflows.StarterFrom("ours", "featur"); err == nil || !strings.Contains(err.Error(), "Did you mean feature?") {
		t.Errorf("got %v", err)
	}
}
