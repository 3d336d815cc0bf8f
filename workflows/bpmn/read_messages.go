package bpmn

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// postOffice is what a file says of the ties between its elements, across pools.
type postOffice struct {
	flowsFrom  map[string][]*xmldoc.Element // message flows, by the id of their source
	flowsTo    map[string][]*xmldoc.Element
	catchers   map[*xmldoc.Element][]*xmldoc.Element // by the <message> that they wait for
	opens      map[string]*Process                   // by the id of one of its start events
	addressed  map[string]bool                       // the ids that a message flow leads to
	poolNames  map[string]string                     // by the id of a process
	associated map[string][]string                   // the ids at the other ends of an element's associations
}

func (r *reader) surveyMessages(root *xmldoc.Element) {
	r.post = postOffice{map[string][]*xmldoc.Element{}, map[string][]*xmldoc.Element{}, map[*xmldoc.Element][]*xmldoc.Element{},
		map[string]*Process{}, map[string]bool{}, map[string]string{}, map[string][]string{}}
	sources := map[string][]string{}
	for element := range root.Descendants() {
		if element.Space != Namespace {
			continue
		}
		switch source, target := r.element(element.Attr("sourceRef")).Attr("id"), r.element(element.Attr("targetRef")).Attr("id"); {
		case element.Name == "messageFlow":
			r.post.flowsFrom[source] = append(r.post.flowsFrom[source], element)
			r.post.flowsTo[target] = append(r.post.flowsTo[target], element)
			r.post.addressed[target] = true
			sources[target] = append(sources[target], source)
		case element.Name == "association":
			r.post.associated[source] = append(r.post.associated[source], target)
			r.post.associated[target] = append(r.post.associated[target], source)
		case element.Name == "participant":
			r.post.poolNames[localName(element.Attr("processRef"))] = extension.Title(element.Attr("name"))
		case isFlowNode(element) && !throws(element):
			for _, message := range r.messagesOf(element) {
				r.post.catchers[message] = append(r.post.catchers[message], element)
			}
		}
	}
	for _, p := range r.processes {
		p.pools = r.processes
		p.messageSources = sources
		for _, start := range p.root.source.All(Namespace, "startEvent") {
			r.post.opens[start.Attr("id")] = p
		}
	}
}

// messagesOf returns the declared messages that a task or an event names.
func (r *reader) messagesOf(element *xmldoc.Element) []*xmldoc.Element {
	var messages []*xmldoc.Element
	for _, holder := range append(r.definitionsOf(element), element) {
		if message := r.element(holder.Attr("messageRef")); message != nil {
			messages = append(messages, message)
		}
	}
	return messages
}

func (r *reader) waitsForMessage(element *xmldoc.Element) bool {
	return !throws(element) && (element.Name == "receiveTask" ||
		slices.ContainsFunc(r.definitionsOf(element), func(d *xmldoc.Element) bool { return d.Name == "messageEventDefinition" }))
}

// readMessage names a message: as it is declared, as its flow is, or after the event.
func (r *reader) readMessage(on *trigger, holder *xmldoc.Element) {
	n := on.event
	r.declared(n, holder, "message", "name")
	message := r.element(holder.Attr("messageRef"))
	for _, f := range r.post.flowsTo[n.id] {
		message = cmp.Or(message, r.element(f.Attr("messageRef")))
	}
	on.name = messageName(message, n.label())
	if !n.is("startEvent") || n.parent.isEventSubprocess() {
		on.condition = r.correlation(n, message)
	}
}

func messageName(message *xmldoc.Element, fallback string) string {
	return cmp.Or(extension.Title(message.Attr("name")), fallback)
}

// correlation is the key of a message: Zeebe's, or the data path that the process binds to one of the message's properties.
func (r *reader) correlation(n *node, message *xmldoc.Element) *engine.Guard {
	at := extensionOf(message, extension.Zeebe, "subscription")
	text := at.Attr("correlationKey")
	for _, subscription := range n.process.root.source.All(Namespace, "correlationSubscription") {
		for _, binding := range subscription.All(Namespace, "correlationPropertyBinding") {
			retrievals := r.element(binding.Attr("correlationPropertyRef")).All(Namespace, "correlationPropertyRetrievalExpression")
			path := binding.First(Namespace, "dataPath")
			if text == "" && message != nil && r.Runnable(path.Attr("language"), path.Text()) &&
				slices.ContainsFunc(retrievals, func(e *xmldoc.Element) bool { return r.element(e.Attr("messageRef")) == message }) {
				at = path
				text = path.Text()
			}
		}
	}
	expression := r.Expression(at, n.id, text)
	if expression == nil {
		return nil
	}
	r.Expect(expression, "string")
	return &engine.Guard{ElementID: n.id, Text: extension.Source(text), Expression: expression}
}

// readMessageTask binds a send or a receive task to its message. In a drawing, sending to the outside is the agent's work.
func (r *reader) readMessageTask(n *node) {
	named := n.source.Attr("messageRef") != ""
	switch {
	case n.is("receiveTask") && (named || r.post.addressed[n.id] || r.Native):
		on := &trigger{kind: onMessage, event: n}
		r.readMessage(on, n.source)
		n.behaviour, n.triggers, n.interrupting = catchEvent{}, []*trigger{on}, true
	case n.is("sendTask") && (len(r.recipients(n)) > 0 || r.Native && named):
		r.declared(n, n.source, "message", "name")
		n.behaviour = passing{}
	default:
		r.unbound(n, extension.CodeUnsupported, "The "+n.source.Name+" exchanges no message with the model.", "Give it a messageRef, or make it a task for the agent.")
		return
	}
	r.Of(n.source)
}

// recipients are the elements that a node's messages go to: along its message flows, or else by the message that it names.
func (r *reader) recipients(n *node) (recipients []*xmldoc.Element) {
	for _, f := range r.post.flowsFrom[n.id] {
		if target := r.element(f.Attr("targetRef")); target != nil && (r.waitsForMessage(target) || r.post.opens[target.Attr("id")] != nil) {
			recipients = append(recipients, target)
		}
	}
	if len(r.post.flowsFrom[n.id]) == 0 && throws(n.source) {
		for _, message := range r.messagesOf(n.source) {
			recipients = append(recipients, r.post.catchers[message]...)
		}
	}
	return recipients
}

func (r *reader) readLetters(n *node) {
	for _, recipient := range r.recipients(n) {
		id := recipient.Attr("id")
		messages := r.messagesOf(recipient)
		l := letter{topic: elementTopic + id, pool: r.post.opens[id], start: id}
		if l.pool == n.process {
			continue
		}
		if l.pool != nil {
			r.process.partners = append(r.process.partners, l.pool)
		} else if len(messages) > 0 {
			if name := messageName(messages[0], ""); name != "" && len(r.post.flowsFrom[n.id]) == 0 {
				l.topic = messageTopic + name // one message, for whichever of its catchers waits
			}
			reads := len(r.Usage.Reads)
			if key := r.correlation(n, messages[0]); key != nil {
				l.key = key.Expression
			}
			r.Usage.Reads = r.Usage.Reads[:reads] // the sender need not know the key
		}
		if !slices.ContainsFunc(n.letters, func(other letter) bool { return other.topic == l.topic }) {
			n.letters = append(n.letters, l)
		}
	}
}
