package hosttest

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// countingWorker is a worker that only counts its calls.
type countingWorker struct{ offers, wakes atomic.Int64 }

func (w *countingWorker) Accepts(host.State) bool { return w.offers.Add(1) > 0 }

func (w *countingWorker) RunCommand(context.Context, string, engine.Key) error { return nil }

func (w *countingWorker) FireTimers(ctx context.Context, _ string) error {
	w.wakes.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

func TestLocalLeavesADistantTimerOnDiskUntilItIsNear(t *testing.T) {
	var clockOffset atomic.Int64
	at := home.Home{FS: afero.NewOsFs(), Dir: t.TempDir()}
	keys := must(at.Keys(t.Context()))
	open := func() *local.Host {
		h := local.New(at, host.Config{Keys: keys, States: hoststate.Factory{}, Now: func() time.Time { return time.Now().Add(time.Duration(clockOffset.Load())) }})
		t.Cleanup(func() { _ = h.Close() })
		return h
	}
	server := open()
	w := &countingWorker{}
	server.Work(w)
	wantError(t, create(t, server, sleeper, trace.Start{Session: "own"}), nil)
	wantError(t, create(t, open(), sleeper, trace.Start{Session: "others"}), nil)
	wantError(t, create(t, server, sleeper, trace.Start{Session: "done"}), nil)
	wantError(t, call(t, open(), "done", completion), nil)
	marked, _ := os.ReadDir(at.Path("work"))
	wantEqual(t, w.offers.Load()+int64(len(marked)), 0)

	clockOffset.Store(int64(31 * 24 * time.Hour))
	for began := time.Now(); w.wakes.Load() < 2 || len(must(filepath.Glob(at.Path("later", "*")))) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("%d sessions were woken", w.wakes.Load())
		}
	}
	wantEqual(t, w.offers.Load(), 2)
}
