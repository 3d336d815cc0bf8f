package enforcement

import (
	"iter"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Retry is how far an open command has got: its failed attempts, and when the next may begin.
type Retry struct {
	Failed int       `json:"failed"`
	At     time.Time `json:"at"`
	Code   string    `json:"code"`
}

// Commands yields the connectors' waits that the host is to carry out now, oldest first.
func (c *Case) Commands() iter.Seq[*engine.Wait] { return c.State.Waits().Of(engine.WaitConnector) }

// RetryRow records a failed attempt after which another is made.
func RetryRow(wait *engine.Wait, attempt int, failure engine.Failure, pause time.Duration) engine.Row {
	return engine.Row{Kind: engine.Audit, Type: trace.CommandRetried, ElementID: wait.ElementID, Attrs: engine.Attrs{}.
		WithInt("key", int64(wait.Key)).WithInt("attempt", int64(attempt)).WithString("code", failure.Code).
		WithString("message", failure.Message).WithInt("pause_ms", pause.Milliseconds())}
}

func (c *Case) noteRetry(row trace.StoredRow) {
	if c.Retries == nil {
		c.Retries = map[engine.Key]Retry{}
	}
	pause := time.Duration(row.Attrs.Int("pause_ms")) * time.Millisecond
	c.Retries[row.Event().Key()] = Retry{int(row.Attrs.Int("attempt")), row.Time.Add(pause), row.Attrs.String("code")}
}

func (c *Case) forgetRetries() {
	for key := range c.Retries {
		if c.State.Waits().Get(key) == nil {
			delete(c.Retries, key)
		}
	}
}
