package cmmn

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Milestones that trigger milestones multiply the paths from an activity, so the search is bounded.
const (
	maxTransitions = 20
	maxVia         = 3
)

// describe derives what depends on the entire model, after all of it is read: the operations that
// the agent may use, each activity's transitions, the undeclared variables, and the case file items
// that wait for external events.
func (r *reader) describe() {
	definition := r.model.Definition
	for _, n := range slices.Backward(r.model.nodes) {
		r.grantListenedOperations(n)
		_, calls := n.behaviour.(callTask)
		_, connects := n.behaviour.(connectorTask)
		n.mustFinish = n.mustFinish || calls || connects || n.isCheckpoint()
		if n.parent != nil && (n.mustFinish || n.required != nil) {
			n.parent.mustFinish = true
		}
		if n.activity != nil {
			n.activity.Transitions = findTransitions(n, engine.Transition{}, nil)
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
		callee.MergeInto(definition)
		r.model.calleeReadsChange = r.model.calleeReadsChange || callee.ReadsChange
	}
	for _, name := range slices.Sorted(maps.Keys(r.model.fileItems)) {
		item := r.model.fileItems[name]
		if (item.hasListeners() || item.declared && read[name]) && r.isExternal(name) {
			r.model.externalItems = append(r.model.externalItems, item)
		}
	}
}

// hasListeners reports whether any on-part listens to the item, or to its parent or a referrer for
// a change that the item can cause.
func (item *fileItem) hasListeners() bool {
	if len(item.listeners) > 0 {
		return true
	}
	if parent := item.parent; parent != nil && len(parent.listeners[addChild])+len(parent.listeners[removeChild]) > 0 {
		return true
	}
	return slices.ContainsFunc(item.referrers, func(from *fileItem) bool {
		return len(from.listeners[addReference])+len(from.listeners[removeReference]) > 0
	})
}

// isExternal reports whether a variable is not an input, and is set by neither an element nor the
// engine.
func (r *reader) isExternal(name string) bool {
	definition := r.model.Definition
	return definition.Owners[name] == "" && name != engine.NotesFolder && name != engine.CaughtError &&
		!slices.ContainsFunc(definition.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

// findUndeclared lists in the definition the external variables that the case reads.
func (r *reader) findUndeclared() {
	definition := r.model.Definition
	position := map[string]int{}
	for _, name := range r.Usage.Sets {
		position[name] = -1 // the case sets it, so it is not listed
	}
	reads := r.Usage.Reads
	if !r.model.hidesChange() {
		reads, definition.ReadsChange = extension.WithoutChange(slices.Clone(reads))
	}
	for _, read := range reads {
		i, seen := position[read.Name]
		switch {
		case !r.isExternal(read.Name) || i < 0:
		case !seen:
			position[read.Name] = len(definition.Undeclared)
			definition.Undeclared = append(definition.Undeclared, read.Variable)
		case read.Type != "":
			definition.Undeclared[i] = read.Variable
		}
	}
}

// grantListenedOperations lets the agent perform each operation that some sentry listens for. Other
// operations would only clutter the agent's view.
func (r *reader) grantListenedOperations(n *node) {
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

// findTransitions appends to found the items that the completion of n makes available, following
// milestones and other items that take no time. path is the path that led to n.
func findTransitions(n *node, path engine.Transition, found []engine.Transition) []engine.Transition {
	for _, part := range n.listeners[n.lifecycle.firstOf(complete, occur)] {
		c := part.criterion
		next := path
		if len(found) == maxTransitions {
			break
		}
		if c.isExit || slices.Contains(path.Via, c.target.id) {
			continue
		}
		next.Joins = path.Joins || len(c.parts) > 1
		if c.ifPart != nil && c.ifPart.Expression != nil {
			next.Guards = append(slices.Clip(path.Guards), c.ifPart.Guard)
		}
		switch c.target.behaviour.(type) {
		case milestone, nonBlockingTask, decisionTask:
			next.Via = append(slices.Clip(path.Via), c.target.id)
			if len(next.Via) <= maxVia {
				found = findTransitions(c.target, next, found)
			}
		case agentTask, connectorTask, humanTask, stage, callTask:
			next.To = c.target.id
			found = append(found, next)
		}
	}
	return found
}

// Inspect warns of variables that are read and never set, and of conditions that cannot work. A
// sentry with such a mistake would wait forever without any error. It also reports endless loops.
func (c *Case) Inspect() (problems []engine.Problem) {
	known := slices.Sorted(maps.Keys(c.Definition.Owners))
	for _, variable := range c.Definition.Undeclared {
		i := slices.IndexFunc(c.usage.Reads, func(read extension.Read) bool { return read.Name == variable.Name })
		if i < 0 || c.fileItems[variable.Name] != nil {
			continue
		}
		hint := ""
		if len(problems) < maxHints {
			hint = suggest.Hint(variable.Name, suggest.Similar(variable.Name, known))
		}
		problems = append(problems, engine.Problem{File: c.file, Line: c.usage.Reads[i].Line, Element: c.usage.Reads[i].Element, Severity: engine.Warning,
			Code: extension.CodeUnset, Message: "No input, output or case file item is named " + variable.Name + ", so it is null unless the agent gives it." + hint})
	}
	return slices.Concat(problems, c.usage.CheckConditions(c.file), c.findEndlessLoops())
}
