package bpmn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

// choice is the outgoing flows of a node that have labels in place of conditions.
type choice struct {
	flows   []*flow
	options []engine.Option // one for each flow, under the id of its first activity
	many    bool
}

// needed tells whether there is anything left to choose, once the conditions have given these flows.
func (c *choice) needed(taken []*flow) bool { return c.many || len(taken) == 0 }

// ask takes the branch that the checkpoint before has answered with, or else leaves the choice to the agent.
func (r *run) ask(t *token, taken []*flow) {
	c := t.node.choice
	if answer, ok := t.payload.AsString(); ok && isGateway(t.node.source) {
		named := slices.DeleteFunc(slices.Clone(c.flows), func(f *flow) bool {
			return !slices.Contains(strings.Split(answer, ","), f.id) && !strings.EqualFold(f.label, answer)
		})
		if len(named) == 1 || len(named) > 1 && c.many {
			r.take(t, engine.StateCompleted, append(taken, named...))
			return
		}
	}
	// The flows that need no choosing go now, so that their conditions are evaluated once.
	for _, f := range taken {
		r.spawn(r.token(t.parent), f.target, f)
	}
	r.transition(t, engine.StateWaiting, flowsAttr(taken))
	options := c.options
	if len(taken) > 0 && t.node.fallback == nil {
		options = append(slices.Clip(options), engine.Option{ID: t.node.id, Label: "None of these"})
	}
	r.await(t, &engine.Wait{Kind: engine.WaitChoice, ElementID: t.node.id, Text: t.node.label(), Options: options, Many: c.many}, held{})
}

// chosen sends a token down the flows that the event picks.
func (r *run) chosen(t *token, wait *engine.Wait) error {
	picked, err := r.picked(wait)
	if err != nil {
		return err
	}
	var flows []*flow
	for i, option := range t.node.choice.options {
		if slices.Contains(picked, option.ID) {
			flows = append(flows, t.node.choice.flows[i])
		}
	}
	r.answered(t, wait)
	r.take(t, engine.StateCompleted, flows)
	return nil
}

// picked checks the event's options against those of a choice.
func (r *run) picked(wait *engine.Wait) ([]string, error) {
	if r.event.Type != engine.ChoiceMade || wait.Kind != engine.WaitChoice {
		return nil, r.misfit(wait)
	}
	ids := r.event.Picked()
	if len(ids) == 0 || len(ids) > 1 && !wait.Many || slices.ContainsFunc(ids, func(id string) bool { return !wait.Offers(id) }) {
		return nil, fmt.Errorf("%w: %s does not offer %.200q", engine.ErrRejected, wait.ElementID, ids)
	}
	return ids, nil
}

// WhyUnavailable implements [engine.Explainer].
func (s *state) WhyUnavailable(id string) string {
	for _, p := range s.process.reach {
		n := p.nodes[id]
		if n == nil || n.parent == nil {
			continue
		}
		_, inAdHoc := n.parent.behaviour.(adHoc)
		_, isAdHoc := n.body().behaviour.(adHoc)
		switch {
		case inAdHoc && s.isOpen(n.parent) && len(n.incoming) == 0:
			return fmt.Sprintf("%s cannot start now: what is open in %s must be completed first.", id, n.parent.id)
		case inAdHoc && len(n.incoming) == 0:
			return fmt.Sprintf("%s is part of %s, which is not open.", id, n.parent.id)
		case isAdHoc && s.isOpen(n.body()):
			return fmt.Sprintf("%s cannot be finished now: something in it is open, or its completion condition is not met.", id)
		case s.isOpen(n):
			return fmt.Sprintf("%s has started already.", id)
		}
		return fmt.Sprintf("%s starts when the workflow reaches it, and no open choice leads there.", id)
	}
	return s.whyNotInCases(id)
}

func (s *state) isOpen(n *node) bool {
	for _, t := range s.tokens.All() {
		if t.node == n {
			return true
		}
	}
	return false
}
