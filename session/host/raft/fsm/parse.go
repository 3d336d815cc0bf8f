package fsm

import (
	"bytes"
	"iter"

	"github.com/lockstep/lockstep/trace"
)

// Parse yields the row on each line. The lines may come with or without their hashes.
func Parse(lines []byte) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		for line := range bytes.Lines(lines) {
			var row trace.StoredRow
			err := row.UnmarshalJSON(line)
			if !yield(row, err) {
				return
			}
		}
	}
}
