package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestTrustFollowsTheFile(t *testing.T) {
	home := t.TempDir()
	f := workspacetest.NewFolder(t)
	wantUntrusted := func(dir string, want workspace.DistrustReason) {
		t.Helper()
		c, err := workspace.Load(home, dir)
		if e, ok := errors.AsType[*workspace.UntrustedError](err); !ok || e.Reason != want || c != nil || !strings.Contains(e.Error(), "lockstep trust") {
			t.Fatalf("got %v, %v; want %s", c, err, want)
		}
	}
	const text = "commands:\n  test: [a]\n"
	if c := workspacetest.Must(workspace.Load(home, f.Dir)); c != nil {
		t.Fatalf("got %v with no file", c)
	}
	wantUntrusted(f.Write(config.Path, text).Dir, workspace.ConfigNew)

	shown := workspacetest.Must(workspace.Inspect(f.Dir))
	f.Write(config.Path, "commands:\n  test: [swapped]\n")
	f.OK(workspace.Trust(home, f.Dir, shown))
	wantUntrusted(f.Dir, workspace.ConfigChanged)
	wantUntrusted(f.Write(config.Path, "{broken").Dir, workspace.ConfigChanged)

	f.Write(config.Path, strings.ReplaceAll(text, "\n", "\r\n"))
	link := workspacetest.NewFolder(t).Path("link")
	f.OK(os.Symlink(f.Dir, link))
	if c := workspacetest.Must(workspace.Load(home, link)); c.Commands["test"].Argv[0] != "a" {
		t.Fatalf("got %+v", c)
	}
	wantUntrusted(workspacetest.NewFolder(t).Write(config.Path, text).Dir, workspace.ConfigNew)

	f.OK(os.Remove(f.Path(config.Path)))
	f.OK(os.Mkdir(f.Path(config.Path), 0o755))
	wantUntrusted(f.Dir, workspace.ConfigChanged)
	f.OK(os.RemoveAll(f.Path(".lockstep")))
	wantUntrusted(f.Dir, workspace.ConfigVanished)
	f.OK(workspace.Trust(home, f.Dir, workspacetest.Must(workspace.Inspect(f.Dir))))
	if c := workspacetest.Must(workspace.Load(home, f.Dir)); c != nil {
		t.Fatalf("got %v after trusting no file", c)
	}
}

func TestTrustingConcurrentlyLosesNothing(t *testing.T) {
	home := t.TempDir()
	var all sync.WaitGroup
	for i := range 4 {
		f := workspacetest.NewFolder(t).Write(config.Path, fmt.Sprint("# ", i))
		for range 3 {
			all.Go(func() {
				err := workspace.Trust(home, f.Dir, workspacetest.Must(workspace.Inspect(f.Dir)))
				if c, loadErr := workspace.Load(home, f.Dir); err != nil || c == nil {
					t.Error(err, loadErr)
				}
			})
		}
	}
	all.Wait()
}
