package evidence

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestChecksWhoseFilesKeptChangingAreRefusedWithThePaths(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1").Commit()
	machine := &Machine{Home: t.TempDir(), Sessions: t.TempDir()}
	frozen := machine.Snapshot(t.Context(), Request{Session: "S", Folder: repo.Dir, Freeze: true})
	repo.Write("watcher.log", "x")
	source := Local{LocalMachine: machine, Finished: []Results{{Tree: frozen.FrozenTree}}}
	snapshot := source.Snapshot(t.Context(), Request{Session: "S", Folder: repo.Dir, Baseline: frozen.FrozenTree, Rules: frozen.FrozenRules})
	r := &round{inspection: &Inspection{Snapshot: snapshot}, results: &Results{}, runCount: maxRuns}
	if err := r.requestRun(); err == nil || !strings.Contains(err.Error(), "watcher.log") {
		t.Errorf("got %v", err)
	}
}
