package engine

import "github.com/lockstep/lockstep/workflows/feel"

// A payload is the typed form of a row's attributes. This file has the payloads
// of input rows, and payload_derived.go has those of derived rows. Package trace
// has the payloads of audit rows. docs/reference/record.md describes every attribute.
//
// Decoding never fails. An attribute that is missing or has the wrong type reads
// as its zero value, and an unknown one is ignored, so any record can be read.

// StartPayload is the part of a [CaseStarted] row that an engine reads. trace.Start is the session's part.
type StartPayload struct {
	// Semantics is the value of [Semantics] in the release that started the case.
	Semantics int64
	Variables Attrs
	// NotesFolder is empty if the case has none.
	NotesFolder string
}

// StartOf decodes the attributes of a [CaseStarted] row.
func StartOf(a Attrs) StartPayload {
	return StartPayload{
		Semantics:   a.Int("engine"),
		Variables:   a.Attrs("variables"),
		NotesFolder: a.String(NotesFolder),
	}
}

// WorkspaceState is what a row says about the workspace and its config. Rows of
// several types hold it. A field is empty if the row says nothing about it.
type WorkspaceState struct {
	// Tree is the git tree of the workspace's files.
	Tree string
	// Rules is the digest of the ignore and filter rules with which Tree was made.
	Rules string
	// Base is the tree that the session's change is measured from, and Commit is what was checked out.
	Base   string
	Commit string
	// Config is the config's digest. A remote session also records ConfigText when the config is new to the record.
	Config     string
	ConfigText string
	// Machine names the workspace's machine if that is not the server. SubmittedBy is the token that reported from there.
	Machine     string
	SubmittedBy string
}

// WorkspaceStateOf decodes the workspace attributes of any row.
func WorkspaceStateOf(a Attrs) WorkspaceState {
	return WorkspaceState{
		Tree:        a.String("tree"),
		Rules:       a.String("rules"),
		Base:        a.String("base"),
		Commit:      a.String("commit"),
		Config:      a.String("config"),
		ConfigText:  a.String("config_text"),
		Machine:     a.String("machine"),
		SubmittedBy: a.String("submitted_by"),
	}
}

// Sender says who caused a row. Rows of several types hold it.
type Sender struct {
	// AgentID is the agent_id of the tool call.
	AgentID string
	// Caller is the id of the HTTP token, and Role is the token's role.
	Caller string
	Role   string
	// Request is a digest of the request, by which a retry is recognised.
	Request string
}

// SenderOf decodes the sender attributes of any row.
func SenderOf(a Attrs) Sender {
	return Sender{
		AgentID: a.String("agent_id"),
		Caller:  a.String("caller"),
		Role:    a.String("role"),
		Request: a.String("request"),
	}
}

// ResultPayload is the payload of a [CommandResult] row, which ends an activity or a connector's call.
type ResultPayload struct {
	Key Key
	Sender
	WorkspaceState
	// Failed reports whether the work ended with an error, which is then in Failure.
	Failed  bool
	Failure Failure

	// The fields from here to RulesEdited are an activity's.

	// Variables are the activity's outputs.
	Variables Attrs
	// Steps and Claims are the agent's own report of its work.
	Steps  []ReportedStep
	Claims Attrs
	// From is the tree that the activity's edits count from, and Edited lists the first of their paths.
	From   string
	Edited []string
	// Change is a [ChangeSize.Value], or null if the change was not measured.
	Change feel.Value
	// RulesLost reports that the ignore rules from the session's start were no longer available.
	RulesLost bool
	// RulesEdited reports that the activity changed a .gitignore or .gitattributes file.
	RulesEdited bool

	// The remaining fields are a connector's.

	// Result is what the operation returned.
	Result feel.Value
	// Stalled reports that the call could not be made at all. See [Stall].
	Stalled        bool
	Attempts       int64
	IdempotencyKey string
}

// ReportedStep is what an agent says it did for one step of an activity.
type ReportedStep struct {
	ID     string
	Output string
}

// ResultOf decodes the attributes of a [CommandResult] row.
func ResultOf(a Attrs) ResultPayload {
	event := Event{Attrs: a}
	failure, failed := event.Failure()
	payload := ResultPayload{
		Key:            event.Key(),
		Sender:         SenderOf(a),
		WorkspaceState: WorkspaceStateOf(a),
		Failed:         failed,
		Failure:        failure,
		Variables:      event.Variables(),
		Claims:         a.Attrs("claims"),
		From:           a.String("from"),
		Edited:         a.Strings("edited"),
		Change:         a.Get(Change),
		RulesLost:      a.Flag("rules_lost"),
		RulesEdited:    a.Flag("rules_edited"),
		Result:         event.Result(),
		Stalled:        event.IsStalled(),
		Attempts:       a.Int("attempts"),
		IdempotencyKey: a.String("idempotency_key"),
	}
	for _, step := range a.Each("steps") {
		payload.Steps = append(payload.Steps, ReportedStep{ID: step.String("step_id"), Output: step.String("output")})
	}
	return payload
}

// CheckPayload is the part of a [CheckResult] row that an engine reads. trace.Check is the evidence.
type CheckPayload struct {
	Key  Key
	Name string
	// Passed is a boolean, or null if the check was not run.
	Passed feel.Value
}

// CheckOf decodes the attributes of a [CheckResult] row.
func CheckOf(a Attrs) CheckPayload {
	return CheckPayload{Key: Key(a.Int("key")), Name: a.String("name"), Passed: a.Get("passed")}
}

// Approval says who gave an answer or a waiver, and how the server knows.
type Approval struct {
	Assurance Assurance
	Approver  string
	// Signature is an SSH signature by PublicKey, over a statement that names Head, a hash in the record's chain.
	// All three are empty if the approver did not sign.
	Signature string
	PublicKey string
	Head      string
	// ApproversSubmitted reports that the list of approvers' keys came from a developer's machine.
	ApproversSubmitted bool
}

// ApprovalOf decodes the approval attributes of a [HumanGate] row or of a waiver.
func ApprovalOf(a Attrs) Approval {
	return Approval{
		Assurance:          Assurance(a.String("assurance")),
		Approver:           a.String("approver"),
		Signature:          a.String("signature"),
		PublicKey:          a.String("public_key"),
		Head:               a.String("head"),
		ApproversSubmitted: a.Flag("approvers_submitted"),
	}
}

// AnswerPayload is the payload of a [HumanGate] row.
type AnswerPayload struct {
	// Key is set for a checkpoint of the workflow. For a question that the agent or
	// the server asked, Question is set instead, to the number of the row that asked it.
	Key      Key
	Question int64
	Option   string
	Comment  string
	// Waives is the code of the findings that the option accepts in advance, if it accepts any.
	Waives string
	// Unattended marks a relayed answer to a question whose dialog the client had closed at once, as a headless one does.
	Unattended bool
	// Config is the digest of the config that lists the approver's key.
	Config string
	Sender
	Approval
}

// AnswerOf decodes the attributes of a [HumanGate] row.
func AnswerOf(a Attrs) AnswerPayload {
	return AnswerPayload{
		Key:        Key(a.Int("key")),
		Question:   a.Int("question"),
		Option:     a.String("option"),
		Comment:    a.String("comment"),
		Waives:     a.String("waives"),
		Unattended: a.Flag("unattended"),
		Config:     a.String("config"),
		Sender:     SenderOf(a),
		Approval:   ApprovalOf(a),
	}
}

// ChoicePayload is the payload of a [ChoiceMade] row.
type ChoicePayload struct {
	Key Key
	// Options are the ids of the options that were chosen.
	Options []string
}

// ChoiceOf decodes the attributes of a [ChoiceMade] row.
func ChoiceOf(a Attrs) ChoicePayload {
	return ChoicePayload{Key: Key(a.Int("key")), Options: a.Strings("options")}
}

// MessagePayload is the payload of a [MessageReceived] or [SignalReceived] row.
type MessagePayload struct {
	Key       Key
	Name      string
	Variables Attrs
	Sender
}

// MessageOf decodes the attributes of a [MessageReceived] or [SignalReceived] row.
func MessageOf(a Attrs) MessagePayload {
	return MessagePayload{Key: Key(a.Int("key")), Name: a.String("name"), Variables: a.Attrs("variables"), Sender: SenderOf(a)}
}

// ResumePayload is the payload of the rows that only let a case go on:
// [TimerFired], [IncidentResolved] and [CaseReactivated].
type ResumePayload struct {
	// Key is zero in a [CaseReactivated] row, which ends no wait.
	Key Key
	// Variables are set before the case goes on. A timer sets none.
	Variables Attrs
}

// ResumeOf decodes the attributes of a [TimerFired], [IncidentResolved] or [CaseReactivated] row.
func ResumeOf(a Attrs) ResumePayload {
	return ResumePayload{Key: Key(a.Int("key")), Variables: a.Attrs("variables")}
}

// CancelPayload is the payload of a [CaseCancelled] row.
type CancelPayload struct {
	Reason string
}

// CancelOf decodes the attributes of a [CaseCancelled] row.
func CancelOf(a Attrs) CancelPayload { return CancelPayload{Reason: a.String("reason")} }
