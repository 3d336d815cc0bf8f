package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/techniques"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// piece is a part of a technique or action step: a step for the agent, or a node for the engine.
type piece struct {
	when *source.Condition
	step *step
	node *node
}

func (p piece) sets(v *variable) bool {
	if p.step != nil {
		return anyStepSets([]*step{p.step}, v)
	}
	return slices.ContainsFunc(p.node.sets, func(e yamlout.Entry) bool { return e.Key == v.Name })
}

// addWork converts a step that has a technique, actions or both.
func (q *sequence) addWork(s *source.Step, when *source.Condition) {
	pieces := q.pieces(s)
	if len(pieces) == 0 {
		return
	}
	add := func(q *sequence, when *source.Condition) {
		for _, p := range pieces {
			if p.step != nil {
				p.step.when = source.All(when, p.when)
				q.addStep(p.step)
			} else {
				p.node.when = source.All(when, p.when)
				q.add(p.node)
			}
		}
	}
	// The step's condition must be tested once. If an earlier piece changes what it reads, a group
	// carries it.
	if slices.ContainsFunc(when.Reads(), func(name string) bool {
		return slices.ContainsFunc(pieces[:len(pieces)-1], func(p piece) bool { return p.sets(q.variable(name)) })
	}) {
		q.addGroup(&node{id: s.ID, when: when}, func(inner *sequence) { add(inner, nil) })
	} else {
		add(q, when)
	}
}

// pieces converts a step's technique and actions, and joins those that need nothing between them.
func (c *converter) pieces(s *source.Step) (pieces []piece) {
	if call := c.call(calledBy(s), s.Technique.Place); call != nil {
		pieces = []piece{{node: call}}
		call.id = s.ID
	} else if s.Technique.Text != "" || len(s.Actions) == 0 {
		pieces = []piece{{step: c.techniqueStep(s)}}
	}
	for _, action := range s.Actions {
		p, ok := c.action(s, action)
		if !ok {
			continue
		}
		var last piece
		p.when = source.All(action.When, p.when)
		if p.when == nil && len(pieces) > 0 && pieces[len(pieces)-1].when == nil {
			last = pieces[len(pieces)-1]
		}
		switch {
		case p.step != nil && last.step != nil:
			last.step.lines = append(last.step.lines, p.step.lines...)
			last.step.outputs = append(last.step.outputs, p.step.outputs...)
		case p.node != nil && last.node != nil && last.node.sets != nil && !last.sets(c.variable(action.Target)):
			last.node.sets = append(last.node.sets, p.node.sets...)
		default:
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// techniqueStep returns the agent's step for a technique, with its inputs in the text and its
// outputs declared.
func (c *converter) techniqueStep(s *source.Step) *step {
	result := &step{id: s.ID}
	t := c.techniques[s]
	text := humanize(s.ID) + "."
	if s.Optional {
		text += " This step is optional."
	}
	switch {
	case calledBy(s) != "":
		return &step{id: s.ID, lines: []line{{text: c.startInstruction(calledBy(s))}}}
	case t != nil:
		result.technique = t.ID
	case s.Technique.Text != "":
		c.reportMissingTechnique(s.Technique)
		text += " Its technique, " + s.Technique.Text + ", is missing: do what you can without it, and tell the person."
	}
	result.lines = []line{{text: text}}
	for _, input := range s.Inputs {
		result.lines = append(result.lines, line{text: "- " + lockstepPath(input.Name) + ": " + c.describeInput(s, input)})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		result.lines = append(result.lines, line{text: "Give its " + name + " as " + s.Outputs[name] + "."})
		result.outputs = append(result.outputs, output{c.variable(c.outputVariable(s, name)), t != nil})
	}
	if t == nil {
		return result
	}
	// workflow-server supplies this input itself, from the name of the activity's file.
	const prefix = "artifact_prefix"
	if c.activity.Prefix != "" && slices.Contains(t.Inputs, prefix) && !slices.ContainsFunc(s.Inputs, func(b source.Binding) bool { return b.Name == prefix }) {
		result.lines = slices.Insert(result.lines, 1, line{text: "- " + prefix + ": " + c.activity.Prefix})
	}
	for _, declared := range t.Outputs {
		result.outputs = append(result.outputs, output{c.variable(c.outputVariable(s, declared.Name)), declared.Optional || s.Optional})
	}
	for _, name := range slices.Concat(t.MaySet, t.Delegated) {
		// A link alone does not let this step change the route, if another step declares the
		// variable as its output.
		if v := c.variable(c.outputVariable(s, name)); v.setInProse && (slices.Contains(t.MaySet, name) || !v.affectsRoute || !v.setByAgent) {
			result.outputs = append(result.outputs, output{v, true})
		}
	}
	return result
}

// describeInput returns the text for what a step passes to a technique's input: another variable, a
// link, a template or a literal.
func (c *converter) describeInput(s *source.Step, input source.Binding) string {
	text := source.Text{Place: input.Place, Text: input.Value.Text}
	if input.Value.Kind != yamltree.Scalar {
		return yamlout.Inline(c.value(input.Value, never))
	}
	if v := c.variables[source.Root(lockstepPath(text.Text))]; source.IsPath(text.Text) && v != nil && (v.declared || v.hasSetter()) && !isFileName(text.Text, v) {
		if t := c.techniques[s]; t != nil && slices.ContainsFunc(t.Outputs, func(o techniques.Output) bool { return o.Name == input.Name }) {
			v.shownToAgent = v.shownToAgent || v.Name == input.Name
			return "the variable " + v.Name
		}
		if v.automatic {
			return "{" + lockstepPath(text.Text) + "}"
		}
		v.shownToAgent = true
		return "the value of " + text.Text
	}
	if link, ok := c.markdown.Link(text, c.activity.Folder); ok {
		return link
	}
	return c.markdown.Prose(text)
}

// isFileName reports whether text, such as plan.md, is a file's name instead of a path into the
// variable v.
func isFileName(text string, v *variable) bool {
	return strings.Contains(text, ".") && v.Type != "context" && (v.Type != "" || strings.HasSuffix(text, ".md") || strings.HasSuffix(text, ".json"))
}

// action converts one action to an assignment by the engine or an instruction for the agent. It
// reports false if the action is left out.
func (c *converter) action(s *source.Step, a source.Action) (piece, bool) {
	if a.Verb == "set" && c.variable(a.Target).Name == engine.NotesFolder {
		c.AddLoss(a.Place, "Setting %s was left out: it is the session's notes folder.", a.Target)
		return piece{}, false
	}
	text := strings.TrimSpace(c.markdown.Prose(a.Message) + " " + c.markdown.Prose(a.Description))
	tell := func(text string, outputs ...output) (piece, bool) {
		return piece{step: &step{id: s.ID, lines: []line{{text, true}}, outputs: outputs}}, true
	}
	switch a.Verb {
	case "set":
		v := c.variable(a.Target)
		if a.Value == nil {
			optional := v.Type != "boolean" && v.Type != "number" || strings.Contains(strings.ToLower(text), "leave")
			return tell(strings.TrimSuffix("Set "+a.Target+": "+text, ": "), output{v, optional})
		}
		if v.Name != a.Target || slices.ContainsFunc(c.placeholders(a.Value.Text), func(v *variable) bool { return !v.declared && !v.hasSetter() }) {
			c.AddLoss(a.Place, "The engine cannot set %s to this value, so the agent does.", a.Target)
			return tell(strings.TrimSpace(fmt.Sprintf("Set %s to %s. %s", a.Target, yamlout.Inline(c.value(a.Value, never)), text)), output{v, false})
		}
		return piece{node: &node{id: s.ID, sets: yamlout.Map{{Key: v.Name, Value: c.value(a.Value, always)}}, comment: text}}, true
	case "validate":
		return c.validation(s, a, text), true
	case "message":
		return tell("Tell the person: " + text)
	case "log":
		return tell("Note in your report: " + text)
	}
	c.AddLoss(a.Place, "Lockstep has no action %.60q, so it became an instruction.", a.Verb)
	if a.Value != nil {
		text = strings.TrimSpace(yamlout.Inline(c.value(a.Value, never)) + " " + text)
	}
	return tell(strings.TrimSpace(humanize(a.Verb)+" "+a.Target) + ": " + text)
}

// validation converts a validate action to a step that the agent gets only when the condition
// fails. If the condition reads something that the workflow never sets, the agent is told to check
// it instead.
func (c *converter) validation(s *source.Step, a source.Action, text string) piece {
	const advice = "Put it right before you go on, or ask the person."
	target := c.markdown.Prose(source.Text{Place: a.Place, Text: a.Target})
	condition, ok := source.ParseWhen(a.Target)
	if !ok || slices.ContainsFunc(condition.Tests(), func(test *source.Condition) bool {
		v := c.variable(test.Path)
		return !v.hasSetter() && !v.Required || v.Name == engine.NotesFolder && strings.Contains(test.Path, ".")
	}) {
		c.AddLoss(a.Place, "The engine cannot evaluate %.100q, so the agent is told to make sure of it.", cmp.Or(a.Target, text))
		return piece{step: &step{id: s.ID, lines: []line{{"Make sure of `" + target + "`. If it fails: " + text, true}}}}
	}
	failed := &step{id: s.ID + "-failed", lines: []line{{text: strings.TrimSpace("`" + target + "` does not hold. " + text)}, {text: advice}}}
	for _, name := range c.analyseCondition(a.Place, condition).Reads() {
		if v := c.variable(name); v.setByAgent {
			failed.outputs = append(failed.outputs, output{v, true})
		}
	}
	return piece{when: condition.Negated(), step: failed}
}
