package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// addSteps converts the steps of an activity or a loop. Where that leaves none, the agent is given the owner's name.
func (q *sequence) addSteps(steps []*source.Step, owner string) {
	before := len(q.nodes)
	for _, s := range steps {
		// One that is declared and never set is a setting, which the agent has no say in.
		q.askFor(nil, slices.DeleteFunc(q.unsetIn(s.When), func(v *variable) bool { return v.declared }))
		when := s.When
		if s.Prose.Text != "" {
			q.Lose(s.Prose.Place, "The condition %.100q cannot be evaluated, so the agent says whether it holds.", s.Prose.Text)
			when = source.All(when, q.judge(s.ID, "Say whether this holds: "+q.texts.Prose(s.Prose), when))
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
	if len(q.nodes) == before && len(q.open) == 0 {
		q.addWork(&source.Step{ID: owner}, nil)
	}
}

// judge has the agent decide what the engine cannot, and returns the condition that it said yes.
func (q *sequence) judge(id, text string, when *source.Condition) *source.Condition {
	v := q.flag(id + "_applies")
	v.byAgent = true
	q.addStep(&step{id: "consider-" + id, when: when, lines: []line{{text: text}, {text: "Give the answer as " + v.Name + "."}}, outputs: []output{{variable: v}}})
	return isSet(v)
}

// unsetIn lists what a condition reads that no step sets.
func (c *converter) unsetIn(condition *source.Condition) (unset []*variable) {
	for _, name := range condition.Reads() {
		if v := c.variable(name); !v.hasSetter() && !v.Required {
			unset = append(unset, v)
		}
	}
	return unset
}

// askFor adds a step for variables that the source leaves to the agent without saying where.
func (q *sequence) askFor(when *source.Condition, variables []*variable) {
	for _, v := range variables {
		if !sets(q.open, v) {
			v.asked = true
			q.addStep(&step{id: "give-" + v.Name, when: when, lines: []line{{text: "Give " + v.Name + ", if you know its present value."}}, outputs: []output{{v, true}}})
		}
	}
}

func (q *sequence) addCheckpoint(s *source.Step, when *source.Condition) {
	id, instance, isTemplate := strings.Cut(s.ID, "#")
	if isTemplate {
		q.Lose(s.Place, "The checkpoint is %s, without #%s: it asks again on each visit.", id, instance)
	}
	ask := &question{Checkpoint: s.Checkpoint}
	shown := func(text string) string {
		q.askFor(when, slices.DeleteFunc(q.placeholders(text), func(v *variable) bool {
			return v.hasSetter() || v.Required || v.Default != nil && v.Default.Text != ""
		}))
		return q.template(text, always)
	}
	ask.text = shown(q.texts.Prose(s.Checkpoint.Message))
	for _, v := range q.placeholders(s.Checkpoint.Message.Text) {
		v.quoted = true
	}
	labels := map[string]string{}
	for _, o := range s.Checkpoint.Options {
		label := cmp.Or(q.texts.Prose(source.Text{Place: o.Place, Text: o.Label}), words(o.ID))
		if description := q.texts.Prose(o.Description); description != "" {
			label = strings.TrimSuffix(label, ".") + ". " + description
		}
		labels[o.ID] = label
		converted := option{id: o.ID, label: shown(label), sets: q.effects(o)}
		if o.To.Text != "" {
			converted.to = q.towards(o.To)
		}
		ask.options = append(ask.options, converted)
	}
	if when == nil || !slices.ContainsFunc(ask.options, func(o option) bool { return o.to != nil }) {
		q.add(&node{id: id, when: when, question: ask})
	} else {
		// A question whose options lead somewhere can have no when.
		gate := &node{id: "if-" + id}
		asking := &node{id: id, question: ask}
		q.add(gate)
		q.add(asking)
		gate.ways = []way{{when: when, to: &target{asking}}, {to: q.mark()}}
	}
	q.addHeeding(id, ask, labels, when)
}

// addHeeding gives the agent a step for each answer, such as "Cancel", that has no effect and is not the plain
// way on. That server leaves those to the agent's good sense; here the next step would be given out regardless.
func (q *sequence) addHeeding(id string, ask *question, labels map[string]string, asked *source.Condition) {
	for i, o := range ask.Options {
		if len(o.Sets)+len(o.Skips) > 0 || o.To.Text != "" || i == 0 && cmp.Or(ask.Default, o.ID) == o.ID {
			continue
		}
		if ask.variable == "" {
			answer := q.flag(id + "_answer")
			answer.Type = "string"
			answer.byEngine = true
			ask.variable = answer.Name
		}
		q.Lose(o.Place, "The option %s of %s has no effect, so the agent is only told to heed it. To have the engine stop or go back, give it a to.", o.ID, id)
		chosen := &source.Condition{Operator: "==", Path: ask.variable, Value: source.Literal(&yamltree.Node{Kind: yamltree.Scalar, Text: o.ID})}
		q.addStep(&step{id: "heed-" + o.ID, when: source.All(asked, chosen), lines: []line{
			{text: "The person answered: " + labels[o.ID]},
			{text: "Act on that first. Leave undone any later step that goes against it, and report so; if the work cannot go on, call end_session."},
		}})
	}
}

func (c *converter) effects(o source.Option) (effects yamlout.Map) {
	for _, set := range o.Sets {
		if v := c.variable(set.Name); v.Name != set.Name || !source.IsPath(set.Name) {
			c.Lose(set.Place, "An option cannot set %.60q, so that was left out.", set.Name)
		} else {
			effects = append(effects, yamlout.Entry{Key: v.Name, Value: c.value(set.Value, always)})
		}
	}
	for _, skipped := range o.Skips {
		if v := c.skips[skipped.Text]; v == nil {
			c.Lose(skipped.Place, "There is no activity %.60q to skip.", skipped.Text)
		} else if !slices.ContainsFunc(effects, func(e yamlout.Entry) bool { return e.Key == v.Name }) {
			effects = effects.With(v.Name, yamlout.Raw("true"))
		}
	}
	return effects
}

func (q *sequence) addLoop(s *source.Step, when *source.Condition) {
	loop := *s.Loop
	n := &node{id: s.ID, name: loop.Name, when: when, loop: &loop}
	if loop.Over != "" {
		if !source.IsPath(loop.Over) {
			q.Lose(s.Place, "The list %.100q cannot be evaluated, so the agent gives it.", loop.Over)
			v := q.flag(s.ID + "_items")
			v.Type = "list"
			v.Description = loop.Over
			loop.Over = v.Name
		}
		if v := q.variable(loop.Over); !v.byAgent && !v.byEngine && !v.automatic && !v.Required {
			v.asked = true
			q.addStep(&step{id: "give-" + v.Name, when: when, outputs: []output{{v, v.Default != nil && len(v.Default.Items) > 0}},
				lines: []line{{text: "Give " + v.Name + ". The next steps are repeated for each item of " + loop.Over + "."}}})
		}
		n.when, n.comment = source.All(when, &source.Condition{Operator: "!=", Path: loop.Over, Value: "null"}), q.variable(loop.Item).Description
		if n.comment != "" {
			n.comment = loop.Item + ": " + n.comment
		}
	}
	q.group(n, func(body *sequence) {
		body.addSteps(loop.Steps, s.ID)
		body.askFor(nil, q.unsetIn(source.All(loop.While, loop.Break)))
	})
}
