package markdown

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (p *page) view(v *view.View) {
	p.line("session_index: %s (%s)", v.Session, joined(", ", v.WorkflowID, string(v.Status)))
	p.field("Goal", v.Goal)
	p.field("Parent session", v.Parent)
	p.rules(v.Rules)
	p.field("Notes folder", v.NotesFolder)
	for _, name := range slices.Sorted(maps.Keys(v.Commands)) {
		for _, line := range v.Commands[name] {
			p.line("The check %s runs: %s", name, line)
		}
	}
	for _, done := range v.Recap {
		p.line("Done %s: %s", done.ActivityID, done.Outcome)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Checked)) {
		p.line("The check %s %s.", name, v.Checked[name])
	}
	p.verdict(v)
	if a := v.Answer; a != nil {
		p.line("Answer to %s (%s): %s", a.CheckpointID, a.Assurance, joined(". Comment: ", a.OptionID, a.Comment))
	}
	p.interrupted(v.Interrupted)
	for _, activity := range v.Activities {
		if v.Brief {
			activity.Transitions = nil
		}
		p.activity(activity)
	}
	if v.More > 0 {
		p.line("\n%d more activities: call get_activity with cursor %s.", v.More, v.NextCursor)
	}
	for _, name := range slices.Sorted(maps.Keys(v.PathSets)) {
		p.field(name+" stands for", v.PathSets[name]...)
	}
	if v.Checkpoint != nil {
		p.checkpoint(v.Checkpoint)
	}
	p.WriteByte('\n')
	p.waits(v)
	if v.Brief {
		p.value("Results", v.Results)
	} else {
		p.value("Variables", v.Variables)
	}
	if v.Refused != nil {
		p.WriteString("Refused ")
		p.refusal(v.Refused)
	}
	p.warnings(v.Warnings)
	p.field("Notice", v.Notice)
	p.field("Next", v.Next)
}

func (p *page) verdict(v *view.View) {
	if v.Examined != "" {
		p.line("%s", v.Examined)
	} else {
		p.field("Verdict", string(v.Verdict))
	}
	if change := v.Change; change != nil {
		p.line("Changed: %d lines in %d files%s", change.Lines, change.Files, when(change.Files > 0, ": "+near.List(change.Paths)))
	}
	proving := v.ProvenBy
	if tests := v.Tests; tests != nil {
		proving = tests.Proving
		if tests.Passed+tests.Failed+tests.Skipped > 0 {
			p.line("Tests: %d passed, %d failed, %d skipped", tests.Passed, tests.Failed, tests.Skipped)
		}
	}
	p.field("Proven by", proving...)
	for _, finding := range v.Findings {
		p.line("- (%s) %s", finding.State(), finding.Finding)
		p.field("    The agent's reason", finding.Reason)
		if finding.Waiver != nil {
			p.field("    The waiver's reason", finding.Waiver.Reason)
		}
	}
}

func (p *page) interrupted(ids []string) { p.field("Interrupted, so stop working on", ids...) }

func (p *page) value(label string, value feel.Value) {
	if value.Kind() != feel.KindNull {
		encoded, _ := value.MarshalJSON()
		p.field(label, string(encoded))
	}
}

func (p *page) activity(a view.Activity) {
	p.line("\n## %s (%s)", a.Name, a.ActivityID)
	p.field("activity_handle", a.Handle)
	p.field("Lane", a.Lane)
	if a.Instructions != "" {
		p.line("%s", a.Instructions)
	}
	p.rules(a.Rules)
	p.value("Inputs", a.Inputs)
	for _, step := range a.Steps {
		p.line("- Step %s: %s%s", step.ID, step.Text, when(step.Technique != "", " (technique "+step.Technique+")"))
	}
	for _, output := range a.Outputs {
		p.line("- Output %s", variable(output))
	}
	checks := a.Checks
	if a.Prove != "" {
		var names []string
		for _, check := range checks {
			names = append(names, check.Name+when(check.Optional, " if the project has it"))
		}
		p.line("- The server runs %s, and judges the change (%s) against the base: old failures do not block", strings.Join(names, ", "), a.Prove)
		checks = nil
	}
	for _, check := range checks {
		expected := "must " + check.Expect + when(check.Match != "", " and print "+check.Match)
		if check.Result != "" {
			expected = "may pass or fail; the result goes in " + check.Result
		}
		p.line("- The server runs the check %s%s, which %s", check.Name, when(check.Optional, " if the project has it"), expected)
	}
	if scope := a.Scope; scope != nil {
		if scope.Allow != nil {
			p.field("Edit only", cmp.Or(strings.Join(scope.Allow, " "), "your notes"))
		}
		p.field("Do not edit", strings.Join(scope.Deny, " "))
	}
	if slices.Contains(a.Errors, engine.AnyError) {
		p.field("May end with error", "any code")
	} else {
		p.field("May end with error", a.Errors...)
	}
	ways := make([]string, len(a.Transitions))
	for i, way := range a.Transitions {
		ways[i] = way.To + when(way.Condition != "", " if "+way.Condition) + when(way.Default, " otherwise")
	}
	p.field("Then", strings.Join(ways, "; "))
	p.field("Resources (get_resource)", a.Resources...)
	for _, technique := range a.Techniques {
		if technique.Fetch == "" {
			p.line("\n### Technique %s\n%s", technique.ID, technique.Text)
		} else {
			p.line("Technique %s: %s %s.", technique.ID, cmp.Or(when(technique.Sent, "sent before; to read it again, call"), "read it with"), technique.Fetch)
		}
	}
}

func (p *page) checkpoint(c *view.Checkpoint) {
	p.line("\n## Checkpoint %s (%s)", c.CheckpointID, joined(", by ", string(c.Assurance), c.Approver))
	p.field("checkpoint_handle", c.Handle)
	p.line("%s", c.Message)
	for _, option := range c.Options {
		p.line("- %s: %s%s", option.ID, option.Label, when(option.ID == c.Default, " (default)"))
	}
}

func (p *page) waits(v *view.View) {
	for _, item := range v.Available {
		p.line("Available: %s (%s)", item.ActivityID, item.Name)
	}
	if v.MoreAvailable > 0 {
		p.line("%d more are available: get_workflow lists the ids of all activities.", v.MoreAvailable)
	}
	for _, pending := range v.Pending {
		p.line("Pending checkpoint: %s (%s)", pending.CheckpointID, pending.Name)
	}
	for _, awaited := range v.Awaiting {
		if awaited.Kind == engine.WaitTimer {
			p.line("Awaiting the timer %s, due %s", awaited.ElementID, awaited.Due.Format(time.RFC3339))
			continue
		}
		p.line("Awaiting the %s %q", awaited.Kind, awaited.Name)
		if awaited.Error != "" {
			p.line("  It failed with %s; the next attempt is due %s", awaited.Error, awaited.Due.Format(time.RFC3339))
		}
		p.value("  "+engine.CorrelationKey, awaited.Correlation)
	}
	for _, incident := range v.Incidents {
		p.line("Incident at %s: %s", incident.ElementID, incident.Reason)
	}
}
