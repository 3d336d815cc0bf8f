package yamlform

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// route is a way out of an activity: an entry of next or on_error, a timeout, or an option with a
// to. It becomes a sequence flow.
type route struct {
	at        yamltree.Position
	condition string
	label     string
	to        *yamltree.Node // nil for the activity that follows
	max       string
	otherwise *yamltree.Node // where to go once the route has been taken max times
}

// readRoute reads a target's id, or a mapping with to, max and else.
func (c *compiler) readRoute(n *yamltree.Node) route {
	if n.Kind != yamltree.Mapping {
		return route{at: n.Position, to: n}
	}
	w := route{at: n.Position, to: c.require(n, "to", "name the activity to go to, or end"), max: c.intText(n.Get("max"), 1)}
	if w.max != "" {
		w.otherwise = c.require(n, "else", "with max, name the activity to go to once the route has been taken max times")
	} else if n.Has("else") {
		c.malformed(n.Position, "else says where to go once max is used up, and there is no max. For the case that no if holds, add an entry with only to.")
	}
	return w
}

// resolveTarget returns the id of the element at which a route from a to the activity named n
// arrives. A nil n means the next activity, or the end after the last.
func (c *compiler) resolveTarget(a *activity, n *yamltree.Node) string {
	b := a.block
	id := c.text(n)
	switch {
	case n == nil && a.following != nil:
		return a.following.entryID()
	case n == nil || id == "end":
		b.isEndUsed = true
		return b.end
	case b.byID[id] != nil:
		return b.byID[id].entryID()
	case c.authorIDs[id] != nil:
		c.report(n.Position, extension.CodeDangling, "%q is not in the same list as %s, and a route cannot leave its list. Go to end, or fail and catch that with the group's on_error.", id, a.id)
	case !c.hasProblemAt(n.Position) && len(c.problems) < maxProblems:
		c.report(n.Position, extension.CodeDangling, "There is no activity %.60q in this list.%s", id, suggest.Hint(id, append(slices.Sorted(maps.Keys(b.byID)), "end")))
	}
	return id
}

// writeFlow writes a sequence flow with the route's label and condition, and returns its id.
func (c *compiler) writeFlow(b *block, from, to string, w route) string {
	id := uniqueName(c.flowIDs, from+".to."+to, ".")
	flow := c.add(b.element, "sequenceFlow", w.at, "id", id, "name", w.label, "sourceRef", from, "targetRef", to)
	if w.condition != "" {
		c.addExpression(flow, "conditionExpression", w.at, w.condition)
	}
	return id
}

// connectNext writes the flows from an activity to its successors, through a gateway if there are
// several, and the flow that skips it if its when is false. The id of the activity's last element
// is last, and routes are those of its options.
func (c *compiler) connectNext(a *activity, element *etree.Element, last string, routes []route) {
	routes = c.appendNextRoutes(a, routes)
	first := routes[0]
	skippable := a.entryID() != a.id
	var skipTo string
	switch {
	case a.kind.name == "fail":
		if skippable {
			skipTo = c.resolveTarget(a, nil)
		}
	case len(routes) == 1:
		skipTo = c.routeEntry(a, first)
		c.writeFlow(a.block, last, skipTo, first)
	default:
		gateway := element
		skipTo = a.id
		if a.kind.name != "branch" {
			skipTo = a.id + ".next"
			gateway = c.add(a.block.element, "exclusiveGateway", first.at, "id", skipTo)
			c.writeFlow(a.block, last, skipTo, route{at: first.at})
		}
		for _, w := range routes {
			id := c.writeFlow(a.block, skipTo, c.routeEntry(a, w), w)
			if w.condition == "" {
				gateway.CreateAttr("default", id)
			}
		}
	}
	if skippable {
		when := a.Get("when")
		c.writeFlow(a.block, a.entryID(), a.id, route{at: when.Position, condition: c.expression(when)})
		a.whenGateway.CreateAttr("default", c.writeFlow(a.block, a.entryID(), skipTo, route{at: when.Position}))
	}
}

// appendNextRoutes appends the routes under the activity's key next. The last route of the result
// has no condition: if the author wrote no such route, it adds one to the following activity.
func (c *compiler) appendNextRoutes(a *activity, routes []route) []route {
	hasDefault := func() bool { return len(routes) > 0 && routes[len(routes)-1].condition == "" }
	if hasDefault() {
		return routes
	}
	for _, n := range asList(a.Get("next")) {
		if hasDefault() {
			c.report(n.Position, extension.CodeStructure, "The entry before this one has no if, so this one is never taken. Put the entry without if last; for work side by side, use parallel.")
			break
		}
		if n.Kind == yamltree.Mapping {
			c.checkMapping(n, routeForm)
		}
		w := c.readRoute(n)
		if n.Kind == yamltree.Mapping && n.Has("if") {
			w.condition = "false"
			if c.require(n, "if", "write the condition") != nil {
				w.at = n.Get("if").Position
				w.condition = c.expression(n.Get("if"))
			}
		}
		routes = append(routes, w)
	}
	if !hasDefault() {
		routes = append(routes, route{at: a.Position})
	}
	return routes
}

// routeEntry returns the id of the element that a route's flow must lead to. That is its target,
// unless the route has a max. Then it writes a script that counts the rounds and a gateway that
// leaves for else, and returns the script's id.
func (c *compiler) routeEntry(a *activity, w route) string {
	target := c.resolveTarget(a, w.to)
	if w.max == "" {
		return target
	}
	a.limitedRoutes++
	count := a.id + ".count." + strconv.Itoa(a.limitedRoutes)
	limit := a.id + ".limit." + strconv.Itoa(a.limitedRoutes)
	counter := c.newVariable(a.id, "rounds")
	if loop := a.block.loop; loop != nil {
		c.mapVariable(loop, "input", w.at, counter, "null") // each item counts for itself
	}
	// The count starts again once it exceeds max, so that a person's "try again" grants the same
	// number of rounds.
	c.writeScript(a.block, count, "Count the round", w.at, counter, fmt.Sprintf("if %[1]s = null or %[1]s > %[2]s then 1 else %[1]s + 1", counter, w.max))
	c.add(a.block.element, "exclusiveGateway", w.at, "id", limit)
	c.writeFlow(a.block, count, limit, route{at: w.at})
	c.writeFlow(a.block, limit, c.resolveTarget(a, w.otherwise), route{at: w.at, label: "used up", condition: counter + " > " + w.max})
	// This flow is neither conditional nor a default, so that the agent is shown the route with
	// only the author's condition.
	c.writeFlow(a.block, limit, target, route{at: w.at, label: "max " + w.max})
	return count
}

// writeBoundaryEvents writes an activity's on_error and timeout.
func (c *compiler) writeBoundaryEvents(a *activity) {
	attach := func(id, name string, n *yamltree.Node) *etree.Element {
		event := c.add(a.block.element, "boundaryEvent", n.Position, "id", id, "name", name, "attachedToRef", a.id)
		w := c.readRoute(n)
		c.writeFlow(a.block, id, c.routeEntry(a, w), w)
		return event
	}
	caught := map[string]bool{}
	for i, n := range asList(a.Get("on_error")) {
		if n.Kind == yamltree.Mapping {
			c.checkMapping(n, catchForm)
		}
		code := c.text(n.Get("code"))
		if caught[code] {
			c.report(n.Position, extension.CodeStructure, "An earlier entry of on_error catches the same errors. Give each its own code.")
		}
		caught[code] = true
		c.add(attach(a.id+".error."+strconv.Itoa(i+1), code, n), "errorEventDefinition", n.Position, "errorRef", c.declareGlobal("error", n.Get("code")))
	}
	if n := a.Get("timeout"); n != nil && c.checkMapping(n, timeoutForm) {
		after := c.require(n, "after", "say how long, such as 30m")
		c.writeTimer(attach(a.id+".timeout", c.text(after), n), after)
	}
}
