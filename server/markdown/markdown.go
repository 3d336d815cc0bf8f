// Package markdown renders results as compact text. Some clients show the model
// only the text and others only the JSON, so the text must be enough on its own.
//
// This package is not part of the promised API.
package markdown

import (
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
)

// Of renders any result of a [session.Reply].
func Of(result any) string {
	p := new(page)
	switch result := result.(type) {
	case *view.View:
		p.view(result)
	case *discovery.Result:
		p.discovery(result)
	case *discovery.Overview:
		p.overview(result)
	case *session.Document:
		p.interrupted(result.Interrupted)
		p.line("%s\n", result.Text)
		p.warnings(result.Warnings)
	case *query.Trace:
		p.trace(result)
	}
	return strings.TrimSpace(p.String())
}

// Refusal renders a refusal, with those of the call's warnings that it does not already state.
func Refusal(refusal *enforcement.Refusal, warnings []trace.Warning) string {
	p := new(page)
	p.refusal(refusal)
	for _, warning := range warnings {
		if warning.Code != refusal.Code {
			p.warnings([]trace.Warning{warning})
		}
	}
	return strings.TrimSpace(p.String())
}

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	fmt.Fprintf(p, format, args...)
	p.WriteByte('\n')
}

// field writes a labelled line, unless there is nothing to label.
func (p *page) field(label string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		p.WriteString(label + ": " + text + "\n")
	}
}

func (p *page) rules(rules []string) {
	for _, rule := range rules {
		p.field("Rule", rule)
	}
}

func (p *page) warnings(warnings []trace.Warning) {
	for _, warning := range warnings {
		p.line("Warning %s: %s", warning.Code, warning.Message)
	}
}

func (p *page) refusal(refusal *enforcement.Refusal) {
	p.line("%v", refusal)
	for _, f := range refusal.Findings {
		p.line("- %s", verdict.Finding{ID: f.ID, Code: f.Code, Message: f.Message, Path: f.Path, Line: f.Line})
	}
	if refusal.Output != "" {
		// A fence longer than any in the output keeps it from closing early.
		fence := "```"
		for strings.Contains(refusal.Output, fence) {
			fence += "`"
		}
		p.line("%s\n%s\n%[1]s", fence, strings.TrimRight(refusal.Output, "\n"))
	}
}

// joined puts a separator between the parts that are not empty.
func joined(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func variable(v view.Variable) string {
	traits := joined(", ", v.Type, strings.Join(v.Values, " | "), when(v.Required, "required"), when(v.Optional, "optional"))
	return joined(": ", v.Name+when(traits != "", " ("+traits+")"), v.Description)
}

func (p *page) discovery(d *discovery.Result) {
	p.line("%s\n", d.Usage)
	p.field("Workspace", d.Workspace)
	p.line("Workflows:")
	for _, workflow := range d.Workflows {
		p.line("- %s", joined(". ", workflow.ID+": "+workflow.Title, workflow.Description))
		for _, input := range workflow.Inputs {
			p.field("  Input", variable(input))
		}
		if workflow.MoreInputs > 0 {
			p.line("  %d inputs: see get_workflow", workflow.MoreInputs)
		}
	}
	if d.MoreWorkflows > 0 {
		p.line("%d more workflows%s", d.MoreWorkflows, when(len(d.MoreIDs) > 0, ", among them: "+strings.Join(d.MoreIDs, ", ")))
	}
	if len(d.Sessions) > 0 {
		p.line("Open sessions:")
	}
	for _, s := range d.Sessions {
		p.line("- %s: %s", s.Session, joined(", ", s.WorkflowID, joined(" at ", string(s.Status), s.At), s.Goal, s.Problem))
	}
	if d.MoreSessions > 0 {
		p.line("At least %d more open sessions.", d.MoreSessions)
	}
	for _, problem := range d.Problems {
		p.field("Problem", problem)
	}
	if d.MoreProblems > 0 {
		p.line("%d more problems.", d.MoreProblems)
	}
	p.field("Next", d.Next)
}

func (p *page) overview(o *discovery.Overview) {
	p.line("%s", joined("\n", fmt.Sprintf("# %s (%s)", o.Title, joined(" ", o.ID, o.Version)), o.Description))
	p.rules(o.Rules)
	for _, input := range o.Inputs {
		p.field("Input", variable(input))
	}
	for _, activity := range o.Activities {
		p.line("- %s: %s%s", activity.ActivityID, activity.Name, when(activity.Checkpoint, " (checkpoint)"))
	}
	p.warnings(o.Warnings)
}

func (p *page) trace(t *query.Trace) {
	p.line("Trace of session %s (%s)", t.Session, map[bool]string{true: "complete", false: "not complete"}[t.Complete])
	for _, call := range t.Events {
		p.line("%d. %s %s", call.Seq, call.Time.Format(time.RFC3339),
			joined(" ", call.Tool, call.ActivityID, when(call.AgentID != "", "by "+call.AgentID), fmt.Sprintf("(%d ms)", call.DurationMs)))
		if call.Error != "" {
			p.line("   Refused %s: %s", call.Error, call.Message)
		}
		for _, warning := range call.Warnings {
			p.line("   Warning %s: %s", warning.Code, warning.Message)
		}
	}
	p.field("trace_tokens", t.Tokens...)
	p.field("next_cursor", t.NextCursor)
	p.warnings(t.Warnings)
}
