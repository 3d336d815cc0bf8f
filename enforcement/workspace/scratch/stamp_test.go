package scratch

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestTheStampFollowsInstalledPackagesButNoCache(t *testing.T) {
	folder := workspacetest.NewFolder(t).Write("node_modules/a/index.js", "1", "node_modules/.cache/x", "1", "target/CACHEDIR.TAG", "")
	stamp := func() string { return StampIgnored(folder.Dir, []string{"node_modules", "target"}) }
	before := stamp()
	folder.Write("node_modules/.cache/y", "2", "target/debug/app", "2")
	if stamp() != before {
		t.Error("a cache counts")
	}
	folder.Write("node_modules/b/index.js", "1")
	if stamp() == before {
		t.Error("a new package does not count")
	}
}
