// Package markdown renders results as compact text. Some clients show the model only the text and others only the JSON, so
// the text must be enough on its own.
//
// Start at [Of]. The package must never add information that the JSON lacks.
//
// This package is not part of the promised API.
package markdown

import (
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
)

// Of renders any result of a session.Reply.
func Of(result any) string {
	w := new(writer)
	switch result := result.(type) {
	case *view.View:
		w.view(result)
	case *discovery.Result:
		w.discovery(result)
	case *discovery.Overview:
		w.overview(result)
	case *view.Document:
		w.interrupted(result.Interrupted)
		w.line("%s\n", result.Text)
		w.warnings(result.Warnings)
	case *query.Trace:
		w.trace(result)
	}
	return strings.TrimSpace(w.String())
}

// Refusal renders a refusal, with those of the call's warnings that it does not already state.
func Refusal(refusal *enforcement.Refusal, warnings []trace.Warning) string {
	w := new(writer)
	w.refusal(refusal)
	for _, warning := range warnings {
		if warning.Code != refusal.Code {
			w.warnings([]trace.Warning{warning})
		}
	}
	return strings.TrimSpace(w.String())
}

// writer builds the text, with one method for each kind of result.
type writer struct{ strings.Builder }

func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(w, format, args...)
	w.WriteByte('\n')
}

// field writes a labelled line, unless there is nothing to label.
func (w *writer) field(label string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		w.WriteString(label + ": " + text + "\n")
	}
}

func (w *writer) rules(rules []string) {
	for _, rule := range rules {
		w.field("Rule", rule)
	}
}

func (w *writer) warnings(warnings []trace.Warning) {
	for _, warning := range warnings {
		w.line("Warning %s: %s", warning.Code, warning.Message)
	}
}

func (w *writer) refusal(refusal *enforcement.Refusal) {
	w.line("%v", refusal)
	for _, f := range refusal.Findings {
		w.line("- %s", verdict.Finding{ID: f.ID, Code: f.Code, Message: f.Message, Path: f.Path, Line: f.Line})
	}
	if refusal.Output != "" {
		// A fence longer than any in the output keeps it from closing early.
		fence := "```"
		for strings.Contains(refusal.Output, fence) {
			fence += "`"
		}
		w.line("%s\n%s\n%[1]s", fence, strings.TrimRight(refusal.Output, "\n"))
	}
}

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

// textIf returns the text if the condition holds, and otherwise "".
func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func describeVariable(v view.Variable) string {
	traits := joinNonEmpty(", ", v.Type, strings.Join(v.Values, " | "), textIf(v.Required, "required"), textIf(v.Optional, "optional"))
	return joinNonEmpty(": ", v.Name+textIf(traits != "", " ("+traits+")"), v.Description)
}

func (w *writer) discovery(d *discovery.Result) {
	w.line("%s\n", d.Usage)
	w.field("Workspace", d.Workspace)
	w.line("Workflows:")
	for _, workflow := range d.Workflows {
		w.line("- %s", joinNonEmpty(". ", trace.MarkWorkflow(workflow.ID, workflow.HidesBundled)+": "+workflow.Title, workflow.Description))
		for _, input := range workflow.Inputs {
			w.field("  Input", describeVariable(input))
		}
		if workflow.MoreInputs > 0 {
			w.line("  %d inputs: see get_workflow", workflow.MoreInputs)
		}
	}
	if d.MoreWorkflows > 0 {
		w.line("%d more workflows%s", d.MoreWorkflows, textIf(len(d.MoreIDs) > 0, ", among them: "+strings.Join(d.MoreIDs, ", ")))
	}
	if len(d.Sessions) > 0 {
		w.line("Open sessions:")
	}
	for _, s := range d.Sessions {
		w.line("- %s: %s", s.Session, joinNonEmpty(", ", trace.MarkWorkflow(s.WorkflowID, s.HidesBundled), joinNonEmpty(" at ", string(s.Status), s.At), s.Goal, s.Problem))
	}
	if d.MoreSessions > 0 {
		w.line("At least %d more open sessions.", d.MoreSessions)
	}
	for _, problem := range d.Problems {
		w.field("Problem", problem)
	}
	if d.MoreProblems > 0 {
		w.line("%d more problems.", d.MoreProblems)
	}
	w.field("Next", d.Next)
}

func (w *writer) overview(o *discovery.Overview) {
	w.line("%s", joinNonEmpty("\n", fmt.Sprintf("# %s (%s)", trace.MarkWorkflow(o.Title, o.HidesBundled), joinNonEmpty(" ", o.ID, o.Version)), o.Description))
	w.rules(o.Rules)
	for _, input := range o.Inputs {
		w.field("Input", describeVariable(input))
	}
	for _, activity := range o.Activities {
		w.line("- %s: %s%s", activity.ActivityID, activity.Name, textIf(activity.Checkpoint, " (checkpoint)"))
	}
	w.warnings(o.Warnings)
}

func (w *writer) trace(t *query.Trace) {
	w.line("Trace of session %s (%scomplete)", t.Session, textIf(!t.Complete, "not "))
	for _, call := range t.Events {
		w.line("%d. %s %s", call.Seq, call.Time.Format(time.RFC3339),
			joinNonEmpty(" ", call.Tool, call.ActivityID, textIf(call.AgentID != "", "by "+call.AgentID), fmt.Sprintf("(%d ms)", call.DurationMs)))
		if call.Error != "" {
			w.line("   Refused %s: %s", call.Error, call.Message)
		}
		for _, warning := range call.Warnings {
			w.line("   Warning %s: %s", warning.Code, warning.Message)
		}
	}
	w.field("trace_tokens", t.Tokens...)
	w.field("next_cursor", t.NextCursor)
	w.warnings(t.Warnings)
}
