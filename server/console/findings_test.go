package console

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestFindingsAreDerivedAgainRowByRow(t *testing.T) {
	rows, judgement := enforcement.ObservationRows("fix", trace.Proof{}, findings.Observation{Version: findings.Version, Claim: engine.ClaimFix}, nil)
	observed := trace.StoredRow{Row: rows[0]}
	judged := trace.StoredRow{Row: rows[1]}
	judgement.Findings = nil
	edited := trace.StoredRow{Row: judgement.Row("fix")}
	call := trace.StoredRow{Row: engine.Row{Type: trace.ToolCall}}
	for name, c := range map[string]struct {
		rows []trace.StoredRow
		want int
	}{
		"genuine":                  {[]trace.StoredRow{observed, judged, call, observed, judged}, 0},
		"edited":                   {[]trace.StoredRow{observed, edited, call}, 1},
		"no judgement":             {[]trace.StoredRow{observed, call}, 1},
		"no judgement at the end":  {[]trace.StoredRow{observed}, 1},
		"two observations in turn": {[]trace.StoredRow{observed, observed, judged}, 1},
		"no observation":           {[]trace.StoredRow{call, judged}, 1},
	} {
		var replayer findingsReplayer
		for _, row := range c.rows {
			replayer.follow(row)
		}
		if got := replayer.divergences(); got != c.want {
			t.Errorf("%s: %d divergences, want %d", name, got, c.want)
		}
	}
}
