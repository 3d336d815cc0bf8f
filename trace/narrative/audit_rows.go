package narrative

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func describeCall(activity string, call trace.CallPayload) Description {
	d := Description{Subject: "A call", Notes: nonEmpty(call.Tool, activity, call.AgentID)}
	switch {
	case call.Error != "":
		d.Predicate = "was refused: " + call.Error
		d.Text = call.Message
		d.Checks = call.Checks
		d.Tone = Bad
	case len(call.Warnings) > 0:
		var codes, messages []string
		for _, warning := range call.Warnings {
			codes = append(codes, warning.Code)
			messages = append(messages, warning.Message)
		}
		d.Predicate = "got " + Count(len(codes), "warning") + ": " + List(codes)
		d.Text = strings.Join(messages, "\n")
		d.Tone = Warn
	default:
		d.Predicate = "was accepted"
		d.Minor = true
	}
	return d
}

func describeRetry(name string, retry trace.RetryPayload) Description {
	return Description{
		Subject:   name,
		Predicate: "failed with " + retry.Failure.Code + ", and is tried again in " + Duration(retry.Pause),
		Notes:     []string{fmt.Sprintf("attempt %d", retry.Attempt)},
		Text:      retry.Failure.Message,
		Tone:      Warn,
	}
}

func describeJudgement(attrs engine.Attrs) Description {
	judgement := verdict.JudgementOf(attrs)
	d := Description{Subject: "The change", Predicate: "was examined"}
	var codes []string
	for _, finding := range judgement.Findings {
		codes = append(codes, finding.Code)
		d.Details = append(d.Details, fmt.Sprintf("%s (%s): %s", finding.Code, finding.Level, finding.Message))
	}
	findings := "no finding"
	if len(codes) > 0 {
		findings = Count(len(codes), "finding") + ": " + List(codes)
	}
	d.Notes = []string{ChangeSize(judgement.Change) + ", with " + findings}
	return d
}

// actionPredicates words the commands that only make a request. The next row says what came of it.
var actionPredicates = map[string]string{
	"cancel":     "asked to end the session",
	"resolve":    "asked for a retry",
	"reactivate": "asked to reactivate the case",
	"close":      "asked to close the case",
}

func describeAction(action trace.ActionPayload) Description {
	d := Description{
		Subject:   cmp.Or(action.User, "Someone"),
		Predicate: cmp.Or(actionPredicates[action.Action], "ran "+action.Action),
		Text:      action.Detail,
		Minor:     action.Action == "approve", // The row of the answer says who gave it.
	}
	if action.Role != "" {
		d.Notes = []string{"over HTTP, with the role " + action.Role}
	}
	return d
}
