package trace

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// draft is room for a usual row, so that only its own length is allocated.
type draft [1024]byte

var drafts = sync.Pool{New: func() any { return new(draft) }}

// Canonical returns the bytes that are hashed: the row as JSON, without its hash.
func (r StoredRow) Canonical() []byte {
	room := drafts.Get().(*draft)
	defer drafts.Put(room)
	b := strconv.AppendInt(append(room[:0], `{"seq":`...), r.Seq, 10)
	b = appendTime(append(b, `,"time":"`...), r.Time.UTC())
	b = appendString(append(b, `","kind":`...), string(r.Kind))
	b = appendString(append(b, `,"type":`...), r.Type)
	b = appendString(append(b, `,"elementID":`...), r.ElementID)
	b = appendAttrs(append(b, `,"attrs":`...), r.Attrs)
	return bytes.Clone(append(b, '}'))
}

// The functions below write what package time and FEEL's record form would, and leave all but the common case to those.
// Every row passes through them, and the general forms cost as much as the engine does.

// appendTime writes [TimeLayout].
func appendTime(dst []byte, utc time.Time) []byte {
	dst = utc.AppendFormat(dst, time.RFC3339) // the one layout that is not interpreted
	ms := utc.Nanosecond() / 1e6
	return append(dst[:len(dst)-len("Z")], '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10), 'Z')
}

// plain tells whether a text stands for itself in the record, as a value and as a name.
func plain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '$' {
			return false
		}
	}
	return true
}

func appendString(dst []byte, text string) []byte {
	if !plain(text) {
		return feel.String(text).AppendRecord(dst, true)
	}
	return append(append(append(dst, '"'), text...), '"')
}

func appendAttrs(dst []byte, attrs engine.Attrs) []byte {
	var room [12]feel.Entry
	sorted := append(room[:0], attrs...)
	slices.SortFunc(sorted, func(a, b feel.Entry) int { return strings.Compare(a.Name, b.Name) })
	start := len(dst)
	dst = append(dst, '{')
	for i, attr := range sorted {
		if !plain(attr.Name) || i > 0 && attr.Name == sorted[i-1].Name {
			return attrs.Value().AppendRecord(dst[:start], true)
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), attr.Name...), `":`...)
		dst = attr.Value.AppendRecord(dst, true)
	}
	return append(dst, '}')
}
