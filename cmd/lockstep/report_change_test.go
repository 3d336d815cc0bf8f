//go:build unix

package main

import (
	"encoding/json"
	"testing"

	"github.com/lockstep/lockstep/trace/verdict"
)

func TestTheReportAsJSONHasTheChangeAndDerivesItsFindingsAgain(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.serve().start("work", nil).explainFindings("NO_CHANGE")
	var got struct {
		Verdict, Examined string
		Change            verdict.Summary
	}
	r.check(json.Unmarshal([]byte(r.run("report", "latest", "--json")), &got))
	if got.Verdict != "Not finished" || got.Change.Verdict != verdict.Review || got.Examined != got.Change.Sentence() || got.Change.Findings[0].Code != verdict.NoChange {
		t.Errorf("the report is %+v", got)
	}
	r.exportLatest()
	r.edit(recordFile, `"level":"ask"`, `"level":"note"`)
	r.wantExit(1, r.runWithInput("", "report", "-history", recordFile), "The rules derive other findings", "Do not rely on what the record says")
}
