package narrative

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// workRow returns a row about the element "work".
func workRow(rowType string, attrs engine.Attrs) trace.StoredRow {
	return trace.StoredRow{Row: engine.Row{Type: rowType, ElementID: "work", Attrs: attrs}}
}

func TestTheStepsOfAnAgentLoopStayUnderTheirTasksHeading(t *testing.T) {
	step := slices.Clip(engine.Attrs{}.WithInt("key", int64(agent.FirstKey)+1))
	var text []byte
	for _, row := range []trace.StoredRow{
		workRow(engine.CommandDispatched, engine.Attrs{}.WithInt("key", 1).WithString("command", "connector").WithString("operation", agent.Run)),
		workRow(engine.CommandDispatched, step.WithString("command", "timer")),
		workRow(engine.CommandDispatched, step.WithString("command", "connector").WithString("operation", agent.Run)),
		workRow(engine.CommandDispatched, step.WithString("command", "checkpoint").WithString("text", "May it?")),
		workRow(engine.CommandDispatched, step.WithString("command", "connector").WithString("operation", "http:get")),
		workRow(engine.CommandResult, step),
	} {
		text = AppendMarkdown(text, row)
	}
	const want = `
## work

- 00:00:00 work began (agent:run).
- 00:00:00 work asked for an answer. May it?
- 00:00:00 The agent at work called http:get.
- 00:00:00 The agent's call returned.
`
	if string(text) != want {
		t.Errorf("the trace is:%s", text)
	}
}

func TestQuotedTextCannotAddLinesOrMarkup(t *testing.T) {
	refusal := trace.Call{Tool: "next_activity", AgentID: "**me**", Error: "BAD_HANDLE", Message: "No.\n## End\n<b>[x]"}
	got := string(AppendMarkdown(nil, trace.StoredRow{Row: refusal.Row(nil)}))
	const want = `- 00:00:00 **A call was refused: BAD_HANDLE (next_activity; \*\*me\*\*)**. No. ## End \<b>\[x\]` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
