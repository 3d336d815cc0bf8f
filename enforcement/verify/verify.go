// Package verify is the CI gate: it holds an exported record against what the
// base branch expects. It trusts nothing in the record that the signature does
// not cover, and does no I/O.
//
// This package is not part of the promised API.
package verify

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Expected is what a record is held against.
type Expected struct {
	Keys  []trace.PublicKey
	Model workflows.Bundle
	// WorkflowID is "" for the first in the model that can run.
	WorkflowID string
	Config     *config.Config // nil for none
	// Tree is asked only if the record names one. With TreeNamed, a record that names none fails.
	Tree      func() (string, error)
	TreeNamed bool
	// Approvers must each have signed an answer to one of the workflow's checkpoints.
	// For one written NAME=OPTION, the last that they signed must be that option.
	Approvers []string
	// Witnessed fails a record whose evidence was submitted from another machine.
	Witnessed bool
}

// Verdict is what was found. Approvals, Submitted, Actions and Warnings are for the reviewer to weigh.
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

// Finding is one thing that must hold.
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

// Submitter is a token that vouched for checks and edits on a machine which the server cannot see.
type Submitter struct {
	Machine string `json:"machine"`
	By      string `json:"by"`
}

// Action is a use of one of the person's commands.
type Action struct {
	Action string `json:"action"`
	User   string `json:"user"`
	Detail string `json:"detail"`
}

// Record verifies an export. The error is for a tree that could not be hashed.
func Record(export *trace.Export, expected Expected) (Verdict, error) {
	v := &verifier{Expected: expected, export: export, start: export.Started(),
		Verdict: Verdict{Verified: true, Session: export.Session, Approvals: []Approval{}, Actions: []Action{}, Warnings: []trace.Warning{}}}
	v.workflow, v.unloadable = workflows.Load(export.Bundle, v.start.WorkflowID)
	v.read()
	v.find("signature")(v.signature())
	v.find("model")(v.model())
	v.find("config")(v.config())
	v.find("replay")(v.replay())
	v.find("completed")(v.status == string(engine.Completed), "the session is "+v.status)
	v.find("checks")(v.checksPassed())
	v.find("verdict")(v.changeIsClean())
	ok, detail, err := v.tree()
	v.find("tree")(ok, detail)
	v.find("approvals")(v.approvals())
	if v.Witnessed {
		v.find("witnessed")(v.witnessed())
	}
	return v.Verdict, err
}

type verifier struct {
	Expected
	Verdict
	export *trace.Export
	start  trace.Start

	workflow   *workflows.Workflow // the record's own; nil if it is unloadable
	unloadable error

	status      string
	configs     []string // the digests under which anything was judged
	checks      []trace.Check
	skipped     map[string]string // a check that has not run since an error skipped it, and the activity
	checkedIn   map[string]bool   // the activities whose checks ran
	checkedTree string            // of the last check
	lastTree    string            // of the last activity
	rulesEdited bool              // git's rules changed, and no person has accepted that since
	unchanged   bool              // no file differed from the base when the last activity ended
	signed      []trace.StoredRow
}

func (v *verifier) find(name string) func(ok bool, detail string) {
	return func(ok bool, detail string) {
		v.Findings = append(v.Findings, Finding{name, ok, detail})
		v.Verified = v.Verified && ok
	}
}

func (v *verifier) read() {
	v.status = "not finished"
	v.skipped = map[string]string{}
	v.checkedIn = map[string]bool{}
	v.Change = verdict.Read(v.export.Rows).Summary()
	v.Verdict.Verdict = v.Change.Verdict
	var final []trace.Check
	for _, row := range v.export.Rows {
		from := Submitter{row.Attrs.String("machine"), row.Attrs.String("submitted_by")}
		if from.By != "" && row.Attrs.String("tree") != "" && !slices.Contains(v.Submitted, from) {
			v.Submitted = append(v.Submitted, from)
		}
		switch a := row.Attrs; row.Type {
		case engine.CaseCompleted:
			if a.String(engine.InWorkflow) == "" {
				v.status = a.String("status")
			}
		case engine.CaseReactivated:
			v.status = "reactivated, and not finished"
			v.checks = append(v.checks, final...)
			final = nil
		case engine.ChangeObserved:
			if a.Flag("final") {
				final = slices.DeleteFunc(enforcement.ProofOf(row).Checks, func(check trace.Check) bool { return check.Ended == trace.Unconfigured })
				v.configs = append(v.configs, a.String("config"))
			}
		case engine.CheckResult:
			v.checks, v.checkedTree = append(v.checks, trace.CheckOf(a)), a.String("tree")
			v.checkedIn[row.ElementID] = true
			delete(v.skipped, a.String("name"))
		case engine.CommandResult:
			if _, failed := row.Event().Failure(); failed {
				for _, check := range v.required(row.ElementID) {
					v.skipped[check.Name] = row.ElementID
				}
			}
			if change, measured := row.Event().Change(); measured {
				v.unchanged = engine.AttrsOf(change).Int("files") == 0
			}
			v.rulesEdited = v.rulesEdited || a.Flag("rules_edited")
			if tree := a.String("tree"); tree != "" {
				v.lastTree, v.configs = tree, append(v.configs, a.String("config"))
			}
		case engine.HumanGate:
			v.Approvals = append(v.Approvals, Approval{row.ElementID, a.String("option"), a.String("assurance"), a.String("approver")})
			if a.String("signature") != "" {
				v.signed, v.configs = append(v.signed, row), append(v.configs, a.String("config"))
			}
		case trace.OperatorAction:
			v.rulesEdited = v.rulesEdited && a.String("rules") == ""
			if a.String("action") == verdict.WaiveAction && a.String("signature") != "" {
				v.signed = append(v.signed, row)
			}
			v.Actions = append(v.Actions, Action{a.String("action"), a.String("user"), a.String("detail")})
		case trace.ToolCall:
			if call := trace.CallOf(row, ""); call.Error == "" {
				v.Warnings = append(v.Warnings, call.Warnings...)
			}
		}
	}
	// The checks that were repeated at the end come before the last activity's rows, and ran after its checks.
	for _, check := range final {
		v.checks = append(v.checks, check)
		v.checkedTree = check.Tree
	}
}
