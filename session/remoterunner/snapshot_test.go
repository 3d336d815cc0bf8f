package remoterunner

import (
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/jobs"
)

func TestASubmissionNamesWhatChangedSinceItsChecksEnded(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write("a", "1").Commit()
	machine := &evidence.Machine{Home: t.TempDir(), Sessions: t.TempDir()}
	runner := New(Config{Home: home.Home{Dir: machine.Sessions, FS: afero.NewOsFs()}, Checker: jobs.Checker{Machine: machine}})
	submission := runner.NewSubmission()
	submission.Folder = repo.Dir
	runner.fulfil(t.Context(), nil, evidence.Request{Session: "abcdef", Folder: repo.Dir, Freeze: true}, &submission)
	frozen := submission.Workspace
	submission.Finished = []evidence.Results{{Tree: frozen.FrozenTree}}
	repo.Write("watcher.log", "x")
	runner.fulfil(t.Context(), nil, evidence.Request{Session: "abcdef", Folder: repo.Dir, Baseline: frozen.FrozenTree, Rules: frozen.FrozenRules}, &submission)
	if got := submission.Workspace; !slices.Equal(got.SinceRun, []string{"watcher.log"}) {
		t.Errorf("got %+v", got)
	}
}
