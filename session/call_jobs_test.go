package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// racingHost lets another server win the first commits that end an activity.
type racingHost struct {
	host.Host
	losses atomic.Int32
}

func (h *racingHost) Lock(ctx context.Context, index string) (host.Locked, error) {
	locked, err := h.Host.Lock(ctx, index)
	if err != nil {
		return nil, err
	}
	snapshot, err := hoststate.Session(locked).Snapshot()
	return racingLock{Locked: locked, host: h, snapshot: snapshot}, err
}

// racingLock undoes the changes of a commit that loses, as a real host would.
type racingLock struct {
	host.Locked
	host     *racingHost
	snapshot []byte
}

func (l racingLock) Commit(rows []trace.StoredRow, durable bool) error {
	endsActivity := slices.ContainsFunc(rows, func(row trace.StoredRow) bool { return row.Type == engine.CommandResult })
	if !endsActivity {
		return l.Locked.Commit(rows, durable)
	}
	lossesLeft := l.host.losses.Add(-1)
	if lossesLeft < 0 {
		return l.Locked.Commit(rows, durable)
	}
	restored, err := enforcement.Restore(hoststate.Session(l).Workflow, l.snapshot)
	if err != nil {
		return err
	}
	*hoststate.Session(l) = *restored
	return host.ErrMoved
}

func TestAFinishedCheckSurvivesALostCommitRace(t *testing.T) {
	f := newFixture(t)
	runs := filepath.Join(t.TempDir(), "runs")
	folder := filepath.Join(f.options.Workspace, ".lockstep")
	f.check(os.MkdirAll(filepath.Join(folder, "workflows"), 0o755))
	f.check(os.WriteFile(filepath.Join(folder, "workflows", "work.yaml"), []byte("id: work\nactivities: [{id: fix, do: Fix it., checks: [test]}]\n"), 0o644))
	f.check(os.WriteFile(filepath.Join(folder, "config.yaml"), fmt.Appendf(nil, "commands: {test: [git, config, --file, %q, --add, a.b, ran]}\n", runs), 0o644))
	config, err := workspace.Inspect(f.options.Workspace)
	f.check(err)
	f.check(f.service.TrustConfig(t.Context(), f.options.Workspace, config))
	racing := &racingHost{Host: f.service.store.Host}
	racing.losses.Store(3)
	f.service.store.Host = racing

	f.ok(f.service.StartSession(t.Context(), Request{}, Starting{WorkflowID: "work"}))
	// A second caller reads meanwhile, as a client that polls would.
	var reader sync.WaitGroup
	request := f.request()
	reader.Go(func() {
		for range 20 {
			f.service.GetActivity(t.Context(), request, false, "")
		}
	})
	f.ok(f.complete(nil))
	reader.Wait()
	runLog, err := os.ReadFile(runs)
	f.check(err)
	if ran := strings.Count(string(runLog), "ran"); f.view.Status != "completed" || ran != 1 || racing.losses.Load() >= 0 {
		t.Errorf("the session is %s after %d runs, with %d races left to lose", f.view.Status, ran, racing.losses.Load())
	}
}
