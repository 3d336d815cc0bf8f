package bpmn

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// readFlow reads a sequence flow and, if it is valid, connects its nodes.
func (r *reader) readFlow(scope *node, element *xmldoc.Element) {
	r.Extensions(element)
	f := &flow{id: element.Attr("id"), source: r.resolveNode(scope, element, "sourceRef"), target: r.resolveNode(scope, element, "targetRef")}
	r.process.flows[f.id] = f
	r.readFlowCondition(f, element)
	switch {
	case f.source == nil || f.target == nil:
	case f.source.is("endEvent"):
		r.Errorf(element, f.id, extension.CodeStructure, "A flow cannot leave the end event %s. Start it at the element before.", f.source.id)
	case f.target.is("startEvent") || f.target.is("boundaryEvent"):
		r.Errorf(element, f.id, extension.CodeStructure, "A flow cannot enter the %s %s. Lead it to the element after.", f.target.source.Name, f.target.id)
	case f.source.isEventSubprocess() || f.target.isEventSubprocess():
		r.Errorf(element, f.id, extension.CodeStructure, "No flow enters or leaves an event subprocess: its start event starts it. Remove the flow.")
	default:
		connect(f)
	}
}

func connect(f *flow) {
	f.source.outgoing = append(f.source.outgoing, f)
	f.target.incoming = append(f.target.incoming, f)
}

// readFlowCondition reads a flow's label and condition.
func (r *reader) readFlowCondition(f *flow, element *xmldoc.Element) {
	f.label = extension.OneLine(element.Attr("name"))
	condition := element.First(Namespace, "conditionExpression")
	if condition == nil {
		return
	}
	var prose string
	f.guard, prose = r.readGuard(condition, f.id, "it is a label, and the flow a choice")
	// Some tools give every flow an empty condition, so an empty one counts only if the flow has a
	// label or its source has a default flow.
	f.hasProseCondition = prose != "" || f.guard == nil && f.source != nil && (f.label != "" || f.source.source.Attr("default") != "")
	f.label = cmp.Or(f.label, prose)
	if f.guard != nil && f.source != nil && (f.source.is("parallelGateway") || f.source.is("eventBasedGateway")) {
		r.Warnf(condition, f.id, extension.CodeProse, "A flow out of a %s has no condition, so this one is ignored. Remove it, or use an inclusive gateway.", f.source.source.Name)
		f.guard = nil
	}
}

// readGuard compiles a condition and adds it to the process's conditions. The element may be nil.
// The second result is the text, if that is prose: see [extension.Reader.Guard].
func (r *reader) readGuard(at *xmldoc.Element, id, otherwise string) (*engine.Guard, string) {
	guard, prose := r.Guard(at, id, otherwise)
	if guard != nil {
		r.process.declared.Conditions = append(r.process.declared.Conditions, *guard)
	}
	return guard, prose
}

// resolveDefaultFlow finds the flow that a node's attribute "default" names.
func (r *reader) resolveDefaultFlow(n *node) {
	id := n.source.Attr("default")
	if id == "" {
		return
	}
	if f := cmp.Or(r.process.flows[id], r.process.flows[localName(id)]); f != nil && f.source == n {
		n.defaultFlow = f
		return
	}
	r.Errorf(n.source, n.id, extension.CodeDangling, "default=%q names no flow that leaves %s. Name one of its outgoing flows.", id, n.id)
}

// findChoice turns the outgoing flows of a node that no condition decides into a choice.
// [Process.describePaths] names its options later.
func (r *reader) findChoice(n *node) {
	if len(n.outgoing) < 2 || n.is("parallelGateway") || n.is("eventBasedGateway") {
		return
	}
	others := slices.DeleteFunc(slices.Clone(n.outgoing), func(f *flow) bool { return f == n.defaultFlow })
	guarded := slices.ContainsFunc(others, func(f *flow) bool { return f.guard != nil })
	labelled := slices.ContainsFunc(others, func(f *flow) bool { return f.label != "" || f.hasProseCondition })
	exclusive := n.is("exclusiveGateway")
	// A bare flow has no condition. An exclusive gateway must pick among its bare flows. An inclusive
	// one takes them all, unless labels or a default flow show that a choice is meant.
	chooseAmongBare := exclusive || isGateway(n.source) && !guarded && (labelled || n.defaultFlow != nil)
	undecided := slices.DeleteFunc(others, func(f *flow) bool {
		return f.guard != nil || (!f.hasProseCondition && !chooseAmongBare)
	})
	if len(undecided) == 0 {
		return
	}
	// Next to conditions, a single undecided flow is taken when none holds, so there is no choice. The
	// exception is a flow with prose that competes with a default flow.
	if exclusive && guarded && len(undecided) == 1 && (n.defaultFlow == nil || !undecided[0].hasProseCondition) {
		return
	}
	n.choice = &choice{many: !exclusive}
	for _, f := range n.outgoing {
		f.inChoice = slices.Contains(undecided, f) || f == n.defaultFlow
		if f.inChoice {
			n.choice.flows = append(n.choice.flows, f)
		}
	}
}

// checkEventGateway checks that every flow out of an event-based gateway leads to a catching event.
// If one does not, the gateway becomes a choice.
func (r *reader) checkEventGateway(gateway *node) {
	if len(gateway.outgoing) == 0 {
		r.Errorf(gateway.source, gateway.id, extension.CodeStructure, "The event-based gateway leads to no event. Add the events that it waits for.")
	}
	for _, f := range gateway.outgoing {
		if _, waits := f.target.behaviour.(catchEvent); waits {
			continue
		}
		// A drawing may lead straight to the work that an event sets off. Someone then chooses.
		r.errorOrWarn(gateway.source, gateway.id, extension.CodeStructure, f.target.id+" follows an event-based gateway, and waits for no event.",
			"The gateway is a choice instead.", "Put a catch event or a receive task there.")
		gateway.behaviour = exclusiveGateway{}
		gateway.choice = &choice{flows: gateway.outgoing}
		for _, f := range gateway.outgoing {
			f.inChoice = true
		}
		return
	}
}

// warnOfIgnoredFlows warns of choreographies, conversations, and flows that connect nothing that
// can run.
func (r *reader) warnOfIgnoredFlows() {
	for _, holder := range r.file.Children {
		if holder.Name == "choreography" || holder.First(Namespace, "conversation") != nil || holder.First(Namespace, "subConversation") != nil {
			r.Warnf(holder, holder.Attr("id"), extension.CodeUnsupported, "Lockstep cannot run a choreography or a conversation. Only the file's processes run.")
		}
		flows := holder.All(Namespace, "messageFlow")
		if holder.Name == "process" && r.processOf[holder.Attr("id")] == nil {
			flows = holder.All(Namespace, "sequenceFlow")
		}
		for _, f := range flows {
			for _, attr := range []string{"sourceRef", "targetRef"} {
				if f.Name == "sequenceFlow" || r.findElement(f.Attr(attr)) == nil {
					r.Warnf(f, f.Attr("id"), extension.CodeDangling, "%s=%q names no element that this %s can join, so it is ignored. Connect it, or remove it.", attr, f.Attr(attr), f.Name)
					break
				}
			}
		}
	}
}
