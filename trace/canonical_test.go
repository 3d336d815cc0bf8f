package trace

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func TestTheShortCutsToCanonicalBytesChangeNothing(t *testing.T) {
	texts := []string{"", "a", "b", "key", "a b", "$date", "a$", `"`, `\`, "\n", "\x7f", "é", "\xff", "\xfe", strings.Repeat("long", 200)}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string { return texts[random.IntN(1+random.IntN(len(texts)))] }
	recorded := func(value feel.Value) []byte { return value.AppendRecord(nil, true) }
	for range 5000 {
		row := StoredRow{Seq: random.Int64(), Row: engine.Row{Kind: engine.RowKind(text()), Type: text(), ElementID: text()},
			Time: time.Unix(random.Int64N(1e12)-2e11, random.Int64N(1e9)).In(time.FixedZone("", 3600))}
		for range random.IntN(1 + random.IntN(16)) {
			row.Attrs = row.Attrs.With(text(), feel.String(text()))
		}
		want := fmt.Sprintf(`{"seq":%d,"time":"%s","kind":%s,"type":%s,"elementID":%s,"attrs":%s}`, row.Seq, row.Time.UTC().Format(TimeLayout),
			recorded(feel.String(string(row.Kind))), recorded(feel.String(row.Type)), recorded(feel.String(row.ElementID)), recorded(row.Attrs.Value()))
		if got := string(row.Canonical()); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
}
