package trace

import (
	"crypto/ed25519"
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
	// Kind is "input" for what the world handed the session, "derived" for what
	// the engine made of it, and "audit" for calls, refusals and warnings.
	Kind      string
	Type      string
	ElementID string
	// Attrs is a context.
	Attrs feel.Value
}

// Parse reads an export. Believe nothing that it says until [Record.Verify] has passed.
func Parse(data []byte) (*Record, error) {
	export, err := ParseExport(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record: %w", err)
	}
	return &Record{export}, nil
}

// Session is the session's index.
func (r *Record) Session() string { return r.export.Session }

// WorkflowID names the workflow that the session ran.
func (r *Record) WorkflowID() string { return r.export.Started().WorkflowID }

// Bundle returns a copy of the model that the session pinned.
func (r *Record) Bundle() workflows.Bundle {
	return workflows.Bundle{Main: r.export.Bundle.Main, Files: maps.Clone(r.export.Bundle.Files)}
}

// Rows lists the rows in order.
func (r *Record) Rows() []Row {
	rows := make([]Row, len(r.export.Rows))
	for i, row := range r.export.Rows {
		rows[i] = Row{row.Seq, row.Time, string(row.Kind), row.Type, row.ElementID, row.Attrs.Value()}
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
	var usable []PublicKey
	for _, key := range keys {
		if len(key) == ed25519.PublicKeySize {
			usable = append(usable, PublicKey(key))
		}
	}
	switch {
	case r.export.SignedBy(usable):
		return nil
	case r.export.Intact():
		return ErrUnsigned
	}
	return ErrEdited
}

// ParsePublicKeys reads one key or several, as `lockstep key` prints them.
func ParsePublicKeys(text []byte) ([]ed25519.PublicKey, error) {
	parsed, err := ReadPublicKeys(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys: %w", err)
	}
	keys := make([]ed25519.PublicKey, len(parsed))
	for i, key := range parsed {
		keys[i] = ed25519.PublicKey(key)
	}
	return keys, nil
}
