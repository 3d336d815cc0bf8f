package trace

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// A payload is the typed form of a row's attributes. This file has the payloads of the
// rows that no engine reads, except that of [ChangeJudged], which is verdict.Judgement.
// Packages engine and agent have the others. As there, decoding never fails: an
// attribute that is missing or has the wrong type reads as its zero value.

// CallPayload is the payload of a [ToolCall] row.
type CallPayload struct {
	// Call is the part that a trace token carries. Its WorkflowID is empty, since the row does not hold it.
	Call
	// Checks ran for a call that was then refused. The checks of an accepted call have rows of their own.
	Checks []Check
	// Techniques lists the techniques whose full text the reply held.
	Techniques []string
	// Resource is the id of the resource that the call read.
	Resource string
	// Interrupted lists the interrupted activities that the reply reported to the agent.
	Interrupted []string
	// Token is the number of the trace token that ends with this call, or zero.
	Token int64
	// Final reports that this token ends the session.
	Final bool
}

// CallPayloadOf decodes a [ToolCall] row.
func CallPayloadOf(row StoredRow) CallPayload {
	a := row.Attrs
	return CallPayload{
		Call:        CallOf(row, ""),
		Checks:      ListOf(a.Get("checks"), CheckOf),
		Techniques:  a.Strings("techniques"),
		Resource:    a.String("resource"),
		Interrupted: a.Strings("interrupted"),
		Token:       a.Int("token"),
		Final:       a.Flag("final"),
	}
}

// RetryPayload is the payload of a [CommandRetried] row.
type RetryPayload struct {
	Key engine.Key
	// Attempt is the number of the attempt that failed, from 1.
	Attempt int
	Failure engine.Failure
	// Pause is the time until the next attempt.
	Pause time.Duration
}

// RetryOf decodes the attributes of a [CommandRetried] row.
func RetryOf(a engine.Attrs) RetryPayload {
	return RetryPayload{
		Key:     engine.Key(a.Int("key")),
		Attempt: int(a.Int("attempt")),
		Failure: engine.Failure{Code: a.String("code"), Message: a.String("message")},
		Pause:   time.Duration(a.Int("pause_ms")) * time.Millisecond,
	}
}

// PresentationPayload is the payload of a [CheckpointPresented] row.
type PresentationPayload struct {
	// Visit is the key of the checkpoint's wait. For a question, it is the negated number of the row that asked it.
	Visit int64
	// Dialog says what became of the client's dialog, if the row is about one.
	Dialog string
}

// PresentationOf decodes the attributes of a [CheckpointPresented] row.
func PresentationOf(a engine.Attrs) PresentationPayload {
	return PresentationPayload{Visit: a.Int("visit"), Dialog: a.String("dialog")}
}

// QuestionPayload is the payload of a [CheckpointYielded] row, in which the agent or the server asks a person.
type QuestionPayload struct {
	Message string
	Options []engine.Option

	// Reasons and Held belong to a question about findings. Held is a list
	// of the inputs that an acceptance lets through, which [HeldEvents] decodes.
	Reasons []Reason
	Held    feel.Value

	// The remaining fields belong to a question about the edit scope. Paths are the files or
	// folders in question. Edited lists the files among them that differ between the trees From and To.
	Paths  []string
	Edited []string
	From   string
	To     string
}

// Reason is an agent's explanation of why a finding should be accepted.
type Reason struct {
	FindingID string `json:"finding_id"`
	Reason    string `json:"reason"`
}

// QuestionOf decodes the attributes of a [CheckpointYielded] row.
func QuestionOf(a engine.Attrs) QuestionPayload {
	payload := QuestionPayload{
		Message: a.String("message"),
		Held:    a.Get("held"),
		Paths:   a.Strings("paths"),
		Edited:  a.Strings("edited"),
		From:    a.String("from"),
		To:      a.String("to"),
	}
	for _, option := range a.Each("options") {
		payload.Options = append(payload.Options, engine.Option{ID: option.String("id"), Label: option.String("label")})
	}
	for _, reason := range a.Each("reasons") {
		payload.Reasons = append(payload.Reasons, Reason{FindingID: reason.String("finding_id"), Reason: reason.String("reason")})
	}
	return payload
}

// HeldEvents decodes the Held field of a [QuestionPayload].
func HeldEvents(held feel.Value) []engine.Event {
	return ListOf(held, func(a engine.Attrs) engine.Event {
		return engine.Event{Type: a.String("type"), ElementID: a.String("element"), Attrs: a.Attrs("attrs")}
	})
}

// ActionPayload is the payload of an [OperatorAction] row, which records a command that a person ran.
type ActionPayload struct {
	// Action is the command's name, such as "accept" or "waive".
	Action string
	User   string
	Detail string
	engine.Sender
	engine.WorkspaceState

	// Paths are the edited files that "accept" accepted.
	Paths []string

	// Findings are the ids of the findings that "waive" waived, for that Reason and with that Approval.
	Findings []string
	Reason   string
	engine.Approval

	// RowsKept is how many rows "repair" kept. RowsLost reports that "repair" or "restore" may have dropped some.
	RowsKept int64
	RowsLost bool
}

// ActionOf decodes the attributes of an [OperatorAction] row.
func ActionOf(a engine.Attrs) ActionPayload {
	return ActionPayload{
		Action:         a.String("action"),
		User:           a.String("user"),
		Detail:         a.String("detail"),
		Sender:         engine.SenderOf(a),
		WorkspaceState: engine.WorkspaceStateOf(a),
		Paths:          a.Strings("paths"),
		Findings:       a.Strings("findings"),
		Reason:         a.String("reason"),
		Approval:       engine.ApprovalOf(a),
		RowsKept:       a.Int("rows_kept"),
		RowsLost:       a.Flag("rows_lost"),
	}
}

// ObservationPayload is the payload of an [engine.ChangeObserved] row.
type ObservationPayload struct {
	engine.WorkspaceState
	Proof Proof
	// Final reports that the row holds the checks that were repeated for the session to complete.
	Final bool
	// Early, with Final, reports that the session did not complete in the same call, and so may still go on.
	Early bool
	// Examined reports whether the row holds an Observation. If not, it only holds checks that were repeated.
	Examined bool
	// Observation is what was seen of the change. Package findings defines and decodes it.
	Observation feel.Value
	// Claim and ObservedTree are two of the Observation's fields, for readers that need no others.
	Claim        engine.Claim
	ObservedTree string
}

// Proof holds the checks that ran for one examination of a change. The record stores it under its JSON names.
type Proof struct {
	// Key identifies what was asked for, on which base and tree, and under which config.
	Key string `json:"key"`
	// Asked are the checks as the workflow declares them, and Checks are their results.
	Asked  []engine.Check `json:"asked"`
	Checks []Check        `json:"checks"`
}

// ObservationOf decodes the attributes of an [engine.ChangeObserved] row.
func ObservationOf(a engine.Attrs) ObservationPayload {
	proof := a.Attrs("proof")
	observation, examined := a.Lookup("observation")
	observed := engine.AttrsOf(observation)
	return ObservationPayload{
		WorkspaceState: engine.WorkspaceStateOf(a),
		Proof: Proof{
			Key:    proof.String("key"),
			Asked:  ListOf(proof.Get("asked"), declaredCheckOf),
			Checks: ListOf(proof.Get("checks"), proofCheckOf),
		},
		Final:        a.Flag("final"),
		Early:        a.Flag("early"),
		Examined:     examined,
		Observation:  observation,
		Claim:        engine.Claim(observed.String("claim")),
		ObservedTree: observed.String("tree"),
	}
}

// FinalChecks returns the checks that were repeated as the session completed, if the row holds those.
// They ran after the last activity's checks, although their row comes first. As with an
// activity's checks, an optional check for which the workspace has no command is left out.
func (p ObservationPayload) FinalChecks() []Check {
	if !p.Final {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Proof.Checks), func(check Check) bool {
		isOptional := slices.ContainsFunc(p.Proof.Asked, func(declared engine.Check) bool { return declared.Name == check.Name && declared.Optional })
		return isOptional && check.Ended == Unconfigured
	})
}

func declaredCheckOf(a engine.Attrs) engine.Check {
	return engine.Check{
		Name:       a.String("Name"),
		ExpectFail: a.Flag("ExpectFail"),
		Match:      a.String("Match"),
		Result:     a.String("Result"),
		Optional:   a.Flag("Optional"),
	}
}

// proofCheckOf decodes a check in a [Proof], where one name differs from that in a check's own row.
func proofCheckOf(a engine.Attrs) Check {
	check := CheckOf(a)
	check.ExpectFail = a.Flag("expect_fail")
	return check
}

// ListOf decodes each context in a list. It returns nil only for a value that is
// not a list, so that an empty list is still an empty list when it is written as JSON.
func ListOf[T any](list feel.Value, decode func(engine.Attrs) T) []T {
	if list.Kind() != feel.KindList {
		return nil
	}
	decoded := make([]T, len(list.Items()))
	for i, item := range list.Items() {
		decoded[i] = decode(engine.AttrsOf(item))
	}
	return decoded
}
