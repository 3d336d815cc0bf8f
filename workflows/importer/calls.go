package importer

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// callingTechnique is the technique with which a step of workflow-server starts another workflow.
const callingTechnique = "workflow-engine::handle-sub-workflow"

// calledBy returns the id of the workflow that a step calls, or "".
func calledBy(s *source.Step) string {
	if !strings.HasSuffix(s.Technique.Text, callingTechnique) {
		return ""
	}
	for _, input := range s.Inputs {
		if input.Name == "workflow_id" {
			return input.Value.Text
		}
	}
	return "{workflow_id}"
}

// startInstruction returns text that tells the agent to start a workflow. It replaces a call that
// cannot be imported.
func (c *converter) startInstruction(id string) string {
	text := "Run the workflow " + id + ": call start_session with this session as parent_session, and finish that one first. If there is no such workflow, tell the person."
	for _, trigger := range c.activity.Triggers {
		if trigger.Workflow != id {
			continue
		}
		if description := c.markdown.Prose(trigger.Description); description != "" {
			text += "\n" + description
		}
		for _, name := range trigger.Context {
			text += "\n- " + name.Text + ": {" + lockstepPath(name.Text) + "}"
		}
	}
	return text
}

// call returns a node that calls a workflow, with the variables to pass. It returns nil if id is
// empty or that workflow cannot be imported.
func (c *converter) call(id string, at source.Place) *node {
	if id == "" {
		return nil
	}
	c.called[id] = true
	callee, why := c.job.loadCallee(id)
	if callee == nil {
		c.AddLoss(at, "The workflow %s %s, so in place of a call the agent is told to start it.", id, why)
		return nil
	}
	n := &node{id: id, call: toID(callee.ID)}
	var passed []string
	for _, trigger := range c.activity.Triggers {
		if trigger.Workflow != id {
			continue
		}
		n.comment = c.markdown.Prose(trigger.Description)
		for _, name := range trigger.Context {
			passed = append(passed, name.Text)
		}
	}
	for _, wanted := range callee.Variables {
		if v := c.variables[wanted.Name]; wanted.Required && v != nil && (v.declared || v.hasSetter()) {
			passed = append(passed, wanted.Name)
		}
	}
	for _, name := range passed {
		if v := c.variable(name); lockstepPath(name) == name && !slices.ContainsFunc(n.with, func(e yamlout.Entry) bool { return e.Key == v.Name }) {
			n.with = n.with.With(v.Name, "{{"+v.Name+"}}")
			v.isInterpolated = true
		}
	}
	return n
}

// addTriggers adds the workflows that an activity may start but that none of its steps calls. As in
// workflow-server, the agent decides whether each one runs.
func (q *sequence) addTriggers() {
	for _, trigger := range q.activity.Triggers {
		if q.called[trigger.Workflow] {
			continue
		}
		id := "run-" + trigger.Workflow
		when := q.askAgentWhether(id, strings.TrimSpace("Say whether the workflow "+trigger.Workflow+" is to run now. "+q.markdown.Prose(trigger.Description)), nil)
		if call := q.call(trigger.Workflow, trigger.Place); call != nil {
			call.id = id
			call.when = when
			q.add(call)
		} else {
			q.addStep(&step{id: id, when: when, lines: []line{{text: q.startInstruction(trigger.Workflow)}}})
		}
	}
}
