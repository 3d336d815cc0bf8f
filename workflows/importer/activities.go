package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/techniques"
)

// converter holds the state of one workflow's conversion.
type converter struct {
	*job
	workflow   *source.Workflow
	variables  map[string]*variable
	order      []*variable
	techniques map[*source.Step]*techniques.Technique
	entries    map[string]*target   // where each activity of the source starts
	skips      map[string]*variable // for each activity that an option can skip, the variable that says so

	activity *source.Activity // the one being converted
	called   map[string]bool  // the workflows that its steps call
}

// convert returns a workflow in the YAML form.
func convert(j *job, w *source.Workflow, isCalled bool) string {
	c := &converter{job: j, workflow: w, variables: map[string]*variable{}, techniques: map[*source.Step]*techniques.Technique{},
		entries: map[string]*target{}, skips: map[string]*variable{}}
	for _, a := range w.Activities {
		c.entries[a.ID] = &target{}
	}
	c.analyseVariables()
	stages := make([][]*node, len(w.Activities))
	for i, a := range w.Activities {
		stages[i] = c.convertActivity(a)
		c.entries[a.ID].node = stages[i][0]
	}
	for _, v := range c.order {
		v.shownToAgent = v.shownToAgent || isCalled // a caller may pass any of them
	}
	c.reportUnsetVariables()
	nodes := append(c.defaults(), slices.Concat(stages...)...)
	c.assignIDs(stages, nodes)
	return c.write(nodes)
}

// convertActivity converts one activity of the source. It becomes several wherever the engine has
// to act between its steps.
func (c *converter) convertActivity(a *source.Activity) []*node {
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
		q.askForValues(nil, c.variablesWithoutSetter(transition.When))
	}
	if skipping != nil {
		skipping.routes = []route{{when: isTrue(c.skips[a.ID]), to: q.addMarker()}}
	}
	nodes := q.finish(c.transitionRoutes(a))
	c.describe(a, nodes)
	return nodes
}

// entry returns the target at which an activity of the source starts. For an unknown activity, it
// reports a loss and returns the end.
func (c *converter) entry(activity source.Text) *target {
	if c.entries[activity.Text] == nil && activity.Text != source.Terminal {
		c.AddLoss(activity.Place, "There is no activity %.60q, so this route ends the workflow.", activity.Text)
	}
	return cmp.Or(c.entries[activity.Text], &target{})
}

// transitionRoutes returns the routes for an activity's transitions: those with a condition, in
// order, and then the one to take when none holds.
func (c *converter) transitionRoutes(a *source.Activity) (routes []route) {
	fallback := slices.IndexFunc(a.Transitions, func(t source.Transition) bool { return t.Default })
	if fallback < 0 {
		fallback = slices.IndexFunc(a.Transitions, func(t source.Transition) bool { return t.When == nil })
	}
	var otherwise route
	for i, t := range a.Transitions {
		to := c.entry(source.Text{Place: t.Place, Text: t.To})
		if t.When != nil {
			routes = append(routes, route{when: t.When, to: to})
		}
		switch {
		case i == fallback && t.When != nil:
			c.AddLoss(t.Place, "The transition to %s is the default, so it is also taken when its condition is false and no other holds.", t.To)
			fallthrough
		case i == fallback:
			otherwise.to = to
		case t.When == nil && t.To != a.Transitions[fallback].To:
			c.AddLoss(t.Place, "The transition to %s has no condition, and was left out: the one to %s is taken. Give one of them a condition.", t.To, a.Transitions[fallback].To)
		}
	}
	return append(routes, otherwise)
}

// describe copies an activity's name, rules, description and outcomes to the nodes that it became.
func (c *converter) describe(a *source.Activity, nodes []*node) {
	var parts []*node
	walk(nodes, func(n *node) {
		if n.steps != nil {
			parts = append(parts, n)
		}
	})
	name := cmp.Or(a.Name, humanize(a.ID))
	rules := c.rules(a.Rules, a.Techniques, a.Folder)
	aim := c.markdown.Prose(a.Description)
	for i, part := range parts {
		part.name = name
		part.rules = rules
		if i > 0 {
			part.name += ": " + strings.ToLower(humanize(part.id))
		}
	}
	if len(a.Outcomes) > 0 {
		aim += "\nBy the end of " + name + ":"
	}
	for _, outcome := range a.Outcomes {
		aim += "\n- " + c.markdown.Prose(outcome)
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
		c.AddLoss(a.Place, "The agent has no step in %s, so it is not given that activity's rules and techniques.", a.ID)
	}
	nodes[0].comment = strings.Join([]string{heading, aim, nodes[0].comment}, "\n")
}

// bindingTechnique tells workflow-server's agent how to pass variables. In Lockstep the engine does
// that.
const bindingTechnique = "variable-binding"

// rules returns the written rules of a workflow or an activity, and one more for each technique
// that applies throughout it.
func (c *converter) rules(written, techniqueRefs []source.Text, folder string) (rules []string) {
	for _, rule := range written {
		rules = append(rules, c.markdown.Prose(rule))
	}
	for _, ref := range techniqueRefs {
		if ref.Text == bindingTechnique {
			c.AddLoss(ref.Place, "The technique %s was left out: Lockstep passes the variables itself.", ref.Text)
		} else if link, found := c.markdown.TechniqueLink(ref, folder); found {
			rules = append(rules, "Where it applies, follow "+link+".")
		} else {
			c.reportMissingTechnique(ref)
		}
	}
	return rules
}

func (c *converter) reportMissingTechnique(ref source.Text) {
	c.AddLoss(ref.Place, "The technique %s was not found. If it is another workflow's, put that one's folder beside this one, and import again.", ref.Text)
}

// assignIDs gives every node a unique id. An activity's first node and each checkpoint keep the
// source's id if it is free, and other nodes get the activity's id as a prefix.
func (c *converter) assignIDs(stages [][]*node, all []*node) {
	taken := map[string]bool{toID(c.workflow.ID): true}
	named := map[*node]bool{}
	claim := func(n *node, id string) {
		if !named[n] {
			n.id = uniqueName(toID(id), "-", func(id string) bool { return taken[id] })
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
		if n.question != nil && !taken[toID(n.id)] {
			claim(n, n.id)
		}
	})
	each(func(activity string, n *node, _ bool) { claim(n, activity+"-"+n.id) })
	claim(all[0], all[0].id)
}
