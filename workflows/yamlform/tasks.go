package yamlform

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/engine"
)

// task writes an activity for the agent.
func (c *compiler) task(a *activity) *etree.Element {
	task := c.element(a, "task")
	if a.Get("steps") == nil {
		c.need(a.Node, "do", "say what the agent is to do")
	}
	c.describe(task, a.Get("do"), c.template)
	c.rules(task, a.Get("rules"))
	for i, step := range list(a.Get("steps")) {
		c.step(task, step, i+1)
	}
	c.declarations(task, a.Get("outputs"), outputForm)
	for _, check := range list(a.Get("checks")) {
		c.check(task, check)
	}
	c.prove(task, a)
	c.scope(task, a.Get("scope"))
	for _, resource := range list(a.Get("resources")) {
		c.extend(task, "ls:resource", resource.Position, "id", c.text(resource))
	}
	return task
}

func (c *compiler) rules(owner *etree.Element, n *yamltree.Node) {
	for _, rule := range list(n) {
		c.extend(owner, "ls:rule", rule.Position).SetText(c.text(rule))
	}
}

// step writes a step. One without an id has its number.
func (c *compiler) step(task *etree.Element, n *yamltree.Node, number int) {
	step := c.extend(task, "ls:step", n.Position, "id", strconv.Itoa(number))
	if n.Kind == yamltree.Scalar {
		step.SetText(c.template(n))
	} else if c.fields(n, stepForm) {
		c.attr(step, "id", n.Get("id"), c.text)
		c.attr(step, "technique", n.Get("technique"), c.text)
		c.attr(step, "when", n.Get("when"), c.expression)
		if text := c.need(n, "do", "say what the step is"); text != nil {
			step.SetText(c.template(text))
			c.origins[step].at = text.Position
		}
	}
}

// declarations writes inputs or outputs. Each is a mapping, or only its type.
func (c *compiler) declarations(owner *etree.Element, n *yamltree.Node, f form) {
	for _, e := range c.named(n) {
		variable := c.extend(owner, "ls:"+f.name, e.Key.Position, "name", c.text(e.Key))
		if e.Value.Kind == yamltree.Scalar {
			c.attr(variable, "type", e.Value, c.variableType)
		} else if e.Value.Kind != yamltree.Null && c.fields(e.Value, f) {
			c.attr(variable, "type", e.Value.Get("type"), c.variableType)
			c.attr(variable, "values", e.Value.Get("values"), c.choices)
			c.attr(variable, "required", e.Value.Get("required"), c.flag)
			c.attr(variable, "default", e.Value.Get("default"), func(n *yamltree.Node) string { return c.value(n, variable.SelectAttrValue("type", "")) })
			if text := c.text(e.Value.Get("description")); text != "" {
				variable.SetText(text)
			}
		}
	}
}

func (c *compiler) variableType(n *yamltree.Node) string {
	if ours := typeHabits[strings.ToLower(n.Text)]; ours != "" {
		c.malformed(n.Position, "There is no type %s here. Write %s.", n.Text, ours)
		return ""
	}
	return c.oneOf(n, "string", "number", "boolean", "list", "context")
}

func (c *compiler) choices(n *yamltree.Node) string {
	var values []string
	for _, item := range list(n) {
		value := c.text(item)
		if n.Kind == yamltree.List && strings.Contains(value, ",") {
			c.malformed(item.Position, "One of the values cannot hold a comma. Reword it.")
		}
		values = append(values, value)
	}
	return strings.Join(values, ",")
}

func (c *compiler) check(task *etree.Element, n *yamltree.Node) {
	check := c.extend(task, "ls:check", n.Position)
	if n.Kind == yamltree.Scalar {
		c.attr(check, "name", n, c.text)
	} else if c.fields(n, checkForm) {
		c.attr(check, "name", c.need(n, "name", "it names a command in the workspace's config"), c.text)
		c.attr(check, "expect", n.Get("expect"), func(n *yamltree.Node) string { return c.oneOf(n, "pass", "fail") })
		c.attr(check, "match", n.Get("match"), c.exact)
		c.attr(check, "result", n.Get("result"), c.text)
		c.attr(check, "optional", n.Get("optional"), c.flag)
	}
}

func (c *compiler) prove(task *etree.Element, a *activity) {
	claim := a.Get("prove")
	switch {
	case claim != nil:
		c.extend(task, "ls:prove", claim.Position, "kind", c.oneOf(claim, engine.ClaimNames()...))
	case a.Has("prove"):
		c.malformed(a.Position, "prove has no value. Write fix, feature, refactor or change.")
	}
}

func (c *compiler) scope(task *etree.Element, n *yamltree.Node) {
	switch {
	case n == nil:
	case n.Kind == yamltree.Scalar && n.Text == "read-only":
		c.extend(task, "ls:scope", n.Position).CreateAttr("allow", "")
	case n.Kind != yamltree.Mapping:
		c.malformed(n.Position, "A scope is read-only, or a mapping with allow, deny or both.")
	case c.fields(n, scopeForm):
		if n.Has("allow") && n.Get("allow") == nil {
			c.malformed(n.Position, "allow has no value. List the globs, or write [] to allow no change.")
		}
		scope := c.extend(task, "ls:scope", n.Position)
		c.attr(scope, "allow", n.Get("allow"), c.globs)
		c.attr(scope, "deny", n.Get("deny"), c.globs)
	}
}

func (c *compiler) globs(n *yamltree.Node) string {
	var globs []string
	for _, item := range list(n) {
		glob := c.text(item)
		if strings.ContainsFunc(glob, unicode.IsSpace) {
			c.malformed(item.Position, "A glob cannot hold a space. List several globs as [a, b], and write ? for a space in a name.")
		}
		globs = append(globs, glob)
	}
	return strings.Join(globs, " ")
}

// checkpoint writes a question for a person, and returns the ways that its options name.
func (c *compiler) checkpoint(a *activity) (*etree.Element, []way) {
	task := c.element(a, "userTask")
	c.describe(task, c.need(a.Node, "ask", "write the question"), c.template)
	checkpoint := c.extend(task, "ls:checkpoint", a.Position)
	for _, key := range [...]string{"variable", "comment", "approver", "default"} {
		c.attr(checkpoint, key, a.Get(key), c.text)
	}
	c.attr(checkpoint, "when", a.Get("when"), c.expression)
	c.attr(checkpoint, "assurance", a.Get("assurance"), func(n *yamltree.Node) string { return c.oneOf(n, "relayed", "elicited", "identified") })
	c.attr(checkpoint, "autoAdvanceMs", a.Get("auto_advance"), func(n *yamltree.Node) string { return strconv.FormatInt(c.duration(n).Milliseconds(), 10) })
	var ways []way
	var others []string // the options that name none
	options := c.named(a.Get("options"))
	for _, e := range options {
		id := c.text(e.Key)
		option := c.add(checkpoint, "ls:option", e.Key.Position, "id", id)
		routed := e.Value.Has("to") || e.Value.Has("max") || e.Value.Has("else")
		if !routed {
			others = append(others, id)
		}
		if e.Value.Kind == yamltree.Scalar {
			c.attr(option, "label", e.Value, c.template)
		}
		if e.Value.Kind <= yamltree.Scalar || !c.fields(e.Value, optionForm) {
			continue
		}
		c.attr(option, "label", e.Value.Get("label"), c.template)
		c.attr(option, "waives", e.Value.Get("waives"), c.text)
		for _, set := range c.pairs(e.Value.Get("set")) {
			c.add(option, "ls:set", set.Value.Position, "name", c.text(set.Key), "value", c.value(set.Value, ""))
		}
		if routed {
			if checkpoint.SelectAttr("variable") == nil {
				checkpoint.CreateAttr("variable", c.newVariable(a.id, "answer"))
			}
			w := c.way(e.Value)
			w.label, w.condition = id, checkpoint.SelectAttrValue("variable", "")+" = "+quote(id)
			ways = append(ways, w)
		}
	}
	if len(ways) > 0 && (a.Has("when") || a.Has("for_each") || a.Has("repeat")) {
		c.malformed(ways[0].at, "An option cannot have a to when the question has when, for_each or repeat, since it may not have one answer. Use next.")
	}
	switch {
	case len(ways) == 0:
	case len(ways) == len(options):
		ways[len(ways)-1].condition = ""
		if a.Has("next") {
			c.malformed(a.Position, "Every option has a to, so next is never used. Take it out.")
		}
	case !a.Has("next"):
		ways = append(ways, way{at: a.Position, label: strings.Join(others, ", ")})
	}
	return task, ways
}

// pairs reads a mapping from variables to their values.
func (c *compiler) pairs(n *yamltree.Node) []yamltree.Field {
	if n == nil {
		return nil
	}
	if n.Kind != yamltree.Mapping {
		c.malformed(n.Position, `Expected "name: value" lines here.`)
	}
	return n.Fields
}

// assignments writes one script for each variable of a set, and returns the id of the last.
func (c *compiler) assignments(a *activity) string {
	last := a.id
	values := c.need(a.Node, "set", "give each variable its value")
	if values != nil && values.Kind == yamltree.Mapping && len(values.Fields) == 0 {
		c.malformed(values.Position, "set is empty. Give each variable its value.")
	}
	for i, e := range c.pairs(values) {
		name := "Set " + c.text(e.Key)
		if i == 0 {
			name = cmp.Or(c.text(a.Get("name")), name)
		} else {
			id := a.id + ".set." + strconv.Itoa(i+1)
			c.flow(a.block, last, id, way{at: e.Key.Position})
			last = id
		}
		c.script(a.block, last, name, e.Value.Position, c.text(e.Key), c.value(e.Value, ""))
	}
	return last
}

func (c *compiler) script(b *block, id, name string, at yamltree.Position, variable, expression string) {
	task := c.add(b.element, "scriptTask", at, "id", id, "name", name)
	c.extend(task, "zeebe:script", at, "expression", "="+expression, "resultVariable", variable)
}

// call writes a call to another workflow. Only what with and take name passes between the two.
func (c *compiler) call(a *activity) *etree.Element {
	call := c.element(a, "callActivity")
	called := c.need(a.Node, "call", "give the id of the workflow")
	c.attr(call, "calledElement", called, c.identifier)
	c.attr(c.extend(call, "zeebe:calledElement", a.Position, "propagateAllParentVariables", "false", "propagateAllChildVariables", "false"),
		"processId", called, c.text)
	for _, e := range c.pairs(a.Get("with")) {
		c.mapVariable(call, "input", e.Value.Position, c.text(e.Key), c.value(e.Value, ""))
	}
	for _, e := range c.named(a.Get("take")) {
		source := e.Value
		if source.Kind == yamltree.Null {
			source = e.Key
		}
		c.mapVariable(call, "output", source.Position, c.text(e.Key), c.expression(source))
	}
	return call
}

func (c *compiler) connector(a *activity) *etree.Element {
	task := c.element(a, "serviceTask")
	connector := c.extend(task, "ls:connector", a.Position, "result", c.text(a.Get("result")), "retries", c.count(a.Get("retries"), 0),
		"timeout", c.text(a.Get("attempt_timeout")))
	c.attr(connector, "type", c.need(a.Node, "connector", "name it as namespace:operation"), c.text)
	for _, e := range c.pairs(a.Get("with")) {
		c.add(connector, "ls:arg", e.Value.Position, "name", c.text(e.Key), "value", c.value(e.Value, ""))
	}
	return task
}

func (c *compiler) timer(event *etree.Element, after *yamltree.Node) {
	if after != nil {
		c.formal(c.add(event, "timerEventDefinition", after.Position), "timeDuration", after.Position, isoDuration(c.duration(after)))
	}
}
