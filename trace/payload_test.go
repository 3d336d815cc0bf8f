package trace_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// sampleRows holds at least one row of each type.
const sampleRows = "testdata/rows.jsonl"

// payloadsOf returns the payloads of a row. It reports false for a type that it does not know.
func payloadsOf(row trace.StoredRow) ([]any, bool) {
	a := row.Attrs
	payloads, ok := map[string][]any{
		engine.CaseStarted:        {engine.StartOf(a), trace.StartOf(row), engine.WorkspaceStateOf(a)},
		engine.CommandResult:      {engine.ResultOf(a), a.Attrs("manifest")}, // Package manifest, which trace cannot import, reads that.
		engine.CheckResult:        {engine.CheckOf(a), trace.CheckOf(a)},
		engine.ChangeObserved:     {trace.ObservationOf(a), a.Attrs("manifest")},
		engine.HumanGate:          {engine.AnswerOf(a)},
		engine.ChoiceMade:         {engine.ChoiceOf(a)},
		engine.MessageReceived:    {engine.MessageOf(a)},
		engine.SignalReceived:     {engine.MessageOf(a)},
		engine.TimerFired:         {engine.ResumeOf(a)},
		engine.IncidentResolved:   {engine.ResumeOf(a)},
		engine.CaseCancelled:      {engine.CancelOf(a)},
		engine.CaseReactivated:    {engine.ResumeOf(a)},
		engine.CaseClosed:         {}, // It has no attributes.
		engine.StateTransition:    {engine.TransitionOf(a)},
		engine.ConditionEvaluated: {engine.ConditionOf(a)},
		engine.DecisionEvaluated:  {engine.DecisionOf(a)},
		engine.CommandDispatched:  {engine.DispatchOf(a)},
		engine.CaseCompleted:      {engine.CompletionOf(a)},
		agent.TurnTaken:           {agent.TurnOf(a)},
		agent.ToolDecided:         {agent.ToolOf(a)},
		agent.Ended:               {agent.EndOf(a)},
		trace.ToolCall:            {trace.CallPayloadOf(row)},
		trace.CommandRetried:      {trace.RetryOf(a)},
		trace.CheckpointPresented: {trace.PresentationOf(a)},
		trace.CheckpointYielded:   {trace.QuestionOf(a)},
		trace.ChangeJudged:        {verdict.JudgementOf(a)},
		trace.HookDenied:          {trace.DenialOf(a)},
		trace.OperatorAction:      {trace.ActionOf(a)},
	}[row.Type]
	return payloads, ok
}

func readRows(t *testing.T, path string) []trace.StoredRow {
	t.Helper()
	var rows []trace.StoredRow
	for line := range bytes.Lines(must(os.ReadFile(path))) {
		var row trace.StoredRow
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEveryDocumentedTypeOfRowHasAPayloadAndASample(t *testing.T) {
	samples := readRows(t, sampleRows)
	_, tables, _ := bytes.Cut(must(os.ReadFile("../docs/reference/record.md")), []byte("## Rows"))
	tables, _, _ = bytes.Cut(tables, []byte("## Canonical bytes"))
	documented := regexp.MustCompile("(?m)^\\| `([a-z]+\\.[a-z]+)`(?:, `([a-z.]+)`)?").FindAllSubmatch(tables, -1)
	if len(documented) < 20 {
		t.Fatalf("only %d types of row were found in the docs", len(documented))
	}
	for _, match := range documented {
		for _, rowType := range match[1:] {
			if rowType == nil {
				continue
			}
			if _, ok := payloadsOf(trace.StoredRow{Row: engine.Row{Type: string(rowType)}}); !ok {
				t.Errorf("%s has no payload", rowType)
			}
			if !slices.ContainsFunc(samples, func(row trace.StoredRow) bool { return row.Type == string(rowType) }) {
				t.Errorf("%s has no row in %s", rowType, sampleRows)
			}
		}
	}
}

// An attribute is read if the payload changes when the attribute is taken away.
func TestPayloadsReadEveryAttributeOfTheFrozenAndSampleRows(t *testing.T) {
	frozen := must(filepath.Glob("../testdata/frozen/*/home/sessions/*/history.jsonl"))
	if len(frozen) == 0 {
		t.Fatal("no frozen record was found")
	}
	for _, path := range append(frozen, sampleRows) {
		for _, row := range readRows(t, path) {
			full, ok := payloadsOf(row)
			if !ok {
				t.Errorf("%s: %s has no payload", path, row.Type)
			}
			for i, attr := range row.Attrs {
				if slices.Contains([]string{"0", "false", "null"}, attr.Value.Literal()) {
					continue
				}
				without := row
				without.Attrs = slices.Delete(slices.Clone(row.Attrs), i, i+1)
				if partial, _ := payloadsOf(without); reflect.DeepEqual(full, partial) {
					t.Errorf("%s: the payload of %s does not read %s", path, row.Type, attr.Name)
				}
			}
		}
	}
}

func TestAnUnknownAttributeOrOneOfTheWrongTypeIsIgnored(t *testing.T) {
	attrs := engine.Attrs{}.WithInt("key", 2).WithString("attempt", "one").WithStrings("code", []string{"A"}).WithFlag("later", true)
	want := trace.RetryPayload{Key: 2}
	if got := trace.RetryOf(attrs); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// A proof and a judgement are written by way of their JSON, and decoded by hand.
func TestPayloadsThatAreWrittenAsJSONAreReadBackWhole(t *testing.T) {
	var proof trace.Proof
	fill(reflect.ValueOf(&proof).Elem())
	if got := trace.ObservationOf(engine.Attrs{feel.Entry{Name: "proof", Value: verdict.ValueOf(proof)}}).Proof; !reflect.DeepEqual(got, proof) {
		t.Errorf("got  %+v\nwant %+v", got, proof)
	}
	var full verdict.Judgement
	fill(reflect.ValueOf(&full).Elem())
	emptyLists := verdict.Judgement{Change: verdict.Change{Paths: []string{}}, Findings: []verdict.Finding{}}
	for _, judgement := range []verdict.Judgement{full, emptyLists, {}} {
		if got := verdict.JudgementOf(judgement.Row("fix").Attrs); !reflect.DeepEqual(got, judgement) {
			t.Errorf("got  %#v\nwant %#v", got, judgement)
		}
	}
}

// fill sets every field within a value to something other than zero.
func fill(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i))
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case reflect.String:
		value.SetString("text")
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.SetInt(7)
	}
}
