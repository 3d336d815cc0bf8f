package tree_test

import (
	"os"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/junction"
)

func TestAnEditBehindAJunctionChangesTheHash(t *testing.T) {
	outside := workspacetest.NewFolder(t).Write("a.txt", "one")
	f := workspacetest.NewFolder(t).Write("main.txt", "text")
	err := junction.Create(outside.Dir, f.Path("shared"))
	if info, _ := os.Lstat(f.Path("shared")); os.Getenv("WINEPREFIX") != "" && (err != nil || !filekind.IsJunction(info)) {
		t.Skip("this Wine has no junctions")
	}
	f.OK(err)
	f.OK(junction.Create(f.Dir, outside.Path("back")))
	s := begin(f)
	outside.Write("a.txt", "another")
	s.wantChanged("shared/a.txt")
	if resolved := workspacetest.Must(fspath.Resolve(f.Path("shared/a.txt"))); resolved != outside.Path("a.txt") {
		t.Errorf("the file is resolved to %s", resolved)
	}
}
