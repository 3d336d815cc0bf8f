package bpmn

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// fileLinks indexes the links between a file's elements that may cross pools: message flows,
// declared messages and associations.
type fileLinks struct {
	flowsFrom       map[string][]*xmldoc.Element          // message flows, by the id of their source
	flowsTo         map[string][]*xmldoc.Element          // message flows, by the id of their target
	catchers        map[*xmldoc.Element][]*xmldoc.Element // the catching elements, by the <message> that they wait for
	processByStart  map[string]*Process                   // by the id of one of its start events
	isMessageTarget map[string]bool                       // the ids that a message flow leads to
	poolNames       map[string]string                     // by the id of a process
	associated      map[string][]string                   // the ids at the other ends of an element's associations
}

// indexLinks fills r.links from the entire file.
func (r *reader) indexLinks(root *xmldoc.Element) {
	r.links = fileLinks{
		flowsFrom:       map[string][]*xmldoc.Element{},
		flowsTo:         map[string][]*xmldoc.Element{},
		catchers:        map[*xmldoc.Element][]*xmldoc.Element{},
		processByStart:  map[string]*Process{},
		isMessageTarget: map[string]bool{},
		poolNames:       map[string]string{},
		associated:      map[string][]string{},
	}
	sources := map[string][]string{}
	for element := range root.Descendants() {
		if element.Space != Namespace {
			continue
		}
		source := r.findElement(element.Attr("sourceRef")).Attr("id")
		target := r.findElement(element.Attr("targetRef")).Attr("id")
		switch {
		case element.Name == "messageFlow":
			r.links.flowsFrom[source] = append(r.links.flowsFrom[source], element)
			r.links.flowsTo[target] = append(r.links.flowsTo[target], element)
			r.links.isMessageTarget[target] = true
			sources[target] = append(sources[target], source)
		case element.Name == "association":
			r.links.associated[source] = append(r.links.associated[source], target)
			r.links.associated[target] = append(r.links.associated[target], source)
		case element.Name == "participant":
			r.links.poolNames[localName(element.Attr("processRef"))] = extension.OneLine(element.Attr("name"))
		case isFlowNode(element) && !isThrowing(element):
			for _, message := range r.messagesOf(element) {
				r.links.catchers[message] = append(r.links.catchers[message], element)
			}
		}
	}
	for _, p := range r.processes {
		p.pools = r.processes
		p.messageSources = sources
		for _, start := range p.root.source.All(Namespace, "startEvent") {
			r.links.processByStart[start.Attr("id")] = p
		}
	}
}

// messagesOf returns the declared messages that a task or an event names.
func (r *reader) messagesOf(element *xmldoc.Element) []*xmldoc.Element {
	var messages []*xmldoc.Element
	for _, holder := range append(r.eventDefinitions(element), element) {
		if message := r.findElement(holder.Attr("messageRef")); message != nil {
			messages = append(messages, message)
		}
	}
	return messages
}

func (r *reader) waitsForMessage(element *xmldoc.Element) bool {
	return !isThrowing(element) && (element.Name == "receiveTask" ||
		slices.ContainsFunc(r.eventDefinitions(element), func(d *xmldoc.Element) bool { return d.Name == "messageEventDefinition" }))
}

// readMessage sets a message trigger's name and correlation key. The name is that of the declared
// message, or of the message on an incoming message flow, or else the event's label.
func (r *reader) readMessage(on *trigger, holder *xmldoc.Element) {
	n := on.event
	r.referencedName(n, holder, "message", "name") // only to report a dangling reference
	message := r.findElement(holder.Attr("messageRef"))
	for _, f := range r.links.flowsTo[n.id] {
		message = cmp.Or(message, r.findElement(f.Attr("messageRef")))
	}
	on.name = messageName(message, n.label())
	if !n.is("startEvent") || n.parent.isEventSubprocess() {
		on.condition = r.readCorrelationKey(n, message)
	}
}

func messageName(message *xmldoc.Element, fallback string) string {
	return cmp.Or(extension.OneLine(message.Attr("name")), fallback)
}

// readCorrelationKey returns the expression for a message's correlation key, or nil. It is Zeebe's
// correlationKey, or the data path that the process binds to one of the message's properties.
func (r *reader) readCorrelationKey(n *node, message *xmldoc.Element) *engine.Guard {
	at := findExtension(message, extension.Zeebe, "subscription")
	text := at.Attr("correlationKey")
	for _, subscription := range n.process.root.source.All(Namespace, "correlationSubscription") {
		for _, binding := range subscription.All(Namespace, "correlationPropertyBinding") {
			retrievals := r.findElement(binding.Attr("correlationPropertyRef")).All(Namespace, "correlationPropertyRetrievalExpression")
			path := binding.First(Namespace, "dataPath")
			if text == "" && message != nil && r.IsExpression(path.Attr("language"), path.Text()) &&
				slices.ContainsFunc(retrievals, func(e *xmldoc.Element) bool { return r.findElement(e.Attr("messageRef")) == message }) {
				at = path
				text = path.Text()
			}
		}
	}
	expression := r.Expression(at, n.id, text)
	if expression == nil {
		return nil
	}
	r.ExpectType(expression, "string")
	return &engine.Guard{ElementID: n.id, Text: extension.Source(text), Expression: expression}
}

// readMessageTask binds a send or a receive task to its message. In a drawing, a task that
// exchanges no message with the model is work for the agent.
func (r *reader) readMessageTask(n *node) {
	named := n.source.Attr("messageRef") != ""
	switch {
	case n.is("receiveTask") && (named || r.links.isMessageTarget[n.id] || r.UsesLockstep):
		on := &trigger{kind: onMessage, event: n}
		r.readMessage(on, n.source)
		n.behaviour = catchEvent{}
		n.triggers = []*trigger{on}
		n.interrupting = true
	case n.is("sendTask") && (len(r.recipients(n)) > 0 || r.UsesLockstep && named):
		r.referencedName(n, n.source, "message", "name") // only to report a dangling reference
		n.behaviour = passThrough{}
	default:
		r.fallBackToAgent(n, extension.CodeUnsupported, "The "+n.source.Name+" exchanges no message with the model.", "Give it a messageRef, or make it a task for the agent.")
		return
	}
	r.Extensions(n.source)
}

// recipients returns the elements that a node's messages go to: the targets of its message flows
// or, if it has none, the elements that catch the message that it names.
func (r *reader) recipients(n *node) (recipients []*xmldoc.Element) {
	for _, f := range r.links.flowsFrom[n.id] {
		if target := r.findElement(f.Attr("targetRef")); target != nil && (r.waitsForMessage(target) || r.links.processByStart[target.Attr("id")] != nil) {
			recipients = append(recipients, target)
		}
	}
	if len(r.links.flowsFrom[n.id]) == 0 && isThrowing(n.source) {
		for _, message := range r.messagesOf(n.source) {
			recipients = append(recipients, r.links.catchers[message]...)
		}
	}
	return recipients
}

// readOutgoingMessages works out the messages that a node sends when it completes.
func (r *reader) readOutgoingMessages(n *node) {
	for _, recipient := range r.recipients(n) {
		id := recipient.Attr("id")
		messages := r.messagesOf(recipient)
		l := outgoingMessage{topic: elementTopic + id, pool: r.links.processByStart[id], start: id}
		if l.pool == n.process {
			continue
		}
		if l.pool != nil {
			r.process.partners = append(r.process.partners, l.pool)
		} else if len(messages) > 0 {
			if name := messageName(messages[0], ""); name != "" && len(r.links.flowsFrom[n.id]) == 0 {
				l.topic = messageTopic + name // one message, for whichever of its catchers waits
			}
			reads := len(r.Usage.Reads)
			if key := r.readCorrelationKey(n, messages[0]); key != nil {
				l.key = key.Expression
			}
			r.Usage.Reads = r.Usage.Reads[:reads] // the sender need not know the key
		}
		if !slices.ContainsFunc(n.messages, func(other outgoingMessage) bool { return other.topic == l.topic }) {
			n.messages = append(n.messages, l)
		}
	}
}
