package bpmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/schedule"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// allowedTriggers lists the kinds that the standard allows on a type of event.
func allowedTriggers(event string) string {
	switch event {
	case "startEvent":
		return "message signal timer conditional error escalation compensate"
	case "boundaryEvent":
		return "message signal timer conditional error escalation compensate cancel"
	case "intermediateCatchEvent":
		return "message signal timer conditional link"
	case "intermediateThrowEvent":
		return "message signal escalation compensate link"
	case "endEvent":
		return "message signal escalation compensate error cancel terminate"
	}
	return ""
}

func (on *trigger) awaitable() bool {
	return slices.Contains([]triggerKind{onMessage, onSignal, onTimer, onCondition, onReport}, on.kind)
}

func throws(element *xmldoc.Element) bool {
	return element.Name == "endEvent" || element.Name == "intermediateThrowEvent" || element.Name == "sendTask"
}

// definitionsOf returns an event's definitions, those that it refers to included. One that is missing is its reference.
func (r *reader) definitionsOf(event *xmldoc.Element) []*xmldoc.Element {
	var definitions []*xmldoc.Element
	for _, child := range event.Children {
		if child.Space == Namespace && child.Name == "eventDefinitionRef" {
			child = cmp.Or(r.element(child.Text()), child)
		} else if child.Space != Namespace || !strings.HasSuffix(child.Name, "EventDefinition") {
			continue
		}
		if !slices.Contains(definitions, child) {
			definitions = append(definitions, child)
		}
	}
	return definitions
}

func (r *reader) readEvent(n *node) {
	element := n.source
	for _, definition := range r.definitionsOf(element) {
		kind := strings.TrimSuffix(definition.Name, "EventDefinition")
		switch {
		case definition.Name == "eventDefinitionRef":
			r.tolerate(definition, n.id, extension.CodeDangling, fmt.Sprintf("%q names no event definition.", strings.TrimSpace(definition.Text())),
				"It is ignored.", "Put the definition in the event.")
		case !slices.Contains(strings.Fields(allowedTriggers(element.Name)), kind):
			r.tolerate(definition, n.id, extension.CodeUnsupported, fmt.Sprintf("BPMN has no %s with a %s.", element.Name, definition.Name),
				"The definition is ignored.", "Use another type of event.")
		default:
			n.triggers = append(n.triggers, r.readTrigger(n, triggerKind(kind), definition))
		}
	}
	n.needsAll = isTrue(element.Attr("parallelMultiple")) && len(n.triggers) > 1
	n.interrupting = !isFalse(cmp.Or(element.Attr("cancelActivity"), element.Attr("isInterrupting"))) || n.trigger(onError) != nil || n.trigger(onCancel) != nil
	n.behaviour = (passing{})
	switch {
	case throws(element):
		n.behaviour = throwEvent{}
		return
	case n.is("intermediateCatchEvent") && n.trigger(onLink) == nil:
		n.behaviour = catchEvent{}
	case n.is("startEvent") && !n.parent.isEventSubprocess():
		return
	}
	if len(n.triggers) == 0 {
		r.tolerate(element, n.id, extension.CodeStructure, "The event has no trigger.", reportedBy(n), "Give it an event definition.")
		n.triggers = []*trigger{{kind: onReport, event: n, name: n.label()}}
	}
}

func reportedBy(n *node) string {
	return fmt.Sprintf("It occurs when the event %q is sent.", n.label())
}

func (r *reader) readTrigger(n *node, kind triggerKind, definition *xmldoc.Element) *trigger {
	on := &trigger{kind: kind, event: n, name: n.label()}
	// What a process's only start event waits for has happened when the process is started.
	ignored := n.is("startEvent") && !n.parent.isEventSubprocess() && len(n.parent.source.All(Namespace, "startEvent")) == 1
	switch kind {
	case onMessage:
		r.readMessage(on, definition)
	case onSignal:
		on.name = cmp.Or(r.declared(n, definition, "signal", "name"), on.name)
	case onError:
		on.name = r.declared(n, definition, "error", "errorCode")
	case onEscalation:
		on.name = r.declared(n, definition, "escalation", "escalationCode")
	case onLink:
		on.name = cmp.Or(definition.Attr("name"), on.name)
	case onCompensate:
		on.name = localName(definition.Attr("activityRef"))
		on.aside = n.is("intermediateThrowEvent") && isFalse(definition.Attr("waitForCompletion"))
	case onCancel:
		on.name = ""
	case onTimer:
		if !ignored {
			r.readTimer(on, definition)
		}
	case onCondition:
		condition := definition.First(Namespace, "condition")
		var prose string
		on.condition, prose = r.guard(condition, n.id, "it holds when the event is sent")
		if on.condition == nil {
			on.kind = onReport
			if prose == "" && !ignored && extension.Source(condition.Text()) == "" {
				r.tolerate(definition, n.id, extension.CodeUnbound, "The event has no condition.", reportedBy(n), "Give it one.")
			}
		}
	}
	return on
}

// declared follows a reference to an error, an escalation, a signal or a message, and returns its code or name.
func (r *reader) declared(n *node, definition *xmldoc.Element, kind, attr string) string {
	reference := definition.Attr(kind + "Ref")
	target := r.element(reference)
	if reference != "" && (target == nil || target.Name != kind) {
		r.tolerate(definition, n.id, extension.CodeDangling, fmt.Sprintf("%sRef=%q names no <%s>.", kind, reference, kind),
			"The reference serves as its name.", "Declare it beside the process.")
	}
	return cmp.Or(target.Attr(attr), extension.Title(target.Attr("name")), localName(reference))
}

func (r *reader) readTimer(on *trigger, definition *xmldoc.Element) {
	n := on.event
	at := definition
	for _, child := range definition.Children {
		if child.Space == Namespace && strings.HasPrefix(child.Name, "time") && strings.TrimSpace(child.Text()) != "" {
			at = child
		}
	}
	text := strings.TrimSpace(at.Text())
	_, err := schedule.First(text, time.Time{})
	switch {
	case err == nil:
		on.timer = r.Expression(at, n.id, feel.String(text).Literal())
	case text == "":
		r.tolerate(at, n.id, extension.CodeUnbound, "The timer has no time.", reportedBy(n), "Give it a timeDuration, a timeDate or a timeCycle.")
	case extension.Source(text) != text || strings.ContainsAny(text, `("`) && r.Runnable("", text) || r.Native && isVariable(text):
		on.timer = r.Expression(at, n.id, text)
		r.Expect(on.timer, "string", "PT1H")
	default:
		r.tolerate(at, n.id, extension.CodeExpression, fmt.Sprintf("The timer cannot be set: %v.", err), reportedBy(n), "Write one of those, or = and an expression.")
	}
	if on.timer == nil {
		on.kind = onReport
	}
}

// isVariable tells a name from a mistyped duration, which starts with a capital or a digit.
func isVariable(text string) bool {
	return text[0] >= 'a' && text[0] <= 'z' && !strings.ContainsAny(text, " /")
}

func (r *reader) attach(boundary *node) {
	host := r.reference(boundary.parent, boundary.source, "attachedToRef")
	switch {
	case host == nil:
		return
	case !isActivity(host.source):
		r.Errorf(boundary.source, boundary.id, extension.CodeStructure, "%s is no activity. Attach the boundary event to a task or a subprocess.", host.id)
		return
	}
	boundary.behaviour, host.boundaries = boundaryEvent{host: host}, append(host.boundaries, boundary)
	if boundary.trigger(onCompensate) == nil {
		return
	}
	// It never gets a token: it only leads to the handler, which runs in its place.
	r.process.own.Elements = slices.DeleteFunc(r.process.own.Elements, func(e engine.Element) bool { return e.ID == boundary.id })
	candidates := r.post.associated[boundary.id]
	for _, f := range boundary.outgoing {
		candidates = append(candidates, f.target.id)
	}
	for _, id := range candidates {
		if handler := r.process.nodes[id]; handler != nil && handler.parent != nil && isActivity(handler.source) && handler != host {
			host.body().undoneBy = handler
			return
		}
	}
	r.tolerate(boundary.source, boundary.id, extension.CodeStructure, "The compensation event leads to no handler.",
		"Nothing is undone.", "Join it to an activity with an association.")
}

// addHandler registers an event subprocess with its scope.
func (r *reader) addHandler(scope, handler *node) {
	events := startEvents(handler)
	if len(events) == 0 {
		r.tolerate(handler.source, handler.id, extension.CodeStructure, "The event subprocess has no start event.", "It never runs.", "Add one with a trigger.")
	}
	for _, event := range events {
		if event.trigger(onCompensate) != nil {
			scope.undoneBy = handler
		} else {
			scope.handlers = append(scope.handlers, event)
		}
	}
}

// resolveThrow finds what a link, a compensation or a cancel event refers to.
func (r *reader) resolveThrow(n *node) {
	if link := n.trigger(onLink); link != nil {
		r.resolveLink(n, link)
	}
	if on := n.trigger(onCompensate); on != nil && on.name != "" && r.element(on.name) == nil {
		r.Errorf(n.source, n.id, extension.CodeDangling, "activityRef=%q names no activity. Name the one to compensate, or leave it out for all.", on.name)
	}
	if n.trigger(onCancel) != nil && !n.parent.is("transaction") {
		r.tolerate(n.source, n.id, extension.CodeStructure, "A cancel end event belongs directly in a transaction.", "It is a plain end.", "Use an error end event.")
		n.triggers = slices.DeleteFunc(n.triggers, func(on *trigger) bool { return on.kind == onCancel })
	}
}

// resolveLink pairs link events by reference, by the link's name, or by their labels.
func (r *reader) resolveLink(n *node, link *trigger) {
	var target *xmldoc.Element
	for _, definition := range r.definitionsOf(n.source) {
		target = cmp.Or(r.element(definition.First(Namespace, "target").Text()), target)
	}
	for _, matches := range []func(*node) bool{
		func(other *node) bool { return slices.Contains(r.definitionsOf(other.source), target) },
		func(other *node) bool { return other.trigger(onLink).name == link.name },
		func(other *node) bool { return other.label() == n.label() },
	} {
		for _, other := range n.parent.children {
			if other.is("intermediateCatchEvent") && other.trigger(onLink) != nil && matches(other) {
				connect(&flow{source: n, target: other})
				return
			}
		}
	}
	r.tolerate(n.source, n.id, extension.CodeDangling, fmt.Sprintf("No event in %s catches the link %q.", n.parent.id, link.name),
		"The way ends here.", "Add a link catch event of that name.")
}
