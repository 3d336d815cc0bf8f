package trace

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Record is a session's rows, with the model that it ran and the server's signature. It is safe for concurrent use.
type Record struct{ export *Export }

// Row is an entry of a record.
type Row struct {
	// Seq counts from 1.
	Seq  int64
	Time time.Time
	// Kind is "input" for an event from outside the engine, "derived" for what
	// the engine made of that event, and "audit" for calls, refusals and warnings.
	Kind      string
	Type      string
	ElementID string
	// Attrs is a FEEL context with the row's attributes.
	Attrs feel.Value
}

// Parse reads an export. Do not trust its contents until [Record.Verify] has passed.
func Parse(data []byte) (*Record, error) {
	export, err := ParseExport(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record: %w", err)
	}
	return &Record{export}, nil
}

// Session returns the session's index.
func (r *Record) Session() string { return r.export.Session }

// WorkflowID returns the id of the workflow that the session ran.
func (r *Record) WorkflowID() string { return r.export.Started().WorkflowID }

// Bundle returns a copy of the model that the session pinned.
func (r *Record) Bundle() workflows.Bundle {
	return workflows.Bundle{Main: r.export.Bundle.Main, Files: maps.Clone(r.export.Bundle.Files)}
}

// Rows returns the rows in order.
func (r *Record) Rows() []Row {
	rows := make([]Row, len(r.export.Rows))
	for i, row := range r.export.Rows {
		rows[i] = Row{Seq: row.Seq, Time: row.Time, Kind: string(row.Kind), Type: row.Type, ElementID: row.ElementID, Attrs: row.Attrs.Value()}
	}
	return rows
}

// The errors of [Record.Verify].
var (
	ErrEdited   = errors.New("the record was edited after it was exported")
	ErrUnsigned = errors.New("none of the keys signed the record")
)

// Verify checks the hash chain, the pinned model's digest, and that one of the keys signed them.
func (r *Record) Verify(keys ...ed25519.PublicKey) error {
	switch {
	case r.export.SignedBy(keys):
		return nil
	case r.export.Intact():
		return ErrUnsigned
	}
	return ErrEdited
}

// Verdict is what a replay found.
type Verdict struct {
	Divergences []Divergence
	Rejected    []Rejected
	// VersionSkew reports that this release does not know the engine that made the record.
	VersionSkew bool
	// ChainBroken reports that the rows or the model were edited after the record was exported.
	ChainBroken bool
}

// Holds reports whether the replay found nothing wrong.
func (v Verdict) Holds() bool {
	return len(v.Divergences) == 0 && len(v.Rejected) == 0 && !v.VersionSkew && !v.ChainBroken
}

// Divergence is a difference between a recorded derived row and the replayed one.
type Divergence struct {
	// Index counts the derived rows from 0.
	Index int
	// Field is "type", "elementID" or "attrs", or "length" if one side has more rows.
	Field              string
	Recorded, Replayed json.RawMessage
}

// Rejected is an input row that the engine rejected.
type Rejected struct {
	Seq    int64
	Reason string
}

// Replay feeds the record's inputs to a fresh engine, and compares what that derives with what was recorded.
// Pass [Record.Bundle], or your own copy of the model. It returns an error only if the model cannot run.
// It does not look at the signature.
func (r *Record) Replay(bundle workflows.Bundle) (Verdict, error) {
	workflow, err := workflows.Load(bundle, r.WorkflowID())
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot replay on this model: %w", err)
	}
	result := Replay(r.export, workflow, nil)
	verdict := Verdict{VersionSkew: result.VersionSkew, ChainBroken: result.Chain == ChainBroken}
	for _, d := range result.Divergences {
		// Marshal cannot fail, since each is a string, a number or raw JSON.
		recorded, _ := json.Marshal(d.Recorded)
		replayed, _ := json.Marshal(d.Replayed)
		verdict.Divergences = append(verdict.Divergences, Divergence{Index: d.Index, Field: d.Field, Recorded: recorded, Replayed: replayed})
	}
	for _, row := range result.Rejected {
		verdict.Rejected = append(verdict.Rejected, Rejected(row))
	}
	return verdict, nil
}
