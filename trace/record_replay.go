package trace

import (
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/workflows"
)

// Verdict is what a replay found.
type Verdict struct {
	Divergences []Divergence
	Rejected    []Rejected
	// VersionSkew means that this release does not know the engine that made the record.
	VersionSkew bool
}

// Holds tells whether the replay found nothing wrong.
func (v Verdict) Holds() bool {
	return len(v.Divergences) == 0 && len(v.Rejected) == 0 && !v.VersionSkew
}

// Divergence is a difference between a recorded derived row and the replayed one.
type Divergence struct {
	// Index counts the derived rows from 0.
	Index int
	// Field is "type", "elementID" or "attrs", or "length" where one side has more rows.
	Field              string
	Recorded, Replayed json.RawMessage
}

// Rejected is an input row that the engine would not take.
type Rejected struct {
	Seq    int64
	Reason string
}

// Replay feeds the record's inputs to a fresh engine, and compares what that derives with what was recorded.
// Give it [Record.Bundle], or your own copy of the model. The error is for a model that cannot run.
// It does not look at the signature.
func (r *Record) Replay(bundle workflows.Bundle) (Verdict, error) {
	workflow, err := workflows.Load(bundle, r.WorkflowID())
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot replay on this model: %w", err)
	}
	found := Replay(r.export, workflow, nil)
	verdict := Verdict{VersionSkew: found.VersionSkew}
	for _, d := range found.Divergences {
		// Each is a string, a number or JSON already.
		recorded, _ := json.Marshal(d.Recorded)
		replayed, _ := json.Marshal(d.Replayed)
		verdict.Divergences = append(verdict.Divergences, Divergence{d.Index, d.Field, recorded, replayed})
	}
	for _, row := range found.Rejected {
		verdict.Rejected = append(verdict.Rejected, Rejected(row))
	}
	return verdict, nil
}
