package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	// Some clients cut a reply at 10 KB, so larger techniques are fetched on demand.
	maxTechniqueBytes     = 4 << 10
	maxAllTechniquesBytes = 6 << 10
	// An input shorter than this costs too little to be worth leaving out.
	longInputBytes = 200
	// These limit a check's command lines in a view. The config has them in full.
	maxCommandBytes = 200
	maxCommandParts = 5
)

// addActivities lists a page of the open activities.
func (b Builder) addActivities(view *View) {
	waits := b.Session.State.Waits()
	skipped := 0
	techniqueBudget := maxAllTechniquesBytes
	var lastKey engine.Key
	for wait := range waits.Of(engine.WaitActivity) {
		if wait.Key <= b.After {
			skipped++
			continue
		}
		if len(view.Activities) == MaxShown {
			view.More = waits.Count(engine.WaitActivity) - skipped - MaxShown
			view.NextCursor = strconv.FormatInt(int64(lastKey), 10)
			break
		}
		activity := activityOf(wait)
		lastKey = wait.Key
		if b.isForAgent() {
			activity.Handle = b.Session.Handle(b.Keys, enforcement.ActivityHandle, enforcement.Visit(wait.Key))
			activity.Techniques = b.techniques(wait, &techniqueBudget)
		}
		if b.Full && activity.Scope != nil {
			b.addPathSets(view, activity.Scope)
		}
		view.Activities = append(view.Activities, activity)
	}
}

// activityOf returns the view of an open activity, without its handle and techniques.
func activityOf(wait *engine.Wait) Activity {
	activity := wait.Activity
	view := Activity{
		ActivityID:   wait.ElementID,
		Name:         activity.Name,
		Lane:         wait.Lane,
		Instructions: wait.Text,
		Rules:        activity.Rules,
		Steps:        wait.Steps,
		Inputs:       inputsOf(wait),
		Errors:       wait.Catches,
		Resources:    activity.Resources,
		Prove:        activity.Prove,
	}
	for _, output := range activity.Outputs {
		variable := VariableOf(output)
		variable.Optional = !output.Required
		view.Outputs = append(view.Outputs, variable)
	}
	for _, check := range activity.Checks {
		view.Checks = append(view.Checks, checkOf(check))
	}
	if edits := activity.Scope; edits != nil {
		view.Scope = &Scope{Deny: edits.Deny}
		if edits.Limited {
			view.Scope.Allow = append([]string{}, edits.Allow...)
		}
	}
	for _, route := range activity.Transitions {
		transition := Transition{To: route.To, Condition: route.Condition(), Default: route.Default}
		if !slices.Contains(view.Transitions, transition) {
			view.Transitions = append(view.Transitions, transition)
		}
	}
	return view
}

func checkOf(check engine.Check) Check {
	view := Check{Name: check.Name, Match: check.Match, Result: check.Result, Optional: check.Optional}
	if check.ExpectFail {
		view.Expect = "fail"
	} else if check.Result == "" {
		view.Expect = "pass"
	}
	return view
}

// VariableOf returns the view of a declared variable. The caller sets Required or Optional.
func VariableOf(variable engine.Variable) Variable {
	return Variable{Name: variable.Name, Type: variable.Type, Values: variable.Values, Description: variable.Description}
}

// inputsOf returns an activity's inputs, except a long one that its instructions already quote.
func inputsOf(wait *engine.Wait) feel.Value {
	inputs := slices.DeleteFunc(slices.Clone(wait.Inputs.Value.Entries()), func(input feel.Entry) bool {
		text, _ := input.Value.AsString()
		return len(text) > longInputBytes && strings.Contains(wait.Text, strings.TrimSpace(text))
	})
	if len(inputs) == 0 {
		return feel.Value{}
	}
	return feel.Context(inputs...)
}

// techniques returns the techniques of an activity's steps. Each agent gets the text of
// each once, as far as the budget of bytes goes, and otherwise a reference to it.
func (b Builder) techniques(wait *engine.Wait, budget *int) []Technique {
	bundle := b.Session.Workflow.Bundle
	var ids []string
	for _, step := range wait.Steps {
		if step.Technique != "" {
			ids = append(ids, bundle.Inherited(step.Technique)...)
			ids = append(ids, step.Technique)
		}
	}
	var techniques []Technique
	for _, id := range ids {
		if slices.ContainsFunc(techniques, func(t Technique) bool { return t.ID == id }) {
			continue
		}
		text, _ := bundle.Technique(id)
		inThisView := slices.Contains(b.Entry.Techniques, id)
		sent := inThisView || b.Session.HasTechnique(b.AgentID, id)
		if inThisView || sent && !b.Resend || len(text) > min(maxTechniqueBytes, *budget) {
			techniques = append(techniques, Technique{ID: id, Fetch: "get_technique", Sent: sent})
			continue
		}
		*budget -= len(text)
		techniques = append(techniques, Technique{ID: id, Text: text})
		b.Entry.Techniques = append(b.Entry.Techniques, id)
	}
	return techniques
}

// addPathSets spells out the sets that a scope names, such as @tests.
func (b Builder) addPathSets(view *View, edits *Scope) {
	for _, glob := range slices.Concat(edits.Allow, edits.Deny) {
		if !strings.HasPrefix(glob, "@") || view.PathSets[glob] != nil {
			continue
		}
		cfg, _ := b.Environment.Config() // without one, the built-in sets still expand
		expanded, err := scope.Scope{Deny: []string{glob}}.Expand(cfg.PathSets())
		if err != nil {
			continue
		}
		if view.PathSets == nil {
			view.PathSets = map[string][]string{}
		}
		view.PathSets[glob] = expanded.Deny
	}
}

// checkCommands spells out the workflow's checks, so that the agent can run what the server will.
func (b Builder) checkCommands() map[string][]string {
	if !b.Session.Workflow.NeedsEvidence() {
		return nil
	}
	cfg, err := b.Environment.Config()
	if err != nil || cfg == nil {
		return nil // a config that is not trusted names no command
	}
	commands := map[string][]string{}
	for _, activity := range b.Session.Workflow.Activities {
		isReadOnly := activity.Scope != nil && activity.Scope.Limited && len(activity.Scope.Allow) == 0
		for _, check := range activity.Checks {
			command, isConfigured := cfg.Commands[check.Name]
			isInformational := isReadOnly && check.Result != "" // it may fail, and the agent may not change that
			if !isConfigured || commands[check.Name] != nil || isInformational && !b.Full {
				continue
			}
			commands[check.Name] = b.shellLines(command)
		}
	}
	return commands
}

// shellLines returns a line for each of the first parts of a command.
func (b Builder) shellLines(command config.Command) []string {
	var lines []string
	for _, part := range command.Parts() {
		lines = append(lines, clip.Text(b.Environment.HideSecrets(part.ShellLine()), maxCommandBytes))
	}
	if more := len(lines) - maxCommandParts; more > 0 {
		lines = append(lines[:maxCommandParts], fmt.Sprintf("# and %d more in %s", more, config.Path))
	}
	return lines
}
