package cmmn

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Milestones that feed milestones multiply the ways on from an activity, so the search is bounded.
const (
	maxTransitions = 20
	maxVia         = 3
)

// describe works out what follows from the whole model, once all of it is read.
func (r *reader) describe() {
	definition := r.model.Definition
	for _, n := range slices.Backward(r.model.nodes) {
		r.grantListenedFor(n)
		_, calls := n.behaviour.(callTask)
		_, connects := n.behaviour.(connectorTask)
		n.binding = n.binding || calls || connects || n.isCheckpoint()
		if n.parent != nil && (n.binding || n.required != nil) {
			n.parent.binding = true
		}
		if n.activity != nil {
			n.activity.Transitions = ways(n, engine.Transition{}, nil)
		}
	}
	read := map[string]bool{}
	for _, c := range r.conditions {
		definition.Conditions = append(definition.Conditions, c.Guard)
		for _, variable := range c.reads {
			read[variable] = true
		}
	}
	r.findUndeclared()
	for _, callee := range r.callees {
		callee.Join(definition)
		r.model.calleeReadsChange = r.model.calleeReadsChange || callee.ReadsChange
	}
	for _, name := range slices.Sorted(maps.Keys(r.model.items)) {
		item := r.model.items[name]
		if (item.heeded() || item.declared && read[name]) && r.fromOutside(name) {
			r.model.reported = append(r.model.reported, item)
		}
	}
}

func (item *fileItem) heeded() bool {
	return len(item.listeners) > 0 || item.parent != nil && len(item.parent.listeners[addChild])+len(item.parent.listeners[removeChild]) > 0 ||
		slices.ContainsFunc(item.referrers, func(from *fileItem) bool {
			return len(from.listeners[addReference])+len(from.listeners[removeReference]) > 0
		})
}

// fromOutside tells whether a variable is neither an element's nor an input.
func (r *reader) fromOutside(name string) bool {
	definition := r.model.Definition
	return definition.Owners[name] == "" && name != engine.NotesFolder && name != engine.CaughtError &&
		!slices.ContainsFunc(definition.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

func (r *reader) findUndeclared() {
	definition := r.model.Definition
	place := map[string]int{}
	for _, name := range r.Usage.Sets {
		place[name] = -1
	}
	reads := r.Usage.Reads
	if !r.model.hidesChange() {
		reads, definition.ReadsChange = extension.WithoutChange(slices.Clone(reads))
	}
	for _, read := range reads {
		switch i, seen := place[read.Name]; {
		case !r.fromOutside(read.Name) || i < 0:
		case !seen:
			place[read.Name] = len(definition.Undeclared)
			definition.Undeclared = append(definition.Undeclared, read.Variable)
		case read.Type != "":
			definition.Undeclared[i] = read.Variable
		}
	}
}

// grantListenedFor grants each operation that a sentry gives a meaning to. The rest would only clutter the agent's view.
func (r *reader) grantListenedFor(n *node) {
	for _, op := range []struct {
		by     transition
		on     *node
		events []transition
	}{
		{suspend, n, []transition{suspend, resume}},
		{suspend, n.parent, []transition{parentSuspend, parentResume}},
		{disable, n, []transition{disable, reenable}},
		{terminate, n, []transition{terminate}},
	} {
		if op.on != nil && slices.ContainsFunc(op.events, func(event transition) bool { return len(n.listeners[event]) > 0 }) {
			op.on.grants = append(op.on.grants, op.by)
		}
	}
	if n.isStage() && len(n.listeners[fault]) > 0 { // the agent fails a task by reporting an error
		n.grants = append(n.grants, fault)
	}
}

// ways lists what the completion of a node unlocks for the agent, through milestones and other items that take no time.
func ways(n *node, way engine.Transition, found []engine.Transition) []engine.Transition {
	for _, part := range n.listeners[n.lifecycle.pick(complete, occur)] {
		c := part.criterion
		next := way
		if len(found) == maxTransitions {
			break
		}
		if c.exits || slices.Contains(way.Via, c.target.id) {
			continue
		}
		next.Joins = way.Joins || len(c.parts) > 1
		if c.ifPart != nil && c.ifPart.Expression != nil {
			next.Guards = append(slices.Clip(way.Guards), c.ifPart.Guard)
		}
		switch c.target.behaviour.(type) {
		case milestone, passing, decisionTask:
			next.Via = append(slices.Clip(way.Via), c.target.id)
			if len(next.Via) <= maxVia {
				found = ways(c.target, next, found)
			}
		case agentTask, connectorTask, humanTask, stage, callTask:
			next.To = c.target.id
			found = append(found, next)
		}
	}
	return found
}

// Inspect warns of each variable that is read and that nothing sets: in a sentry, a misspelled name would only ever wait.
// So would a condition that cannot work.
func (c *Case) Inspect() (problems []engine.Problem) {
	known := slices.Sorted(maps.Keys(c.Definition.Owners))
	for _, variable := range c.Definition.Undeclared {
		i := slices.IndexFunc(c.usage.Reads, func(read extension.Read) bool { return read.Name == variable.Name })
		if i < 0 || c.items[variable.Name] != nil {
			continue
		}
		hint := ""
		if len(problems) < maxHints {
			hint = near.Hint(variable.Name, near.Names(variable.Name, known))
		}
		problems = append(problems, engine.Problem{File: c.file, Line: c.usage.Reads[i].Line, Element: c.usage.Reads[i].Element, Severity: engine.Warning,
			Code: extension.CodeUnset, Message: "No input, output or case file item is named " + variable.Name + ", so it is null unless the agent gives it." + hint})
	}
	return append(problems, c.usage.Doubts(c.file)...)
}
