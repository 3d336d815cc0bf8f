//go:build unix

package changes_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestTheBaseOfAnEncryptedFileIsItsPlainText(t *testing.T) {
	repo := workspacetest.NewRepo(t).Write(".gitattributes", "*.env filter=crypt\n", "app/a.env", "old")
	repo.Git("config", "filter.crypt.clean", "tr a-z A-Z")
	app := repo.Commit().Sub("app")
	trees := workspacetest.Must(tree.Begin(t.Context(), app.Dir, t.TempDir()))
	store := changes.Store{Workspace: app.Dir, Folder: t.TempDir(), Trees: trees}
	base := workspacetest.Must(trees.Hash(t.Context()))
	app.OK(store.KeepUncommitted(t.Context(), base))
	app.Write("a.env", "new")
	entries := workspacetest.Must(store.Diff(t.Context(), base, workspacetest.Must(trees.Hash(t.Context()))))
	if got := store.Read(entries, nil); len(got) != 1 || string(got[0].Old) != "old" || string(got[0].New) != "new" {
		t.Errorf("got %s", got)
	}
}
