package yamlform

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// group writes a subprocess: activities in sequence, side by side, or in the agent's own order.
func (c *compiler) group(a *activity) *etree.Element {
	name := "subProcess"
	if a.kind.name == "any_order" {
		name = "adHocSubProcess"
	}
	element := c.element(a, name)
	inner := func(end string) *block {
		if a.Get("for_each") != nil {
			return &block{element: element, loop: element, end: end}
		}
		return &block{element: element, loop: a.block.loop, end: end}
	}
	members := c.need(a.Node, a.kind.name, "list the activities")
	if members == nil {
		return element
	}
	if a.kind.name == "any_order" {
		c.anyOrder(a, inner(""), members)
		return element
	}
	start := a.id + ".start"
	c.add(element, "startEvent", a.Position, "id", start)
	if a.kind.name == "activities" {
		c.sequence(inner(a.id+".end"), start, members)
		return element
	}
	if members.Kind != yamltree.List || len(members.Items) == 0 {
		c.malformed(members.Position, "Expected a list of branches here. Each is an activity, or a list of them.")
	}
	// A subprocess waits for all of its tokens, so with an end for each branch no join can be left waiting.
	split := a.id + ".split"
	c.add(element, "parallelGateway", members.Position, "id", split)
	c.flow(inner(""), start, split, way{at: members.Position})
	for i, branch := range members.Items {
		c.sequence(inner(a.id+".end."+strconv.Itoa(i+1)), split, branch)
	}
	return element
}

func (c *compiler) anyOrder(a *activity, b *block, members *yamltree.Node) {
	b.element.CreateAttr("ordering", "Sequential")
	c.gather(b, members)
	for _, member := range b.members {
		c.current = member.id
		for _, e := range member.Fields {
			if key := e.Key.Text; key == "next" || key == "when" || key == "on_error" || key == "timeout" {
				c.malformed(e.Key.Position, "Directly under any_order an activity has no %s. Put it in a group (activities), or move the key to %s.", key, a.id)
			}
		}
		if kind := member.kind.name; kind == "set" || kind == "fail" || kind == "wait" {
			c.malformed(member.Position, "%s cannot be started by the agent. Put it in a group (activities).", kind)
		}
		c.activity(member)
	}
	c.current = a.id
	if until := a.Get("until"); until != nil {
		c.formal(b.element, "completionCondition", until.Position, c.expression(until))
		return
	}
	// Left to itself, an ad-hoc subprocess lets the agent finish with nothing done.
	done := c.newVariable(a.id, "done")
	c.mapVariable(b.element, "input", a.Position, done, "[]")
	for _, member := range b.members {
		c.script(b, member.id+".done", "Tick it off", member.Position, done, "union("+done+", ["+quote(member.id)+"])")
		c.flow(b, member.id, member.id+".done", way{at: member.Position})
	}
	c.formal(b.element, "completionCondition", a.Position, "count("+done+") = "+strconv.Itoa(len(b.members)))
}

// forEach makes an activity run once for each item of a list: "file in files", or a mapping.
func (c *compiler) forEach(element *etree.Element, n *yamltree.Node) {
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
	} else if c.fields(n, forEachForm) {
		item = c.need(n, "item", "name the variable that holds each item")
		in = c.need(n, "in", "give the list")
	}
	asFEEL := func(n *yamltree.Node) string {
		if n.Kind == yamltree.List {
			return "=" + c.value(n, "")
		}
		return "=" + c.expression(n)
	}
	sequential := cmp.Or(c.flag(n.Get("parallel")), "false") == "false"
	loop := c.add(element, "multiInstanceLoopCharacteristics", n.Position, "isSequential", strconv.FormatBool(sequential))
	items := c.extend(loop, "zeebe:loopCharacteristics", n.Position)
	c.attr(items, "inputCollection", in, asFEEL)
	c.attr(items, "inputElement", item, c.text)
	if n.Get("collect") != nil || n.Get("into") != nil {
		c.attr(items, "outputCollection", c.need(n, "into", "name the list that gets what is collected"), c.text)
		c.attr(items, "outputElement", c.need(n, "collect", "say what to keep of each item's run"), asFEEL)
	}
	c.origins[loop].attributes = c.origins[items].attributes // the reader reports on the loop
	if until := n.Get("until"); until != nil {
		c.formal(loop, "completionCondition", until.Position, c.expression(until))
	}
}

// repeat makes an activity run again while a condition holds.
func (c *compiler) repeat(element *etree.Element, a *activity) {
	n := a.Get("repeat")
	if n == nil || !c.fields(n, repeatForm) {
		return
	}
	if a.Has("for_each") {
		c.malformed(n.Position, "An activity has repeat or for_each, not both. Put one on a group (activities) around it.")
	}
	testBefore := strconv.FormatBool(c.flag(n.Get("at_least_once")) != "true")
	loop := c.add(element, "standardLoopCharacteristics", n.Position, "testBefore", testBefore, "loopMaximum", c.count(n.Get("max"), 1))
	if n.Has("while") || n.Get("max") == nil {
		if condition := c.need(n, "while", "give the condition, or a max alone"); condition != nil {
			c.formal(loop, "loopCondition", condition.Position, c.expression(condition))
		}
	}
}
