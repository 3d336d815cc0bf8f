package trace

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestALoopsCallsAreNotToldAsItsTask(t *testing.T) {
	step := slices.Clip(engine.Attrs{}.WithInt("key", int64(agent.FirstKey)+1))
	row := func(rowType string, attrs engine.Attrs) (row StoredRow) {
		row.Type = rowType
		row.ElementID = "work"
		row.Attrs = attrs
		return row
	}
	var text []byte
	for _, row := range []StoredRow{
		row(engine.CommandDispatched, engine.Attrs{}.WithInt("key", 1).WithString("command", "connector").WithString("operation", agent.Run)),
		row(engine.CommandDispatched, step.WithString("command", "timer")),
		row(engine.CommandDispatched, step.WithString("command", "connector").WithString("operation", agent.Run)),
		row(engine.CommandDispatched, step.WithString("command", "checkpoint").WithString("text", "May it?")),
		row(engine.CommandDispatched, step.WithString("command", "connector").WithString("operation", "http:get")),
		row(engine.CommandResult, step),
	} {
		text = AppendNarrative(text, row)
	}
	const want = `
## work

- 00:00:00 The connector work began. agent:run
- 00:00:00 May it?
- 00:00:00 The agent at work called http:get.
- 00:00:00 The agent's call returned.
`
	if string(text) != want {
		t.Errorf("the trace is:%s", text)
	}
}
