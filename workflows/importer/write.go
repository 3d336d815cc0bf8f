package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// readingRule explains the two notations that techniques use.
const readingRule = "{name} in a step or a technique is a variable: one of the inputs, or something that you produced. " +
	"Follow a link to resource:ID with get_resource, and one to technique:ID with get_technique."

// write returns the YAML file for the converted nodes.
func (c *converter) write(nodes []*node) string {
	w := c.workflow
	header := "Imported from " + w.File + " of m2ux/workflow-server."
	if w.Author != "" {
		header += "\nAuthor: " + w.Author
	}
	var tags []string
	for _, tag := range w.Tags {
		tags = append(tags, tag.Text)
	}
	if tags != nil {
		header += "\nTags: " + strings.Join(tags, ", ")
	}
	var inputs yamlout.Map
	for _, v := range c.order {
		if v.isInput() {
			inputs = append(inputs, yamlout.Entry{Key: v.Name, Value: c.input(v)})
		}
	}
	document := yamlout.Map{{Key: "lockstep", Value: number(yamlform.Format), Comment: header}}.
		With("id", toID(w.ID)).
		With("version", w.Version).
		With("title", w.Title).
		With("description", c.markdown.Prose(w.Description)).
		With("rules", list(append(c.rules(w.Rules, w.Techniques, w.Folder), readingRule))).
		With("inputs", inputs).
		With("activities", c.activities(nodes))
	return yamlout.Document(document)
}

func number(n int) yamlout.Raw { return yamlout.Raw(strconv.Itoa(n)) }

func list(texts []string) (items yamlout.List) {
	for _, text := range texts {
		items = append(items, text)
	}
	return items
}

// input returns the declaration of an input.
func (c *converter) input(v *variable) yamlout.Map {
	m := yamlout.Map{}.With("type", v.Type)
	if v.Required && !v.setByAgent {
		m = m.With("required", yamlout.Raw("true"))
	}
	if v.Default != nil {
		m = append(m, yamlout.Entry{Key: "default", Value: c.value(v.Default, never)})
	}
	return m.With("description", v.Description)
}

// defaults returns an activity that gives the variables that are not inputs their initial values,
// or nil if there are none.
func (c *converter) defaults() []*node {
	n := &node{id: "defaults", comment: "The workflow's own variables, which a session cannot be started with."}
	for _, v := range c.order {
		switch {
		case !v.declared || v.automatic || v.isInput():
		case v.Default != nil:
			n.sets = append(n.sets, yamlout.Entry{Key: v.Name, Value: c.value(v.Default, never), Comment: v.Description})
		case !v.setByAgent && !v.setInProse:
			n.sets = append(n.sets, yamlout.Entry{Key: v.Name, Value: yamlout.Raw("null"), Comment: v.Description})
		}
	}
	if n.sets == nil {
		return nil
	}
	return []*node{n}
}

// activities returns the YAML for a list of nodes.
func (c *converter) activities(nodes []*node) (items yamlout.Spaced) {
	for _, n := range nodes {
		m := yamlout.Map{}.With("id", n.id).With("name", n.name).With("when", c.condition(n.when))
		switch {
		case n.steps != nil:
			m = m.With("do", n.instructions).With("rules", list(n.rules)).With("steps", c.steps(n.steps)).With("outputs", outputs(n.steps))
		case n.question != nil:
			m = append(m, checkpointKeys(n.question)...)
		default:
			m = append(m, c.loopKeys(n.loop)...).With("set", n.sets).With("call", n.call).With("with", n.with).With("fail", n.fail).With("activities", c.activities(n.members))
		}
		items = append(items, yamlout.Item{Value: m.With("on_error", c.next(n.catches)).With("next", c.next(n.routes)), Comment: n.comment})
	}
	return items
}

// steps returns the YAML for an activity's steps, with unique ids.
func (c *converter) steps(steps []*step) (items yamlout.List) {
	taken := map[string]bool{}
	for _, s := range steps {
		id := uniqueName(s.id, "-", func(id string) bool { return taken[id] })
		taken[id] = true
		var lines []string
		for _, l := range s.lines {
			lines = append(lines, l.text)
		}
		items = append(items, yamlout.Map{}.With("id", id).With("when", c.condition(s.when)).With("do", strings.Join(lines, "\n")).With("technique", s.technique))
	}
	return items
}

// outputs declares every variable that the steps may set. One is required if it is needed, and a
// step that always runs declares it.
func outputs(steps []*step) (m yamlout.Map) {
	var variables []*variable
	required := map[*variable]bool{}
	for _, s := range steps {
		for _, o := range s.outputs {
			if !slices.Contains(variables, o.variable) && !o.automatic {
				variables = append(variables, o.variable)
			}
			required[o.variable] = required[o.variable] || s.when == nil && !o.optional && o.isNeeded()
		}
	}
	for _, v := range variables {
		declaration := yamlout.Map{}.With("type", v.Type)
		if !required[v] {
			declaration = declaration.With("required", yamlout.Raw("false"))
		}
		if v.Description == "" && required[v] && v.inQuestion {
			declaration = declaration.With("description", "Shown to the person in a question.")
		} else if !v.isInput() && v.Default == nil || v.askedOfAgent {
			declaration = declaration.With("description", v.Description)
		}
		if len(declaration) == 1 && v.Type != "" {
			m = m.With(v.Name, v.Type)
		} else {
			m = append(m, yamlout.Entry{Key: v.Name, Value: declaration})
		}
	}
	return m
}

// checkpointKeys returns the keys of an activity that asks a question.
func checkpointKeys(q *question) yamlout.Map {
	var options yamlout.Map
	for _, o := range q.options {
		details := yamlout.Map{}.With("label", o.label).With("set", o.sets)
		if o.to != nil {
			details = details.With("to", o.to.reference())
		}
		if len(details) == 1 {
			options = options.With(o.id, o.label)
		} else {
			options = options.With(o.id, details)
		}
	}
	m := yamlout.Map{}.With("ask", q.text).With("variable", q.variable).With("options", options).With("default", q.Default)
	if q.AutoAdvanceMs > 0 {
		m = m.With("auto_advance", (time.Duration(q.AutoAdvanceMs) * time.Millisecond).String())
	}
	return m
}

// loopKeys returns the key repeat or for_each of a loop's group, or nil if there is no loop.
func (c *converter) loopKeys(loop *source.Loop) (m yamlout.Map) {
	if loop == nil {
		return nil
	}
	if loop.Over == "" {
		m = m.With("while", c.condition(source.All(loop.While, loop.Break.Negated())))
		if loop.Max > 0 {
			m = m.With("max", number(loop.Max))
		}
		if loop.AtLeastOnce {
			m = m.With("at_least_once", yamlout.Raw("true"))
		}
		return yamlout.Map{}.With("repeat", m)
	}
	until := c.condition(loop.Break)
	if loop.Max > 0 {
		until = strings.TrimPrefix(until+" || loopCounter >= "+strconv.Itoa(loop.Max), " || ")
	}
	if until == "" {
		return m.With("for_each", loop.Item+" in "+pathAsFEEL(loop.Over))
	}
	return m.With("for_each", yamlout.Map{}.With("item", loop.Item).With("in", pathAsFEEL(loop.Over)).With("until", until))
}

// next returns the value of next or on_error: one target, or a list of routes.
func (c *converter) next(routes []route) any {
	if len(routes) == 1 && routes[0].when == nil && routes[0].code == "" {
		return routes[0].to.reference()
	}
	var items yamlout.List
	for _, w := range routes {
		items = append(items, yamlout.Map{}.With("code", w.code).With("if", c.condition(w.when)).With("to", w.to.reference()))
	}
	return items
}

// reference returns the id that a route to the target names.
func (t *target) reference() string {
	if t == nil || t.node == nil {
		return "end"
	}
	return t.id
}
