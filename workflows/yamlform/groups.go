package yamlform

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// writeGroup writes a subprocess, whose activities run in sequence, in parallel, or in an order
// that the agent chooses.
func (c *compiler) writeGroup(a *activity) *etree.Element {
	name := "subProcess"
	if a.kind.name == "any_order" {
		name = "adHocSubProcess"
	}
	element := c.activityElement(a, name)
	inner := func(end string) *block {
		if a.Get("for_each") != nil {
			return &block{element: element, loop: element, end: end}
		}
		return &block{element: element, loop: a.block.loop, end: end}
	}
	members := c.require(a.Node, a.kind.name, "list the activities")
	if members == nil {
		return element
	}
	if a.kind.name == "any_order" {
		c.writeAnyOrder(a, inner(""), members)
		return element
	}
	start := a.id + ".start"
	c.add(element, "startEvent", a.Position, "id", start)
	if a.kind.name == "activities" {
		c.writeSequence(inner(a.id+".end"), start, members)
		return element
	}
	if members.Kind != yamltree.List || len(members.Items) == 0 {
		c.malformed(members.Position, "Expected a list of branches here. Each is an activity, or a list of them.")
	}
	// A subprocess waits for all of its tokens. So each branch gets its own end, and there is no
	// join that could wait forever.
	split := a.id + ".split"
	c.add(element, "parallelGateway", members.Position, "id", split)
	c.writeFlow(inner(""), start, split, route{at: members.Position})
	for i, branch := range members.Items {
		c.writeSequence(inner(a.id+".end."+strconv.Itoa(i+1)), split, branch)
	}
	return element
}

// writeAnyOrder fills an ad-hoc subprocess. Unless the activity has an until, it completes once
// each member has run.
func (c *compiler) writeAnyOrder(a *activity, b *block, members *yamltree.Node) {
	b.element.CreateAttr("ordering", "Sequential")
	c.collectActivities(b, members)
	for _, member := range b.members {
		c.currentID = member.id
		for _, e := range member.Fields {
			if key := e.Key.Text; key == "next" || key == "when" || key == "on_error" || key == "timeout" {
				c.malformed(e.Key.Position, "Directly under any_order an activity has no %s. Put it in a group (activities), or move the key to %s.", key, a.id)
			}
		}
		if kind := member.kind.name; kind == "set" || kind == "fail" || kind == "wait" {
			c.malformed(member.Position, "%s cannot be started by the agent. Put it in a group (activities).", kind)
		}
		c.writeActivity(member)
	}
	c.currentID = a.id
	if until := a.Get("until"); until != nil {
		c.addExpression(b.element, "completionCondition", until.Position, c.expression(until))
		return
	}
	// Without a completion condition, an ad-hoc subprocess would let the agent finish with nothing
	// done.
	done := c.newVariable(a.id, "done")
	c.mapVariable(b.element, "input", a.Position, done, "[]")
	for _, member := range b.members {
		c.writeScript(b, member.id+".done", "Tick it off", member.Position, done, "union("+done+", ["+quote(member.id)+"])")
		c.writeFlow(b, member.id, member.id+".done", route{at: member.Position})
	}
	c.addExpression(b.element, "completionCondition", a.Position, "count("+done+") = "+strconv.Itoa(len(b.members)))
}

// writeForEach makes an activity run once for each item of a list. The node is text such as "file
// in files", a mapping, or nil.
func (c *compiler) writeForEach(element *etree.Element, n *yamltree.Node) {
	if n == nil {
		return
	}
	var item, in *yamltree.Node
	if n.Kind == yamltree.Scalar {
		name, collection, found := strings.Cut(n.Text, " in ")
		if !found {
			c.malformed(n.Position, `Write for_each as "item in list", such as "file in files".`)
			return
		}
		item = &yamltree.Node{Kind: yamltree.Scalar, Position: n.Position, Text: name}
		in = &yamltree.Node{Kind: yamltree.Scalar, Position: n.Position, Text: collection}
	} else if c.checkMapping(n, forEachForm) {
		item = c.require(n, "item", "name the variable that holds each item")
		in = c.require(n, "in", "give the list")
	}
	asFEEL := func(n *yamltree.Node) string {
		if n.Kind == yamltree.List {
			return "=" + c.valueAsFEEL(n, "")
		}
		return "=" + c.expression(n)
	}
	sequential := cmp.Or(c.boolText(n.Get("parallel")), "false") == "false"
	loop := c.add(element, "multiInstanceLoopCharacteristics", n.Position, "isSequential", strconv.FormatBool(sequential))
	items := c.addExtension(loop, "zeebe:loopCharacteristics", n.Position)
	c.setAttr(items, "inputCollection", in, asFEEL)
	c.setAttr(items, "inputElement", item, c.text)
	if n.Get("collect") != nil || n.Get("into") != nil {
		c.setAttr(items, "outputCollection", c.require(n, "into", "name the list that gets what is collected"), c.text)
		c.setAttr(items, "outputElement", c.require(n, "collect", "say what to keep of each item's run"), asFEEL)
	}
	c.origins[loop].attributes = c.origins[items].attributes // the BPMN reader reports their problems on the loop element
	if until := n.Get("until"); until != nil {
		c.addExpression(loop, "completionCondition", until.Position, c.expression(until))
	}
}

// writeRepeat makes an activity run again while a condition holds, if it has the key repeat.
func (c *compiler) writeRepeat(element *etree.Element, a *activity) {
	n := a.Get("repeat")
	if n == nil || !c.checkMapping(n, repeatForm) {
		return
	}
	if a.Has("for_each") {
		c.malformed(n.Position, "An activity has repeat or for_each, not both. Put one on a group (activities) around it.")
	}
	testBefore := strconv.FormatBool(c.boolText(n.Get("at_least_once")) != "true")
	loop := c.add(element, "standardLoopCharacteristics", n.Position, "testBefore", testBefore, "loopMaximum", c.intText(n.Get("max"), 1))
	if n.Has("while") || n.Get("max") == nil {
		if condition := c.require(n, "while", "give the condition, or a max alone"); condition != nil {
			c.addExpression(loop, "loopCondition", condition.Position, c.expression(condition))
		}
	}
}
