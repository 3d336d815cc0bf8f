package enforcement

import (
	"iter"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Retry is the progress of an open connector command: how many attempts have failed, the last error
// code, and when the next attempt may begin.
type Retry struct {
	Failed int       `json:"failed"`
	At     time.Time `json:"at"`
	Code   string    `json:"code"`
}

// Commands yields the connector commands that the host must carry out now, oldest first.
func (s *Session) Commands() iter.Seq[*engine.Wait] { return s.State.Waits().Of(engine.WaitConnector) }

// RetryRow returns the row that records a failed attempt which will be repeated after a pause.
func RetryRow(wait *engine.Wait, attempt int, failure engine.Failure, pause time.Duration) engine.Row {
	attrs := engine.Attrs{}.
		WithInt("key", int64(wait.Key)).
		WithInt("attempt", int64(attempt)).
		WithString("code", failure.Code).
		WithString("message", failure.Message).
		WithInt("pause_ms", pause.Milliseconds())
	return engine.Row{Kind: engine.Audit, Type: trace.CommandRetried, ElementID: wait.ElementID, Attrs: attrs}
}

func (s *Session) applyRetry(row trace.StoredRow) {
	if s.Retries == nil {
		s.Retries = map[engine.Key]Retry{}
	}
	retry := trace.RetryOf(row.Attrs)
	s.Retries[retry.Key] = Retry{Failed: retry.Attempt, At: row.Time.Add(retry.Pause), Code: retry.Failure.Code}
}

func (s *Session) dropClosedRetries() {
	for key := range s.Retries {
		if s.State.Waits().Get(key) == nil {
			delete(s.Retries, key)
		}
	}
}
