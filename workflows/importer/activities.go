package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/texts"
)

// converter holds the conversion of one workflow.
type converter struct {
	*job
	workflow   *source.Workflow
	variables  map[string]*variable
	order      []*variable
	techniques map[*source.Step]*texts.Technique
	entries    map[string]*target   // where each activity of the source starts
	skips      map[string]*variable // what tells that an option skipped it

	activity *source.Activity // the one being converted
	called   map[string]bool  // the workflows that its steps call
}

// convert returns a workflow in the YAML form.
func convert(j *job, w *source.Workflow, isCalled bool) string {
	c := &converter{job: j, workflow: w, variables: map[string]*variable{}, techniques: map[*source.Step]*texts.Technique{},
		entries: map[string]*target{}, skips: map[string]*variable{}}
	for _, a := range w.Activities {
		c.entries[a.ID] = &target{}
	}
	c.survey()
	stages := make([][]*node, len(w.Activities))
	for i, a := range w.Activities {
		stages[i] = c.stage(a)
		c.entries[a.ID].node = stages[i][0]
	}
	for _, v := range c.order {
		v.shown = v.shown || isCalled // a caller may pass any of them
	}
	c.listUnset()
	nodes := append(c.defaults(), slices.Concat(stages...)...)
	c.identify(stages, nodes)
	return c.write(nodes)
}

// stage converts an activity of the source, which becomes as many as the engine has to act between.
func (c *converter) stage(a *source.Activity) []*node {
	c.activity = a
	c.called = map[string]bool{}
	q := &sequence{converter: c}
	var skipping *node
	if c.skips[a.ID] != nil {
		skipping = &node{id: a.ID}
		q.add(skipping)
	}
	q.addSteps(a.Steps, a.ID)
	q.addTriggers()
	for _, transition := range a.Transitions {
		q.askFor(nil, c.unsetIn(transition.When))
	}
	if skipping != nil {
		skipping.ways = []way{{when: isSet(c.skips[a.ID]), to: q.mark()}}
	}
	nodes := q.finish(c.ways(a))
	c.describe(a, nodes)
	return nodes
}

func (c *converter) entry(activity source.Text) *target {
	if c.entries[activity.Text] == nil && activity.Text != source.Terminal {
		c.Lose(activity.Place, "There is no activity %.60q, so this way ends the workflow.", activity.Text)
	}
	return cmp.Or(c.entries[activity.Text], &target{})
}

// ways are the transitions with a condition, in order, and then the one to take when none holds.
func (c *converter) ways(a *source.Activity) (ways []way) {
	fallback := slices.IndexFunc(a.Transitions, func(t source.Transition) bool { return t.Default })
	if fallback < 0 {
		fallback = slices.IndexFunc(a.Transitions, func(t source.Transition) bool { return t.When == nil })
	}
	var otherwise way
	for i, t := range a.Transitions {
		to := c.entry(source.Text{Place: t.Place, Text: t.To})
		if t.When != nil {
			ways = append(ways, way{when: t.When, to: to})
		}
		switch {
		case i == fallback && t.When != nil:
			c.Lose(t.Place, "The transition to %s is the default, so it is also taken when its condition is false and no other holds.", t.To)
			fallthrough
		case i == fallback:
			otherwise.to = to
		case t.When == nil && t.To != a.Transitions[fallback].To:
			c.Lose(t.Place, "The transition to %s has no condition, and was left out: the one to %s is taken. Give one of them a condition.", t.To, a.Transitions[fallback].To)
		}
	}
	return append(ways, otherwise)
}

// describe gives the parts of an activity its name, its rules and what it is for.
func (c *converter) describe(a *source.Activity, nodes []*node) {
	var parts []*node
	walk(nodes, func(n *node) {
		if n.steps != nil {
			parts = append(parts, n)
		}
	})
	name := cmp.Or(a.Name, words(a.ID))
	rules := c.rules(a.Rules, a.Techniques, a.Folder)
	aim := c.texts.Prose(a.Description)
	for i, part := range parts {
		part.name, part.rules = name, rules
		if i > 0 {
			part.name += ": " + strings.ToLower(words(part.id))
		}
	}
	if len(a.Outcomes) > 0 {
		aim += "\nBy the end of " + name + ":"
	}
	for _, outcome := range a.Outcomes {
		aim += "\n- " + c.texts.Prose(outcome)
	}
	if len(parts) > 1 && aim != "" {
		aim += "\nIt has several parts. For now, do only the steps below."
	}
	heading := fmt.Sprintf("---- %s, from %s", name, a.File)
	if a.Version != "" {
		heading += ", version " + a.Version
	}
	if a.Optional {
		heading += ", not required"
	}
	aim = strings.TrimSpace(aim)
	if len(parts) > 0 {
		parts[max(slices.IndexFunc(parts, func(n *node) bool { return n.when == nil }), 0)].instructions = c.template(aim, never)
		aim = ""
	} else if len(rules) > 0 {
		c.Lose(a.Place, "The agent has no step in %s, so it is not given that activity's rules and techniques.", a.ID)
	}
	nodes[0].comment = strings.Join([]string{heading, aim, nodes[0].comment}, "\n")
}

// bindingTechnique tells that server's agent how to pass variables, which the engine does here.
const bindingTechnique = "variable-binding"

// rules are those of a workflow or an activity, with one for the techniques that hold throughout it.
func (c *converter) rules(written, techniques []source.Text, folder string) (rules []string) {
	for _, rule := range written {
		rules = append(rules, c.texts.Prose(rule))
	}
	for _, ref := range techniques {
		if ref.Text == bindingTechnique {
			c.Lose(ref.Place, "The technique %s was left out: Lockstep passes the variables itself.", ref.Text)
		} else if link, found := c.texts.Guide(ref, folder); found {
			rules = append(rules, "Where it applies, follow "+link+".")
		} else {
			c.loseTechnique(ref)
		}
	}
	return rules
}

func (c *converter) loseTechnique(ref source.Text) {
	c.Lose(ref.Place, "The technique %s was not found. If it is another workflow's, put that one's folder beside this one, and import again.", ref.Text)
}

// identify settles the ids. An activity's first part and each checkpoint keep the source's, as far as these are distinct.
func (c *converter) identify(stages [][]*node, all []*node) {
	taken := map[string]bool{idOf(c.workflow.ID): true}
	named := map[*node]bool{}
	claim := func(n *node, id string) {
		if !named[n] {
			n.id = unused(idOf(id), "-", func(id string) bool { return taken[id] })
			taken[n.id] = true
			named[n] = true
		}
	}
	each := func(visit func(activity string, n *node, first bool)) {
		for i, nodes := range stages {
			walk(nodes, func(n *node) { visit(c.workflow.Activities[i].ID, n, n == nodes[0]) })
		}
	}
	each(func(activity string, n *node, first bool) {
		if first && n.question == nil {
			claim(n, activity)
		}
	})
	each(func(_ string, n *node, _ bool) {
		if n.question != nil && !taken[idOf(n.id)] {
			claim(n, n.id)
		}
	})
	each(func(activity string, n *node, _ bool) { claim(n, activity+"-"+n.id) })
	claim(all[0], all[0].id)
}
