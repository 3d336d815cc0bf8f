// Package trace is the record of a session: its rows, the hash chain over them,
// the trace tokens, the signed export, replay, and the account of it all in prose.
//
// To check an exported record, start at [Parse]. [Record.Verify] shows that no row was edited since
// the server signed it, and [Record.Replay] that the workflow derives just what the record says.
// Only the names that docs/embedding.md lists are promised.
//
// docs/record.md specifies each format exactly enough to write a verifier from.
// This package decides nothing about a call and touches no disk; it also builds
// for the browser.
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
	ChangeJudged        = "change.judged"
)

// TimeLayout is how the record writes a time, which is always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Instant rounds a time down to what the record keeps.
func Instant(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Hash is a link of the chain. The zero value comes before the first row.
type Hash [sha256.Size]byte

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

// Next is the hash of the row that follows, given its canonical bytes in one piece or several.
func (h Hash) Next(canonical ...[]byte) (next Hash) {
	digest := sha256.New()
	digest.Write(h[:])
	for _, piece := range canonical {
		digest.Write(piece)
	}
	digest.Sum(next[:0])
	return next
}

// StoredRow is an entry of the record, in its place in the chain.
type StoredRow struct {
	engine.Row
	Seq  int64
	Time time.Time
	Hash Hash
}

// Head is the end of a chain.
type Head struct {
	Seq  int64 `json:"seq"`
	Hash Hash  `json:"hash"`
}

// Append chains a row on. The row becomes the head.
func (h *Head) Append(row engine.Row, at time.Time) StoredRow {
	chained := StoredRow{Row: row, Seq: h.Seq + 1, Time: Instant(at)}
	chained.Hash = h.Hash.Next(chained.Canonical())
	*h = chained.Head()
	return chained
}

// Head is the chain up to and with this row.
func (r StoredRow) Head() Head { return Head{Seq: r.Seq, Hash: r.Hash} }

// Event is what an input row hands the engine.
func (r StoredRow) Event() engine.Event {
	return engine.Event{Time: r.Time, Type: r.Type, ElementID: r.ElementID, Attrs: r.Attrs}
}

// AppendJSON writes the canonical bytes with the hash as a last member.
func (r StoredRow) AppendJSON(dst []byte) []byte {
	dst = append(dst, bytes.TrimSuffix(r.Canonical(), []byte("}"))...)
	return fmt.Appendf(dst, `,"hash":"%s"}`, r.Hash)
}

// MarshalJSON is AppendJSON.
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
	*r = StoredRow{Seq: wire.Seq, Time: wire.Time.UTC(),
		Row: engine.Row{Kind: wire.Kind, Type: wire.Type, ElementID: wire.ElementID, Attrs: engine.AttrsOf(wire.Attrs.Value)}}
	_ = r.Hash.UnmarshalText([]byte(wire.Hash))
	return nil
}
