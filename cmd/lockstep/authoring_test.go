package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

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
