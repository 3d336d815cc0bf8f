package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

func TestNewWritesAWorkflowThatIsListedShownAndCompiled(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(".lockstep", "workflows", "ship-it", "ship-it.yaml")
	wantText(t, w.run("new", "ship-it"), "Wrote "+file)
	wantText(t, w.run("validate", file), "valid")
	wantText(t, w.run("workflows"), "ship-it  ", file, "bundled:feature/feature.yaml")
	wantText(t, w.run("show", "ship-it"), "carry-out: Carry it out [activity]", "on error -> ask-for-help")
	wantText(t, w.run("show", file, "--format", "mermaid"), "flowchart LR")
	wantText(t, decode[map[string]string](t, w.run("show", "bugfix", "--format", "svg", "--json"))["diagram"], `data-element-id="reproduce"`)

	w.write("drawn.bpmn", w.run("compile", file))
	wantText(t, w.read("drawn.bpmn"), "<bpmndi:BPMNShape")
	wantText(t, w.run("validate", "drawn.bpmn"), "valid")

	w.edit(file, "Carry it out", "Mine")
	wantText(t, w.exits(2, "new", "ship-it").stderr, "exists already")
	wantText(t, w.read(file), "Mine")
}

func TestACopyFromTheLibraryHidesTheOriginal(t *testing.T) {
	w := newWorld(t)
	w.run("new", "feature", "--from", "feature")
	type listed struct{ Workflows []struct{ ID, Source string } }
	var sources []string
	for _, workflow := range decode[listed](t, w.run("workflows", "--json")).Workflows {
		if workflow.ID == "feature" {
			sources = append(sources, workflow.Source)
		}
	}
	if want := w.path(".lockstep/workflows/feature/feature.yaml"); len(sources) != 1 || sources[0] != want {
		t.Errorf("feature comes from %v, want %s", sources, want)
	}
	w.edit(".lockstep/workflows/feature/feature.yaml", "outputs:", "outpts:")
	wantText(t, w.exits(0, "show", "feature").stderr, "This is bundled:feature/feature.yaml, because", "Did you mean outputs?")
}

func TestAWorkflowsIDStandsForItsFile(t *testing.T) {
	w := newWorld(t)
	w.run("new", "ours")
	wantText(t, w.run("validate", "ours", "bugfix"), "ours: valid", "bugfix: valid")
	wantText(t, w.run("test", "ours"), "ours.scenarios.yaml", "2 passed")
	if w.run("compile", "ours") != w.run("compile", ".lockstep/workflows/ours/ours.yaml") {
		t.Error("the id and the file compile differently")
	}
}

func TestAuthoringCommandsSayWhatIsWrong(t *testing.T) {
	w := withExamples(t, "change")
	w.write(".lockstep/workflows/bad.yaml", "id: bad\nactivities:\n  - {id: a, do: Work., nxt: end}\n")
	w.write("faulty.yaml", "id: faulty\nactivities:\n  - {id: a, do: \"{{1 +}}\"}\n")
	for _, c := range []struct {
		code    int
		command []string
		says    string
	}{
		{1, []string{"compile", ".lockstep/workflows/bad.yaml"}, "bad.yaml:3:24: error:"},
		{1, []string{"compile", "faulty.yaml"}, "faulty.yaml:3:17: error:"},
		{1, []string{"show", "bad"}, "Did you mean next?"},
		{2, []string{"compile", "missing.yaml"}, "there is no file missing.yaml"},
		{1, []string{"compile", "bad"}, "bad.yaml:3:24: error:"},
		{2, []string{"validate", "bugfx"}, "Did you mean bugfix?"},
		{2, []string{"validate", ".lockstep/workflows/"}, "is a folder"},
		{2, []string{"simulate", ".lockstep/workflows"}, "is a folder"},
		{2, []string{"validate", w.write("bad.scenarios.yaml", "model: faulty.yaml\n")}, "lockstep test"},
		{2, []string{"compile", filepath.Join(w.models, "change", "change.bpmn")}, "not in the YAML form"},
		{2, []string{"show", "featur"}, "Did you mean feature?"},
		{2, []string{"show", "feature", "--format", "png"}, "not text, mermaid or svg"},
		{2, []string{"test", w.write("untested.yaml", "id: untested\nactivities: [{id: work, do: Work.}]\n")}, "untested.scenarios.yaml"},
		{2, []string{"show", "feature", "--process", "other"}, `no workflow "other"`},
		{2, []string{"new", "../up"}, "cannot be a workflow's id"},
		{2, []string{"new", "ours", "--from", "bugfx"}, "Did you mean bugfix?"},
	} {
		result := w.exits(c.code, c.command...)
		wantText(t, result.stderr, c.says)
		if result.stdout != "" {
			t.Errorf("%v printed %s", c.command, result.stdout)
		}
	}
	wantText(t, w.exits(1, "show", "faulty.yaml").stdout, "a [activity]")
	wantText(t, w.run("workflows"), "bad.yaml cannot run: bad.yaml:3:24:", "feature")
}

func TestTheYAMLExampleGivesTheViewsOfItsBPMN(t *testing.T) {
	views := func(unwanted string) (all []string) {
		w := withExamples(t, "change")
		folder := filepath.Join(w.models, "change")
		w.check(os.Rename(filepath.Join(folder, "change.yaml.example"), filepath.Join(folder, "change.yaml")))
		w.check(os.Remove(filepath.Join(folder, unwanted)))
		wantText(t, w.run("workflows", "--workflows", w.models), filepath.Join(folder, "change."))
		a := w.serve()
		send := a.send
		a.send = func(tool string, arguments any) (*wire.Result, error) {
			result, err := send(tool, arguments)
			if err == nil {
				own := []string{result.View.Session, "S", w.dir, "W"}
				for _, activity := range result.View.Activities {
					own = append(own, activity.Handle, "H")
				}
				if checkpoint := result.View.Checkpoint; checkpoint != nil && checkpoint.Handle != "" {
					own = append(own, checkpoint.Handle, "H")
				}
				all = append(all, strings.NewReplacer(own...).Replace(string(must(json.Marshal(result.View)))+result.Content[0].Text))
			}
			return result, err
		}
		a.toApproval().answer("revise").complete(args{"summary": "Two edits."}).answer("approve")
		a.complete(args{"risk": "high"}).answer("seen").complete(nil).at("completed")
		return all
	}
	drawn := views("change.yaml")
	written := views("change.bpmn")
	for i := range drawn {
		if drawn[i] != written[i] {
			t.Errorf("call %d\nBPMN: %s\nYAML: %s", i+1, drawn[i], written[i])
		}
	}
}
