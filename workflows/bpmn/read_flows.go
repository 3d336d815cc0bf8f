package bpmn

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

func (r *reader) readFlow(scope *node, element *xmldoc.Element) {
	r.Of(element)
	f := &flow{id: element.Attr("id"), source: r.reference(scope, element, "sourceRef"), target: r.reference(scope, element, "targetRef")}
	r.process.flows[f.id] = f
	r.readCondition(f, element)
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

func (r *reader) readCondition(f *flow, element *xmldoc.Element) {
	f.label = extension.Title(element.Attr("name"))
	condition := element.First(Namespace, "conditionExpression")
	if condition == nil {
		return
	}
	var prose string
	f.guard, prose = r.guard(condition, f.id, "it is a label, and the flow a choice")
	// Some tools give every flow an empty condition, so it takes a label or a default flow to make one count.
	f.vague = prose != "" || f.guard == nil && f.source != nil && (f.label != "" || f.source.source.Attr("default") != "")
	f.label = cmp.Or(f.label, prose)
	if f.guard != nil && f.source != nil && (f.source.is("parallelGateway") || f.source.is("eventBasedGateway")) {
		r.Warnf(condition, f.id, extension.CodeProse, "A flow out of a %s has no condition, so this one is ignored. Remove it, or use an inclusive gateway.", f.source.source.Name)
		f.guard = nil
	}
}

// guard reads a condition that steers the workflow. The element may be nil.
func (r *reader) guard(at *xmldoc.Element, id, otherwise string) (*engine.Guard, string) {
	guard, prose := r.Guard(at, id, otherwise)
	if guard != nil {
		r.process.own.Conditions = append(r.process.own.Conditions, *guard)
	}
	return guard, prose
}

func (r *reader) linkDefault(n *node) {
	id := n.source.Attr("default")
	if id == "" {
		return
	}
	if f := cmp.Or(r.process.flows[id], r.process.flows[localName(id)]); f != nil && f.source == n {
		n.fallback = f
		return
	}
	r.Errorf(n.source, n.id, extension.CodeDangling, "default=%q names no flow that leaves %s. Name one of its outgoing flows.", id, n.id)
}

// findChoice opens the flows out of a node that no condition decides. Their options are named later: see [Process.describeWays].
func (r *reader) findChoice(n *node) {
	if len(n.outgoing) < 2 || n.is("parallelGateway") || n.is("eventBasedGateway") {
		return
	}
	others := slices.DeleteFunc(slices.Clone(n.outgoing), func(f *flow) bool { return f == n.fallback })
	guarded := slices.ContainsFunc(others, func(f *flow) bool { return f.guard != nil })
	labelled := slices.ContainsFunc(others, func(f *flow) bool { return f.label != "" || f.vague })
	exclusive := n.is("exclusiveGateway")
	// An exclusive gateway must pick among bare flows. An inclusive one takes them all, unless they are labelled instead.
	bareAreOpen := exclusive || isGateway(n.source) && !guarded && (labelled || n.fallback != nil)
	open := slices.DeleteFunc(others, func(f *flow) bool { return f.guard != nil || !f.vague && !bareAreOpen })
	if len(open) == 0 || exclusive && guarded && len(open) == 1 && (n.fallback == nil || !open[0].vague) {
		return
	}
	n.choice = &choice{many: !exclusive}
	for _, f := range n.outgoing {
		f.open = slices.Contains(open, f) || f == n.fallback
		if f.open {
			n.choice.flows = append(n.choice.flows, f)
		}
	}
}

func (r *reader) checkEventGateway(gateway *node) {
	if len(gateway.outgoing) == 0 {
		r.Errorf(gateway.source, gateway.id, extension.CodeStructure, "The event-based gateway leads to no event. Add the events that it waits for.")
	}
	for _, f := range gateway.outgoing {
		if _, waits := f.target.behaviour.(catchEvent); waits {
			continue
		}
		// A drawing may lead straight to the work that an event sets off. Someone then chooses.
		r.tolerate(gateway.source, gateway.id, extension.CodeStructure, f.target.id+" follows an event-based gateway, and waits for no event.",
			"The gateway is a choice instead.", "Put a catch event or a receive task there.")
		gateway.behaviour = exclusiveGateway{}
		gateway.choice = &choice{flows: gateway.outgoing}
		for _, f := range gateway.outgoing {
			f.open = true
		}
		return
	}
}

// warnOfLooseFlows reports the flows that belong to no workflow of the file, and that lead nowhere.
func (r *reader) warnOfLooseFlows() {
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
				if f.Name == "sequenceFlow" || r.element(f.Attr(attr)) == nil {
					r.Warnf(f, f.Attr("id"), extension.CodeDangling, "%s=%q names no element that this %s can join, so it is ignored. Connect it, or remove it.", attr, f.Attr(attr), f.Name)
					break
				}
			}
		}
	}
}
