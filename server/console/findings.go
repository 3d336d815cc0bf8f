package console

import (
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// findingsReplayer replays the findings of a growing record, row by row.
type findingsReplayer struct {
	// observed holds an observation until its judgement arrives in the next row.
	observed []trace.StoredRow
	diverged int
}

func (r *findingsReplayer) follow(row trace.StoredRow) {
	rows := r.observed
	r.observed = nil
	switch row.Type {
	case engine.ChangeObserved:
		r.observed = []trace.StoredRow{row}
	case trace.ChangeJudged:
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		r.diverged += len(findings.Replay(rows))
	}
}

// divergences counts the judgements that differ, for a record that ends here.
func (r *findingsReplayer) divergences() int { return r.diverged + len(findings.Replay(r.observed)) }
