//go:build unix

package checksession_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/checksession"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestCommittedWorkIsJudgedFromARevisionAsTheKindThatItClaims(t *testing.T) {
	repo := workspacetest.NewRepo(t)
	home := t.TempDir()
	shell := func(line string) string {
		cmd := exec.Command("sh", "-c", "commit() { git add -A && git -c user.name=a -c user.email=a@example.com commit -qm work; }; "+line)
		cmd.Dir = repo.Dir
		return strings.TrimSpace(string(workspacetest.Must(cmd.Output())))
	}
	base := shell(`mkdir .lockstep && echo 'commands: {test: [grep, -q, one, main.c]}' > .lockstep/config.yaml && echo one > main.c && commit && git rev-parse 'HEAD^{tree}'`)
	repo.OK(workspace.Trust(home, repo.Dir, workspacetest.Must(workspace.Inspect(repo.Dir))))
	service := workspacetest.Must(session.Open(t.Context(), checksession.Options(session.Options{Home: home})))
	defer service.Close()

	for _, c := range []struct {
		edit string
		kind engine.Claim
		want verdict.Verdict
		code string
	}{
		{"echo two >> main.c", "", verdict.Clean, ""},
		{"echo three >> main.c", engine.ClaimFix, verdict.Review, verdict.NoFailingTest},
		{"echo broken > main.c", engine.ClaimRefactor, verdict.Failed, verdict.TestBroken},
	} {
		shell(c.edit + " && commit")
		result, err := checksession.Run(t.Context(), service, checksession.Change{Workspace: repo.Dir, Base: evidence.Origin{Tree: base}, Kind: c.kind})
		hasCode := c.code == "" || slices.ContainsFunc(result.Open(), func(open verdict.Status) bool { return open.Code == c.code })
		if err != nil || result.Verdict != c.want || !hasCode || !slices.Equal(result.Change.Paths, []string{"main.c"}) {
			t.Errorf("after %s: %+v, %v", c.edit, result, err)
		}
	}
	if open := workspacetest.Must(service.AsOwner().OpenIndexes(t.Context(), nil)); len(open) > 0 {
		t.Errorf("the sessions %v are still open", open)
	}
}
