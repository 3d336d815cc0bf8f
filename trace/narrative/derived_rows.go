package narrative

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// awaited says what each kind of wait that is not work is waiting for.
var awaited = map[engine.WaitKind]string{
	engine.WaitIncident:  "its incident to be resolved",
	engine.WaitChoice:    "a choice",
	engine.WaitTimer:     "a timer",
	engine.WaitMessage:   "a message",
	engine.WaitSignal:    "a signal",
	engine.WaitUserEvent: "an event",
}

func describeDispatch(name string, dispatch engine.DispatchPayload) Description {
	switch {
	case dispatch.Kind == engine.WaitCheckpoint:
		return Description{Subject: name, Predicate: "asked for an answer", Prompt: dispatch.Text, Tone: Warn}
	case dispatch.Kind == engine.WaitConnector && isLoopKey(dispatch.Key):
		return describeAgentCall(name, dispatch)
	case dispatch.Kind == engine.WaitConnector:
		return Description{Subject: name, Predicate: "began", Notes: nonEmpty(dispatch.Operation)}
	case dispatch.Kind == engine.WaitActivity:
		return Description{Subject: name, Predicate: "began", Prompt: dispatch.Text}
	}
	return Description{Subject: name, Predicate: "waits for " + cmp.Or(awaited[dispatch.Kind], string(dispatch.Kind)), Minor: true}
}

func describeTransition(name string, transition engine.TransitionPayload) Description {
	d := Description{Subject: name}
	switch transition.State {
	case engine.StateIncident:
		d.Predicate = "stopped with the incident " + transition.Code
		d.Tone = Bad
	case engine.StateSkipped:
		d.Predicate = "was skipped, as its condition was false"
	case engine.StateInterrupted:
		d.Predicate = "was interrupted"
		d.Minor = transition.Unstarted
	case engine.StateFailed:
		d.Predicate = "failed"
		d.Minor = true
	default:
		d.Predicate = "is " + transition.State
		d.Minor = true
	}
	if transition.Sentry != "" {
		d.Notes = []string{"by the sentry " + transition.Sentry}
	}
	return d
}

func describeCondition(condition engine.ConditionPayload) Description {
	return Description{
		Subject:   "The condition " + condition.Expression,
		Predicate: "was " + condition.Result.Text(),
		Minor:     condition.Unstarted,
	}
}

func (r Describer) describeDecision(elementID string, decision engine.DecisionPayload) Description {
	const maxRules = 10 // A table that collects its results can match thousands.
	d := Description{
		Subject:   "The decision " + cmp.Or(r.Names[elementID], decision.Decision),
		Predicate: "gave " + decision.Result.Literal(),
		Data:      decision.Inputs,
	}
	for _, rule := range decision.Rules[:min(len(decision.Rules), maxRules)] {
		d.Notes = append(d.Notes, fmt.Sprintf("rule %d of %s", rule.Index, rule.Decision))
	}
	if omitted := len(decision.Rules) - maxRules; omitted > 0 {
		d.Notes = append(d.Notes, Count(omitted, "more rule"))
	}
	return d
}

func describeCompletion(name string, completion engine.CompletionPayload) Description {
	d := Description{Subject: "The session", Predicate: "is " + string(completion.Status), Notes: nonEmpty(completion.Failure.Code)}
	switch completion.Status {
	case engine.Completed:
		d.Tone = Good
	case engine.Failed:
		d.Tone = Bad
	}
	if completion.Workflow != "" { // Only a called workflow or another pool has ended.
		d.Subject = name
		d.Minor = true
	}
	return d
}
