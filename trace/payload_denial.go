package trace

import (
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

// DenialPayload is the payload of a [HookDenied] row, which records that a hook kept the agent from using a tool of its client.
type DenialPayload struct {
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
	// Time is when the hook ran. The row's own time is when the denial reached the record.
	Time time.Time `json:"time"`
}

// Row returns the denial's audit row.
func (d DenialPayload) Row() engine.Row {
	attrs := engine.Attrs{}.WithString("tool", d.Tool).WithString("reason", d.Reason).WithString("denied_at", d.Time.UTC().Format(TimeLayout))
	return engine.Row{Kind: engine.Audit, Type: HookDenied, Attrs: attrs}
}

// DenialOf decodes the attributes of a [HookDenied] row.
func DenialOf(a engine.Attrs) DenialPayload {
	denial := DenialPayload{Tool: a.String("tool"), Reason: a.String("reason")}
	denial.Time, _ = time.Parse(TimeLayout, a.String("denied_at"))
	return denial
}
