package enforcement_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// fixWorkflow starts with an activity, which leads to a review if its risk is high.
const fixWorkflow = `
id: fix-bug
inputs:
  bug: {type: string, required: true}
  labels: list
activities:
  - id: fix
    do: Fix it.
    steps:
      - {id: find, do: Find the cause., technique: bisect}
      - {id: edit, do: Make the edit.}
    outputs:
      risk: {type: string, values: [low, high]}
    checks: [test]
    scope: {allow: ["src/**"], deny: ["@tests"]}
    on_error:
      - {code: STUCK, to: report}
    next:
      - {if: risk == 'high', to: review}
      - {to: report}
  - id: review
    do: Review it.
  - id: report
    do: Report it.
`

// askWorkflow returns a workflow that starts with a checkpoint, which has the extra YAML keys.
func askWorkflow(extraKeys string) string {
	return `
id: release
activities:
  - {id: confirm, ask: "Ship it?", options: {ship: Ship it, hold: Hold it}, ` + extraKeys + `}
  - {id: publish, do: Publish it.}
`
}

// startTime is when every session in these tests begins.
var startTime = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// accepted is the code of a call that is not refused.
var accepted enforcement.Code

// fixture is a session that a test drives in memory, in the way that package session does.
type fixture struct {
	*enforcement.Session
	t    *testing.T
	now  time.Time
	rows []trace.StoredRow
}

// start begins the session "k3f9qa" on a workflow in the YAML form.
func start(t *testing.T, workflowYAML string) *fixture {
	return startSession(t, "k3f9qa", workflowYAML)
}

func startSession(t *testing.T, id, workflowYAML string) *fixture {
	t.Helper()
	files := map[string]string{"workflow.yaml": workflowYAML, "techniques/bisect.md": "Halve the range.", "techniques/fuzz.md": "Try random input."}
	workflow, err := workflows.Load(workflows.Bundle{Main: "workflow.yaml", Files: files}, "")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Session: &enforcement.Session{Workflow: workflow}, t: t, now: startTime}
	event := engine.Start(workflow.ID(), variables(`{"bug": "a crash"}`), "")
	event.Attrs = slices.Concat(event.Attrs, trace.Start{Session: id, Digest: "digest-1"}.Attrs(), enforcement.BaseAttrs("base-tree", "commit-1"))
	f.advance(event)
	return f
}

// record appends a row at the fixture's current time.
func (f *fixture) record(row engine.Row) { f.rows = append(f.rows, f.Append(row, f.now)) }

// advance gives an event to the engine, and records it with the rows that the engine derives.
func (f *fixture) advance(event engine.Event) engine.Step {
	f.t.Helper()
	event.Time = f.now
	step, err := f.Workflow.Advance(f.State, event)
	if err != nil {
		f.t.Fatal(err)
	}
	f.ApplyStep(step)
	f.record(event.Row())
	for _, row := range step.Rows {
		f.record(row)
	}
	return step
}

// activity returns the open activity.
func (f *fixture) activity() *engine.Wait { return f.State.Waits().First(engine.WaitActivity) }

// complete ends the open activity with outputs, which are written as JSON. The request's digest is "request-1".
func (f *fixture) complete(outputs string) enforcement.ActivityEnd {
	f.t.Helper()
	wait := f.activity()
	event := engine.Complete(wait, variables(outputs))
	event.Attrs = event.Attrs.WithString("request", "request-1")
	step := f.advance(event)
	return enforcement.ActivityEnd{From: wait, To: step.State, Rows: step.Rows}
}

// present shows the active checkpoint to the person, and returns it.
func (f *fixture) present() *enforcement.Checkpoint {
	f.record(f.ActiveCheckpoint().PresentationRow())
	return f.ActiveCheckpoint()
}

// answer answers the active checkpoint.
func (f *fixture) answer(option string, assurance engine.Assurance) {
	f.t.Helper()
	f.advance(f.ActiveCheckpoint().AnswerEvent(enforcement.Answer{Option: option, Assurance: assurance}))
}

// call records a tool call, and reports whether it issued a trace token.
func (f *fixture) call(entry enforcement.CallEntry) bool {
	row, issued := f.CallRow(entry)
	f.record(row)
	return issued
}

// variables converts a JSON object to variables.
func variables(object string) engine.Attrs {
	value, err := feel.FromJSON([]byte(object))
	if err != nil {
		panic(err)
	}
	return engine.AttrsOf(value)
}

// newKeys returns the keys of a server. Servers with different seeds have different keys.
func newKeys(t *testing.T, seed byte) *trace.Keys {
	t.Helper()
	keys, err := trace.NewKeys(slices.Repeat([]byte{seed}, trace.SecretSize))
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// wantRefusal stops the test unless err is a refusal with that code, or is nil and the code is accepted.
func wantRefusal(t *testing.T, err error, want enforcement.Code) {
	t.Helper()
	if want != accepted {
		_ = refusalOf(t, err, want)
	} else if err != nil {
		t.Fatalf("got %v, want no refusal", err)
	}
}

// refusalOf returns the refusal in err. It stops the test unless there is one with that code.
func refusalOf(t *testing.T, err error, want enforcement.Code) *enforcement.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*enforcement.Refusal](err)
	if !ok || refusal.Code != want.Name {
		t.Fatalf("got %v, want the refusal %s", err, want.Name)
	}
	return refusal
}

// codes is the warnings that a test expects, in order.
type codes []enforcement.Code

func wantWarnings(t *testing.T, got []trace.Warning, want codes) {
	t.Helper()
	matches := func(warning trace.Warning, code enforcement.Code) bool {
		return warning.Code == code.Name && warning.Layer == code.Layer
	}
	if !slices.EqualFunc(got, want, matches) {
		t.Errorf("got the warnings %v, want %v", got, want)
	}
}

func wantStrings(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
