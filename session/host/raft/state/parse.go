package state

import (
	"bytes"
	"iter"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Parse yields the rows of lines that a node wrote, with their hashes or without.
func Parse(lines []byte) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		for line := range bytes.Lines(lines) {
			row, plain := parsePlain(line)
			var err error
			if !plain {
				err = row.UnmarshalJSON(line)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// parsePlain reads canonical bytes that have no escape before the attributes. Every follower
// parses every input, and a JSON decoder costs it as much as the engine does.
func parsePlain(line []byte) (row trace.StoredRow, ok bool) {
	var fields [6][]byte
	for i, after := range [...]string{`{"seq":`, `,"time":"`, `","kind":"`, `","type":"`, `","elementID":"`, `","attrs":`} {
		fields[i], line, ok = bytes.Cut(line, []byte(after))
		if !ok || bytes.IndexByte(fields[i], '\\') >= 0 {
			return row, false
		}
	}
	attrs := bytes.TrimSuffix(line, []byte("}\n"))
	if end := len(line) - len(hashTail); end > 0 && bytes.HasSuffix(attrs, []byte(`"`)) { // the attributes end in a brace
		attrs, ok = line[:end], row.Hash.UnmarshalText(attrs[end+len(`,"hash":"`):len(attrs)-1]) == nil
	}
	seq, badSeq := strconv.ParseInt(string(fields[1]), 10, 64)
	at, badTime := time.Parse(time.RFC3339, string(fields[2]))
	value, badAttrs := feel.FromRecord(attrs)
	row.Seq, row.Time = seq, at.UTC()
	row.Row = engine.Row{Kind: engine.RowKind(fields[3]), Type: string(fields[4]), ElementID: string(fields[5]), Attrs: engine.AttrsOf(value)}
	return row, ok && badSeq == nil && badTime == nil && badAttrs == nil
}
