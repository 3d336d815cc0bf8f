package trace

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Canonical returns the bytes that are hashed: the row as JSON, without its hash.
// "Canonical bytes" in docs/reference/record.md specifies them.
func (r StoredRow) Canonical() []byte {
	return fmt.Appendf(nil, `{"seq":%d,"time":"%s","kind":%s,"type":%s,"elementID":%s,"attrs":%s}`,
		r.Seq,
		r.Time.UTC().Format(TimeLayout),
		canonicalValue(feel.String(string(r.Kind))),
		canonicalValue(feel.String(r.Type)),
		canonicalValue(feel.String(r.ElementID)),
		canonicalValue(r.Attrs.Value()))
}

// canonicalValue returns a value as the record writes it, with the names in each context sorted.
func canonicalValue(value feel.Value) []byte { return value.AppendRecord(nil, true) }

// AsRecorded returns attributes as they will be read back from the record, with their
// names sorted and their numbers in canonical form. An engine is given only such
// attributes, so that a replay gives it exactly the same values.
func AsRecorded(attrs engine.Attrs) (engine.Attrs, error) {
	value, err := feel.FromRecord(canonicalValue(attrs.Value()))
	return engine.AttrsOf(value), err
}
