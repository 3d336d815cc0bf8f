package engine

import "github.com/lockstep/lockstep/workflows/feel"

// Origin says which part of a running case a derived row is about. Every derived row can hold it.
type Origin struct {
	// Workflow is the id of the called workflow or other pool that has the row's element.
	// It is empty for the session's own workflow.
	Workflow string
	// AgentTask is the key of the agent:run task whose loop derived the row, or zero.
	AgentTask Key
	// Instance numbers the instances of a BPMN loop or multi-instance activity from 1. It is zero outside one.
	Instance int64
	// Unstarted reports that the element had not begun its work. See [Unstarted].
	Unstarted bool
}

// OriginOf decodes the origin attributes of any derived row.
func OriginOf(a Attrs) Origin {
	return Origin{
		Workflow:  a.String(InWorkflow),
		AgentTask: Key(a.Int("agent")),
		Instance:  a.Int("instance"),
		Unstarted: a.Flag(Unstarted),
	}
}

// TransitionPayload is the payload of a [StateTransition] row.
type TransitionPayload struct {
	Origin
	// State is the element's new state, such as [StateCompleted].
	State string
	// Flows are the ids of the sequence flows by which the element was left.
	Flows []string
	// WholeLoop reports that the row is about a loop or a multi-instance activity as a whole, not about one instance.
	WholeLoop bool
	// Instances is how many instances a multi-instance activity has.
	Instances int64
	// Compensates is how many compensation handlers are due.
	Compensates int64
	// Code is the code of an error or an incident. Key names an incident's wait.
	Code string
	Key  Key

	// The remaining fields are set only by the CMMN engine.

	// Transition is the name of the lifecycle transition, and Item is the key of the plan item instance that took it.
	Transition string
	Item       Key
	// Sentry and Criterion are the ids of the elements that caused the transition.
	Sentry    string
	Criterion string
}

// TransitionOf decodes the attributes of a [StateTransition] row.
func TransitionOf(a Attrs) TransitionPayload {
	return TransitionPayload{
		Origin:      OriginOf(a),
		State:       a.String("state"),
		Flows:       a.Strings("flows"),
		WholeLoop:   a.Flag(WholeLoop),
		Instances:   a.Int("instances"),
		Compensates: a.Int("compensates"),
		Code:        a.String("code"),
		Key:         Key(a.Int("key")),
		Transition:  a.String("transition"),
		Item:        Key(a.Int("item")),
		Sentry:      a.String("sentry"),
		Criterion:   a.String("criterion"),
	}
}

// ConditionPayload is the payload of a [ConditionEvaluated] row.
type ConditionPayload struct {
	Origin
	Expression string
	// Result is a boolean, or null if the expression gave anything else.
	Result feel.Value
}

// ConditionOf decodes the attributes of a [ConditionEvaluated] row.
func ConditionOf(a Attrs) ConditionPayload {
	return ConditionPayload{Origin: OriginOf(a), Expression: a.String("expression"), Result: a.Get("result")}
}

// DecisionPayload is the payload of a [DecisionEvaluated] row.
type DecisionPayload struct {
	Origin
	// Decision is the decision's id, or its name if it has no id.
	Decision string
	Inputs   Attrs
	Rules    []MatchedRule
	Result   feel.Value
}

// MatchedRule names a rule of a decision table that matched the inputs.
type MatchedRule struct {
	// Decision names the decision that has the table.
	Decision string
	ID       string
	// Index counts the table's rules from 1.
	Index int
}

// DecisionOf decodes the attributes of a [DecisionEvaluated] row.
func DecisionOf(a Attrs) DecisionPayload {
	payload := DecisionPayload{Origin: OriginOf(a), Decision: a.String("decision"), Inputs: a.Attrs("inputs"), Result: a.Get("result")}
	for _, rule := range a.Each("rules") {
		payload.Rules = append(payload.Rules, MatchedRule{Decision: rule.String("decision"), ID: rule.String("id"), Index: int(rule.Int("index"))})
	}
	return payload
}

// DispatchPayload is the payload of a [CommandDispatched] row, which opens a [Wait].
type DispatchPayload struct {
	Origin
	Kind WaitKind
	Key  Key
	Name string
	// Text is the instructions or the question. It is recorded only if the case filled values into it.
	Text string
	// Steps are the ids of the activity's steps that apply to this visit.
	Steps []string
	Lane  string
	// Optional reports that the case can go on without the wait, as with a boundary event.
	Optional bool
	// Due is a timer's due time, in RFC 3339 form.
	Due string
	// Options are the ids of a choice's options.
	Options     []string
	Correlation feel.Value
	// Operation and Arguments are a connector's.
	Operation string
	Arguments feel.Value
}

// DispatchOf decodes the attributes of a [CommandDispatched] row.
func DispatchOf(a Attrs) DispatchPayload {
	return DispatchPayload{
		Origin:      OriginOf(a),
		Kind:        WaitKind(a.String("command")),
		Key:         Key(a.Int("key")),
		Name:        a.String("name"),
		Text:        a.String("text"),
		Steps:       a.Strings("steps"),
		Lane:        a.String("lane"),
		Optional:    a.Flag("optional"),
		Due:         a.String("due"),
		Options:     a.Strings("options"),
		Correlation: a.Get("correlation"),
		Operation:   a.String("operation"),
		Arguments:   a.Get("arguments"),
	}
}

// CompletionPayload is the payload of a [CaseCompleted] row.
type CompletionPayload struct {
	Origin
	Status Status
	// Failure is the uncaught error that ended the case, if there was one.
	Failure Failure
}

// CompletionOf decodes the attributes of a [CaseCompleted] row.
func CompletionOf(a Attrs) CompletionPayload {
	return CompletionPayload{
		Origin:  OriginOf(a),
		Status:  Status(a.String("status")),
		Failure: Failure{Code: a.String("code"), Message: a.String("message")},
	}
}
