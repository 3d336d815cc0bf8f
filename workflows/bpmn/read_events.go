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

// allowedTriggers returns the kinds of trigger that the standard allows on a type of event,
// separated by spaces.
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

// isAwaitable reports whether a token can wait for the trigger, unlike an error or a link, which
// only a throw sets off.
func (on *trigger) isAwaitable() bool {
	return slices.Contains([]triggerKind{onMessage, onSignal, onTimer, onCondition, onReport}, on.kind)
}

// isThrowing reports whether an element throws its event or message instead of catching it.
func isThrowing(element *xmldoc.Element) bool {
	return element.Name == "endEvent" || element.Name == "intermediateThrowEvent" || element.Name == "sendTask"
}

// eventDefinitions returns an event's definitions, including those that it refers to. For a
// reference that leads nowhere, it returns the reference element.
func (r *reader) eventDefinitions(event *xmldoc.Element) []*xmldoc.Element {
	var definitions []*xmldoc.Element
	for _, child := range event.Children {
		if child.Space == Namespace && child.Name == "eventDefinitionRef" {
			child = cmp.Or(r.findElement(child.Text()), child)
		} else if child.Space != Namespace || !strings.HasSuffix(child.Name, "EventDefinition") {
			continue
		}
		if !slices.Contains(definitions, child) {
			definitions = append(definitions, child)
		}
	}
	return definitions
}

// readEvent reads an event's triggers and selects its behaviour. A catching event without a trigger
// occurs when it is sent by name.
func (r *reader) readEvent(n *node) {
	element := n.source
	for _, definition := range r.eventDefinitions(element) {
		kind := strings.TrimSuffix(definition.Name, "EventDefinition")
		switch {
		case definition.Name == "eventDefinitionRef":
			r.errorOrWarn(definition, n.id, extension.CodeDangling, fmt.Sprintf("%q names no event definition.", strings.TrimSpace(definition.Text())),
				"It is ignored.", "Put the definition in the event.")
		case !slices.Contains(strings.Fields(allowedTriggers(element.Name)), kind):
			r.errorOrWarn(definition, n.id, extension.CodeUnsupported, fmt.Sprintf("BPMN has no %s with a %s.", element.Name, definition.Name),
				"The definition is ignored.", "Use another type of event.")
		default:
			n.triggers = append(n.triggers, r.readTrigger(n, triggerKind(kind), definition))
		}
	}
	n.needsAllTriggers = isTrue(element.Attr("parallelMultiple")) && len(n.triggers) > 1
	n.interrupting = !isFalse(cmp.Or(element.Attr("cancelActivity"), element.Attr("isInterrupting"))) || n.trigger(onError) != nil || n.trigger(onCancel) != nil
	n.behaviour = passThrough{}
	switch {
	case isThrowing(element):
		n.behaviour = throwEvent{}
		return
	case n.is("intermediateCatchEvent") && n.trigger(onLink) == nil:
		n.behaviour = catchEvent{}
	case n.is("startEvent") && !n.parent.isEventSubprocess():
		return
	}
	if len(n.triggers) == 0 {
		r.errorOrWarn(element, n.id, extension.CodeStructure, "The event has no trigger.", sendEventHint(n), "Give it an event definition.")
		n.triggers = []*trigger{{kind: onReport, event: n, name: n.label()}}
	}
}

// sendEventHint returns the sentence that says how to make an event without a usable trigger occur.
func sendEventHint(n *node) string {
	return fmt.Sprintf("It occurs when the event %q is sent.", n.label())
}

// readTrigger reads one event definition.
func (r *reader) readTrigger(n *node, kind triggerKind, definition *xmldoc.Element) *trigger {
	on := &trigger{kind: kind, event: n, name: n.label()}
	// The trigger of a process's only start event is ignored: starting the process stands for it.
	ignored := n.is("startEvent") && !n.parent.isEventSubprocess() && len(n.parent.source.All(Namespace, "startEvent")) == 1
	switch kind {
	case onMessage:
		r.readMessage(on, definition)
	case onSignal:
		on.name = cmp.Or(r.referencedName(n, definition, "signal", "name"), on.name)
	case onError:
		on.name = r.referencedName(n, definition, "error", "errorCode")
	case onEscalation:
		on.name = r.referencedName(n, definition, "escalation", "escalationCode")
	case onLink:
		on.name = cmp.Or(definition.Attr("name"), on.name)
	case onCompensate:
		on.name = localName(definition.Attr("activityRef"))
		on.noWait = n.is("intermediateThrowEvent") && isFalse(definition.Attr("waitForCompletion"))
	case onCancel:
		on.name = ""
	case onTimer:
		if !ignored {
			r.readTimer(on, definition)
		}
	case onCondition:
		condition := definition.First(Namespace, "condition")
		var prose string
		on.condition, prose = r.readGuard(condition, n.id, "it holds when the event is sent")
		if on.condition == nil {
			on.kind = onReport
			if prose == "" && !ignored && extension.Source(condition.Text()) == "" {
				r.errorOrWarn(definition, n.id, extension.CodeUnbound, "The event has no condition.", sendEventHint(n), "Give it one.")
			}
		}
	}
	return on
}

// referencedName follows a reference to an error, an escalation, a signal or a message, and returns
// its code or name. It reports a reference that leads nowhere.
func (r *reader) referencedName(n *node, definition *xmldoc.Element, kind, attr string) string {
	reference := definition.Attr(kind + "Ref")
	target := r.findElement(reference)
	if reference != "" && (target == nil || target.Name != kind) {
		r.errorOrWarn(definition, n.id, extension.CodeDangling, fmt.Sprintf("%sRef=%q names no <%s>.", kind, reference, kind),
			"The reference serves as its name.", "Declare it beside the process.")
	}
	return cmp.Or(target.Attr(attr), extension.OneLine(target.Attr("name")), localName(reference))
}

// readTimer reads a timer's date, duration or cycle, which is a literal or an expression. A timer
// with no usable time becomes an event that is sent by name.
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
		r.errorOrWarn(at, n.id, extension.CodeUnbound, "The timer has no time.", sendEventHint(n), "Give it a timeDuration, a timeDate or a timeCycle.")
	case r.isTimerExpression(text):
		on.timer = r.Expression(at, n.id, text)
		r.ExpectType(on.timer, "string", "PT1H")
	default:
		r.errorOrWarn(at, n.id, extension.CodeExpression, fmt.Sprintf("The timer cannot be set: %v.", err), sendEventHint(n), "Write one of those, or = and an expression.")
	}
	if on.timer == nil {
		on.kind = onReport
	}
}

// isTimerExpression reports whether a timer's text, which is not a valid literal, is meant as an
// expression: it is marked as one, holds a call or a string, or names a variable.
func (r *reader) isTimerExpression(text string) bool {
	if extension.Source(text) != text {
		return true
	}
	if strings.ContainsAny(text, `("`) && r.IsExpression("", text) {
		return true
	}
	return r.UsesLockstep && looksLikeVariable(text)
}

// looksLikeVariable distinguishes a variable's name from a mistyped duration, which starts with a
// capital letter or a digit.
func looksLikeVariable(text string) bool {
	return text[0] >= 'a' && text[0] <= 'z' && !strings.ContainsAny(text, " /")
}

// attachBoundary connects a boundary event to its activity. For a compensation event, it also finds
// the handler.
func (r *reader) attachBoundary(boundary *node) {
	host := r.resolveNode(boundary.parent, boundary.source, "attachedToRef")
	switch {
	case host == nil:
		return
	case !isActivity(host.source):
		r.Errorf(boundary.source, boundary.id, extension.CodeStructure, "%s is not an activity. Attach the boundary event to a task or a subprocess.", host.id)
		return
	}
	boundary.behaviour = boundaryEvent{host: host}
	host.boundaries = append(host.boundaries, boundary)
	if boundary.trigger(onCompensate) == nil {
		return
	}
	// A compensation boundary event never gets a token, so it is not an element that a case can pass.
	r.process.declared.Elements = slices.DeleteFunc(r.process.declared.Elements, func(e engine.Element) bool { return e.ID == boundary.id })
	candidates := r.links.associated[boundary.id]
	for _, f := range boundary.outgoing {
		candidates = append(candidates, f.target.id)
	}
	for _, id := range candidates {
		if handler := r.process.nodes[id]; handler != nil && handler.parent != nil && isActivity(handler.source) && handler != host {
			host.body().compensationHandler = handler
			return
		}
	}
	r.errorOrWarn(boundary.source, boundary.id, extension.CodeStructure, "The compensation event leads to no handler.",
		"Nothing is undone.", "Join it to an activity with an association.")
}

// addEventSubprocess registers an event subprocess with its scope.
func (r *reader) addEventSubprocess(scope, handler *node) {
	events := startEvents(handler)
	if len(events) == 0 {
		r.errorOrWarn(handler.source, handler.id, extension.CodeStructure, "The event subprocess has no start event.", "It never runs.", "Add one with a trigger.")
	}
	for _, event := range events {
		if event.trigger(onCompensate) != nil {
			scope.compensationHandler = handler
		} else {
			scope.eventSubprocessStarts = append(scope.eventSubprocessStarts, event)
		}
	}
}

// resolveThrow finds what a link, a compensation or a cancel event refers to.
func (r *reader) resolveThrow(n *node) {
	if link := n.trigger(onLink); link != nil {
		r.resolveLink(n, link)
	}
	if on := n.trigger(onCompensate); on != nil && on.name != "" && r.findElement(on.name) == nil {
		r.Errorf(n.source, n.id, extension.CodeDangling, "activityRef=%q names no activity. Name the one to compensate, or leave it out for all.", on.name)
	}
	if n.trigger(onCancel) != nil && !n.parent.is("transaction") {
		r.errorOrWarn(n.source, n.id, extension.CodeStructure, "A cancel end event belongs directly in a transaction.", "It is a plain end.", "Use an error end event.")
		n.triggers = slices.DeleteFunc(n.triggers, func(on *trigger) bool { return on.kind == onCancel })
	}
}

// resolveLink connects a link throw event to its catch event. It matches by reference, then by the
// link's name, then by the events' labels.
func (r *reader) resolveLink(n *node, link *trigger) {
	var target *xmldoc.Element
	for _, definition := range r.eventDefinitions(n.source) {
		target = cmp.Or(r.findElement(definition.First(Namespace, "target").Text()), target)
	}
	for _, matches := range []func(*node) bool{
		func(other *node) bool { return slices.Contains(r.eventDefinitions(other.source), target) },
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
	r.errorOrWarn(n.source, n.id, extension.CodeDangling, fmt.Sprintf("No event in %s catches the link %q.", n.parent.id, link.name),
		"The path ends here.", "Add a link catch event of that name.")
}
