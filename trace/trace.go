// Package trace is the record of a session: its rows, the hash chain over them,
// the trace tokens, the signed export, and replay.
//
// To check an exported record, start at [Parse]. [Record.Verify] shows that no row was
// edited since the server signed it, and [Record.Replay] shows that the workflow derives
// exactly the recorded rows. Only the names that docs/reference/embedding.md lists are
// promised: [ParsePublicKeys], and those in record.go.
//
// To work on the package, start at [StoredRow] and [Head.Append]. payload.go decodes the
// audit rows, and docs/reference/record.md specifies each format exactly enough to write
// a verifier from. Package narrative puts rows into words.
//
// This package must never decide whether a call is allowed, or touch the disk. It also
// builds for the browser.
package trace

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

// The types of audit row.
const (
	ToolCall            = "tool.call"
	CheckpointPresented = "checkpoint.presented"
	CheckpointYielded   = "checkpoint.yielded"
	CommandRetried      = "command.retried"
	OperatorAction      = "operator.action"
	HookDenied          = "hook.denied"
	ChangeJudged        = "change.judged"
)

// TimeLayout is how the record writes a time, which is always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Instant returns a time as the record keeps it: in UTC, and rounded down to the millisecond.
func Instant(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Hash is a row's hash, which covers all the rows before it too. The zero value comes before the first row.
type Hash [sha256.Size]byte

// String returns the hash in hex.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText writes the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (h *Hash) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(h) {
		return fmt.Errorf("%.80q is not a SHA-256 in hex", text)
	}
	*h = Hash(decoded)
	return nil
}

// Next returns the hash of the row that follows, given its canonical bytes in one piece or several.
func (h Hash) Next(canonical ...[]byte) Hash {
	digest := sha256.New()
	digest.Write(h[:])
	for _, piece := range canonical {
		digest.Write(piece)
	}
	return Hash(digest.Sum(nil))
}

// StoredRow is a row with the number, time and hash that it got when it was appended to a record.
type StoredRow struct {
	engine.Row
	Seq  int64
	Time time.Time
	Hash Hash

	// canonical is kept from hashing a new row, which is about to be written. It is nil for a row that was read.
	canonical []byte
}

// Head identifies the last row of a record. The zero value is the head of an empty record.
type Head struct {
	Seq  int64 `json:"seq"`
	Hash Hash  `json:"hash"`
}

// Append numbers and hashes the record's next row, and moves the head to it.
func (h *Head) Append(row engine.Row, at time.Time) StoredRow {
	stored := StoredRow{Row: row, Seq: h.Seq + 1, Time: Instant(at)}
	stored.canonical = stored.Canonical()
	stored.Hash = h.Hash.Next(stored.canonical)
	*h = stored.Head()
	return stored
}

// Head returns the head of a record that ends with this row.
func (r StoredRow) Head() Head { return Head{Seq: r.Seq, Hash: r.Hash} }

// Event returns an input row in the form that an engine takes.
func (r StoredRow) Event() engine.Event {
	return engine.Event{Time: r.Time, Type: r.Type, ElementID: r.ElementID, Attrs: r.Attrs}
}

// AppendJSON appends the row's canonical bytes, with its hash as one more member.
func (r StoredRow) AppendJSON(dst []byte) []byte {
	canonical := r.canonical
	if canonical == nil {
		canonical = r.Canonical()
	}
	dst = append(dst, bytes.TrimSuffix(canonical, []byte("}"))...)
	dst = append(dst, `,"hash":"`...)
	dst = hex.AppendEncode(dst, r.Hash[:])
	return append(dst, `"}`...)
}

// MarshalJSON returns what [StoredRow.AppendJSON] appends.
func (r StoredRow) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// UnmarshalJSON reads a row however it is spaced, ordered or escaped. A hash
// that is missing or malformed is left zero, and so breaks the chain.
func (r *StoredRow) UnmarshalJSON(data []byte) error {
	var wire struct {
		Seq       int64          `json:"seq"`
		Time      time.Time      `json:"time"`
		Kind      engine.RowKind `json:"kind"`
		Type      string         `json:"type"`
		ElementID string         `json:"elementID"`
		Attrs     engine.Stored  `json:"attrs"`
		Hash      string         `json:"hash"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*r = StoredRow{
		Row:  engine.Row{Kind: wire.Kind, Type: wire.Type, ElementID: wire.ElementID, Attrs: engine.AttrsOf(wire.Attrs.Value)},
		Seq:  wire.Seq,
		Time: wire.Time.UTC(),
	}
	_ = r.Hash.UnmarshalText([]byte(wire.Hash))
	return nil
}
