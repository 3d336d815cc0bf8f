package trace

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

func TestCanonicalBytesAreInUTCWithSortedNamesAndFewEscapes(t *testing.T) {
	attrs := engine.Attrs{}.WithString("text", "é\n\x01<\x7f\\").WithInt("$date", 1).WithFlag("a b", true)
	row := StoredRow{
		Row:  engine.Row{Kind: engine.Input, Type: "a.b", ElementID: `say "$hi"`, Attrs: attrs},
		Seq:  3,
		Time: time.Date(2026, 12, 25, 11, 0, 0, 7_900_000, time.FixedZone("", 3600)),
	}
	const want = `{"seq":3,"time":"2026-12-25T10:00:00.007Z","kind":"input","type":"a.b","elementID":"say \"$hi\"",` +
		`"attrs":{"$$date":1,"a b":true,"text":"é\n\u0001<` + "\x7f" + `\\"}}`
	if got := string(row.Canonical()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCanonicalBytesHaveEveryMemberOfAnEmptyRow(t *testing.T) {
	const want = `{"seq":0,"time":"0001-01-01T00:00:00.000Z","kind":"","type":"","elementID":"","attrs":{}}`
	if got := string(StoredRow{}.Canonical()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
