//go:build unix

package projects

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestVersion1SampleOpens(t *testing.T) {
	want := Record{Version: 1, Workspace: "/src/shop", Home: "/state/other", Clients: []string{"gemini"}, Path: "/go/bin:/usr/bin",
		ServeFlags: []string{"--strict"}, CreatedConfig: "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
		WereEmpty: map[string][]string{"/src/shop/.gemini/settings.json": {"hooks"}}}
	if got, err := Load("testdata/home", "/src/shop"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnUnreadableRecordIsAnError(t *testing.T) {
	home := t.TempDir()
	for text, wantMessage := range map[string]string{"": "damaged", `{"version":1}`: "damaged", `{"version":2,"path":[]}`: "newer"} {
		if err := Save(home, Record{Workspace: "/w"}); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(fileOf(home, "/w"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(home, "/w"); err == nil || !strings.Contains(err.Error(), wantMessage) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestARecordIsFoundFromSubfoldersAndWorktrees(t *testing.T) {
	home := t.TempDir()
	repo := workspacetest.NewRepo(t).Write(".lockstep/config.yaml", "").Write("web/index.html", "")
	repo.Git("add", ".")
	repo.Git("commit", "-qm", "Start")
	worktree := filepath.Join(t.TempDir(), "worktree")
	repo.Git("worktree", "add", "-q", worktree)
	if err := Save(home, Record{Workspace: repo.Dir, Path: "/go/bin"}); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]string{repo.Dir + "/web": "/go/bin", worktree + "/web": "/go/bin", home: ""} {
		if got := Find(home, folder).Path; got != want {
			t.Errorf("%s: got %q", folder, got)
		}
	}
}
