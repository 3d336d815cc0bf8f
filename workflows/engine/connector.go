package engine

import (
	"time"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Connector is a task that the host carries out.
type Connector struct {
	ElementID string
	Name      string
	Operation string // namespace:operation
	Arguments []Assignment
	Result    string // the variable that gets what the operation returns
	Retries   int
	Timeout   time.Duration // of one attempt; 0 leaves it to the operation
	// File and Line are where the operation is named.
	File string
	Line int
}

// Call is one visit of a [Connector], with its arguments evaluated.
type Call struct {
	Operation string        `json:"operation"`
	Arguments Stored        `json:"arguments,omitzero"`
	Retries   int           `json:"retries,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
	// Visit is unique in its case. Unlike the wait's key, it stays when the call is made again after an incident or a suspension.
	Visit string `json:"visit"`
}

// Return ends a connector's wait with what the operation returned.
func Return(wait *Wait, result feel.Value) Event {
	return answering(CommandResult, wait, Attrs{}.With("result", result))
}

// Stall ends a connector's wait in an incident, whatever the model catches: the host was in no state to make the call.
func Stall(wait *Wait, failure Failure) Event {
	event := Fail(wait, failure)
	event.Attrs = event.Attrs.WithFlag("stalled", true)
	return event
}

// Result is the value that [Return] gave the event.
func (e Event) Result() feel.Value { return e.Attrs.Get("result") }

// Stalled tells whether [Stall] made the event.
func (e Event) Stalled() bool { return e.Attrs.Flag("stalled") }
