package bpmn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

// choice holds the outgoing flows of a node that no condition decides, so that someone must pick
// among them.
type choice struct {
	flows   []*flow
	options []engine.Option // one for each flow, under the id of its first activity
	many    bool            // several flows may be picked at once
}

// isNeeded reports whether there is still something to choose, given the flows that the conditions
// selected.
func (c *choice) isNeeded(taken []*flow) bool { return c.many || len(taken) == 0 }

// offerChoice waits for the agent to pick among the node's flows. taken holds the flows that
// conditions have already selected. If the answer to the checkpoint just before a gateway names one
// of its branches, that branch is taken without asking.
func (r *run) offerChoice(t *token, taken []*flow) {
	c := t.node.choice
	if answer, ok := t.payload.AsString(); ok && isGateway(t.node.source) {
		named := slices.DeleteFunc(slices.Clone(c.flows), func(f *flow) bool {
			return !slices.Contains(strings.Split(answer, ","), f.id) && !strings.EqualFold(f.label, answer)
		})
		if len(named) == 1 || len(named) > 1 && c.many {
			r.takeFlows(t, engine.StateCompleted, append(taken, named...))
			return
		}
	}
	// Take the selected flows now, so that their conditions are evaluated only once.
	for _, f := range taken {
		r.spawn(r.mutableToken(t.parent), f.target, f)
	}
	r.recordTransition(t, engine.StateWaiting, flowsAttr(taken))
	options := c.options
	if len(taken) > 0 && t.node.defaultFlow == nil {
		options = append(slices.Clip(options), engine.Option{ID: t.node.id, Label: "None of these"})
	}
	r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: t.node.label(), Options: options, Many: c.many}, tokenWait{})
}

// applyChoice takes the flows that the event picks.
func (r *run) applyChoice(t *token, wait *engine.Wait) error {
	picked, err := r.pickedOptions(wait)
	if err != nil {
		return err
	}
	var flows []*flow
	for i, option := range t.node.choice.options {
		if slices.Contains(picked, option.ID) {
			flows = append(flows, t.node.choice.flows[i])
		}
	}
	r.removeWait(t, wait)
	r.takeFlows(t, engine.StateCompleted, flows)
	return nil
}

// pickedOptions returns the ids of the options that the event picks, or an error if the wait does
// not allow that pick.
func (r *run) pickedOptions(wait *engine.Wait) ([]string, error) {
	if r.event.Type != engine.ChoiceMade || wait.Kind != engine.WaitChoice {
		return nil, r.rejectWrongType(wait)
	}
	ids := r.event.PickedOptions()
	if len(ids) == 0 || len(ids) > 1 && !wait.Many || slices.ContainsFunc(ids, func(id string) bool { return !wait.Offers(id) }) {
		return nil, fmt.Errorf("%w: %s does not offer %.200q", engine.ErrRejected, wait.ElementID, ids)
	}
	return ids, nil
}

// WhyUnavailable implements [engine.Explainer].
func (s *state) WhyUnavailable(id string) string {
	for _, p := range s.process.reachable {
		n := p.nodes[id]
		if n == nil || n.parent == nil {
			continue
		}
		_, inAdHoc := n.parent.behaviour.(adHoc)
		_, isAdHoc := n.body().behaviour.(adHoc)
		switch {
		case inAdHoc && s.hasTokenAt(n.parent) && len(n.incoming) == 0:
			return fmt.Sprintf("%s cannot start now: what is open in %s must be completed first.", id, n.parent.id)
		case inAdHoc && len(n.incoming) == 0:
			return fmt.Sprintf("%s is part of %s, which is not open.", id, n.parent.id)
		case isAdHoc && s.hasTokenAt(n.body()):
			return fmt.Sprintf("%s cannot be finished now: something in it is open, or its completion condition is not met.", id)
		case s.hasTokenAt(n):
			return fmt.Sprintf("%s has started already.", id)
		}
		return fmt.Sprintf("%s starts when the workflow reaches it, and no open choice leads there.", id)
	}
	return s.whyUnavailableInCases(id)
}

// hasTokenAt reports whether any token is at the node.
func (s *state) hasTokenAt(n *node) bool {
	for _, t := range s.tokens.All() {
		if t.node == n {
			return true
		}
	}
	return false
}
