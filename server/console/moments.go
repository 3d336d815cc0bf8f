package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// mostValues bounds the values that one moment shows.
const mostValues = 10

// moment is a row, told to a person: Subject in bold, then Said.
type moment struct {
	Seq                 int64
	Time                time.Time
	Tone                string
	Subject, Said, Meta string
	Text                string
	Values              []value
	Checks              []trace.Check
}

type value struct{ Name, Text string }

func valuesOf(attrs engine.Attrs, most int) (values []value) {
	for _, entry := range attrs[:min(len(attrs), most)] {
		values = append(values, value{entry.Name, entry.Value.Text()})
	}
	if more := len(attrs) - most; more > 0 {
		values = append(values, value{"…", fmt.Sprintf("and %d more", more)})
	}
	return values
}

func joined(parts ...string) string {
	var given []string
	for _, part := range parts {
		if part != "" {
			given = append(given, part)
		}
	}
	return strings.Join(given, " · ")
}

// tell gives the moments of a row. Most rows have none: the engine's small steps, and the calls that went well.
func (d *digest) tell(row trace.StoredRow) []moment {
	m := moment{Seq: row.Seq, Time: row.Time, Subject: d.nameOf(row.ElementID)}
	switch {
	case row.Type == trace.ToolCall:
		return d.tellCall(row, m)
	case row.Kind == engine.Input:
		d.tellInput(row, &m)
	case row.Kind == engine.Derived:
		d.tellDerived(row, &m)
	default:
		tellAudit(row, &m)
	}
	if m.Said == "" {
		return nil
	}
	return []moment{m}
}

func (d *digest) tellInput(row trace.StoredRow, m *moment) {
	a := row.Attrs
	event := row.Event()
	v := d.visits[event.Key()]
	m.Values = valuesOf(event.Variables(), mostValues)
	switch row.Type {
	case engine.CaseStarted:
		m.Subject = "The session"
		m.Said = "started"
	case engine.CommandResult:
		m.Tone, m.Said, m.Meta = good, "was completed", joined(took(row.Time.Sub(v.began)), a.String("agent_id"))
		if v.inLoop {
			m.Subject = v.operation
			m.Said = "answered"
		}
		if result := event.Result(); result.Kind() != feel.KindNull {
			m.Values = append(m.Values, value{"result", result.Text()})
		}
		if failure, failed := event.Failure(); failed {
			m.Tone = bad
			m.Said = "failed with " + failure.Code
			m.Text = failure.Message
		}
	case engine.CheckResult:
		check := trace.CheckOf(a)
		m.Tone, m.Subject, m.Said, m.Checks = toneOfCheck(check), "The check "+check.Name, check.Outcome(), []trace.Check{check}
		m.Meta = check.Provenance()
	case engine.HumanGate:
		m.Tone, m.Said, m.Text = good, "was answered: "+a.String("option"), a.String("comment")
		submitted := ""
		if a.Flag("approvers_submitted") {
			submitted = "key from the submitted config"
		}
		m.Meta = joined(a.String("assurance"), a.String("approver"), submitted)
		if a.Int("question") != 0 {
			m.Subject = cmp.Or(report.ServerQuestion(row.ElementID), "The agent’s question")
		}
	case engine.ChangeObserved: // any other is told by its judgement, which is the next row
		m.Checks = report.FinalChecks(row)
		if len(m.Checks) > 0 {
			m.Subject = "The checks"
			m.Said = "were repeated on the last files"
		}
		for _, check := range m.Checks {
			m.Meta = joined(m.Meta, check.Name+" "+check.Outcome())
		}
	case agent.TurnTaken:
		d.tellTurn(row, m)
	case engine.TimerFired:
		m.Said = "fell due"
	case engine.MessageReceived, engine.SignalReceived:
		m.Subject = cmp.Or(a.String("name"), m.Subject)
		m.Said = "arrived"
	case engine.ChoiceMade:
		picked := event.Picked()
		for i, id := range picked {
			picked[i] = d.nameOf(id)
		}
		m.Subject = strings.Join(picked, ", ")
		m.Said = "was chosen"
	case engine.IncidentResolved:
		m.Said = "was retried"
	case engine.CaseReactivated:
		m.Subject = "The case"
		m.Said = "was reactivated"
	case engine.CaseClosed:
		m.Subject = "The case"
		m.Said = "was closed for good"
	case engine.CaseCancelled:
		m.Subject, m.Said, m.Text = "The session", "was ended early", a.String("reason")
	default:
		m.Said = row.Type
	}
}

func toneOfCheck(check trace.Check) string {
	switch {
	case check.Ended == trace.Unconfigured, check.Excused:
		return warn
	case check.Passed:
		return good
	}
	return bad
}

func (d *digest) tellTurn(row trace.StoredRow, m *moment) {
	reply := agent.ReplyOf(row.Attrs)
	used := d.usageOf(row)
	m.Tone, m.Said, m.Text = busy, fmt.Sprintf("took turn %d", row.Attrs.Int("turn")), reply.Text
	m.Meta = joined(row.Attrs.String("gen_ai.request.model"), number(used.Input)+" tokens in, "+number(used.Output)+" out")
	if used.Spend > 0 {
		m.Meta = joined(m.Meta, "spent "+money(used.Spend))
	}
	if row.Attrs.Flag("estimated") {
		m.Meta = joined(m.Meta, "estimated")
	}
	if reply.Stop != agent.Finished {
		m.Tone, m.Meta = warn, joined(m.Meta, string(reply.Stop))
	}
	for _, call := range reply.Calls[:min(len(reply.Calls), mostValues)] {
		m.Values = append(m.Values, value{cmp.Or(call.Tool, call.Name), call.Arguments})
	}
}

func (d *digest) tellDerived(row trace.StoredRow, m *moment) {
	switch a := row.Attrs; row.Type {
	case engine.CommandDispatched:
		if v := d.visits[row.Event().Key()]; v.kind == engine.WaitCheckpoint {
			m.Tone = warn
			m.Said = "asked for an answer"
		} else if v.isWork() {
			m.Said = "began"
			m.Meta = v.operation
		}
	case engine.ConditionEvaluated:
		if !a.Flag(engine.Unstarted) {
			m.Subject, m.Said = "The condition "+a.String("expression"), "was "+a.Get("result").Text()
		}
	case engine.DecisionEvaluated:
		m.Subject, m.Said, m.Values = "The decision "+a.String("decision"), "gave "+a.Get("result").Literal(), valuesOf(a.Attrs("inputs"), mostValues)
	case engine.StateTransition:
		if state := a.String("state"); state == engine.StateIncident {
			m.Tone, m.Said = bad, "stopped with the incident "+a.String("code")
		} else if (state == engine.StateSkipped || state == engine.StateInterrupted) && !a.Flag(engine.Unstarted) {
			m.Said = "was " + state
		}
	case agent.ToolDecided:
		m.Subject, m.Said, m.Meta = "The call to "+a.String("tool"), "was "+a.String("outcome"), a.String("code")
		if m.Said != "was chosen" {
			m.Tone = warn
		}
	case agent.Ended:
		m.Tone, m.Said = good, "was completed"
		if a.String("code") != "" {
			m.Tone, m.Said = bad, "ended with "+a.String("code")
		} else if a.Flag(engine.StateInterrupted) { // which the task's own row tells
			m.Said = ""
		}
		m.Meta = joined(count(a.Int("turns"), "turn"), count(a.Int("tokens"), "token"))
	case engine.CaseCompleted:
		if status := a.String("status"); a.String(engine.InWorkflow) == "" {
			m.Tone, m.Subject, m.Said, m.Meta = toneOf(session.Status(status)), "The session", "is "+status, a.String("code")
		}
	}
}

// deeds has the commands that are buttons here too, and whose effect the next row tells.
var deeds = map[string]string{
	"cancel":     "asked to end the session",
	"resolve":    "asked for a retry",
	"reactivate": "asked to reactivate the case",
	"close":      "asked to close the case",
}

func tellAudit(row trace.StoredRow, m *moment) {
	switch a := row.Attrs; row.Type {
	case trace.CheckpointPresented:
	case trace.CheckpointYielded:
		m.Tone, m.Subject, m.Said, m.Text = warn, "The agent", "asked", a.String("message")
		if name := report.ServerQuestion(row.ElementID); name != "" {
			m.Subject = name
			m.Said = "was asked"
		}
	case trace.ChangeJudged:
		m.Subject = "The change"
		m.Said = "was examined"
		m.Meta = report.Describe(row)
	case trace.OperatorAction:
		if action := a.String("action"); action != "approve" { // which the answer tells
			m.Subject, m.Said, m.Text = cmp.Or(a.String("user"), "Someone"), cmp.Or(deeds[action], "ran "+action), a.String("detail")
		}
	case trace.CommandRetried:
		m.Tone, m.Said, m.Text = warn, "failed with "+a.String("code"), a.String("message")
		m.Meta = fmt.Sprintf("attempt %d, and another follows", a.Int("attempt"))
	default:
		m.Said = row.Type
	}
}

func (d *digest) tellCall(row trace.StoredRow, m moment) (moments []moment) {
	call := trace.CallOf(row, "")
	m.Meta = joined(call.Tool, d.nameOf(row.ElementID), call.AgentID)
	if call.Error != "" {
		m.Tone = bad
		m.Subject = "A call"
		m.Said = "was refused: " + call.Error
		m.Text = call.Message
		for _, attrs := range row.Attrs.Each("checks") {
			m.Checks = append(m.Checks, trace.CheckOf(attrs))
		}
		return []moment{m}
	}
	for _, warning := range call.Warnings[:min(len(call.Warnings), mostValues)] {
		m.Tone = warn
		m.Subject = "A call"
		m.Said = "was warned: " + warning.Code
		m.Text = warning.Message
		moments = append(moments, m)
	}
	return moments
}

// raw shows a row as the record has it.
func raw(row trace.StoredRow) []moment {
	return []moment{{Seq: row.Seq, Time: row.Time, Subject: row.Type, Said: row.ElementID,
		Meta: fmt.Sprintf("%s row %d", row.Kind, row.Seq), Values: valuesOf(row.Attrs, mostVariables)}}
}
