package trace

import (
	"strconv"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Canonical returns the bytes that are hashed: the row as JSON, without its hash.
// "Canonical bytes" in docs/reference/record.md specifies them.
func (r StoredRow) Canonical() []byte {
	b := make([]byte, 0, usualRowSize)
	b = append(b, `{"seq":`...)
	b = strconv.AppendInt(b, r.Seq, 10)
	b = append(b, `,"time":"`...)
	b = r.Time.UTC().AppendFormat(b, TimeLayout)
	b = append(b, `","kind":`...)
	b = appendCanonical(b, feel.String(string(r.Kind)))
	b = append(b, `,"type":`...)
	b = appendCanonical(b, feel.String(r.Type))
	b = append(b, `,"elementID":`...)
	b = appendCanonical(b, feel.String(r.ElementID))
	b = append(b, `,"attrs":`...)
	b = appendCanonical(b, r.Attrs.Value())
	return append(b, '}')
}

// usualRowSize is enough room for most rows.
const usualRowSize = 384

// appendCanonical appends a value as the record writes it, with the names in each context sorted.
func appendCanonical(dst []byte, value feel.Value) []byte { return value.AppendRecord(dst, true) }

// AsRecorded returns attributes as they will be read back from the record, with their
// names sorted and their numbers in canonical form. An engine is given only such
// attributes, so that a replay gives it exactly the same values.
func AsRecorded(attrs engine.Attrs) (engine.Attrs, error) {
	value, err := feel.FromRecord(appendCanonical(nil, attrs.Value()))
	return engine.AttrsOf(value), err
}
