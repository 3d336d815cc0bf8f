package workflows_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/feel"
)

const everyWait = `id: all
activities:
  - {id: work, do: Work., checks: [{name: test, result: green}]}
  - {id: fetch, connector: "stock:count", with: {sku: kettle}, result: count}
  - {id: hear, wait_for: deployed}
  - id: either
    any_order:
      - {id: left, do: Go left.}
      - {id: right, do: Go right.}
`

func entry(name string, value feel.Value) feel.Entry { return feel.Entry{Name: name, Value: value} }

// run drives a workflow in a test. It saves and restores the state after each event, as a host
// would.
type run struct {
	*testing.T
	workflow *workflows.Workflow
	state    *workflows.State
}

func start(t *testing.T, model string) *run {
	workflow, err := workflows.Load(workflows.Bundle{Main: "m.yaml", Files: map[string]string{"m.yaml": model}}, "")
	if err != nil {
		t.Fatal(err)
	}
	r := &run{T: t, workflow: workflow}
	r.store(workflow.Start(time.Unix(0, 0)))
	return r
}

func (r *run) store(step workflows.Step, err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	stored, _ := json.Marshal(step.State)
	r.state, err = r.workflow.Restore(stored)
	if err != nil {
		r.Fatal(err)
	}
}

func (r *run) apply(event workflows.Event) {
	r.Helper()
	r.store(r.state.Advance(time.Unix(1, 0), event))
}

func (r *run) wait(kind workflows.WaitKind) workflows.Wait {
	r.Helper()
	waits := r.state.Waits(kind)
	if len(waits) != 1 {
		r.Fatalf("want one %s, and the waits are %v", kind, r.state.Waits())
	}
	return waits[0]
}

func TestEachEventEndsItsKindOfWait(t *testing.T) {
	r := start(t, everyWait)
	r.apply(workflows.Checked(r.wait(workflows.WaitActivity), "test", true))
	r.apply(workflows.Complete(r.wait(workflows.WaitActivity)))
	if call := r.wait(workflows.WaitConnector); call.Name != "stock:count" || call.Inputs.Literal() != `{sku: "kettle"}` {
		t.Errorf("the connector's wait is %+v", call)
	}
	r.apply(workflows.Fail(r.wait(workflows.WaitConnector), "DOWN", "No answer."))
	r.apply(workflows.Resolve(r.wait(workflows.WaitIncident), entry("retried", feel.Bool(true))))
	r.apply(workflows.Return(r.wait(workflows.WaitConnector), feel.Int(3)))
	r.apply(workflows.Send(r.wait(workflows.WaitMessage).Name, entry("url", feel.String("u"))))
	r.apply(workflows.Choose("right"))
	if open := r.wait(workflows.WaitActivity); open.ElementID != "right" {
		t.Errorf("%s is open", open.ElementID)
	}
	const want = `{count: 3, green: true, retried: true, url: "u"}`
	if got := r.state.Variables().Literal(); got != want {
		t.Errorf("the variables are %s, want %s", got, want)
	}
	r.apply(workflows.Cancel("Enough."))
	if r.state.Status() != workflows.Terminated {
		t.Errorf("the status is %s", r.state.Status())
	}
}

func TestATimerFiresAtItsDueTime(t *testing.T) {
	r := start(t, "id: two\nactivities: [{id: a, wait: 1h}, {id: b, wait: 1h}]")
	for _, want := range []int64{3600, 7200} {
		timer, ok := r.state.NextTimer()
		if !ok || timer.Due.Unix() != want {
			t.Fatalf("the next timer is %+v, want one at %d", timer, want)
		}
		r.apply(workflows.Fire(timer))
	}
	if timer, ok := r.state.NextTimer(); ok {
		t.Errorf("a timer is left: %+v", timer)
	}
}

func TestAnEventThatDoesNotApplyIsAnError(t *testing.T) {
	r := start(t, everyWait)
	spent := r.wait(workflows.WaitActivity)
	r.apply(workflows.Complete(spent))
	for says, event := range map[string]workflows.Event{
		"is empty":           {},
		"is not open":        workflows.Complete(spent),
		"the kind connector": workflows.Answer(r.wait(workflows.WaitConnector), "yes", ""),
		"deployed":           workflows.Send("deployed"),
		"left":               workflows.Choose("left"),
	} {
		if _, err := r.state.Advance(time.Unix(2, 0), event); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}

func TestLoadReturnsAModelsProblems(t *testing.T) {
	for _, bundle := range []workflows.Bundle{{}, {Main: "m.yaml", Files: map[string]string{"m.yaml": "id: m\nactivities: ["}}} {
		_, err := workflows.Load(bundle, "")
		if problems, _ := errors.AsType[workflows.Problems](err); len(problems) == 0 || problems[0].Severity != workflows.Error {
			t.Errorf("%v gives %v", bundle, err)
		}
	}
}
