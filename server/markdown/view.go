package markdown

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (w *writer) view(v *view.View) {
	w.line("session_index: %s (%s)", v.Session, joinNonEmpty(", ", v.WorkflowID, string(v.Status)))
	if v.HidesBundled {
		w.line("This workflow hides the bundled workflow of the same id.")
	}
	w.field("Goal", v.Goal)
	w.field("Parent session", v.Parent)
	w.rules(v.Rules)
	w.field("Notes folder", v.NotesFolder)
	for _, name := range slices.Sorted(maps.Keys(v.Commands)) {
		for _, line := range v.Commands[name] {
			w.line("The check %s runs: %s", name, line)
		}
	}
	for _, done := range v.Recap {
		w.line("Done %s: %s", done.ActivityID, done.Outcome)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Checked)) {
		w.line("The check %s %s.", name, v.Checked[name])
	}
	w.verdict(v)
	if a := v.Answer; a != nil {
		w.line("Answer to %s (%s): %s", a.CheckpointID, a.Assurance, joinNonEmpty(". Comment: ", a.OptionID, a.Comment))
	}
	w.interrupted(v.Interrupted)
	for _, activity := range v.Activities {
		if v.Brief {
			activity.Transitions = nil
		}
		w.activity(activity)
	}
	if v.More > 0 {
		w.line("\n%d more activities: call get_activity with cursor %s.", v.More, v.NextCursor)
	}
	for _, name := range slices.Sorted(maps.Keys(v.PathSets)) {
		w.field(name+" stands for", v.PathSets[name]...)
	}
	if v.Checkpoint != nil {
		w.checkpoint(v.Checkpoint)
	}
	w.WriteByte('\n')
	w.waits(v)
	if v.Brief {
		w.value("Results", v.Results)
	} else {
		w.value("Variables", v.Variables)
	}
	if v.Refused != nil {
		w.WriteString("Refused ")
		w.refusal(v.Refused)
	}
	w.warnings(v.Warnings)
	w.field("Notice", v.Notice)
	w.field("Next", v.Next)
}

func (w *writer) verdict(v *view.View) {
	if v.Examined != "" {
		w.line("%s", v.Examined)
	} else {
		w.field("Verdict", string(v.Verdict))
	}
	if change := v.Change; change != nil {
		w.line("Changed: %d lines in %d files%s", change.Lines, change.Files, textIf(change.Files > 0, ": "+suggest.List(change.Paths)))
	}
	proving := v.ProvenBy
	if tests := v.Tests; tests != nil {
		proving = tests.ProvenBy()
		if tests.Passed+tests.Failed+tests.Skipped > 0 {
			w.line("Tests: %d passed, %d failed, %d skipped", tests.Passed, tests.Failed, tests.Skipped)
		}
	}
	w.field("Proven by", proving...)
	for _, finding := range v.Findings {
		w.line("- (%s) %s", finding.State(), finding.Finding)
		w.field("    The agent's reason", finding.Reason)
		if finding.Waiver != nil {
			w.field("    The waiver's reason", finding.Waiver.Reason)
		}
	}
}

func (w *writer) interrupted(ids []string) { w.field("Interrupted, so stop working on", ids...) }

func (w *writer) value(label string, value feel.Value) {
	if value.Kind() != feel.KindNull {
		encoded, _ := value.MarshalJSON()
		w.field(label, string(encoded))
	}
}

func (w *writer) activity(a view.Activity) {
	w.line("\n## %s (%s)", a.Name, a.ActivityID)
	w.field("activity_handle", a.Handle)
	w.field("Lane", a.Lane)
	if a.Instructions != "" {
		w.line("%s", a.Instructions)
	}
	w.rules(a.Rules)
	w.value("Inputs", a.Inputs)
	for _, step := range a.Steps {
		w.line("- Step %s: %s%s", step.ID, step.Text, textIf(step.Technique != "", " (technique "+step.Technique+")"))
	}
	for _, output := range a.Outputs {
		w.line("- Output %s", describeVariable(output))
	}
	w.checks(a)
	w.limitsAndExits(a)
	w.field("Resources (get_resource)", a.Resources...)
	w.techniques(a)
}

func (w *writer) checks(a view.Activity) {
	if a.Prove != "" {
		var names []string
		for _, check := range a.Checks {
			names = append(names, check.Name+textIf(check.Optional, " if the project has it"))
		}
		w.line("- The server runs %s, and judges the change (%s) against the base: old failures do not block", strings.Join(names, ", "), a.Prove)
		return
	}
	for _, check := range a.Checks {
		expected := "must " + check.Expect + textIf(check.Match != "", " and print "+check.Match)
		if check.Result != "" {
			expected = "may pass or fail; the result goes in " + check.Result
		}
		w.line("- The server runs the check %s%s, which %s", check.Name, textIf(check.Optional, " if the project has it"), expected)
	}
}

// limitsAndExits writes what the activity may edit, and how it may end.
func (w *writer) limitsAndExits(a view.Activity) {
	if scope := a.Scope; scope != nil {
		if scope.Allow != nil {
			w.field("Edit only", cmp.Or(strings.Join(scope.Allow, " "), "your notes"))
		}
		w.field("Do not edit", strings.Join(scope.Deny, " "))
	}
	if slices.Contains(a.Errors, engine.AnyError) {
		w.field("May end with error", "any code")
	} else {
		w.field("May end with error", a.Errors...)
	}
	transitions := make([]string, len(a.Transitions))
	for i, transition := range a.Transitions {
		transitions[i] = transition.To + textIf(transition.Condition != "", " if "+transition.Condition) + textIf(transition.Default, " otherwise")
	}
	w.field("Then", strings.Join(transitions, "; "))
}

func (w *writer) techniques(a view.Activity) {
	for _, technique := range a.Techniques {
		if technique.Fetch == "" {
			w.line("\n### Technique %s\n%s", technique.ID, technique.Text)
			continue
		}
		advice := "read it with"
		if technique.Sent {
			advice = "sent before; to read it again, call"
		}
		w.line("Technique %s: %s %s.", technique.ID, advice, technique.Fetch)
	}
}

func (w *writer) checkpoint(c *view.Checkpoint) {
	w.line("\n## Checkpoint %s (%s)", c.CheckpointID, joinNonEmpty(", by ", string(c.Assurance), c.Approver))
	w.field("checkpoint_handle", c.Handle)
	w.line("%s", c.Message)
	for _, option := range c.Options {
		w.line("- %s: %s%s", option.ID, option.Label, textIf(option.ID == c.Default, " (default)"))
	}
}

func (w *writer) waits(v *view.View) {
	for _, item := range v.Available {
		w.line("Available: %s (%s)", item.ActivityID, item.Name)
	}
	if v.MoreAvailable > 0 {
		w.line("%d more are available: get_workflow lists the ids of all activities.", v.MoreAvailable)
	}
	for _, pending := range v.Pending {
		w.line("Pending checkpoint: %s (%s)", pending.CheckpointID, pending.Name)
	}
	for _, awaited := range v.Awaiting {
		if awaited.Kind == engine.WaitTimer {
			w.line("Awaiting the timer %s, due %s", awaited.ElementID, awaited.Due.Format(time.RFC3339))
			continue
		}
		w.line("Awaiting the %s %q", awaited.Kind, awaited.Name)
		if awaited.Error != "" {
			w.line("  It failed with %s; the next attempt is due %s", awaited.Error, awaited.Due.Format(time.RFC3339))
		}
		w.value("  "+engine.CorrelationKey, awaited.Correlation)
	}
	for _, incident := range v.Incidents {
		w.line("Incident at %s: %s", incident.ElementID, incident.Reason)
	}
}
