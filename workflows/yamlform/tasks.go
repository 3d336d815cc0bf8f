package yamlform

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows/engine"
)

// task writes an activity for the agent.
func (c *compiler) task(a *activity) *etree.Element {
	task := c.element(a, "task")
	if a.get("steps") == nil {
		c.need(a.node, "do", "say what the agent is to do")
	}
	c.describe(task, a.get("do"), c.template)
	c.rules(task, a.get("rules"))
	for i, step := range list(a.get("steps")) {
		c.step(task, step, i+1)
	}
	c.declarations(task, a.get("outputs"), outputForm)
	for _, check := range list(a.get("checks")) {
		c.check(task, check)
	}
	c.prove(task, a)
	c.scope(task, a.get("scope"))
	for _, resource := range list(a.get("resources")) {
		c.extend(task, "ls:resource", resource.at, "id", c.text(resource))
	}
	return task
}

func (c *compiler) rules(owner *etree.Element, n *node) {
	for _, rule := range list(n) {
		c.extend(owner, "ls:rule", rule.at).SetText(c.text(rule))
	}
}

// step writes a step. One without an id has its number.
func (c *compiler) step(task *etree.Element, n *node, number int) {
	step := c.extend(task, "ls:step", n.at, "id", strconv.Itoa(number))
	if n.shape == scalar {
		step.SetText(c.template(n))
	} else if c.fields(n, stepForm) {
		c.attr(step, "id", n.get("id"), c.text)
		c.attr(step, "technique", n.get("technique"), c.text)
		c.attr(step, "when", n.get("when"), c.expression)
		if text := c.need(n, "do", "say what the step is"); text != nil {
			step.SetText(c.template(text))
			c.origins[step].at = text.at
		}
	}
}

// declarations writes inputs or outputs. Each is a mapping, or only its type.
func (c *compiler) declarations(owner *etree.Element, n *node, f form) {
	for _, e := range c.named(n) {
		variable := c.extend(owner, "ls:"+f.name, e.key.at, "name", c.text(e.key))
		if e.value.shape == scalar {
			c.attr(variable, "type", e.value, c.variableType)
		} else if e.value.shape != empty && c.fields(e.value, f) {
			c.attr(variable, "type", e.value.get("type"), c.variableType)
			c.attr(variable, "values", e.value.get("values"), c.choices)
			c.attr(variable, "required", e.value.get("required"), c.flag)
			c.attr(variable, "default", e.value.get("default"), func(n *node) string { return c.value(n, variable.SelectAttrValue("type", "")) })
			if text := c.text(e.value.get("description")); text != "" {
				variable.SetText(text)
			}
		}
	}
}

func (c *compiler) variableType(n *node) string {
	if ours := typeHabits[strings.ToLower(n.text)]; ours != "" {
		c.malformed(n.at, "There is no type %s here. Write %s.", n.text, ours)
		return ""
	}
	return c.oneOf(n, "string", "number", "boolean", "list", "context")
}

func (c *compiler) choices(n *node) string {
	var values []string
	for _, item := range list(n) {
		value := c.text(item)
		if n.shape == sequence && strings.Contains(value, ",") {
			c.malformed(item.at, "One of the values cannot hold a comma. Reword it.")
		}
		values = append(values, value)
	}
	return strings.Join(values, ",")
}

func (c *compiler) check(task *etree.Element, n *node) {
	check := c.extend(task, "ls:check", n.at)
	if n.shape == scalar {
		c.attr(check, "name", n, c.text)
	} else if c.fields(n, checkForm) {
		c.attr(check, "name", c.need(n, "name", "it names a command in the workspace's config"), c.text)
		c.attr(check, "expect", n.get("expect"), func(n *node) string { return c.oneOf(n, "pass", "fail") })
		c.attr(check, "match", n.get("match"), c.exact)
		c.attr(check, "result", n.get("result"), c.text)
		c.attr(check, "optional", n.get("optional"), c.flag)
	}
}

func (c *compiler) prove(task *etree.Element, a *activity) {
	claim := a.get("prove")
	switch {
	case claim != nil:
		c.extend(task, "ls:prove", claim.at, "kind", c.oneOf(claim, engine.ClaimNames()...))
	case a.has("prove"):
		c.malformed(a.at, "prove has no value. Write fix, feature, refactor or change.")
	}
}

func (c *compiler) scope(task *etree.Element, n *node) {
	switch {
	case n == nil:
	case n.shape == scalar && n.text == "read-only":
		c.extend(task, "ls:scope", n.at).CreateAttr("allow", "")
	case n.shape != mapping:
		c.malformed(n.at, "A scope is read-only, or a mapping with allow, deny or both.")
	case c.fields(n, scopeForm):
		if n.has("allow") && n.get("allow") == nil {
			c.malformed(n.at, "allow has no value. List the globs, or write [] to allow no change.")
		}
		scope := c.extend(task, "ls:scope", n.at)
		c.attr(scope, "allow", n.get("allow"), c.globs)
		c.attr(scope, "deny", n.get("deny"), c.globs)
	}
}

func (c *compiler) globs(n *node) string {
	var globs []string
	for _, item := range list(n) {
		glob := c.text(item)
		if strings.ContainsFunc(glob, unicode.IsSpace) {
			c.malformed(item.at, "A glob cannot hold a space. List several globs as [a, b], and write ? for a space in a name.")
		}
		globs = append(globs, glob)
	}
	return strings.Join(globs, " ")
}

// checkpoint writes a question for a person, and returns the ways that its options name.
func (c *compiler) checkpoint(a *activity) (*etree.Element, []way) {
	task := c.element(a, "userTask")
	c.describe(task, c.need(a.node, "ask", "write the question"), c.template)
	checkpoint := c.extend(task, "ls:checkpoint", a.at)
	for _, key := range [...]string{"variable", "comment", "approver", "default"} {
		c.attr(checkpoint, key, a.get(key), c.text)
	}
	c.attr(checkpoint, "when", a.get("when"), c.expression)
	c.attr(checkpoint, "assurance", a.get("assurance"), func(n *node) string { return c.oneOf(n, "relayed", "elicited", "identified") })
	c.attr(checkpoint, "autoAdvanceMs", a.get("auto_advance"), func(n *node) string { return strconv.FormatInt(c.duration(n).Milliseconds(), 10) })
	var ways []way
	var others []string // the options that name none
	options := c.named(a.get("options"))
	for _, e := range options {
		id := c.text(e.key)
		option := c.add(checkpoint, "ls:option", e.key.at, "id", id)
		routed := e.value.has("to") || e.value.has("max") || e.value.has("else")
		if !routed {
			others = append(others, id)
		}
		if e.value.shape == scalar {
			c.attr(option, "label", e.value, c.template)
		}
		if e.value.shape <= scalar || !c.fields(e.value, optionForm) {
			continue
		}
		c.attr(option, "label", e.value.get("label"), c.template)
		c.attr(option, "waives", e.value.get("waives"), c.text)
		for _, set := range c.pairs(e.value.get("set")) {
			c.add(option, "ls:set", set.value.at, "name", c.text(set.key), "value", c.value(set.value, ""))
		}
		if routed {
			if checkpoint.SelectAttr("variable") == nil {
				checkpoint.CreateAttr("variable", c.newVariable(a.id, "answer"))
			}
			w := c.way(e.value)
			w.label, w.condition = id, checkpoint.SelectAttrValue("variable", "")+" = "+quote(id)
			ways = append(ways, w)
		}
	}
	if len(ways) > 0 && (a.has("when") || a.has("for_each") || a.has("repeat")) {
		c.malformed(ways[0].at, "An option cannot have a to when the question has when, for_each or repeat, since it may not have one answer. Use next.")
	}
	switch {
	case len(ways) == 0:
	case len(ways) == len(options):
		ways[len(ways)-1].condition = ""
		if a.has("next") {
			c.malformed(a.at, "Every option has a to, so next is never used. Take it out.")
		}
	case !a.has("next"):
		ways = append(ways, way{at: a.at, label: strings.Join(others, ", ")})
	}
	return task, ways
}

// pairs reads a mapping from variables to their values.
func (c *compiler) pairs(n *node) []entry {
	if n == nil {
		return nil
	}
	if n.shape != mapping {
		c.malformed(n.at, `Expected "name: value" lines here.`)
	}
	return n.entries
}

// assignments writes one script for each variable of a set, and returns the id of the last.
func (c *compiler) assignments(a *activity) string {
	last := a.id
	values := c.need(a.node, "set", "give each variable its value")
	if values != nil && values.shape == mapping && len(values.entries) == 0 {
		c.malformed(values.at, "set is empty. Give each variable its value.")
	}
	for i, e := range c.pairs(values) {
		name := "Set " + c.text(e.key)
		if i == 0 {
			name = cmp.Or(c.text(a.get("name")), name)
		} else {
			id := a.id + ".set." + strconv.Itoa(i+1)
			c.flow(a.block, last, id, way{at: e.key.at})
			last = id
		}
		c.script(a.block, last, name, e.value.at, c.text(e.key), c.value(e.value, ""))
	}
	return last
}

func (c *compiler) script(b *block, id, name string, at position, variable, expression string) {
	task := c.add(b.element, "scriptTask", at, "id", id, "name", name)
	c.extend(task, "zeebe:script", at, "expression", "="+expression, "resultVariable", variable)
}

// call writes a call to another workflow. Only what with and take name passes between the two.
func (c *compiler) call(a *activity) *etree.Element {
	call := c.element(a, "callActivity")
	called := c.need(a.node, "call", "give the id of the workflow")
	c.attr(call, "calledElement", called, c.identifier)
	c.attr(c.extend(call, "zeebe:calledElement", a.at, "propagateAllParentVariables", "false", "propagateAllChildVariables", "false"),
		"processId", called, c.text)
	for _, e := range c.pairs(a.get("with")) {
		c.mapVariable(call, "input", e.value.at, c.text(e.key), c.value(e.value, ""))
	}
	for _, e := range c.named(a.get("take")) {
		source := e.value
		if source.shape == empty {
			source = e.key
		}
		c.mapVariable(call, "output", source.at, c.text(e.key), c.expression(source))
	}
	return call
}

func (c *compiler) connector(a *activity) *etree.Element {
	task := c.element(a, "serviceTask")
	connector := c.extend(task, "ls:connector", a.at, "result", c.text(a.get("result")), "retries", c.count(a.get("retries"), 0),
		"timeout", c.text(a.get("attempt_timeout")))
	c.attr(connector, "type", c.need(a.node, "connector", "name it as namespace:operation"), c.text)
	for _, e := range c.pairs(a.get("with")) {
		c.add(connector, "ls:arg", e.value.at, "name", c.text(e.key), "value", c.value(e.value, ""))
	}
	return task
}

func (c *compiler) timer(event *etree.Element, after *node) {
	if after != nil {
		c.formal(c.add(event, "timerEventDefinition", after.at), "timeDuration", after.at, isoDuration(c.duration(after)))
	}
}
