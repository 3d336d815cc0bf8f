package report

import (
	"cmp"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// call is a visit of a task that the server carried out itself.
type call struct {
	Operation         string
	Arguments, Result engine.Attrs
	Attempts          int64
	Failure           string
}

func (s *story) dispatched(row trace.StoredRow) {
	a := row.Attrs
	key := row.Event().Key()
	e := s.add(row, connector, "")
	s.visits[e.ID]++
	e.Name = cmp.Or(a.String("name"), e.Name)
	e.Visit = s.visits[e.ID]
	e.Outcome = unfinished
	e.Call = &call{Operation: a.String("operation"), Arguments: a.Attrs("arguments")}
	if s.waits[key] != nil && s.state.Waits().Get(key) == nil { // it came and went within one step
		e.Outcome = engine.StateInterrupted
		e.Ended = e.Began
		return
	}
	s.open[key] = e
}

func (s *story) returned(row trace.StoredRow) {
	event := row.Event()
	e := s.close(event.Key(), row.Time)
	e.Outcome, e.Call.Attempts = engine.StateCompleted, row.Attrs.Int("attempts")
	if failure, failed := event.Failure(); failed {
		e.Outcome = engine.StateFailed
		e.Call.Failure = strings.TrimSuffix(failure.Code+": "+failure.Message, ": ")
	} else if result := event.Result(); result.Kind() == feel.KindContext {
		e.Call.Result = engine.AttrsOf(result)
	} else if result.Kind() != feel.KindNull {
		e.Call.Result = engine.Attrs{}.With("value", result)
	}
}
