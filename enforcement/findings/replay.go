package findings

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ObservationOf reads a change.observed row. It reports false for one that only repeats checks.
func ObservationOf(row trace.StoredRow) (Observation, bool) {
	return verdict.Decode[Observation](trace.ObservationOf(row.Attrs).Observation)
}

// Replay judges each observation in a record again, and reports those whose recorded judgement differs.
// A divergence's index is the number of the observation's row.
func Replay(rows []trace.StoredRow) []trace.RowDifference {
	var replayer Replayer
	for _, row := range rows {
		replayer.Follow(row)
	}
	return replayer.Divergences()
}

// ReplayStream is [trace.Replay] and [Replay] in one pass over the rows, which it also gives to the other functions.
// It returns an error only if the rows cannot be read.
func ReplayStream(stream *trace.ExportStream, workflow *workflows.Workflow, keys []ed25519.PublicKey, others ...func(trace.StoredRow)) (trace.ReplayResult, error) {
	audit := trace.NewAudit(stream.Header, workflow)
	var replayer Replayer
	if err := stream.Each(append(others, audit.Follow, replayer.Follow)...); err != nil {
		return trace.ReplayResult{}, err
	}
	return audit.Result(keys).With(replayer.Divergences()), nil
}

// Replayer is [Replay] for a record that is read row by row.
type Replayer struct {
	// If the previous row was an observation, replayed is its judgement, and awaited is the divergence
	// to report unless the next row holds that judgement.
	awaited     *trace.RowDifference
	replayed    json.RawMessage
	divergences []trace.RowDifference
}

// Follow reads the record's next row.
func (r *Replayer) Follow(row trace.StoredRow) {
	var recorded json.RawMessage
	if row.Type == trace.ChangeJudged {
		recorded = encodeWithoutMessages(row.Row)
	}
	switch {
	case r.awaited != nil && !bytes.Equal(recorded, r.replayed):
		r.awaited.Recorded = recorded
		r.divergences = append(r.divergences, *r.awaited)
	case r.awaited == nil && recorded != nil:
		r.divergences = append(r.divergences, trace.RowDifference{Index: int(row.Seq), Field: "findings", Recorded: recorded})
	}
	r.awaited = nil
	if row.Type != engine.ChangeObserved {
		return
	}
	observation, ok := ObservationOf(row)
	if !ok {
		return
	}
	r.replayed = encodeWithoutMessages(Judge(observation).Row(row.ElementID))
	if observation.Version < 1 || observation.Version > Version {
		r.replayed = fmt.Appendf(nil, `"this build lacks version %d of the rules"`, observation.Version)
	}
	r.awaited = &trace.RowDifference{Index: int(row.Seq), Field: "findings", Recorded: json.RawMessage(nil), Replayed: r.replayed}
}

// Divergences returns what was found, as if the record ended after the rows read so far.
func (r *Replayer) Divergences() []trace.RowDifference {
	if r.awaited == nil {
		return r.divergences
	}
	return append(slices.Clip(r.divergences), *r.awaited)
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
