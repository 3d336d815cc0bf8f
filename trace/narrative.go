package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/workflows/engine"
)

// AppendNarrative adds what a row means to the semantic trace: the session told
// in Markdown. Each row is told on its own, so the text can grow with the record.
func AppendNarrative(dst []byte, row StoredRow) []byte {
	n := narrative{text: dst, at: row.Time}
	if n.loopStep(row) {
		return n.text
	}
	a := row.Attrs
	id := row.ElementID
	switch row.Type {
	case engine.CaseStarted:
		n.start(row)
	case engine.CommandDispatched:
		n.text = append(appendInert(append(n.text, "\n## "...), cmp.Or(a.String("name"), id)), "\n\n"...)
		n.line("The %s %s began. %s", a.String("command"), id, cmp.Or(a.String("operation"), a.String("text")))
	case engine.CommandResult:
		if failure, failed := row.Event().Failure(); failed {
			n.line("%s ended with the error %s: %s", id, failure.Code, failure.Message)
		} else {
			n.line("%s was completed.", id)
		}
		n.variables(a)
		for _, step := range a.Each("steps") {
			n.detail("Step %s, as reported: %s", step.String("step_id"), step.String("output"))
		}
	case engine.CheckResult:
		check := CheckOf(a)
		n.line("The check %s %s.", check.Name, check.Outcome())
		if check.Machine != "" {
			n.detail("It %s.", check.Provenance())
		}
	case ChangeJudged:
		n.line("The change was examined.")
		for _, finding := range a.Each("findings") {
			n.detail("%s (%s): %s", finding.String("code"), finding.String("level"), finding.String("message"))
		}
	case engine.HumanGate:
		n.line("%s was answered: %s (%s). %s", id, a.String("option"),
			strings.TrimSpace(a.String("assurance")+" "+a.String("approver")), a.String("comment"))
	case engine.ConditionEvaluated:
		n.line("The condition %s was %s.", a.String("expression"), a.Get("result").Text())
	case engine.StateTransition:
		if state := a.String("state"); state == engine.StateSkipped || state == engine.StateInterrupted && !a.Flag(engine.Unstarted) {
			n.line("%s was %s.", id, state)
		} else if state == engine.StateIncident {
			n.line("%s stopped with the incident %s.", id, a.String("code"))
		}
	case engine.DecisionEvaluated:
		n.line("The decision %s gave %s.", a.String("decision"), a.Get("result").Literal())
	case engine.TimerFired:
		n.line("The timer %s fired.", id)
	case engine.MessageReceived, engine.SignalReceived:
		n.line("The event %s arrived at %s.", a.String("name"), id)
		n.variables(a)
	case engine.ChoiceMade:
		n.line("The agent chose %s.", strings.Join(row.Event().Picked(), ", "))
	case engine.IncidentResolved:
		n.line("The incident at %s was resolved.", id)
		n.variables(a)
	case engine.CaseCancelled:
		n.line("The session was ended early: %s", a.String("reason"))
	case engine.CaseReactivated:
		n.text = append(n.text, "\n## Reactivated\n\n"...)
		n.line("The case is active again.")
		n.variables(a)
	case engine.CaseClosed:
		n.line("The case was closed for good.")
	case engine.CaseCompleted:
		n.text = append(n.text, "\n## End\n\n"...)
		n.line("The session is %s.", a.String("status"))
	case CommandRetried:
		n.line("%s failed with %s, and is tried again: %s", id, a.String("code"), a.String("message"))
	case CheckpointYielded:
		n.line("The agent asked: %s", a.String("message"))
	case OperatorAction:
		n.line("%s ran lockstep %s. %s", cmp.Or(a.String("user"), "Someone"), a.String("action"), a.String("detail"))
	case ToolCall:
		n.call(CallOf(row, ""))
	default:
		if sentence, detail := TellAgent(row); sentence != "" {
			n.line("%s. %s", sentence, detail)
		}
	}
	return n.text
}

type narrative struct {
	text []byte
	at   time.Time
}

func (n *narrative) start(row StoredRow) {
	start := StartOf(row)
	n.text = fmt.Appendf(n.text, "# Session %s: %s\n\nLockstep writes this page from the record. Times are UTC, from %s.\n\n",
		start.Session, appendInert(nil, strings.TrimSpace(start.WorkflowID+" "+start.Version)), start.Time.Format(time.DateOnly))
	n.line("The session started. %s", start.Goal)
	n.variables(row.Attrs)
}

func (n *narrative) variables(a engine.Attrs) {
	for _, variable := range a.Attrs("variables") {
		n.detail("%s = %s", variable.Name, variable.Value.Literal())
	}
}

func (n *narrative) call(call Call) {
	if call.Error != "" {
		n.line("**Refused** %s, %s: %s", call.Tool, call.Error, call.Message)
	}
	for _, warning := range call.Warnings {
		n.line("**Warning** on %s, %s: %s", call.Tool, warning.Code, warning.Message)
	}
}

func (n *narrative) line(format string, texts ...string) {
	hour, minute, second := n.at.Clock()
	n.text = append(n.text, '-', ' ', '0'+byte(hour/10), '0'+byte(hour%10), ':', '0'+byte(minute/10), '0'+byte(minute%10),
		':', '0'+byte(second/10), '0'+byte(second%10), ' ')
	n.write(format, texts)
}

func (n *narrative) detail(format string, texts ...string) {
	n.text = append(n.text, "  - "...)
	n.write(format, texts)
}

// write takes a format whose only verb is %s.
func (n *narrative) write(format string, texts []string) {
	start := len(n.text)
	for _, text := range texts {
		var before string
		before, format, _ = strings.Cut(format, "%s")
		n.text = appendInert(append(n.text, before...), text)
	}
	n.text = append(n.text, format...)
	n.text = append(append(n.text[:start], bytes.TrimSpace(n.text[start:])...), '\n')
}

// appendInert keeps an agent's text on its line and out of the markup, so that it cannot pose as the server's.
func appendInert(dst []byte, text string) []byte {
	for _, r := range text {
		switch {
		case r == '\\', r == '`', r == '*', r == '[', r == ']', r == '<':
			dst = append(dst, '\\')
		case unicode.IsControl(r) || unicode.IsSpace(r):
			r = ' '
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
