package hosttest

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// testHost is a host on empty storage, which lasts until the test ends.
type testHost struct {
	host.Host
	// floor makes the cheapest durable write that the storage allows. Each concurrent caller passes its own number.
	floor func(caller int) error
}

type hostKind struct {
	name string
	open func(tb testing.TB, setting host.Config) testHost
}

// hostKinds are the hosts under test. Each team host adds itself in its own file.
var hostKinds = []hostKind{{"local", openLocal}}

func (r hostKind) openEmpty(tb testing.TB) testHost {
	keys := must(trace.NewKeys(bytes.Repeat([]byte("key!"), 8)))
	return r.open(tb, host.Config{Keys: keys, States: hoststate.Factory{}, Now: time.Now, Log: slog.Default()})
}

// openLocal has an append and a sync for its floor, with a file for each caller.
func openLocal(tb testing.TB, setting host.Config) testHost {
	h := local.New(home.Home{FS: afero.NewOsFs(), Dir: tb.TempDir()}, setting)
	folder := tb.TempDir()
	line := bytes.Repeat([]byte("x"), 300)
	var files [maxCallers]*os.File
	tb.Cleanup(func() {
		_ = h.Close()
		for _, file := range files {
			_ = file.Close()
		}
	})
	return testHost{h, func(caller int) (err error) {
		if files[caller] == nil {
			files[caller] = must(os.Create(filepath.Join(folder, indexOf(caller))))
		}
		_, err = files[caller].Write(line)
		if err == nil {
			err = home.SyncData(files[caller])
		}
		return err
	}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(id, text string) *workflows.Workflow {
	return must(workflows.Load(workflows.Bundle{Main: id + ".yaml", Files: map[string]string{id + ".yaml": "id: " + id + "\n" + text}}, id))
}

var (
	// loop goes round for as long as its activity is completed.
	loop = load("loop", "activities:\n  - {id: work, do: Work., next: [{if: 'true', to: work}]}\n")
	// sleeper waits for its agent, with a timer a long way off.
	sleeper = load("sleeper", "activities:\n  - {id: work, do: Work., timeout: {after: 30d, to: end}}\n")
)

// advance moves a case as the service would for one call, and returns the call's rows.
func advance(c *enforcement.Session, event engine.Event) []trace.StoredRow {
	event.Time = trace.Instant(time.Now())
	event.Attrs = must(trace.AsRecorded(event.Attrs))
	step := must(c.Workflow.Advance(c.State, event))
	c.ApplyStep(step)
	stored := []trace.StoredRow{c.Append(event.Row(), event.Time)}
	for _, derived := range step.Rows {
		stored = append(stored, c.Append(derived, event.Time))
	}
	call, _ := c.CallRow(enforcement.CallEntry{Call: trace.Call{Tool: "next_activity"}})
	return append(stored, c.Append(call, event.Time))
}

func create(tb testing.TB, h host.Host, workflow *workflows.Workflow, start trace.Start) error {
	c := &enforcement.Session{Workflow: workflow}
	event := engine.Start(workflow.ID(), nil, "notes")
	start.Digest = workflow.Digest
	event.Attrs = append(event.Attrs, start.Attrs()...)
	return h.Create(tb.Context(), hoststate.Wrap(c), advance(c, event))
}

func completion(c *enforcement.Session) engine.Event {
	return engine.Complete(c.State.Waits().First(engine.WaitActivity), nil)
}

// call is what a host does for one call: lock and load, commit durably, release.
func call(tb testing.TB, h host.Host, index string, event func(*enforcement.Session) engine.Event) error {
	locked, err := h.Lock(tb.Context(), index)
	if err != nil {
		return err
	}
	defer locked.Release()
	return locked.Commit(advance(hoststate.Session(locked), event(hoststate.Session(locked))), true)
}
