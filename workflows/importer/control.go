package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// addSteps converts the steps of an activity or a loop. If that yields nothing, it adds one step
// with the owner's name.
func (q *sequence) addSteps(steps []*source.Step, owner string) {
	before := len(q.nodes)
	for _, s := range steps {
		// A variable that is declared and never set is a setting, so the agent is not asked for it.
		q.askForValues(nil, slices.DeleteFunc(q.variablesWithoutSetter(s.When), func(v *variable) bool { return v.declared }))
		when := s.When
		if s.ProseCondition.Text != "" {
			q.AddLoss(s.ProseCondition.Place, "The condition %.100q cannot be evaluated, so the agent says whether it holds.", s.ProseCondition.Text)
			when = source.All(when, q.askAgentWhether(s.ID, "Say whether this holds: "+q.markdown.Prose(s.ProseCondition), when))
		}
		switch {
		case s.Checkpoint != nil:
			q.addCheckpoint(s, when)
		case s.Loop != nil:
			q.addLoop(s, when)
		default:
			q.addWork(s, when)
		}
	}
	if len(q.nodes) == before && len(q.pending) == 0 {
		q.addWork(&source.Step{ID: owner}, nil)
	}
}

// askAgentWhether adds a step in which the agent decides something that the engine cannot evaluate.
// It returns the condition that the agent said yes.
func (q *sequence) askAgentWhether(id, text string, when *source.Condition) *source.Condition {
	v := q.newFlag(id + "_applies")
	v.setByAgent = true
	q.addStep(&step{id: "consider-" + id, when: when, lines: []line{{text: text}, {text: "Give the answer as " + v.Name + "."}}, outputs: []output{{variable: v}}})
	return isTrue(v)
}

// variablesWithoutSetter returns the variables that a condition reads and that no step sets, except
// for required inputs.
func (c *converter) variablesWithoutSetter(condition *source.Condition) (unset []*variable) {
	for _, name := range condition.Reads() {
		if v := c.variable(name); !v.hasSetter() && !v.Required {
			unset = append(unset, v)
		}
	}
	return unset
}

// askForValues adds a step that asks the agent for each variable, unless a pending step sets it.
// The source leaves such variables to the agent without saying where.
func (q *sequence) askForValues(when *source.Condition, variables []*variable) {
	for _, v := range variables {
		if !anyStepSets(q.pending, v) {
			v.askedOfAgent = true
			q.addStep(&step{id: "give-" + v.Name, when: when, lines: []line{{text: "Give " + v.Name + ", if you know its present value."}}, outputs: []output{{v, true}}})
		}
	}
}

// addCheckpoint converts a checkpoint. It first asks the agent for the variables that the question
// shows and that nothing sets.
func (q *sequence) addCheckpoint(s *source.Step, when *source.Condition) {
	id, instance, isTemplate := strings.Cut(s.ID, "#")
	if isTemplate {
		q.AddLoss(s.Place, "The checkpoint is %s, without #%s: it asks again on each visit.", id, instance)
	}
	ask := &question{Checkpoint: s.Checkpoint}
	interpolate := func(text string) string {
		q.askForValues(when, slices.DeleteFunc(q.placeholders(text), func(v *variable) bool {
			return v.hasSetter() || v.Required || v.Default != nil && v.Default.Text != ""
		}))
		return q.template(text, always)
	}
	ask.text = interpolate(q.markdown.Prose(s.Checkpoint.Message))
	for _, v := range q.placeholders(s.Checkpoint.Message.Text) {
		v.inQuestion = true
	}
	labels := map[string]string{}
	for _, o := range s.Checkpoint.Options {
		label := cmp.Or(q.markdown.Prose(source.Text{Place: o.Place, Text: o.Label}), humanize(o.ID))
		if description := q.markdown.Prose(o.Description); description != "" {
			label = strings.TrimSuffix(label, ".") + ". " + description
		}
		labels[o.ID] = label
		converted := option{id: o.ID, label: interpolate(label), sets: q.effects(o)}
		if o.To.Text != "" {
			converted.to = q.targetFor(o.To)
		}
		ask.options = append(ask.options, converted)
	}
	if when == nil || !slices.ContainsFunc(ask.options, func(o option) bool { return o.to != nil }) {
		q.add(&node{id: id, when: when, question: ask})
	} else {
		// The YAML form allows no when on a question whose options have a to, so a branch before it
		// skips it.
		gate := &node{id: "if-" + id}
		checkpoint := &node{id: id, question: ask}
		q.add(gate)
		q.add(checkpoint)
		gate.routes = []route{{when: when, to: &target{checkpoint}}, {to: q.addMarker()}}
	}
	q.addAnswerSteps(id, ask, labels, when)
}

// addAnswerSteps adds a step that tells the agent to act on an answer, such as "Cancel", that has
// no effect and is not the normal way to continue. workflow-server leaves those to the agent's
// judgement, but Lockstep would hand out the next step regardless.
func (q *sequence) addAnswerSteps(id string, ask *question, labels map[string]string, when *source.Condition) {
	for i, o := range ask.Options {
		if len(o.Sets)+len(o.Skips) > 0 || o.To.Text != "" || i == 0 && cmp.Or(ask.Default, o.ID) == o.ID {
			continue
		}
		if ask.variable == "" {
			answer := q.newFlag(id + "_answer")
			answer.Type = "string"
			answer.setByEngine = true
			ask.variable = answer.Name
		}
		q.AddLoss(o.Place, "The option %s of %s has no effect, so the agent is only told to follow it. To have the engine stop or go back, give it a to.", o.ID, id)
		chosen := &source.Condition{Operator: "==", Path: ask.variable, Value: source.Literal(&yamltree.Node{Kind: yamltree.Scalar, Text: o.ID})}
		q.addStep(&step{id: "heed-" + o.ID, when: source.All(when, chosen), lines: []line{
			{text: "The person answered: " + labels[o.ID]},
			{text: "Act on that first. Leave undone any later step that goes against it, and report so; if the work cannot go on, call end_session."},
		}})
	}
}

// effects returns the variables that an option sets, including those that skip activities.
func (c *converter) effects(o source.Option) (effects yamlout.Map) {
	for _, set := range o.Sets {
		if v := c.variable(set.Name); v.Name != set.Name || !source.IsPath(set.Name) {
			c.AddLoss(set.Place, "An option cannot set %.60q, so that was left out.", set.Name)
		} else {
			effects = append(effects, yamlout.Entry{Key: v.Name, Value: c.value(set.Value, always)})
		}
	}
	for _, skipped := range o.Skips {
		if v := c.skips[skipped.Text]; v == nil {
			c.AddLoss(skipped.Place, "There is no activity %.60q to skip.", skipped.Text)
		} else if !slices.ContainsFunc(effects, func(e yamlout.Entry) bool { return e.Key == v.Name }) {
			effects = effects.With(v.Name, yamlout.Raw("true"))
		}
	}
	return effects
}

// addLoop converts a loop to a group. If nothing sets the list that it iterates over, it first asks
// the agent for it.
func (q *sequence) addLoop(s *source.Step, when *source.Condition) {
	loop := *s.Loop
	n := &node{id: s.ID, name: loop.Name, when: when, loop: &loop}
	if loop.Over != "" {
		if !source.IsPath(loop.Over) {
			q.AddLoss(s.Place, "The list %.100q cannot be evaluated, so the agent gives it.", loop.Over)
			v := q.newFlag(s.ID + "_items")
			v.Type = "list"
			v.Description = loop.Over
			loop.Over = v.Name
		}
		if v := q.variable(loop.Over); !v.setByAgent && !v.setByEngine && !v.automatic && !v.Required {
			v.askedOfAgent = true
			q.addStep(&step{id: "give-" + v.Name, when: when, outputs: []output{{v, v.Default != nil && len(v.Default.Items) > 0}},
				lines: []line{{text: "Give " + v.Name + ". The next steps are repeated for each item of " + loop.Over + "."}}})
		}
		n.when = source.All(when, &source.Condition{Operator: "!=", Path: loop.Over, Value: "null"})
		n.comment = q.variable(loop.Item).Description
		if n.comment != "" {
			n.comment = loop.Item + ": " + n.comment
		}
	}
	q.addGroup(n, func(body *sequence) {
		body.addSteps(loop.Steps, s.ID)
		body.askForValues(nil, q.variablesWithoutSetter(source.All(loop.While, loop.Break)))
	})
}
