// Package report presents a session to a reviewer, on one self-contained HTML page.
//
// Start at [New]. It groups the rows into a timeline (timeline.go), and sorts what
// they show into concerns, proven facts and the agent's own claims (assess.go).
// [Report.WriteHTML] then fills in page.html.
//
// The package reads an export and nothing else. It must never call something proven
// that only an agent reported, let anyone's text become markup, or make the page run
// a script or fetch anything. It does no I/O, and also builds for the browser.
//
// This package is not part of the promised API.
package report

import (
	"crypto/ed25519"
	"fmt"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
)

// Report is the assessment of one record. Its exported fields make up the top of the page.
type Report struct {
	Session string `json:"session_index"`
	// Status is "running", "completed", "failed" or "terminated", as recorded.
	Status string `json:"status"`
	// Sound reports that the record is intact and replays, and that its signature is valid if keys were given.
	Sound bool `json:"sound"`
	// Verdict is the page's headline.
	Verdict string `json:"verdict"`
	// Change is the verdict on the change, with the evidence for it. Examined states it in a sentence.
	Change   verdict.Summary `json:"change"`
	Examined string          `json:"examined"`
	// Concerns are what a reviewer should look at.
	Concerns []Note `json:"concerns"`
	// Proven is what the server saw or did itself. It holds only if the record is genuine: see the signature in Replay.
	Proven []Note `json:"proven"`
	// Submitted is what a client reported about a workspace that the server cannot see.
	Submitted []Note `json:"submitted,omitempty"`
	// Reported rests on the agent's word alone.
	Reported []Note             `json:"reported"`
	Replay   trace.ReplayResult `json:"replay"`

	export   *trace.Export
	workflow *workflows.Workflow // nil if the record's model cannot run
	modelErr error               // why it cannot
	timeline *timeline
	// hasExcusedCheck reports that some check failed on its last run, but not because of the change.
	hasExcusedCheck bool
}

// Note is one remark on the session.
type Note struct {
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Anchor is the id of the part of the page that has the details.
	Anchor string `json:"-"`
}

// New reads an export. With no keys, its signature is left unchecked, and the report says so.
// replayFindings is findings.Replay, which this package may not import.
func New(export *trace.Export, keys []ed25519.PublicKey, replayFindings func([]trace.StoredRow) []trace.RowDifference) *Report {
	r := &Report{Session: export.Session, export: export, Concerns: []Note{}, Proven: []Note{}, Reported: []Note{}}
	r.workflow, r.modelErr = workflows.Load(export.Bundle, export.Started().WorkflowID)
	if r.workflow != nil {
		r.Replay = trace.Replay(export, r.workflow, keys).With(replayFindings(export.Rows))
	} else {
		r.Replay = export.CheckIntegrity(keys)
	}
	r.timeline = newTimeline(export, r.workflow)
	r.Status = r.timeline.Status
	r.Sound = r.Replay.Holds() && r.Replay.Chain == trace.ChainIntact
	r.Change = verdict.Read(export.Rows).Summary()
	r.Examined = r.Change.Sentence()
	r.assess()
	return r
}

// isVerified reports whether the record is sound and signed, and so whether the page may use the word "proven".
func (r *Report) isVerified() bool { return r.Sound && r.Replay.Signature == trace.SignatureValid }

// isSimulation reports whether no server kept the record. Its checks were then never run, and its answers are made up.
func (r *Report) isSimulation() bool { return r.export.Signature.Value == "" && r.timeline.Calls == 0 }

// shortHash returns the start of a hash, which is enough for a person to compare.
func shortHash(hash string) string { return fmt.Sprintf("%.12s", hash) }
