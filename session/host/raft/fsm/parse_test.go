package fsm

import (
	"bytes"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func FuzzARowReadsBackAsItWasWritten(f *testing.F) {
	for _, text := range []string{"", "plain", "caf\u00e9\u2028", "a\nb\\", `","attrs":{}}`, `x","hash":"` + trace.Hash{}.String()} {
		f.Add("plain", text)
		f.Add(text, "plain")
	}
	f.Fuzz(func(t *testing.T, element, text string) {
		attrs, err := trace.AsRecorded(engine.Attrs{}.WithString("hash", text))
		if err != nil || !utf8.ValidString(element) {
			t.Skip("no row holds that")
		}
		written := new(trace.Head).Append(engine.Row{Kind: engine.Input, Type: "some.type", ElementID: element, Attrs: attrs}, time.UnixMilli(1234))
		for hash, line := range map[trace.Hash][]byte{written.Hash: written.AppendJSON(nil), {}: written.Canonical()} {
			line := append(line, '\n')
			rows := 0
			for row, err := range Parse(line) {
				rows++
				if err != nil || row.Hash != hash || !bytes.Equal(row.Canonical(), written.Canonical()) {
					t.Errorf("%s reads as %s, %v", line, row.AppendJSON(nil), err)
				}
			}
			if rows != 1 {
				t.Errorf("%s reads as %d rows", line, rows)
			}
		}
	})
}
