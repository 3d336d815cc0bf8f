package bpmn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Gateways that feed gateways multiply the ways on, so the search is bounded.
const (
	maxTransitions      = 50
	maxTransitionVisits = 500
	// maxCombined is how many branches of an inclusive gateway a checkpoint offers in every combination.
	maxCombined = 3
)

// describeWays works out what the agent is told of the ways on: each activity's transitions, and each choice's options.
func (p *Process) describeWays() {
	for n := range p.root.descendants() {
		if n.choice != nil {
			n.choice.name()
		}
		// A loop's turn does not know whether it is the last.
		if n.activity != nil && !n.repeated() {
			var search waySearch
			search.leave(n, engine.Transition{})
			n.activity.Transitions = search.found
		}
		if n.is("userTask") && n.activity != nil && len(n.outgoing) == 1 {
			offerBranches(n, n.outgoing[0].target)
		}
	}
}

// name gives each branch the id of its first activity or, where two share that, of its flow.
func (c *choice) name() {
	firsts := make([]*node, len(c.flows))
	for i, f := range c.flows {
		firsts[i] = firstStop(f.target)
	}
	for i, f := range c.flows {
		option := engine.Option{ID: firsts[i].id, Label: firsts[i].label()}
		if slices.Index(firsts, firsts[i]) < i || option.ID == f.source.id {
			option.ID = f.id
		}
		if f.label != "" {
			option.Label = f.label + ": " + option.Label
		}
		c.options = append(c.options, option)
	}
}

// firstStop is the first activity from a node on, or the last node up to which the way is certain.
func firstStop(n *node) *node {
	for range maxTransitionVisits {
		_, forks := n.behaviour.(parallelGateway)
		switch body := n.body(); {
		case body.activity != nil || body.is("adHocSubProcess") || body.is("callActivity"):
			return n
		case len(body.starts) > 0:
			n = body.starts[0]
		case len(n.outgoing) == 1 || forks && len(n.outgoing) > 1:
			n = n.outgoing[0].target
		default:
			return n
		}
	}
	return n
}

// offerBranches makes the branches of a labelled gateway the options of the checkpoint before it, if that has none of its own.
func offerBranches(task, gateway *node) {
	c := gateway.choice
	checkpoint := task.activity.Checkpoint
	if c == nil || !isGateway(gateway.source) || len(c.flows) < len(gateway.outgoing) || declaresOptions(task) {
		return
	}
	checkpoint.Options = nil
	for _, flows := range subsets(c.flows, c.many) {
		var ids, labels []string
		for _, f := range flows {
			ids = append(ids, f.id)
			labels = append(labels, cmp.Or(f.label, firstStop(f.target).label()))
		}
		checkpoint.Options = append(checkpoint.Options, engine.OptionDefinition{ID: strings.Join(ids, ","), Label: engine.Template{{Text: strings.Join(labels, " + ")}}})
	}
}

func declaresOptions(task *node) bool {
	ext := extensionOf(task.source, extension.Namespace, "checkpoint")
	return ext.First(extension.Namespace, "option") != nil || ext.Attr("default") != ""
}

// subsets lists each flow alone and then, if many, their combinations: all of them for a few flows, and otherwise the whole.
func subsets(flows []*flow, many bool) [][]*flow {
	var all [][]*flow
	for _, f := range flows {
		all = append(all, []*flow{f})
	}
	if many && len(flows) == maxCombined {
		for i := range slices.Backward(flows) {
			all = append(all, slices.Delete(slices.Clone(flows), i, i+1))
		}
	}
	if many && len(flows) > 1 {
		all = append(all, flows)
	}
	return all
}

type waySearch struct {
	found  []engine.Transition
	visits int
}

func (s *waySearch) leave(n *node, way engine.Transition) {
	// With nothing between the activity and its scope's end, no row would show that the token got that far.
	if scope := n.parent; len(n.outgoing) == 0 && len(way.Via) > 0 && scope != nil && scope.parent != nil {
		way.Via = append(slices.Clip(way.Via), scope.id)
		s.leave(scope, way)
	}
	for _, f := range n.outgoing {
		next := way
		if f == n.fallback {
			next.Default = next.Default || len(n.outgoing) > 1
		} else if f.guard != nil {
			next.Guards = append(slices.Clip(way.Guards), *f.guard)
		}
		s.enter(f.target, next)
	}
}

func (s *waySearch) enter(n *node, way engine.Transition) {
	s.visits++
	if s.visits > maxTransitionVisits || len(s.found) >= maxTransitions || slices.Contains(way.Via, n.id) {
		return
	}
	body := n.body()
	diverts := throws(n.source) && slices.ContainsFunc(n.triggers, func(on *trigger) bool {
		return slices.Contains([]triggerKind{onError, onEscalation, onCancel, onCompensate}, on.kind)
	})
	if body.activity != nil || diverts || n.is("endEvent") && n.parent.parent == nil {
		way.To = n.id
		s.found = append(s.found, way)
		return
	}
	starts := body.starts
	if call, ok := body.behaviour.(callActivity); ok {
		starts = call.callee.root.starts
	}
	way.Via = append(slices.Clip(way.Via), n.id)
	for _, start := range starts {
		s.enter(start, way)
	}
	if len(starts) == 0 {
		s.leave(n, way)
	}
}
