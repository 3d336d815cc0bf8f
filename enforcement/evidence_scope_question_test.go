package enforcement_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestAScopeQuestionNamesOnlyPathsInTheWorkspace(t *testing.T) {
	tests := []struct {
		name  string
		paths []string
		want  enforcement.Code
	}{
		{"a file and a folder", []string{"Makefile", `ci\scripts/`}, accepted},
		{"the whole workspace", []string{"."}, enforcement.InvalidArgument},
		{"above the workspace", []string{"../other"}, enforcement.InvalidArgument},
		{"a line break", []string{"Makefile\nApproved."}, enforcement.InvalidArgument},
		{"too many", slices.Repeat([]string{"a"}, 101), enforcement.LimitExceeded},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := enforcement.AskAboutScope("", tt.paths, nil, "tree-1", "tree-2")
			wantRefusal(t, err, tt.want)
		})
	}
}

func TestAnswersToAScopeQuestion(t *testing.T) {
	tests := []struct {
		name        string
		option      string
		assurance   engine.Assurance
		wantGranted []string
		wantAdopted int
	}{
		{"allowed", verdict.Allow, engine.Relayed, []string{"ci"}, 0},
		{"refused", verdict.Refuse, engine.Elicited, nil, 0},
		{"the person says that the edits are theirs", verdict.Mine, engine.Elicited, nil, 1},
		{"the agent says that the edits are the person's", verdict.Mine, engine.Relayed, []string{"ci"}, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, fixWorkflow)
			changed := []string{"ci/run.sh"}
			question, err := enforcement.AskAboutScope("", []string{"ci"}, changed, "tree-1", "tree-2")
			wantRefusal(t, err, accepted)
			session.record(question)
			session.answer(tt.option, tt.assurance)

			wantStrings(t, "granted", session.Granted, tt.wantGranted)
			if got := len(session.Base.Adopted); got != tt.wantAdopted {
				t.Errorf("got %d adoptions, want %d", got, tt.wantAdopted)
			}
			if tt.wantGranted != nil {
				wantRefusal(t, session.CheckScope(session.activity(), changed, nil), accepted)
			}
			session.complete(`{"risk": "low"}`)
			wantStrings(t, "granted after the activity has ended", session.Granted, nil)
		})
	}
}
