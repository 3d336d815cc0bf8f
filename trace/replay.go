package trace

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ReplayResult is what a replay found, in the form that `lockstep replay` prints. [Verdict] is the promised part of it.
type ReplayResult struct {
	// ChainLen counts the recorded derived rows.
	ChainLen     int             `json:"chainLen"`
	Match        bool            `json:"match"`
	VersionSkew  bool            `json:"versionSkew"`
	Divergences  []RowDifference `json:"divergences"`
	RecordedWith json.RawMessage `json:"recordedWith"`
	ReplayedWith int             `json:"replayedWith"`
	// Signature is [SignatureValid], [SignatureInvalid] or [SignatureUnchecked].
	Signature string `json:"signature"`
	// Chain is [ChainIntact] or [ChainBroken]. Anyone can recompute a chain, so only the signature proves anything.
	Chain    string          `json:"chain"`
	Rejected []RejectedInput `json:"rejected,omitempty"`
}

// RowDifference is a difference between a recorded derived row and the replayed one of the same index.
type RowDifference struct {
	Index int `json:"index"`
	// Field is "type", "elementID", "attrs", "length" or "findings". For "findings", Index is the number of the observation's row.
	Field    string `json:"field"`
	Recorded any    `json:"recorded"`
	Replayed any    `json:"replayed"`
}

// RejectedInput is an input row that the engine rejected.
type RejectedInput struct {
	Seq    int64  `json:"seq"`
	Reason string `json:"reason"`
}

// Holds reports whether the replay found nothing wrong.
func (r ReplayResult) Holds() bool {
	return r.Match && !r.VersionSkew && r.Chain != ChainBroken && r.Signature != SignatureInvalid
}

// With returns the result with more divergences, which were found in rows that no engine derives.
func (r ReplayResult) With(divergences []RowDifference) ReplayResult {
	r.Divergences = append(r.Divergences, divergences...)
	r.Match = r.Match && len(divergences) == 0
	return r
}

// The values of Chain and Signature in a [ReplayResult].
const (
	ChainIntact = "intact"
	ChainBroken = "broken"

	SignatureValid     = "valid"
	SignatureInvalid   = "invalid"
	SignatureUnchecked = "unchecked"
)

// CheckIntegrity returns the part of a [ReplayResult] that needs no replay: the state of
// the chain and of the signature. With no keys, the signature is left unchecked.
func (e *Export) CheckIntegrity(keys []ed25519.PublicKey) ReplayResult {
	return e.integrity(e.Intact(), keys)
}

func (e *Export) integrity(isIntact bool, keys []ed25519.PublicKey) ReplayResult {
	result := ReplayResult{Divergences: []RowDifference{}, RecordedWith: e.Engine, Chain: ChainBroken}
	if isIntact {
		result.Chain = ChainIntact
	}
	switch {
	case len(keys) == 0:
		result.Signature = SignatureUnchecked
	case isIntact && e.hasSignatureOf(keys):
		result.Signature = SignatureValid
	default:
		result.Signature = SignatureInvalid
	}
	return result
}

// Replay feeds the record's inputs to a fresh engine on a workflow, and compares what it
// derives with what was recorded. With no keys, the signature is left unchecked.
// With a nil workflow, every input is rejected.
func Replay(e *Export, workflow *workflows.Workflow, keys []ed25519.PublicKey) ReplayResult {
	audit := NewAudit(e, workflow)
	for _, row := range e.Rows {
		audit.Follow(row)
	}
	return audit.Result(keys)
}

// Replayer replays a record row by row, so that a growing record need not be replayed from its start.
type Replayer struct {
	Workflow *workflows.Workflow

	state    engine.State
	compared int // how many derived rows have been compared
	// These queues hold the derived rows that are not yet compared. At least one of them is empty between calls.
	recorded, replayed []engine.Row
	divergences        []RowDifference
	rejected           []RejectedInput
}

// Follow reads the record's next row.
func (r *Replayer) Follow(row StoredRow) {
	switch row.Kind {
	case engine.Derived:
		r.recorded = append(r.recorded, row.Row)
	case engine.Input:
		if err := r.advance(row); err != nil {
			r.rejected = append(r.rejected, RejectedInput{Seq: row.Seq, Reason: err.Error()})
		}
	}
	for len(r.recorded) > 0 && len(r.replayed) > 0 {
		r.divergences = append(r.divergences, compareRows(r.compared, r.recorded[0], r.replayed[0])...)
		r.compared++
		r.recorded = r.recorded[1:]
		r.replayed = r.replayed[1:]
	}
}

// advance feeds an input row to the engine, and queues the rows that it derives.
func (r *Replayer) advance(row StoredRow) error {
	if r.Workflow == nil {
		return errors.New("the model cannot be loaded")
	}
	// The names in an export may have been reordered. The chain would not show that, but an expression's result could change.
	attrs, err := AsRecorded(row.Attrs)
	if err != nil {
		return err
	}
	row.Attrs = attrs
	step, err := r.Workflow.Advance(r.state, row.Event())
	if err != nil {
		return err
	}
	r.state = step.State
	r.replayed = append(r.replayed, step.Rows...)
	return nil
}

// Findings returns those fields of a [ReplayResult], as if the record ended after the rows read so far.
func (r *Replayer) Findings() (chainLen int, divergences []RowDifference, rejected []RejectedInput) {
	chainLen = r.compared + len(r.recorded)
	divergences = append([]RowDifference{}, r.divergences...)
	if len(r.recorded) != len(r.replayed) {
		divergences = append(divergences, RowDifference{Index: r.compared, Field: "length", Recorded: chainLen, Replayed: r.compared + len(r.replayed)})
	}
	return chainLen, divergences, r.rejected
}

// compareRows returns a difference for each field in which two derived rows disagree.
func compareRows(index int, recorded, replayed engine.Row) []RowDifference {
	var differences []RowDifference
	if recorded.Type != replayed.Type {
		differences = append(differences, RowDifference{Index: index, Field: "type", Recorded: recorded.Type, Replayed: replayed.Type})
	}
	if recorded.ElementID != replayed.ElementID {
		differences = append(differences, RowDifference{Index: index, Field: "elementID", Recorded: recorded.ElementID, Replayed: replayed.ElementID})
	}
	recordedAttrs := json.RawMessage(appendCanonical(nil, recorded.Attrs.Value()))
	replayedAttrs := json.RawMessage(appendCanonical(nil, replayed.Attrs.Value()))
	if !bytes.Equal(recordedAttrs, replayedAttrs) {
		differences = append(differences, RowDifference{Index: index, Field: "attrs", Recorded: recordedAttrs, Replayed: replayedAttrs})
	}
	return differences
}
