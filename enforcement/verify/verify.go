// Package verify is the CI gate. It compares an exported record with what the base
// branch expects. Start reading at [Record]. It must never trust a part of the
// record that the signature does not cover, or do I/O.
//
// This package is not part of the promised API.
package verify

import (
	"crypto/ed25519"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
)

// Expected is what a record is compared with.
type Expected struct {
	Keys  []ed25519.PublicKey
	Model workflows.Bundle
	// WorkflowID is "" for the first workflow in the model that can run.
	WorkflowID string
	Config     *config.Config // nil for none
	// Tree returns the hash of the tree under review. It is called only if the record names a tree.
	Tree func() (string, error)
	// Compare says how the tree under review differs from a recorded one. It is called only if their hashes differ.
	Compare func(manifest.Recorded) (manifest.Comparison, error)
	// LackedByCommit lists the paths of a working tree under review that no commit would give a clone. It is nil for a revision.
	LackedByCommit func() ([]string, error)
	// Outside returns the digest of the repository's files outside the workspace, or "" if there are none.
	Outside func() (string, error)
	// Approvers must each have signed an answer to one of the workflow's checkpoints. For an entry
	// NAME=OPTION, the last answer that they signed must be that option.
	Approvers []string
	// RequireLocalEvidence makes a record fail if its evidence was submitted from another machine.
	RequireLocalEvidence bool
}

// Verdict is the result of verifying a record. Approvals, Submitted, Actions and Warnings are
// information for the reviewer, and do not affect Verified.
type Verdict struct {
	Verified bool   `json:"verified"`
	Session  string `json:"session"`
	// Verdict repeats that of Change. It is empty if the change was not examined.
	Verdict  verdict.Verdict `json:"verdict,omitempty"`
	Findings []Finding       `json:"findings"`
	// Change is the verdict on the change, with its own findings.
	Change    verdict.Summary `json:"change"`
	Approvals []Approval      `json:"approvals"`
	Submitted []Submitter     `json:"submitted,omitempty"`
	Actions   []Action        `json:"actions"`
	Warnings  []trace.Warning `json:"warnings"`
}

// Finding is the result of one requirement on the record, such as its signature.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Approval is a checkpoint's answer.
type Approval struct {
	Checkpoint string `json:"checkpoint"`
	Option     string `json:"option"`
	Assurance  string `json:"assurance"`
	Approver   string `json:"approver,omitempty"`
}

// Submitter is the holder of an HTTP token who reported checks and edits from a machine that the
// server cannot see.
type Submitter struct {
	Machine string `json:"machine"`
	By      string `json:"by"`
}

// Action is one use of a command that is meant for a person, such as "lockstep accept".
type Action struct {
	Action string `json:"action"`
	User   string `json:"user"`
	Detail string `json:"detail"`
}

// Record verifies an exported record, in one pass over its rows. It returns an error only if they cannot be
// read, or the tree cannot be hashed.
func Record(stream *trace.ExportStream, expected Expected) (Verdict, error) {
	export := stream.Header
	v := &verifier{Expected: expected, export: export, start: export.Started()}
	v.Verdict = Verdict{Verified: true, Session: export.Session, Approvals: []Approval{}, Actions: []Action{}, Warnings: []trace.Warning{}}
	v.workflow, v.loadErr = workflows.Load(export.Bundle, v.start.WorkflowID)
	if err := v.readRows(stream); err != nil {
		return Verdict{}, err
	}
	v.require("signature", v.checkSignature)
	v.require("model", v.checkModel)
	v.require("config", v.checkConfig)
	v.require("replay", v.checkReplay)
	v.require("completed", v.checkCompleted)
	v.require("checks", v.checkRuns)
	v.require("verdict", v.checkChange)
	ok, detail, err := v.checkTree()
	v.addFinding("tree", ok, detail)
	v.require("approvals", v.checkApprovals)
	if v.RequireLocalEvidence {
		v.require("witnessed", v.checkWitnessed)
	}
	return v.Verdict, err
}

// verifier holds what is expected, the facts that readRows gathers from the record, and the verdict so far.
type verifier struct {
	Expected
	Verdict
	export *trace.Export // without its rows
	start  trace.Start

	workflow *workflows.Workflow // the record's own; nil if loadErr is set
	loadErr  error
	trees    treeHistory

	replay       trace.ReplayResult
	status       string
	configs      []string               // the distinct digests of the configs under which anything was judged
	lastRuns     map[string]trace.Check // the last run of each check, by name
	lastCheck    trace.Check            // the last run of any check
	unconfigured *trace.Check           // the first check that had no command
	finalChecks  []trace.Check          // repeated as the session completed, and not yet added to lastRuns
	skipped      map[string]string      // maps a check that has not run since an error skipped it to its activity
	checkedIn    map[string]bool        // the activities whose checks ran
	lastTree     string                 // the tree on which the last activity ended
	rulesEdited  bool                   // whether git's rules changed, and no person has accepted that since
	unchanged    bool                   // whether no file differed from the base when the last activity ended
	signed       []signedRow
	signable     map[trace.Hash]bool // the hashes of the rows so far that a signature can cover
}

// require evaluates one requirement, and adds its result to the verdict.
func (v *verifier) require(name string, check func() (ok bool, detail string)) {
	ok, detail := check()
	v.addFinding(name, ok, detail)
}

func (v *verifier) addFinding(name string, ok bool, detail string) {
	v.Findings = append(v.Findings, Finding{Name: name, OK: ok, Detail: detail})
	v.Verified = v.Verified && ok
}
