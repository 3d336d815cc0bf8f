package yamlform

import (
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

// block is one list of activities. A way leads to one of them, or to the block's end, and never out of it.
type block struct {
	element *etree.Element // the process or subprocess that holds it
	loop    *etree.Element // the innermost for_each around it, if any
	members []*activity
	byID    map[string]*activity
	end     string // the id of its end event; "" where activities have no order
	ends    bool   // some way leads there
}

type activity struct {
	*yamltree.Node
	id        string
	kind      form
	block     *block
	following *activity
	gate      *etree.Element // the gateway of its when
	limits    int            // how many of its ways so far have a max
}

// entry is the element at which a way to the activity arrives.
func (a *activity) entry() string {
	if a.Get("when") != nil && a.kind.name != "ask" {
		return a.id + ".when"
	}
	return a.id
}

func (c *compiler) workflow(n *yamltree.Node) {
	if stated := n.Get("lockstep"); stated != nil && stated.Text != strconv.Itoa(Format) {
		c.report(stated.Position, extension.CodeUnsupported, "This build reads version %d of the YAML form, not %.20q. Upgrade Lockstep.", Format, stated.Text)
		return
	}
	if !c.fields(n, workflowForm) {
		return
	}
	id := c.claim(c.need(n, "id", "it is the name by which the workflow is started"))
	c.begin(id, n.Position)
	c.reserveWords(n)
	process := c.add(c.definitions, "process", n.Position, "id", id, "name", c.text(n.Get("title")), "isExecutable", "true")
	c.describe(process, n.Get("description"), c.text)
	c.extend(process, "ls:workflow", n.Position, "version", c.text(n.Get("version")), "strict", c.flag(n.Get("strict")))
	c.rules(process, n.Get("rules"))
	c.declarations(process, n.Get("inputs"), inputForm)
	if activities := c.need(n, "activities", "list what is to be done"); activities != nil {
		c.add(process, "startEvent", activities.Position, "id", "start")
		c.sequence(&block{element: process, end: "end"}, "start", activities)
	}
}

// reserveWords keeps generated variables clear of every name that the author could have declared.
func (c *compiler) reserveWords(n *yamltree.Node) {
	for _, item := range n.Items {
		c.reserveWords(item)
	}
	for _, e := range n.Fields {
		c.variables[e.Key.Text] = true
		switch e.Key.Text {
		case "variable", "comment", "result", "item", "into", "inputs", "outputs", "take":
			for _, name := range list(e.Value) {
				c.variables[name.Text] = true
			}
		}
		c.reserveWords(e.Value)
	}
}

// newVariable names a variable after some ids.
func (c *compiler) newVariable(words ...string) string {
	base := strings.NewReplacer("-", "_", ".", "_").Replace(strings.Join(words, "_"))
	return unused(c.variables, base, "_")
}

func unused(taken map[string]bool, base, separator string) string {
	name := base
	for i := 2; taken[name]; i++ {
		name = base + separator + strconv.Itoa(i)
	}
	taken[name] = true
	return name
}

func (c *compiler) claim(n *yamltree.Node) string {
	id := c.identifier(n)
	switch first := c.authored[id]; {
	case id == "":
	case id == "start" || id == "end":
		c.report(n.Position, extension.CodeDuplicateID, "The id %q is Lockstep's own. Choose another.", id)
	case first != nil:
		c.report(n.Position, extension.CodeDuplicateID, "The id %q is already on line %d. The workflow and each activity need their own.", id, first.Line)
	default:
		c.authored[id] = n
	}
	return id
}

// gather reads the ids and kinds of a block's activities, so that a way can lead forward.
func (c *compiler) gather(b *block, n *yamltree.Node) {
	b.byID = map[string]*activity{}
	if n.Kind == yamltree.Scalar || n.Kind == yamltree.Mapping && !n.Has("id") || len(list(n)) == 0 {
		c.malformed(n.Position, `Expected a list of activities here, each starting with "- id:".`)
		return
	}
	for _, item := range list(n) {
		if item.Kind != yamltree.Mapping {
			c.malformed(item.Position, `Expected an activity here, such as "- {id: plan, do: Plan the work.}".`)
			continue
		}
		a := &activity{Node: item, block: b}
		c.current = c.text(item.Get("id"))
		var known bool
		a.kind, known = c.kindOf(item)
		if known {
			c.fields(item, a.kind)
		}
		a.id = c.claim(c.need(item, "id", "every activity needs one"))
		if len(b.members) > 0 {
			b.members[len(b.members)-1].following = a
		}
		b.members = append(b.members, a)
		b.byID[a.id] = a
	}
}

// sequence writes activities that follow one another, from the element that is given.
func (c *compiler) sequence(b *block, from string, n *yamltree.Node) {
	outer := c.current
	defer func() { c.current = outer }()
	c.gather(b, n)
	if len(b.members) == 0 {
		return
	}
	c.flow(b, from, b.members[0].entry(), way{at: b.members[0].Position})
	for _, a := range b.members {
		c.activity(a)
	}
	if b.ends {
		c.add(b.element, "endEvent", b.members[len(b.members)-1].Position, "id", b.end)
	}
}

func (c *compiler) activity(a *activity) {
	c.current = a.id
	if a.entry() != a.id {
		a.gate = c.add(a.block.element, "exclusiveGateway", a.Get("when").Position, "id", a.entry())
	}
	last := a.id
	ways := []way(nil)
	var element *etree.Element
	switch a.kind.name {
	case "":
		return
	case "do":
		element = c.task(a)
	case "ask":
		element, ways = c.checkpoint(a)
	case "set":
		last = c.assignments(a)
	case "decide":
		c.decision(a)
	case "call":
		element = c.call(a)
	case "connector":
		element = c.connector(a)
	case "wait":
		c.timer(c.element(a, "intermediateCatchEvent"), c.need(a.Node, "wait", "say how long, such as 5m"))
	case "wait_for":
		element = c.element(a, "receiveTask")
		element.CreateAttr("messageRef", c.declare("message", c.need(a.Node, "wait_for", "name the event")))
	case "activities", "parallel", "any_order":
		element = c.group(a)
	case "fail":
		code := c.declare("error", c.need(a.Node, "fail", "give the error's code"))
		c.add(c.element(a, "endEvent"), "errorEventDefinition", a.Position, "errorRef", code)
	case "branch":
		element = c.element(a, "exclusiveGateway")
	}
	if element != nil {
		c.forEach(element, a.Get("for_each"))
		c.repeat(element, a)
	}
	if a.block.end != "" {
		c.onward(a, element, last, ways)
		c.boundaries(a)
	} else if len(ways) > 0 {
		c.malformed(ways[0].at, "Directly under any_order an option has no to. Put the question in a group (activities).")
	}
}

func (c *compiler) element(a *activity, name string) *etree.Element {
	return c.add(a.block.element, name, a.Position, "id", a.id, "name", c.text(a.Get("name")))
}
