package verdict

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func judged(tree string, findings ...Finding) engine.Row {
	return Judgement{Tree: tree, Findings: findings}.Row("fix")
}

func asked() engine.Row {
	reasons := ValueOf([]Reason{{FindingID: "f1", Reason: "It is needed."}})
	return engine.Row{Type: trace.CheckpointYielded, ElementID: FindingsCheckpoint, Attrs: engine.Attrs{}.With("reasons", reasons)}
}

func answered(option string, assurance engine.Assurance, question int64) engine.Row {
	return engine.Row{Type: engine.HumanGate, ElementID: FindingsCheckpoint,
		Attrs: engine.Attrs{}.WithString("option", option).WithString("assurance", string(assurance)).WithInt("question", question)}
}

func TestARecordHasItsVerdict(t *testing.T) {
	lost := Finding{ID: "f1", Code: TestLost, Level: Ask}
	other := Finding{ID: "f2", Code: Stub, Level: Ask}
	accepted := answered(Accept, engine.Elicited, 1)
	waived := engine.Row{Type: trace.OperatorAction, Attrs: engine.Attrs{}.WithString("action", WaiveAction).WithStrings("findings", []string{"f1"})}
	endedOn := func(tree string) engine.Row {
		return engine.Row{Type: engine.CommandResult, Attrs: engine.Attrs{}.WithString("tree", tree)}
	}
	stopped := engine.Row{Type: engine.CaseCompleted, Attrs: engine.Attrs{}.WithString("status", string(engine.Terminated))}
	for _, c := range []struct {
		name string
		rows []engine.Row
		want Verdict
	}{
		{"nothing examined", []engine.Row{endedOn("a")}, ""},
		{"only a note", []engine.Row{judged("a", Finding{ID: "f3", Level: Note}), endedOn("a")}, Clean},
		{"a finding that blocks, though waived", []engine.Row{judged("a", Finding{ID: "f1", Level: Block}), waived}, Failed},
		{"a finding that was fixed", []engine.Row{judged("a", lost), judged("b")}, Clean},
		{"a person accepts", []engine.Row{judged("a", lost), asked(), accepted}, Clean},
		{"a person asks for rework", []engine.Row{judged("a", lost), asked(), answered(Rework, engine.Elicited, 1)}, Review},
		{"the agent relays", []engine.Row{judged("a", lost), asked(), answered(Accept, engine.Relayed, 1)}, Review},
		{"a model's own checkpoint of that name", []engine.Row{judged("a", lost), asked(), answered(Accept, engine.Elicited, 0)}, Review},
		{"a waiver, and the same finding later", []engine.Row{judged("a", lost), waived, judged("b", lost)}, Clean},
		{"a waiver, and another finding later", []engine.Row{judged("a", lost), waived, judged("b", lost, other)}, Review},
		{"a relayed finding against a claim, and then a weaker claim", []engine.Row{Judgement{Claim: engine.ClaimFix, Findings: []Finding{{ID: "f1", Code: NoFailingTest, Level: Ask}}}.Row("fix"),
			asked(), answered(Accept, engine.Relayed, 1), judged("a")}, Review},
		{"edits after a clean judgement", []engine.Row{judged("a"), endedOn("a"), endedOn("b")}, ""},
		{"an early end after a clean judgement", []engine.Row{judged("a"), endedOn("a"), stopped}, ""},
	} {
		var head trace.Head
		var rows []trace.StoredRow
		for _, row := range c.rows {
			rows = append(rows, head.Append(row, time.Time{}))
		}
		if got := Read(rows).Summary(); got.Verdict != c.want {
			t.Errorf("%s: the verdict is %q, want %q", c.name, got.Verdict, c.want)
		}
	}
}
