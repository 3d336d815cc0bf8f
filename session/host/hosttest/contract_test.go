package hosttest

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestEachHostKeepsTheContract(t *testing.T) {
	for _, r := range hostKinds {
		t.Run(r.name, func(t *testing.T) {
			s := r.openEmpty(t)
			wantError(t, s.Ready(t.Context()), nil)
			t.Run("lists", func(t *testing.T) { testLists(t, s) })
			t.Run("reactivation", func(t *testing.T) { testReactivation(t, s) })
			t.Run("rows", func(t *testing.T) { testRows(t, s) })
			t.Run("items", func(t *testing.T) { testItems(t, s) })
		})
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func cancellation(*enforcement.Session) engine.Event { return engine.Cancel("Enough.") }

func testLists(t *testing.T, h host.Host) {
	ctx := t.Context()
	for _, start := range []trace.Start{{Session: "c", Owner: "ann", Workspace: "/one"}, {Session: "a", Workspace: "/two"}, {Session: "b", Owner: "ann"}} {
		wantError(t, create(t, h, loop, start), nil)
		time.Sleep(2 * time.Millisecond) // so that each starts at a time of its own
	}
	wantError(t, create(t, h, sleeper, trace.Start{Session: "a"}), host.ErrExists)
	wantError(t, call(t, h, "b", cancellation), nil)
	wantEqual(t, must(h.List(ctx, host.Query{})), []string{"b", "a", "c"})
	wantEqual(t, must(h.List(ctx, host.Query{Open: true})), []string{"a", "c"})
	wantEqual(t, must(h.List(ctx, host.Query{Open: true, Workspace: func(dir string) bool { return dir == "/one" }})), []string{"c"})

	find := func(filter host.Filter) (indexes string) {
		for _, entry := range must(h.Find(ctx, filter)) {
			indexes += entry.Index
		}
		return indexes
	}
	wantEqual(t, find(host.Filter{Owner: "ann"}), "bc")
	wantEqual(t, find(host.Filter{Status: "terminated", WorkflowID: "loop"}), "b")
	wantEqual(t, find(host.Filter{Open: true, Limit: 1}), "a")
	wantEqual(t, find(host.Filter{Asking: true})+find(host.Filter{WorkflowID: "no\x00ne\xff"}), "")
	wantEqual(t, find(host.Filter{After: must(h.Find(ctx, host.Filter{}))[0].Place}), "ac")

	wantError(t, h.Remove(ctx, "b"), nil)
	wantError(t, h.Remove(ctx, "b"), host.ErrNotFound)
	wantEqual(t, find(host.Filter{}), "ac")
	for _, index := range []string{"b", "../a", "a\x00", "\xff"} {
		wantError(t, call(t, h, index, completion), host.ErrNotFound)
	}
	wantError(t, create(t, h, sleeper, trace.Start{Session: "b"}), nil)
	wantError(t, call(t, h, "b", completion), nil)
}

func testReactivation(t *testing.T, h host.Host) {
	ctx := t.Context()
	model := must(workflows.Load(workflows.Bundle{Main: "c.cmmn", Files: map[string]string{"c.cmmn": `
		<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"><case id="c"><casePlanModel id="plan">
		<planItem id="a" definitionRef="work"/><task id="work"/></casePlanModel></case></definitions>`}}, "c"))
	wantError(t, create(t, h, model, trace.Start{Session: "case", Workspace: "/case"}), nil)
	wantStatus := func(status string, open int) {
		t.Helper()
		wantEqual(t, len(must(h.List(ctx, host.Query{Open: true, Workspace: func(dir string) bool { return dir == "/case" }}))), open)
		wantEqual(t, len(must(h.Find(ctx, host.Filter{WorkflowID: "c", Open: true}))), open)
		wantEqual(t, len(must(h.Find(ctx, host.Filter{WorkflowID: "c", Status: status}))), 1)
	}
	wantError(t, call(t, h, "case", cancellation), nil)
	wantStatus("terminated", 0)
	wantError(t, call(t, h, "case", func(*enforcement.Session) engine.Event { return engine.Reactivate(nil) }), nil)
	wantStatus("active", 1)
	wantError(t, call(t, h, "case", completion), nil)
	wantStatus("completed", 0)
}

func testRows(t *testing.T, h host.Host) {
	wantError(t, create(t, h, loop, trace.Start{Session: "long"}), nil)
	for range 250 {
		wantError(t, call(t, h, "long", completion), nil)
	}
	locked := must(h.Lock(t.Context(), "long"))
	committed := hoststate.Session(locked).Head
	advance(hoststate.Session(locked), completion(hoststate.Session(locked)))
	locked.Release()

	locked = must(h.Lock(t.Context(), "long"))
	defer locked.Release()
	wantEqual(t, hoststate.Session(locked).Head, committed)
	for range 2 {
		wantError(t, locked.Commit(advance(hoststate.Session(locked), completion(hoststate.Session(locked))), true), nil)
	}
	last := hoststate.Session(locked).Head.Seq
	for _, from := range []int64{1, 2, 700, last, last + 1} {
		next := from
		for stored, err := range locked.Rows(from) {
			wantError(t, err, nil)
			wantEqual(t, stored.Seq, next)
			next++
		}
		wantEqual(t, next, last+1)
	}
	for range locked.Rows(3) {
		break
	}
}

func testItems(t *testing.T, h host.Host) {
	ctx := t.Context()
	value := []byte("any\x00bytes\xff")
	wantEqual(t, must(h.Get(ctx, "things", "b")).Version, 0)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Version: 1, Value: value}), host.ErrConflict)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Value: []byte("first")}), nil)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Value: value}), host.ErrConflict)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Version: 1, Value: value}), nil)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "a", Value: value}), nil)
	wantEqual(t, must(h.All(ctx, "things")), []host.Item{{Key: "a", Version: 1, Value: value}, {Key: "b", Version: 2, Value: value}})
	wantEqual(t, slices.Contains(must(h.Kinds(ctx)), "things"), true)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Version: 1}), host.ErrConflict)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b"}), host.ErrConflict)
	wantError(t, h.Put(ctx, "things", host.Item{Key: "b", Version: 2}), nil)
	wantEqual(t, must(h.Get(ctx, "things", "b")).Version, 0)
}
