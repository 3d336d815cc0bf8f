package yamlform

import (
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// block is one list of activities. A route leads to one of them or to the block's end, and never
// out of the block.
type block struct {
	element   *etree.Element // the process or subprocess that holds it
	loop      *etree.Element // the innermost for_each around it, if any
	members   []*activity
	byID      map[string]*activity
	end       string // the id of its end event; "" where activities have no order
	isEndUsed bool   // whether any route leads to end
}

// activity is one item of a block, with its YAML mapping.
type activity struct {
	*yamltree.Node
	id            string
	kind          mappingForm
	block         *block
	following     *activity
	whenGateway   *etree.Element // the gateway of its when
	limitedRoutes int            // how many of its routes so far have a max
}

// entryID returns the id of the element at which routes to the activity arrive: the gateway of its
// when, if it has one.
func (a *activity) entryID() string {
	if a.Get("when") != nil && a.kind.name != "ask" {
		return a.id + ".when"
	}
	return a.id
}

// writeWorkflow writes the whole BPMN process from the top-level mapping.
func (c *compiler) writeWorkflow(n *yamltree.Node) {
	if stated := n.Get("lockstep"); stated != nil && stated.Text != strconv.Itoa(Format) {
		c.report(stated.Position, extension.CodeUnsupported, "This build reads version %d of the YAML form, not %.20q. Upgrade Lockstep.", Format, stated.Text)
		return
	}
	if !c.checkMapping(n, workflowForm) {
		return
	}
	id := c.registerID(c.require(n, "id", "it is the name by which the workflow is started"))
	c.writeDefinitions(id, n.Position)
	c.reserveNames(n)
	process := c.add(c.definitions, "process", n.Position, "id", id, "name", c.text(n.Get("title")), "isExecutable", "true")
	c.addDocumentation(process, n.Get("description"), c.text)
	c.addExtension(process, "ls:workflow", n.Position, "version", c.text(n.Get("version")), "strict", c.boolText(n.Get("strict")))
	c.writeRules(process, n.Get("rules"))
	c.writeDeclarations(process, n.Get("inputs"), inputForm)
	if activities := c.require(n, "activities", "list what is to be done"); activities != nil {
		c.add(process, "startEvent", activities.Position, "id", "start")
		c.writeSequence(&block{element: process, end: "end"}, "start", activities)
	}
}

// reserveNames records every name that the author could have declared as a variable, so that no
// generated variable clashes with one.
func (c *compiler) reserveNames(n *yamltree.Node) {
	for _, item := range n.Items {
		c.reserveNames(item)
	}
	for _, e := range n.Fields {
		c.variables[e.Key.Text] = true
		switch e.Key.Text {
		case "variable", "comment", "result", "item", "into", "inputs", "outputs", "take":
			for _, name := range asList(e.Value) {
				c.variables[name.Text] = true
			}
		}
		c.reserveNames(e.Value)
	}
}

// newVariable returns an unused variable name that is made of the words.
func (c *compiler) newVariable(words ...string) string {
	base := strings.NewReplacer("-", "_", ".", "_").Replace(strings.Join(words, "_"))
	return uniqueName(c.variables, base, "_")
}

// uniqueName returns base, or base with a number if that is taken, and marks the result as taken.
func uniqueName(taken map[string]bool, base, separator string) string {
	name := base
	for i := 2; taken[name]; i++ {
		name = base + separator + strconv.Itoa(i)
	}
	taken[name] = true
	return name
}

// registerID reads an id that the author chose, and records a problem if it is reserved or already
// in use.
func (c *compiler) registerID(n *yamltree.Node) string {
	id := c.identifier(n)
	switch first := c.authorIDs[id]; {
	case id == "":
	case id == "start" || id == "end":
		c.report(n.Position, extension.CodeDuplicateID, "The id %q is Lockstep's own. Choose another.", id)
	case first != nil:
		c.report(n.Position, extension.CodeDuplicateID, "The id %q is already on line %d. The workflow and each activity need their own.", id, first.Line)
	default:
		c.authorIDs[id] = n
	}
	return id
}

// collectActivities reads the ids and kinds of a block's activities before any is written, so that
// a route can lead forward.
func (c *compiler) collectActivities(b *block, n *yamltree.Node) {
	b.byID = map[string]*activity{}
	if n.Kind == yamltree.Scalar || n.Kind == yamltree.Mapping && !n.Has("id") || len(asList(n)) == 0 {
		c.malformed(n.Position, `Expected a list of activities here, each starting with "- id:".`)
		return
	}
	for _, item := range asList(n) {
		if item.Kind != yamltree.Mapping {
			c.malformed(item.Position, `Expected an activity here, such as "- {id: plan, do: Plan the work.}".`)
			continue
		}
		a := &activity{Node: item, block: b}
		c.currentID = c.text(item.Get("id"))
		var known bool
		a.kind, known = c.kindOf(item)
		if known {
			c.checkMapping(item, a.kind)
		}
		a.id = c.registerID(c.require(item, "id", "every activity needs one"))
		if len(b.members) > 0 {
			b.members[len(b.members)-1].following = a
		}
		b.members = append(b.members, a)
		b.byID[a.id] = a
	}
}

// writeSequence writes the activities of a block, and a flow to the first from the element with the
// id from.
func (c *compiler) writeSequence(b *block, from string, n *yamltree.Node) {
	outer := c.currentID
	defer func() { c.currentID = outer }()
	c.collectActivities(b, n)
	if len(b.members) == 0 {
		return
	}
	c.writeFlow(b, from, b.members[0].entryID(), route{at: b.members[0].Position})
	for _, a := range b.members {
		c.writeActivity(a)
	}
	if b.isEndUsed {
		c.add(b.element, "endEvent", b.members[len(b.members)-1].Position, "id", b.end)
	}
}

// writeActivity writes one activity of any kind, with its loop, its outgoing flows and its boundary
// events.
func (c *compiler) writeActivity(a *activity) {
	c.currentID = a.id
	if a.entryID() != a.id {
		a.whenGateway = c.add(a.block.element, "exclusiveGateway", a.Get("when").Position, "id", a.entryID())
	}
	last := a.id
	var routes []route
	var element *etree.Element
	switch a.kind.name {
	case "":
		return
	case "do":
		element = c.writeTask(a)
	case "ask":
		element, routes = c.writeCheckpoint(a)
	case "set":
		last = c.writeAssignments(a)
	case "decide":
		c.writeDecision(a)
	case "call":
		element = c.writeCall(a)
	case "connector":
		element = c.writeConnector(a)
	case "wait":
		c.writeTimer(c.activityElement(a, "intermediateCatchEvent"), c.require(a.Node, "wait", "say how long, such as 5m"))
	case "wait_for":
		element = c.activityElement(a, "receiveTask")
		element.CreateAttr("messageRef", c.declareGlobal("message", c.require(a.Node, "wait_for", "name the event")))
	case "activities", "parallel", "any_order":
		element = c.writeGroup(a)
	case "fail":
		code := c.declareGlobal("error", c.require(a.Node, "fail", "give the error's code"))
		c.add(c.activityElement(a, "endEvent"), "errorEventDefinition", a.Position, "errorRef", code)
	case "branch":
		element = c.activityElement(a, "exclusiveGateway")
	}
	if element != nil {
		c.writeForEach(element, a.Get("for_each"))
		c.writeRepeat(element, a)
	}
	if a.block.end != "" {
		c.connectNext(a, element, last, routes)
		c.writeBoundaryEvents(a)
	} else if len(routes) > 0 {
		c.malformed(routes[0].at, "Directly under any_order an option has no to. Put the question in a group (activities).")
	}
}

// activityElement adds the activity's main BPMN element, with that tag, to its block.
func (c *compiler) activityElement(a *activity, name string) *etree.Element {
	return c.add(a.block.element, name, a.Position, "id", a.id, "name", c.text(a.Get("name")))
}
