package yamlform

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// group writes a subprocess: activities in sequence, side by side, or in the agent's own order.
func (c *compiler) group(a *activity) *etree.Element {
	name := "subProcess"
	if a.kind.name == "any_order" {
		name = "adHocSubProcess"
	}
	element := c.element(a, name)
	inner := func(end string) *block {
		if a.get("for_each") != nil {
			return &block{element: element, loop: element, end: end}
		}
		return &block{element: element, loop: a.block.loop, end: end}
	}
	members := c.need(a.node, a.kind.name, "list the activities")
	if members == nil {
		return element
	}
	if a.kind.name == "any_order" {
		c.anyOrder(a, inner(""), members)
		return element
	}
	start := a.id + ".start"
	c.add(element, "startEvent", a.at, "id", start)
	if a.kind.name == "activities" {
		c.sequence(inner(a.id+".end"), start, members)
		return element
	}
	if members.shape != sequence || len(members.items) == 0 {
		c.malformed(members.at, "Expected a list of branches here. Each is an activity, or a list of them.")
	}
	// A subprocess waits for all of its tokens, so with an end for each branch no join can be left waiting.
	split := a.id + ".split"
	c.add(element, "parallelGateway", members.at, "id", split)
	c.flow(inner(""), start, split, way{at: members.at})
	for i, branch := range members.items {
		c.sequence(inner(a.id+".end."+strconv.Itoa(i+1)), split, branch)
	}
	return element
}

func (c *compiler) anyOrder(a *activity, b *block, members *node) {
	b.element.CreateAttr("ordering", "Sequential")
	c.gather(b, members)
	for _, member := range b.members {
		c.current = member.id
		for _, e := range member.entries {
			if key := e.key.text; key == "next" || key == "when" || key == "on_error" || key == "timeout" {
				c.malformed(e.key.at, "Directly under any_order an activity has no %s. Put it in a group (activities), or move the key to %s.", key, a.id)
			}
		}
		if kind := member.kind.name; kind == "set" || kind == "fail" || kind == "wait" {
			c.malformed(member.at, "%s cannot be started by the agent. Put it in a group (activities).", kind)
		}
		c.activity(member)
	}
	c.current = a.id
	if until := a.get("until"); until != nil {
		c.formal(b.element, "completionCondition", until.at, c.expression(until))
		return
	}
	// Left to itself, an ad-hoc subprocess lets the agent finish with nothing done.
	done := c.newVariable(a.id, "done")
	c.mapVariable(b.element, "input", a.at, done, "[]")
	for _, member := range b.members {
		c.script(b, member.id+".done", "Tick it off", member.at, done, "union("+done+", ["+quote(member.id)+"])")
		c.flow(b, member.id, member.id+".done", way{at: member.at})
	}
	c.formal(b.element, "completionCondition", a.at, "count("+done+") = "+strconv.Itoa(len(b.members)))
}

// forEach makes an activity run once for each item of a list: "file in files", or a mapping.
func (c *compiler) forEach(element *etree.Element, n *node) {
	if n == nil {
		return
	}
	var item, in *node
	if n.shape == scalar {
		name, collection, found := strings.Cut(n.text, " in ")
		if !found {
			c.malformed(n.at, `Write for_each as "item in list", such as "file in files".`)
			return
		}
		item = &node{shape: scalar, at: n.at, text: name}
		in = &node{shape: scalar, at: n.at, text: collection}
	} else if c.fields(n, forEachForm) {
		item = c.need(n, "item", "name the variable that holds each item")
		in = c.need(n, "in", "give the list")
	}
	asFEEL := func(n *node) string {
		if n.shape == sequence {
			return "=" + c.value(n, "")
		}
		return "=" + c.expression(n)
	}
	sequential := cmp.Or(c.flag(n.get("parallel")), "false") == "false"
	loop := c.add(element, "multiInstanceLoopCharacteristics", n.at, "isSequential", strconv.FormatBool(sequential))
	items := c.extend(loop, "zeebe:loopCharacteristics", n.at)
	c.attr(items, "inputCollection", in, asFEEL)
	c.attr(items, "inputElement", item, c.text)
	if n.get("collect") != nil || n.get("into") != nil {
		c.attr(items, "outputCollection", c.need(n, "into", "name the list that gets what is collected"), c.text)
		c.attr(items, "outputElement", c.need(n, "collect", "say what to keep of each item's run"), asFEEL)
	}
	c.origins[loop].attributes = c.origins[items].attributes // the reader reports on the loop
	if until := n.get("until"); until != nil {
		c.formal(loop, "completionCondition", until.at, c.expression(until))
	}
}

// repeat makes an activity run again while a condition holds.
func (c *compiler) repeat(element *etree.Element, a *activity) {
	n := a.get("repeat")
	if n == nil || !c.fields(n, repeatForm) {
		return
	}
	if a.has("for_each") {
		c.malformed(n.at, "An activity has repeat or for_each, not both. Put one on a group (activities) around it.")
	}
	testBefore := strconv.FormatBool(c.flag(n.get("at_least_once")) != "true")
	loop := c.add(element, "standardLoopCharacteristics", n.at, "testBefore", testBefore, "loopMaximum", c.count(n.get("max"), 1))
	if n.has("while") || n.get("max") == nil {
		if condition := c.need(n, "while", "give the condition, or a max alone"); condition != nil {
			c.formal(loop, "loopCondition", condition.at, c.expression(condition))
		}
	}
}
