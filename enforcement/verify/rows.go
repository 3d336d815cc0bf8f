package verify

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// readRows gathers the facts that the requirements need, in one pass over the record.
func (v *verifier) readRows(stream *trace.ExportStream) (err error) {
	v.status = "not finished"
	v.skipped = map[string]string{}
	v.checkedIn = map[string]bool{}
	v.lastRuns = map[string]trace.Check{}
	v.signable = map[trace.Hash]bool{}
	var ledger verdict.Ledger
	v.replay, err = findings.ReplayStream(stream, v.workflow, v.Keys, ledger.Follow, v.readSubmitter, v.readRow)
	v.addFinalChecks()
	v.Change = ledger.Summary()
	v.Verdict.Verdict = v.Change.Verdict
	return err
}

func (v *verifier) addCheck(check trace.Check) {
	v.lastRuns[check.Name] = check
	v.lastCheck = check
	if check.Ended == trace.Unconfigured && v.unconfigured == nil {
		v.unconfigured = &check
	}
}

// addFinalChecks is called at the end of a call. The final checks are recorded before the rows of the
// call's activity, but ran after its checks.
func (v *verifier) addFinalChecks() {
	for _, check := range v.finalChecks {
		v.addCheck(check)
	}
	v.finalChecks = nil
}

func (v *verifier) addConfig(digest string) {
	if !slices.Contains(v.configs, digest) {
		v.configs = append(v.configs, digest)
	}
}

func (v *verifier) readSubmitter(row trace.StoredRow) {
	workspace := engine.WorkspaceStateOf(row.Attrs)
	from := Submitter{Machine: workspace.Machine, By: workspace.SubmittedBy}
	if from.By != "" && workspace.Tree != "" && !slices.Contains(v.Submitted, from) {
		v.Submitted = append(v.Submitted, from)
	}
}

func (v *verifier) readRow(row trace.StoredRow) {
	v.trees.follow(row)
	switch row.Type {
	case engine.CaseCompleted:
		if completion := engine.CompletionOf(row.Attrs); completion.Workflow == "" {
			v.status = string(completion.Status)
		}
	case engine.CaseReactivated:
		v.status = "reactivated, and not finished"
		v.addFinalChecks()
	case engine.ChangeObserved:
		if observed := trace.ObservationOf(row.Attrs); observed.Final {
			v.finalChecks = slices.DeleteFunc(observed.Proof.Checks, func(check trace.Check) bool { return check.Ended == trace.Unconfigured })
			v.addConfig(observed.Config)
		}
	case engine.CheckResult:
		check := trace.CheckOf(row.Attrs)
		v.addCheck(check)
		v.checkedIn[row.ElementID] = true
		delete(v.skipped, check.Name)
	case engine.CommandResult:
		v.readActivityEnd(row)
	case engine.HumanGate:
		v.readAnswer(row)
		if row.ElementID == verdict.ScopeCheckpoint { // The answer can add findings, whose waiver covers it.
			v.signable[row.Hash] = true
		}
	case trace.CheckpointPresented, trace.ChangeJudged:
		v.signable[row.Hash] = true
	case trace.OperatorAction:
		v.readAction(row)
	case trace.ToolCall:
		v.addFinalChecks()
		if call := trace.CallOf(row, ""); call.Error == "" {
			v.Warnings = append(v.Warnings, call.Warnings...)
		}
	}
}

func (v *verifier) readActivityEnd(row trace.StoredRow) {
	result := engine.ResultOf(row.Attrs)
	if result.Failed {
		for _, check := range v.requiredChecks(row.ElementID) {
			v.skipped[check.Name] = row.ElementID
		}
	}
	if change, measured := row.Event().Change(); measured {
		v.unchanged = engine.AttrsOf(change).Int("files") == 0
	}
	v.rulesEdited = v.rulesEdited || result.RulesEdited
	if result.Tree != "" {
		v.lastTree = result.Tree
		v.addConfig(result.Config)
	}
}

// signedRow is an answer or a waiver that carries a signature.
type signedRow struct {
	statement approval.Statement // what the signature must cover
	approval  engine.Approval
	// isWorkflowCheckpoint is false for a waiver, and for a question, which could be about anything.
	isWorkflowCheckpoint bool
	// followsHead reports that the statement's head is the hash of an earlier row.
	followsHead bool
}

func (v *verifier) addSigned(signed signedRow) {
	var head trace.Hash
	signed.followsHead = head.UnmarshalText([]byte(signed.statement.Head)) == nil && v.signable[head]
	v.signed = append(v.signed, signed)
}

func (v *verifier) readAnswer(row trace.StoredRow) {
	answer := engine.AnswerOf(row.Attrs)
	v.Approvals = append(v.Approvals, Approval{
		Checkpoint: row.ElementID,
		Option:     answer.Option,
		Assurance:  string(answer.Assurance),
		Approver:   answer.Approver,
	})
	if answer.Signature == "" {
		return
	}
	statement := approval.Statement{
		Session:    v.start.Session,
		Checkpoint: row.ElementID,
		Visit:      int(enforcement.AnsweredVisit(answer)),
		Option:     answer.Option,
		Head:       answer.Head,
	}
	v.addSigned(signedRow{statement: statement, approval: answer.Approval, isWorkflowCheckpoint: answer.Question == 0})
	v.addConfig(answer.Config)
}

func (v *verifier) readAction(row trace.StoredRow) {
	action := trace.ActionOf(row.Attrs)
	v.rulesEdited = v.rulesEdited && action.Rules == ""
	if action.Action == verdict.WaiveAction && action.Signature != "" {
		statement := approval.Waiver(v.start.Session, action.Findings, action.Head)
		v.addSigned(signedRow{statement: statement, approval: action.Approval})
	}
	v.Actions = append(v.Actions, Action{Action: action.Action, User: action.User, Detail: action.Detail})
}
