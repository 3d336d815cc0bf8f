package session

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/session/connector"
)

func TestACommandWaitsWhileTheServerIsShortOfResources(t *testing.T) {
	t.Parallel()
	var isShort atomic.Bool
	isShort.Store(true)
	save := connector.New("test:save", "Saves.", func(context.Context, connector.Call, struct{}) (bool, error) {
		if isShort.Load() {
			return false, &fs.PathError{Op: "open", Path: "report", Err: syscall.EMFILE}
		}
		return true, nil
	})
	models := t.TempDir()
	if err := os.WriteFile(filepath.Join(models, "save.yaml"), []byte(`{id: save, activities: [{id: it, connector: "test:save"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	service, err := Open(t.Context(), Options{Home: t.TempDir(), Workspace: t.TempDir(), Workflows: []string{models}, Operations: []*connector.Operation{save}})
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	if err := service.Trust(t.Context(), service.options.Workspace); err != nil {
		t.Fatal(err)
	}
	// With no time allowed for waiting, Run returns as soon as the command cannot go on.
	view, err := service.Run(t.Context(), Starting{WorkflowID: "save"}, Following{})
	if err != nil || view.Status != Waiting || !strings.Contains(view.Full().Notice, "too many open files") {
		t.Fatalf("the run gave %+v, %v", view, err)
	}
	isShort.Store(false)
	view, err = service.Resume(t.Context(), view.Session, Following{Timers: DefaultMaxWait})
	if err != nil || view.Status != Completed {
		t.Fatalf("the run went on to %+v, %v", view, err)
	}
}
