package console

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/internal/enforcement"
	"github.com/lockstep/lockstep/internal/trace"
	"github.com/lockstep/lockstep/internal/workflows/engine"
)

func TestFindingsAreDerivedAgainRowByRow(t *testing.T) {
	rows, judgement := enforcement.ObservationRows("fix", enforcement.Proof{}, findings.Observation{Version: findings.Version, Claim: engine.ClaimFix}, nil)
	observed := trace.Row{Row: rows[0]}
	judged := trace.Row{Row: rows[1]}
	judgement.Findings = nil
	edited := trace.Row{Row: judgement.Row("fix")}
	call := trace.Row{Row: engine.Row{Type: trace.ToolCall}}
	for name, c := range map[string]struct {
		rows []trace.Row
		want int
	}{
		"genuine":                  {[]trace.Row{observed, judged, call, observed, judged}, 0},
		"edited":                   {[]trace.Row{observed, edited, call}, 1},
		"no judgement":             {[]trace.Row{observed, call}, 1},
		"no judgement at the end":  {[]trace.Row{observed}, 1},
		"two observations in turn": {[]trace.Row{observed, observed, judged}, 1},
		"no observation":           {[]trace.Row{call, judged}, 1},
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
