// Package report tells a session to a reviewer, on one self-contained HTML page.
//
// It reads an export and nothing else. It must never call proven what is only
// an agent's word, let anyone's text become markup, or make the page run a
// script or fetch anything. It does no I/O, and also builds for the browser.
//
// This package is not part of the promised API.
package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
)

// Report is what a record shows. Its fields are the top of the page.
type Report struct {
	Session string `json:"session_index"`
	// Status is "running", "completed", "failed" or "terminated", as recorded.
	Status string `json:"status"`
	// Sound means that the record is intact and replays, and that no given key disowns it.
	Sound   bool   `json:"sound"`
	Verdict string `json:"verdict"`
	// Change is the verdict on the change, with its grounds. Examined states it in a sentence.
	Change   verdict.Summary `json:"change"`
	Examined string          `json:"examined"`
	Concerns []Note          `json:"concerns"`
	// Proven holds only as far as the record is genuine: see the signature in Replay.
	Proven []Note `json:"proven"`
	// Submitted is what a token said of a workspace that the server cannot see.
	Submitted []Note             `json:"submitted,omitempty"`
	Reported  []Note             `json:"reported"`
	Replay    trace.ReplayResult `json:"replay"`

	export     *trace.Export
	workflow   *workflows.Workflow // nil where the record's model cannot run
	modelFault error
	excused    bool // a check's last run failed, though not through the change
	story      *story
}

// Note is one remark on the session.
type Note struct {
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Anchor names the part of the page that has more.
	Anchor string `json:"-"`
}

// New reads an export. With no keys, its signature is left unchecked, and the report says so.
// replayFindings is findings.Replay, which this package may not import.
func New(export *trace.Export, keys []trace.PublicKey, replayFindings func([]trace.StoredRow) []trace.RowDifference) *Report {
	r := &Report{Session: export.Session, export: export, Concerns: []Note{}, Proven: []Note{}, Reported: []Note{}}
	r.workflow, r.modelFault = workflows.Load(export.Bundle, export.Started().WorkflowID)
	if r.workflow != nil {
		r.Replay = trace.Replay(export, r.workflow, keys).With(replayFindings(export.Rows))
	} else {
		r.Replay = withoutReplay(export, keys)
	}
	r.story = tell(export, r.workflow)
	r.Status, r.Sound = r.story.Status, r.Replay.Holds() && r.Replay.Chain == "intact"
	r.Change = verdict.Read(export.Rows).Summary()
	r.Examined = r.Change.Sentence()
	r.judge()
	return r
}

func withoutReplay(export *trace.Export, keys []trace.PublicKey) trace.ReplayResult {
	replay := trace.ReplayResult{Divergences: []trace.RowDifference{}, RecordedWith: export.Engine, Chain: "broken", Signature: "unchecked"}
	if export.Intact() {
		replay.Chain = "intact"
	}
	if export.SignedBy(keys) {
		replay.Signature = "valid"
	} else if len(keys) > 0 {
		replay.Signature = "invalid"
	}
	return replay
}

// vouched tells whether the page may use the word "proven".
func (r *Report) vouched() bool { return r.Sound && r.Replay.Signature == "valid" }

// simulated tells a record that no server kept: its checks were never run, and its answers are made up.
func (r *Report) simulated() bool { return r.export.Signature.Value == "" && r.story.Calls == 0 }

// count writes "1 check" or "2 checks". An irregular plural follows the singular.
func count(n int, singular string, plural ...string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", n, cmp.Or(append(plural, singular+"s")...))
}

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(0, d.Milliseconds()))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
}

// short is as much of a hash as a person compares.
func short(hash string) string { return fmt.Sprintf("%.12s", hash) }
