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

// Call is one execution of a [Connector], with its arguments evaluated.
type Call struct {
	Operation string        `json:"operation"`
	Arguments Stored        `json:"arguments,omitzero"`
	Retries   int           `json:"retries,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
	// Visit identifies the call within its case. Unlike the wait's key, it stays the same when the
	// call is repeated after an incident or a suspension.
	Visit string `json:"visit"`
}

// Return returns the event that ends a connector's wait with the operation's result.
func Return(wait *Wait, result feel.Value) Event {
	return eventFor(CommandResult, wait, Attrs{}.With("result", result))
}

// Stall returns the event that ends a connector's wait with an incident, even if the model catches
// the error. It is for when the host could not make the call at all.
func Stall(wait *Wait, failure Failure) Event {
	event := Fail(wait, failure)
	event.Attrs = event.Attrs.WithFlag("stalled", true)
	return event
}

// Result returns the value that was passed to [Return].
func (e Event) Result() feel.Value { return e.Attrs.Get("result") }

// IsStalled reports whether [Stall] made the event.
func (e Event) IsStalled() bool { return e.Attrs.Flag("stalled") }
