package console

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
)

// A sealed record diverges only if the engine has changed since. Another model stands in for that engine.
func TestTheReplayVerdictFollowsTheReplay(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	for _, id := range []string{"same", "other"} {
		model := "id: " + id + "\nactivities:\n  - {id: " + id + "-work, do: Work.}\n"
		check(os.WriteFile(filepath.Join(folder, id+".yaml"), []byte(model), 0o600))
	}
	service, err := session.Open(t.Context(), session.Options{Home: t.TempDir(), Workspace: t.TempDir(), Workflows: []string{folder}})
	check(err)
	defer service.Close()
	token, caller, err := service.Auth().CreateToken(t.Context(), auth.Admin, "deploy")
	check(err)
	started := service.StartSession(t.Context(), session.Request{Caller: caller}, session.Starting{WorkflowID: "same"})
	check(started.Err())
	index := started.Result.(*view.View).Session

	for id, verdict := range map[string]string{"same": "<dd>Matches</dd>", "other": "<dd>Diverges</dd>"} {
		entry, err := service.As(caller).Workflow(t.Context(), id)
		check(err)
		c := &console{service: service, guard: middleware.New(service, 0)}
		c.digests.of(index).digest = newDigest(entry.Workflow)
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		page := httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		request.SetPathValue("session", index)
		c.guard.Require(handler(c.showSession)).ServeHTTP(page, request)
		if !strings.Contains(page.Body.String(), verdict) {
			t.Errorf("replayed on %s, the page lacks %s:\n%s", id, verdict, page.Body)
		}
	}
}
