package yamlform

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// way leads on from an activity.
type way struct {
	at        yamltree.Position
	condition string
	label     string
	to        *yamltree.Node // nil for the activity that follows
	max       string
	otherwise *yamltree.Node // where to go once the way has been taken max times
}

// way reads a target's id, or a mapping with to, max and else.
func (c *compiler) way(n *yamltree.Node) way {
	if n.Kind != yamltree.Mapping {
		return way{at: n.Position, to: n}
	}
	w := way{at: n.Position, to: c.need(n, "to", "name the activity to go to, or end"), max: c.count(n.Get("max"), 1)}
	if w.max != "" {
		w.otherwise = c.need(n, "else", "with max, name the activity to go to once the way is used up")
	} else if n.Has("else") {
		c.malformed(n.Position, "else says where to go once max is used up, and there is no max. For the case that no if holds, add an entry with only to.")
	}
	return w
}

// target finds the element that an id in a way stands for.
func (c *compiler) target(a *activity, n *yamltree.Node) string {
	b := a.block
	id := c.text(n)
	switch {
	case n == nil && a.following != nil:
		return a.following.entry()
	case n == nil || id == "end":
		b.ends = true
		return b.end
	case b.byID[id] != nil:
		return b.byID[id].entry()
	case c.authored[id] != nil:
		c.report(n.Position, extension.CodeDangling, "%q is not in the same list as %s, and a way cannot leave its list. Go to end, or fail and catch that with the group's on_error.", id, a.id)
	case !c.reportedAt(n.Position) && len(c.problems) < maxProblems:
		c.report(n.Position, extension.CodeDangling, "There is no activity %.60q in this list.%s", id, near.Hint(id, append(slices.Sorted(maps.Keys(b.byID)), "end")))
	}
	return id
}

func (c *compiler) flow(b *block, from, to string, w way) string {
	id := unused(c.ids, from+".to."+to, ".")
	flow := c.add(b.element, "sequenceFlow", w.at, "id", id, "name", w.label, "sourceRef", from, "targetRef", to)
	if w.condition != "" {
		c.formal(flow, "conditionExpression", w.at, w.condition)
	}
	return id
}

// onward joins an activity to what comes next. last is the id of its last element; ways are those of its options.
func (c *compiler) onward(a *activity, element *etree.Element, last string, ways []way) {
	ways = c.next(a, ways)
	first := ways[0]
	skippable := a.entry() != a.id
	var skipTo string
	switch {
	case a.kind.name == "fail":
		if skippable {
			skipTo = c.target(a, nil)
		}
	case len(ways) == 1:
		skipTo = c.arrival(a, first)
		c.flow(a.block, last, skipTo, first)
	default:
		gateway := element
		skipTo = a.id
		if a.kind.name != "branch" {
			skipTo = a.id + ".next"
			gateway = c.add(a.block.element, "exclusiveGateway", first.at, "id", skipTo)
			c.flow(a.block, last, skipTo, way{at: first.at})
		}
		for _, w := range ways {
			if id := c.flow(a.block, skipTo, c.arrival(a, w), w); w.condition == "" {
				gateway.CreateAttr("default", id)
			}
		}
	}
	if skippable {
		when := a.Get("when")
		c.flow(a.block, a.entry(), a.id, way{at: when.Position, condition: c.expression(when)})
		a.gate.CreateAttr("default", c.flow(a.block, a.entry(), skipTo, way{at: when.Position}))
	}
}

// next adds the ways under that key. The last has no condition: if the author gave none such, it leads to the activity that follows.
func (c *compiler) next(a *activity, ways []way) []way {
	closed := func() bool { return len(ways) > 0 && ways[len(ways)-1].condition == "" }
	if closed() {
		return ways
	}
	for _, n := range list(a.Get("next")) {
		if closed() {
			c.report(n.Position, extension.CodeStructure, "The entry before this one has no if, so this one is never taken. Put the entry without if last; for work side by side, use parallel.")
			break
		}
		if n.Kind == yamltree.Mapping {
			c.fields(n, wayForm)
		}
		w := c.way(n)
		if n.Kind == yamltree.Mapping && n.Has("if") {
			w.condition = "false"
			if c.need(n, "if", "write the condition") != nil {
				w.at, w.condition = n.Get("if").Position, c.expression(n.Get("if"))
			}
		}
		ways = append(ways, w)
	}
	if !closed() {
		ways = append(ways, way{at: a.Position})
	}
	return ways
}

// arrival is the element at which a way's flow ends: its target or, with a max, the script that counts.
func (c *compiler) arrival(a *activity, w way) string {
	target := c.target(a, w.to)
	if w.max == "" {
		return target
	}
	a.limits++
	count := a.id + ".count." + strconv.Itoa(a.limits)
	limit := a.id + ".limit." + strconv.Itoa(a.limits)
	counter := c.newVariable(a.id, "rounds")
	if loop := a.block.loop; loop != nil {
		c.mapVariable(loop, "input", w.at, counter, "null") // each item counts for itself
	}
	// The count starts again once it is used up, so that a person's "try again" grants as many rounds anew.
	c.script(a.block, count, "Count the round", w.at, counter, fmt.Sprintf("if %[1]s = null or %[1]s > %[2]s then 1 else %[1]s + 1", counter, w.max))
	c.add(a.block.element, "exclusiveGateway", w.at, "id", limit)
	c.flow(a.block, count, limit, way{at: w.at})
	c.flow(a.block, limit, c.target(a, w.otherwise), way{at: w.at, label: "used up", condition: counter + " > " + w.max})
	// Neither conditional nor a default flow, so the agent is shown this way with the author's condition alone.
	c.flow(a.block, limit, target, way{at: w.at, label: "max " + w.max})
	return count
}

// boundaries writes an activity's on_error and timeout.
func (c *compiler) boundaries(a *activity) {
	attach := func(id, name string, n *yamltree.Node) *etree.Element {
		event := c.add(a.block.element, "boundaryEvent", n.Position, "id", id, "name", name, "attachedToRef", a.id)
		w := c.way(n)
		c.flow(a.block, id, c.arrival(a, w), w)
		return event
	}
	caught := map[string]bool{}
	for i, n := range list(a.Get("on_error")) {
		if n.Kind == yamltree.Mapping {
			c.fields(n, catchForm)
		}
		code := c.text(n.Get("code"))
		if caught[code] {
			c.report(n.Position, extension.CodeStructure, "An earlier entry of on_error catches the same errors. Give each its own code.")
		}
		caught[code] = true
		c.add(attach(a.id+".error."+strconv.Itoa(i+1), code, n), "errorEventDefinition", n.Position, "errorRef", c.declare("error", n.Get("code")))
	}
	if n := a.Get("timeout"); n != nil && c.fields(n, timeoutForm) {
		after := c.need(n, "after", "say how long, such as 30m")
		c.timer(attach(a.id+".timeout", c.text(after), n), after)
	}
}
