package findings

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ObservationOf reads a change.observed row. It reports false for one that only repeats checks.
func ObservationOf(row trace.StoredRow) (Observation, bool) {
	return verdict.Decode[Observation](trace.ObservationOf(row.Attrs).Observation)
}

// Replay judges each observation in a record again, and reports those whose recorded judgement differs.
// A divergence's index is the number of the observation's row.
func Replay(rows []trace.StoredRow) (divergences []trace.RowDifference) {
	judged := map[int]bool{}
	for i, row := range rows {
		if row.Type == trace.ChangeJudged && !judged[i] {
			divergences = append(divergences, trace.RowDifference{Index: int(row.Seq), Field: "findings", Recorded: encodeWithoutMessages(row.Row)})
		}
		if row.Type != engine.ChangeObserved {
			continue
		}
		observation, ok := ObservationOf(row)
		if !ok {
			continue
		}
		var recorded json.RawMessage
		if i+1 < len(rows) && rows[i+1].Type == trace.ChangeJudged {
			recorded = encodeWithoutMessages(rows[i+1].Row)
			judged[i+1] = true
		}
		replayed := encodeWithoutMessages(Judge(observation).Row(row.ElementID))
		if observation.Version < 1 || observation.Version > Version {
			replayed = fmt.Appendf(nil, `"this build lacks version %d of the rules"`, observation.Version)
		}
		if !bytes.Equal(recorded, replayed) {
			divergences = append(divergences, trace.RowDifference{Index: int(row.Seq), Field: "findings", Recorded: recorded, Replayed: replayed})
		}
	}
	return divergences
}

// encodeWithoutMessages encodes a judgement's row without its messages, which a later build may word
// differently. It also leaves out the count of unnamed proving tests, which is only for display.
func encodeWithoutMessages(row engine.Row) json.RawMessage {
	judgement := verdict.JudgementOf(row.Attrs)
	judgement.Tests.MoreProving = 0
	for i := range judgement.Findings {
		judgement.Findings[i].Message = ""
	}
	encoded, _ := json.Marshal(judgement) // it is plain data
	return encoded
}
