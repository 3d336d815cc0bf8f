package trace

import (
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

// Warning is a problem that an enforcement layer found in a call that it accepted.
type Warning struct {
	Code    string `json:"code"`
	Layer   int    `json:"layer"`
	Message string `json:"message"`
}

// Call is one tool call, as the trace shows it and a token carries it.
type Call struct {
	// Seq counts the session's calls from 1.
	Seq        int64     `json:"seq"`
	Tool       string    `json:"tool"`
	Time       time.Time `json:"time"`
	DurationMs int64     `json:"duration_ms"`
	Status     string    `json:"status"`
	WorkflowID string    `json:"workflow_id"`
	ActivityID string    `json:"activity_id,omitempty"`
	AgentID    string    `json:"agent_id,omitempty"`
	// Error is the code of a refusal, and Message its text.
	Error    string    `json:"error,omitempty"`
	Message  string    `json:"message,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// StatusOf returns "error" for a call with an error code, and otherwise "ok".
func StatusOf(errorCode string) string {
	if errorCode != "" {
		return "error"
	}
	return "ok"
}

// Row returns the call's audit row. The details are the other attributes of a [CallPayload], which tokens do not carry.
func (c Call) Row(details engine.Attrs) engine.Row {
	warnings := make([]engine.Attrs, len(c.Warnings))
	for i, w := range c.Warnings {
		warnings[i] = engine.Attrs{}.WithString("code", w.Code).WithInt("layer", int64(w.Layer)).WithString("message", w.Message)
	}
	attrs := engine.Attrs{}.
		WithInt("call", c.Seq).WithString("tool", c.Tool).WithInt("duration_ms", c.DurationMs).
		WithString("status", StatusOf(c.Error)).WithString("agent_id", c.AgentID).
		WithString("error", c.Error).WithString("message", c.Message).WithEach("warnings", warnings)
	return engine.Row{Kind: engine.Audit, Type: ToolCall, ElementID: c.ActivityID, Attrs: append(attrs, details...)}
}

// CallOf decodes the part of a [ToolCall] row that a token carries. The row does not hold the workflow's id, so the caller passes it.
func CallOf(row StoredRow, workflowID string) Call {
	a := row.Attrs
	return Call{
		Seq:        a.Int("call"),
		Tool:       a.String("tool"),
		Time:       row.Time,
		DurationMs: a.Int("duration_ms"),
		Status:     a.String("status"),
		WorkflowID: workflowID,
		ActivityID: row.ElementID,
		AgentID:    a.String("agent_id"),
		Error:      a.String("error"),
		Message:    a.String("message"),
		Warnings:   ListOf(a.Get("warnings"), warningOf),
	}
}

func warningOf(a engine.Attrs) Warning {
	return Warning{Code: a.String("code"), Layer: int(a.Int("layer")), Message: a.String("message")}
}
