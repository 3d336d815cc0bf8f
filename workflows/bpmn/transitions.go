package bpmn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Gateways that lead to gateways multiply the paths, so the search is bounded.
const (
	maxTransitions      = 50
	maxTransitionVisits = 500
	// maxCombined is how many branches of an inclusive gateway a checkpoint offers in every combination.
	maxCombined = 3
)

// describePaths works out what the agent is told about what comes next: the transitions of each
// activity, and the options of each choice.
func (p *Process) describePaths() {
	for n := range p.root.descendants() {
		if n.choice != nil {
			n.choice.nameOptions()
		}
		// A loop's body gets none, because it is not known whether an iteration is the last.
		if n.activity != nil && !n.isLoopBody() {
			var search pathSearch
			search.leave(n, engine.Transition{})
			n.activity.Transitions = search.found
		}
		if n.is("userTask") && n.activity != nil && len(n.outgoing) == 1 {
			deriveCheckpointOptions(n, n.outgoing[0].target)
		}
	}
}

// nameOptions creates an option for each flow. Its id is that of the branch's first activity or, if
// that is ambiguous, that of the flow.
func (c *choice) nameOptions() {
	firsts := make([]*node, len(c.flows))
	for i, f := range c.flows {
		firsts[i] = firstActivity(f.target)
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

// firstActivity returns the first activity at or after a node or, if the path branches or ends
// before one, the node where it does.
func firstActivity(n *node) *node {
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

// deriveCheckpointOptions makes a gateway's branches the options of the checkpoint before it. It does nothing
// if a branch has a condition, or if the checkpoint declares options.
func deriveCheckpointOptions(task, gateway *node) {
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
			labels = append(labels, cmp.Or(f.label, firstActivity(f.target).label()))
		}
		checkpoint.Options = append(checkpoint.Options, engine.OptionDefinition{ID: strings.Join(ids, ","), Label: engine.Template{{Text: strings.Join(labels, " + ")}}})
	}
}

func declaresOptions(task *node) bool {
	ext := findExtension(task.source, extension.Namespace, "checkpoint")
	return ext.First(extension.Namespace, "option") != nil || ext.Attr("default") != ""
}

// subsets returns each flow alone and, if many is true, their combinations. For more than
// maxCombined flows, the only combination is all of them.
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

// pathSearch finds the paths from an activity to the next activities, checkpoints and ends.
type pathSearch struct {
	found  []engine.Transition
	visits int
}

// leave continues a path along each flow out of n, or out of n's subprocess if n has none.
func (s *pathSearch) leave(n *node, path engine.Transition) {
	// With nothing between the activity and its scope's end, no row would show that the token got that far.
	if scope := n.parent; len(n.outgoing) == 0 && len(path.Via) > 0 && scope != nil && scope.parent != nil {
		path.Via = append(slices.Clip(path.Via), scope.id)
		s.leave(scope, path)
	}
	for _, f := range n.outgoing {
		next := path
		if f == n.defaultFlow {
			next.Default = next.Default || len(n.outgoing) > 1
		} else if f.guard != nil {
			next.Guards = append(slices.Clip(path.Guards), *f.guard)
		}
		s.enter(f.target, next)
	}
}

// enter ends a path at n if n is an activity, a final end event or a throw that diverts the token.
// Otherwise it continues the path into or past n.
func (s *pathSearch) enter(n *node, path engine.Transition) {
	s.visits++
	if s.visits > maxTransitionVisits || len(s.found) >= maxTransitions || slices.Contains(path.Via, n.id) {
		return
	}
	body := n.body()
	diverts := isThrowing(n.source) && slices.ContainsFunc(n.triggers, func(on *trigger) bool {
		return slices.Contains([]triggerKind{onError, onEscalation, onCancel, onCompensate}, on.kind)
	})
	if body.activity != nil || diverts || n.is("endEvent") && n.parent.parent == nil {
		path.To = n.id
		s.found = append(s.found, path)
		return
	}
	starts := body.starts
	if call, ok := body.behaviour.(callActivity); ok {
		starts = call.callee.root.starts
	}
	path.Via = append(slices.Clip(path.Via), n.id)
	for _, start := range starts {
		s.enter(start, path)
	}
	if len(starts) == 0 {
		s.leave(n, path)
	}
}
