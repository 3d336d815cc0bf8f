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

// writeTask writes an activity for the agent.
func (c *compiler) writeTask(a *activity) *etree.Element {
	task := c.activityElement(a, "task")
	if a.Get("steps") == nil {
		c.require(a.Node, "do", "say what the agent is to do")
	}
	c.addDocumentation(task, a.Get("do"), c.template)
	c.writeRules(task, a.Get("rules"))
	for i, step := range asList(a.Get("steps")) {
		c.writeStep(task, step, i+1)
	}
	c.writeDeclarations(task, a.Get("outputs"), outputForm)
	for _, check := range asList(a.Get("checks")) {
		c.writeCheck(task, check)
	}
	c.writeProve(task, a)
	c.writeScope(task, a.Get("scope"))
	for _, resource := range asList(a.Get("resources")) {
		c.addExtension(task, "ls:resource", resource.Position, "id", c.text(resource))
	}
	return task
}

func (c *compiler) writeRules(owner *etree.Element, n *yamltree.Node) {
	for _, rule := range asList(n) {
		c.addExtension(owner, "ls:rule", rule.Position).SetText(c.text(rule))
	}
}

// writeStep writes one step of an activity. A step without an id uses its number.
func (c *compiler) writeStep(task *etree.Element, n *yamltree.Node, number int) {
	step := c.addExtension(task, "ls:step", n.Position, "id", strconv.Itoa(number))
	if n.Kind == yamltree.Scalar {
		step.SetText(c.template(n))
	} else if c.checkMapping(n, stepForm) {
		c.setAttr(step, "id", n.Get("id"), c.text)
		c.setAttr(step, "technique", n.Get("technique"), c.text)
		c.setAttr(step, "when", n.Get("when"), c.expression)
		if text := c.require(n, "do", "say what the step is"); text != nil {
			step.SetText(c.template(text))
			c.origins[step].at = text.Position
		}
	}
}

// writeDeclarations writes the inputs or the outputs, as f says. Each is a mapping, or only a type.
func (c *compiler) writeDeclarations(owner *etree.Element, n *yamltree.Node, f mappingForm) {
	for _, e := range c.namedEntries(n) {
		variable := c.addExtension(owner, "ls:"+f.name, e.Key.Position, "name", c.text(e.Key))
		if e.Value.Kind == yamltree.Scalar {
			c.setAttr(variable, "type", e.Value, c.variableType)
		} else if e.Value.Kind != yamltree.Null && c.checkMapping(e.Value, f) {
			c.setAttr(variable, "type", e.Value.Get("type"), c.variableType)
			c.setAttr(variable, "values", e.Value.Get("values"), c.allowedValues)
			c.setAttr(variable, "required", e.Value.Get("required"), c.boolText)
			c.setAttr(variable, "default", e.Value.Get("default"), func(n *yamltree.Node) string { return c.valueAsFEEL(n, variable.SelectAttrValue("type", "")) })
			if text := c.text(e.Value.Get("description")); text != "" {
				variable.SetText(text)
			}
		}
	}
}

// variableType reads the type of an input or output.
func (c *compiler) variableType(n *yamltree.Node) string {
	if ours := typeSynonyms[strings.ToLower(n.Text)]; ours != "" {
		c.malformed(n.Position, "There is no type %s here. Write %s.", n.Text, ours)
		return ""
	}
	return c.oneOf(n, "string", "number", "boolean", "list", "context")
}

// allowedValues reads the values that a variable may have, and joins them with commas.
func (c *compiler) allowedValues(n *yamltree.Node) string {
	var values []string
	for _, item := range asList(n) {
		value := c.text(item)
		if n.Kind == yamltree.List && strings.Contains(value, ",") {
			c.malformed(item.Position, "One of the values cannot hold a comma. Reword it.")
		}
		values = append(values, value)
	}
	return strings.Join(values, ",")
}

// writeCheck writes one check, which is a name or a mapping.
func (c *compiler) writeCheck(task *etree.Element, n *yamltree.Node) {
	check := c.addExtension(task, "ls:check", n.Position)
	if n.Kind == yamltree.Scalar {
		c.setAttr(check, "name", n, c.text)
	} else if c.checkMapping(n, checkForm) {
		c.setAttr(check, "name", c.require(n, "name", "it names a command in the workspace's config"), c.text)
		c.setAttr(check, "expect", n.Get("expect"), func(n *yamltree.Node) string { return c.oneOf(n, "pass", "fail") })
		c.setAttr(check, "match", n.Get("match"), c.rawText)
		c.setAttr(check, "result", n.Get("result"), c.text)
		c.setAttr(check, "optional", n.Get("optional"), c.boolText)
	}
}

// writeProve writes the activity's claim about its change, if it has one.
func (c *compiler) writeProve(task *etree.Element, a *activity) {
	claim := a.Get("prove")
	switch {
	case claim != nil:
		c.addExtension(task, "ls:prove", claim.Position, "kind", c.oneOf(claim, engine.ClaimNames()...))
	case a.Has("prove"):
		c.malformed(a.Position, "prove has no value. Write fix, feature, refactor or change.")
	}
}

// writeScope writes which files the activity may edit.
func (c *compiler) writeScope(task *etree.Element, n *yamltree.Node) {
	switch {
	case n == nil:
	case n.Kind == yamltree.Scalar && n.Text == "read-only":
		c.addExtension(task, "ls:scope", n.Position).CreateAttr("allow", "")
	case n.Kind != yamltree.Mapping:
		c.malformed(n.Position, "A scope is read-only, or a mapping with allow, deny or both.")
	case c.checkMapping(n, scopeForm):
		if n.Has("allow") && n.Get("allow") == nil {
			c.malformed(n.Position, "allow has no value. List the globs, or write [] to allow no change.")
		}
		scope := c.addExtension(task, "ls:scope", n.Position)
		c.setAttr(scope, "allow", n.Get("allow"), c.globs)
		c.setAttr(scope, "deny", n.Get("deny"), c.globs)
	}
}

// globs reads a list of globs, and joins them with spaces.
func (c *compiler) globs(n *yamltree.Node) string {
	var globs []string
	for _, item := range asList(n) {
		glob := c.text(item)
		if strings.ContainsFunc(glob, unicode.IsSpace) {
			c.malformed(item.Position, "A glob cannot hold a space. List several globs as [a, b], and write ? for a space in a name.")
		}
		globs = append(globs, glob)
	}
	return strings.Join(globs, " ")
}

// writeCheckpoint writes a question for a person, and returns its element and the routes of its
// options. If every option has a route, the last is the default.
func (c *compiler) writeCheckpoint(a *activity) (*etree.Element, []route) {
	task := c.activityElement(a, "userTask")
	c.addDocumentation(task, c.require(a.Node, "ask", "write the question"), c.template)
	checkpoint := c.addExtension(task, "ls:checkpoint", a.Position)
	for _, key := range [...]string{"variable", "comment", "approver", "default"} {
		c.setAttr(checkpoint, key, a.Get(key), c.text)
	}
	c.setAttr(checkpoint, "when", a.Get("when"), c.expression)
	c.setAttr(checkpoint, "assurance", a.Get("assurance"), func(n *yamltree.Node) string { return c.oneOf(n, "relayed", "elicited", "identified") })
	c.setAttr(checkpoint, "autoAdvanceMs", a.Get("auto_advance"), func(n *yamltree.Node) string { return strconv.FormatInt(c.duration(n).Milliseconds(), 10) })
	var routes []route
	var others []string // the options that have no route
	options := c.namedEntries(a.Get("options"))
	for _, e := range options {
		id := c.text(e.Key)
		option := c.add(checkpoint, "ls:option", e.Key.Position, "id", id)
		routed := e.Value.Has("to") || e.Value.Has("max") || e.Value.Has("else")
		if !routed {
			others = append(others, id)
		}
		if e.Value.Kind == yamltree.Scalar {
			c.setAttr(option, "label", e.Value, c.template)
		}
		if e.Value.Kind <= yamltree.Scalar || !c.checkMapping(e.Value, optionForm) {
			continue
		}
		c.setAttr(option, "label", e.Value.Get("label"), c.template)
		c.setAttr(option, "waives", e.Value.Get("waives"), c.text)
		for _, set := range c.pairs(e.Value.Get("set")) {
			c.add(option, "ls:set", set.Value.Position, "name", c.text(set.Key), "value", c.valueAsFEEL(set.Value, ""))
		}
		if routed {
			if checkpoint.SelectAttr("variable") == nil {
				checkpoint.CreateAttr("variable", c.newVariable(a.id, "answer"))
			}
			w := c.readRoute(e.Value)
			w.label = id
			w.condition = checkpoint.SelectAttrValue("variable", "") + " = " + quote(id)
			routes = append(routes, w)
		}
	}
	if len(routes) > 0 && (a.Has("when") || a.Has("for_each") || a.Has("repeat")) {
		c.malformed(routes[0].at, "An option cannot have a to when the question has when, for_each or repeat, since it may not have one answer. Use next.")
	}
	switch {
	case len(routes) == 0:
	case len(routes) == len(options):
		routes[len(routes)-1].condition = ""
		if a.Has("next") {
			c.malformed(a.Position, "Every option has a to, so next is never used. Remove it.")
		}
	case !a.Has("next"):
		routes = append(routes, route{at: a.Position, label: strings.Join(others, ", ")})
	}
	return task, routes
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

// writeAssignments writes one script task for each variable of a set, in sequence, and returns the
// id of the last.
func (c *compiler) writeAssignments(a *activity) string {
	last := a.id
	values := c.require(a.Node, "set", "give each variable its value")
	if values != nil && values.Kind == yamltree.Mapping && len(values.Fields) == 0 {
		c.malformed(values.Position, "set is empty. Give each variable its value.")
	}
	for i, e := range c.pairs(values) {
		name := "Set " + c.text(e.Key)
		if i == 0 {
			name = cmp.Or(c.text(a.Get("name")), name)
		} else {
			id := a.id + ".set." + strconv.Itoa(i+1)
			c.writeFlow(a.block, last, id, route{at: e.Key.Position})
			last = id
		}
		c.writeScript(a.block, last, name, e.Value.Position, c.text(e.Key), c.valueAsFEEL(e.Value, ""))
	}
	return last
}

// writeScript writes a script task that assigns a FEEL expression to a variable.
func (c *compiler) writeScript(b *block, id, name string, at yamltree.Position, variable, expression string) {
	task := c.add(b.element, "scriptTask", at, "id", id, "name", name)
	c.addExtension(task, "zeebe:script", at, "expression", "="+expression, "resultVariable", variable)
}

// writeCall writes a call of another workflow. Only the variables under with and take pass between
// the two.
func (c *compiler) writeCall(a *activity) *etree.Element {
	call := c.activityElement(a, "callActivity")
	called := c.require(a.Node, "call", "give the id of the workflow")
	c.setAttr(call, "calledElement", called, c.identifier)
	c.setAttr(c.addExtension(call, "zeebe:calledElement", a.Position, "propagateAllParentVariables", "false", "propagateAllChildVariables", "false"),
		"processId", called, c.text)
	for _, e := range c.pairs(a.Get("with")) {
		c.mapVariable(call, "input", e.Value.Position, c.text(e.Key), c.valueAsFEEL(e.Value, ""))
	}
	for _, e := range c.namedEntries(a.Get("take")) {
		source := e.Value
		if source.Kind == yamltree.Null {
			source = e.Key
		}
		c.mapVariable(call, "output", source.Position, c.text(e.Key), c.expression(source))
	}
	return call
}

// writeConnector writes a service task that calls a connector.
func (c *compiler) writeConnector(a *activity) *etree.Element {
	task := c.activityElement(a, "serviceTask")
	connector := c.addExtension(task, "ls:connector", a.Position, "result", c.text(a.Get("result")), "retries", c.intText(a.Get("retries"), 0),
		"timeout", c.text(a.Get("attempt_timeout")))
	c.setAttr(connector, "type", c.require(a.Node, "connector", "name it as namespace:operation"), c.text)
	for _, e := range c.pairs(a.Get("with")) {
		c.add(connector, "ls:arg", e.Value.Position, "name", c.text(e.Key), "value", c.valueAsFEEL(e.Value, ""))
	}
	return task
}

// writeTimer adds a timer definition to an event, unless after is nil.
func (c *compiler) writeTimer(event *etree.Element, after *yamltree.Node) {
	if after != nil {
		c.addExpression(c.add(event, "timerEventDefinition", after.Position), "timeDuration", after.Position, isoDuration(c.duration(after)))
	}
}
