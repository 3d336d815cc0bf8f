package narrative

import (
	"cmp"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func describeStart(row trace.StoredRow) Description {
	start := trace.StartOf(row)
	return Description{
		Subject:   strings.TrimSpace("The session " + start.Session),
		Predicate: "started",
		Notes:     nonEmpty(trace.MarkWorkflow(start.WorkflowID, start.HidesBundled)),
		Text:      start.Goal,
		Variables: engine.StartOf(row.Attrs).Variables,
	}
}

func (r Describer) describeResult(row trace.StoredRow) Description {
	result := engine.ResultOf(row.Attrs)
	wait, isKnown := r.Waits[result.Key]
	d := Description{
		Subject:   cmp.Or(r.Names[row.ElementID], wait.Name, row.ElementID),
		Predicate: "was completed",
		Tone:      Good,
		Variables: result.Variables,
	}
	operation := wait.Operation
	if isLoopKey(result.Key) {
		d.Subject = cmp.Or(operation, "The agent's call")
		d.Predicate = "returned"
		operation = ""
	}
	if result.Failed {
		d.Predicate = "failed with " + result.Failure.Code
		d.Text = result.Failure.Message
		d.Tone = Bad
	}
	duration := ""
	if isKnown {
		duration = Duration(row.Time.Sub(wait.Began))
	}
	d.Notes = nonEmpty(operation, duration, result.AgentID)
	if result.Result.Kind() != feel.KindNull {
		d.Data = d.Data.With("result", result.Result)
	}
	for _, step := range result.Steps {
		d.Details = append(d.Details, "Step "+step.ID+", as reported: "+step.Output)
	}
	return d
}

func describeCheck(attrs engine.Attrs) Description {
	check := trace.CheckOf(attrs)
	d := Description{
		Subject:   "The check " + check.Name,
		Predicate: check.Outcome(),
		Notes:     nonEmpty(check.Provenance()),
		Tone:      CheckTone(check),
		Checks:    []trace.Check{check},
	}
	if check.Ended == "" { // A simulation runs no command, and only supplies the result.
		d.Predicate = "was simulated, with the result " + engine.CheckOf(attrs).Passed.Text()
	}
	return d
}

// CheckTone returns the tone of a check's result.
func CheckTone(check trace.Check) Tone {
	switch {
	case check.Ended == trace.Unconfigured, check.Excused:
		return Warn
	case check.Passed:
		return Good
	}
	return Bad
}

func describeObservation(observation trace.ObservationPayload) Description {
	checks := observation.FinalChecks()
	if len(checks) == 0 { // The next row is the judgement, which says what was found.
		return Description{Subject: "The change", Predicate: "was observed", Minor: true}
	}
	d := Description{Subject: "The checks", Predicate: "were repeated on the last files", Checks: checks}
	for _, check := range checks {
		d.Notes = append(d.Notes, check.Name+" "+check.Outcome())
	}
	return d
}

func (r Describer) describeAnswer(checkpointID string, answer engine.AnswerPayload) Description {
	assurance := string(answer.Assurance)
	if answer.Unattended {
		assurance += ", with nobody at the dialog"
	}
	d := Description{
		Subject:   r.Name(checkpointID),
		Predicate: "was answered: " + answer.Option,
		Notes:     nonEmpty(assurance, answer.Approver),
		Text:      answer.Comment,
		Tone:      Good,
	}
	if answer.Question != 0 {
		d.Subject = QuestionName(checkpointID)
	}
	if answer.ApproversSubmitted {
		d.Notes = append(d.Notes, "key from the submitted config")
	}
	return d
}

// QuestionName names a question that the server or the agent asked, given the element id of its row.
func QuestionName(checkpointID string) string {
	switch checkpointID {
	case verdict.FindingsCheckpoint:
		return "Lockstep's question on the findings"
	case verdict.ScopeCheckpoint:
		return "Lockstep's question on edits outside the scope"
	}
	return "The agent's own question"
}

func (r Describer) describeChoice(choice engine.ChoicePayload) Description {
	names := make([]string, len(choice.Options))
	for i, id := range choice.Options {
		names[i] = r.Name(id)
	}
	return Description{Subject: "The agent", Predicate: "chose " + strings.Join(names, ", ")}
}
