package verdict

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func judgementRow(tree string, findings ...Finding) engine.Row {
	return Judgement{Tree: tree, Findings: findings}.Row("fix")
}

func questionRow() engine.Row {
	reasons := ValueOf([]Reason{{FindingID: "f1", Reason: "It is needed."}})
	return engine.Row{Type: trace.CheckpointYielded, ElementID: FindingsCheckpoint, Attrs: engine.Attrs{}.With("reasons", reasons)}
}

func answerRow(option string, assurance engine.Assurance, question int64) engine.Row {
	return engine.Row{Type: engine.HumanGate, ElementID: FindingsCheckpoint,
		Attrs: engine.Attrs{}.WithString("option", option).WithString("assurance", string(assurance)).WithInt("question", question)}
}

func TestTheVerdictFollowsFromTheRows(t *testing.T) {
	lost := Finding{ID: "f1", Code: TestLost, Level: Ask}
	other := Finding{ID: "f2", Code: Stub, Level: Ask}
	acceptance := answerRow(Accept, engine.Elicited, 1)
	waiver := engine.Row{Type: trace.OperatorAction, Attrs: engine.Attrs{}.WithString("action", WaiveAction).WithStrings("findings", []string{"f1"})}
	resultRow := func(tree string) engine.Row {
		return engine.Row{Type: engine.CommandResult, Attrs: engine.Attrs{}.WithString("tree", tree)}
	}
	earlyEnd := engine.Row{Type: engine.CaseCompleted, Attrs: engine.Attrs{}.WithString("status", string(engine.Terminated))}
	for _, c := range []struct {
		name string
		rows []engine.Row
		want Verdict
	}{
		{"nothing examined", []engine.Row{resultRow("a")}, ""},
		{"only a note", []engine.Row{judgementRow("a", Finding{ID: "f3", Level: Note}), resultRow("a")}, Clean},
		{"a finding that blocks, though waived", []engine.Row{judgementRow("a", Finding{ID: "f1", Level: Block}), waiver}, Failed},
		{"a finding that was fixed", []engine.Row{judgementRow("a", lost), judgementRow("b")}, Clean},
		{"a person accepts", []engine.Row{judgementRow("a", lost), questionRow(), acceptance}, Clean},
		{"a person asks for rework", []engine.Row{judgementRow("a", lost), questionRow(), answerRow(Rework, engine.Elicited, 1)}, Review},
		{"the agent relays", []engine.Row{judgementRow("a", lost), questionRow(), answerRow(Accept, engine.Relayed, 1)}, Review},
		{"a model's own checkpoint of that name", []engine.Row{judgementRow("a", lost), questionRow(), answerRow(Accept, engine.Elicited, 0)}, Review},
		{"a waiver, and the same finding later", []engine.Row{judgementRow("a", lost), waiver, judgementRow("b", lost)}, Clean},
		{"a waiver, and another finding later", []engine.Row{judgementRow("a", lost), waiver, judgementRow("b", lost, other)}, Review},
		{"a relayed finding against a claim, and then a weaker claim", []engine.Row{Judgement{Claim: engine.ClaimFix, Findings: []Finding{{ID: "f1", Code: NoFailingTest, Level: Ask}}}.Row("fix"),
			questionRow(), answerRow(Accept, engine.Relayed, 1), judgementRow("a")}, Review},
		{"edits after a clean judgement", []engine.Row{judgementRow("a"), resultRow("a"), resultRow("b")}, ""},
		{"an early end after a clean judgement", []engine.Row{judgementRow("a"), resultRow("a"), earlyEnd}, ""},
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
