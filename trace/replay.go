package trace

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ReplayResult is what a replay found.
type ReplayResult struct {
	// ChainLen counts the recorded derived rows.
	ChainLen     int             `json:"chainLen"`
	Match        bool            `json:"match"`
	VersionSkew  bool            `json:"versionSkew"`
	Divergences  []RowDifference `json:"divergences"`
	RecordedWith json.RawMessage `json:"recordedWith"`
	ReplayedWith int             `json:"replayedWith"`
	// Signature is "valid", "invalid" or "unchecked".
	Signature string `json:"signature"`
	// Chain is "intact" or "broken". Anyone can recompute a chain, so only the signature proves anything.
	Chain    string          `json:"chain"`
	Rejected []RejectedInput `json:"rejected,omitempty"`
}

// RowDifference is a difference between a recorded derived row and the replayed one of the same index.
type RowDifference struct {
	Index int `json:"index"`
	// Field is "type", "elementID", "attrs" or "length"; or "findings", for which Index is the number of the observation's row.
	Field    string `json:"field"`
	Recorded any    `json:"recorded"`
	Replayed any    `json:"replayed"`
}

// RejectedInput is an input row that the engine would not take.
type RejectedInput struct {
	Seq    int64  `json:"seq"`
	Reason string `json:"reason"`
}

// Holds tells whether the replay found nothing wrong.
func (v ReplayResult) Holds() bool { return v.Match && !v.VersionSkew && v.Signature != "invalid" }

// With adds the divergences that were found in rows which no engine derives.
func (v ReplayResult) With(divergences []RowDifference) ReplayResult {
	v.Divergences = append(v.Divergences, divergences...)
	v.Match = v.Match && len(divergences) == 0
	return v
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
func (e *Export) CheckIntegrity(keys []PublicKey) ReplayResult {
	result := ReplayResult{Divergences: []RowDifference{}, RecordedWith: e.Engine, Chain: ChainBroken}
	if e.Intact() {
		result.Chain = ChainIntact
	}
	switch {
	case len(keys) == 0:
		result.Signature = SignatureUnchecked
	case e.SignedBy(keys):
		result.Signature = SignatureValid
	default:
		result.Signature = SignatureInvalid
	}
	return result
}

// Replay feeds the record's inputs to a fresh engine on a workflow, and compares what it
// derives with what was recorded. With no keys, the signature is left unchecked.
// A nil workflow derives nothing.
func Replay(e *Export, workflow *workflows.Workflow, keys []PublicKey) ReplayResult {
	verdict := e.CheckIntegrity(keys)
	verdict.ReplayedWith = engine.Semantics
	semantics, _ := strconv.ParseInt(string(e.Engine), 10, 64)
	verdict.VersionSkew = semantics < 1 || semantics > engine.Semantics || semantics != engine.StartOf(e.started().Attrs).Semantics

	replayer := Replayer{Workflow: workflow}
	for _, row := range e.Rows {
		replayer.Follow(row)
	}
	verdict.ChainLen, verdict.Divergences, verdict.Rejected = replayer.Findings()
	verdict.Match = len(verdict.Divergences) == 0 && len(verdict.Rejected) == 0
	return verdict
}

// Replayer replays a record row by row, so that one that grows need not be replayed anew.
type Replayer struct {
	Workflow *workflows.Workflow

	state    engine.State
	compared int
	// One of these holds the derived rows that the other side has yet to give.
	recorded, replayed []engine.Row
	divergences        []RowDifference
	rejected           []RejectedInput
}

// Follow takes the record's next row.
func (r *Replayer) Follow(row StoredRow) {
	switch row.Kind {
	case engine.Derived:
		r.recorded = append(r.recorded, row.Row)
	case engine.Input:
		if r.Workflow == nil {
			r.rejected = append(r.rejected, RejectedInput{Seq: row.Seq, Reason: "the model cannot be loaded"})
		} else if step, err := advanceAsRecorded(r.Workflow, r.state, row); err != nil {
			r.rejected = append(r.rejected, RejectedInput{Seq: row.Seq, Reason: err.Error()})
		} else {
			r.state = step.State
			r.replayed = append(r.replayed, step.Rows...)
		}
	}
	for ; len(r.recorded) > 0 && len(r.replayed) > 0; r.recorded, r.replayed = r.recorded[1:], r.replayed[1:] {
		r.divergences = append(r.divergences, compare(r.compared, r.recorded[0], r.replayed[0])...)
		r.compared++
	}
}

// Findings gives the parts of a [ReplayResult] for a record that ends here.
func (r *Replayer) Findings() (chainLen int, divergences []RowDifference, rejected []RejectedInput) {
	chainLen = r.compared + len(r.recorded)
	divergences = append([]RowDifference{}, r.divergences...)
	if len(r.recorded) != len(r.replayed) {
		divergences = append(divergences, RowDifference{r.compared, "length", chainLen, r.compared + len(r.replayed)})
	}
	return chainLen, divergences, r.rejected
}

// advanceAsRecorded undoes any reordering of keys, which the chain would not notice but an expression could.
func advanceAsRecorded(workflow *workflows.Workflow, state engine.State, row StoredRow) (step engine.Step, err error) {
	row.Attrs, err = AsRecorded(row.Attrs)
	if err != nil {
		return step, err
	}
	return workflow.Advance(state, row.Event())
}

func compare(i int, a, b engine.Row) (divergences []RowDifference) {
	if a.Type != b.Type {
		divergences = append(divergences, RowDifference{i, "type", a.Type, b.Type})
	}
	if a.ElementID != b.ElementID {
		divergences = append(divergences, RowDifference{i, "elementID", a.ElementID, b.ElementID})
	}
	if x, y := a.Attrs.Value().AppendRecord(nil, true), b.Attrs.Value().AppendRecord(nil, true); !bytes.Equal(x, y) {
		divergences = append(divergences, RowDifference{i, "attrs", json.RawMessage(x), json.RawMessage(y)})
	}
	return divergences
}
