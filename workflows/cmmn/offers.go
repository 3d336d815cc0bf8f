package cmmn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

// verbSeparator separates the parts of an option's id, "verb:id". Starting an item, retrying it and
// completing a stage use the item's id alone.
const verbSeparator = ":"

// operation is a transition that the agent may be offered, with the verb and label of its option.
type operation struct {
	by    transition
	verb  string
	label string
}

// operations lists them in the order in which they are offered. complete must stay last: see
// [run.updateOffers].
var operations = [...]operation{
	{manualStart, "", ""},
	{reactivate, "", "Try again: "},
	{resume, "resume", "Resume: "},
	{reenable, "reenable", "Enable again: "},
	{disable, "disable", "Disable: "},
	{suspend, "suspend", "Suspend: "},
	{terminate, "terminate", "Terminate: "},
	{fault, "fail", "Fail: "},
	{complete, "", "Complete: "},
}

// option returns the option that offers the operation on a node.
func (op operation) option(n *node) engine.Option {
	if op.verb == "" {
		return engine.Option{ID: n.id, Label: op.label + n.name}
	}
	return engine.Option{ID: op.verb + verbSeparator + n.id, Label: op.label + n.name}
}

// isAllowed reports whether the agent may make a transition of an instance now. No allowed
// transition skips required work or a checkpoint.
func (r *run) isAllowed(in *instance, by transition) bool {
	n := in.node
	if stage := r.instance(in.Parent); stage != nil && stage.Phase != active || in.Detached {
		return false
	}
	if by == resume {
		return in.Phase == suspended && !in.SuspendedByParent
	}
	if _, possible := n.lifecycle.next(in.Phase, by); !possible {
		return false
	}
	switch by {
	case manualStart, reenable:
		return true
	case reactivate:
		return in.Phase == failed && in.Work == 0 // if there is an incident, a person must resolve it
	case complete:
		return n.isStage() && !in.autoCompletes() && in.tally.isCompletable()
	case suspend:
		return n.allows(by)
	case disable:
		return n.allows(by) && !in.Required
	}
	return n.allows(by) && !in.Required && !n.mustFinish && in.Key != rootKey
}

// updateOffers opens and withdraws the offers of each instance that the run has touched. Offers to
// complete a stage come after all others.
func (r *run) updateOffers() {
	if r.status != engine.Running {
		return
	}
	last := len(operations) - 1
	for _, ops := range [][]operation{operations[:last], operations[last:]} {
		for i := 0; i < len(r.touched); i++ {
			if in := r.touched[i]; !in.Phase.isEnded() {
				for _, op := range ops {
					r.updateOffer(in, op)
				}
			}
		}
	}
}

// updateOffer opens or withdraws the choice for one operation, so that it is open exactly if the
// operation is allowed.
func (r *run) updateOffer(in *instance, op operation) {
	key := in.Offers[op.by]
	allowed := r.isAllowed(in, op.by)
	switch {
	case allowed && key == 0:
		key = r.await(in, newChoiceWait(in.node, op.option(in.node), op.by == manualStart))
		in.Offers = in.Offers.with(op.by, key)
	case !allowed && key != 0:
		r.withdraw(key)
		in.Offers = in.Offers.with(op.by, 0)
	}
}

// offers holds the key of the open choice for each operation of an instance. States share the map,
// so it is never modified.
type offers map[transition]engine.Key

// with returns a copy with an operation's key replaced, or removed if key is 0. An empty result is
// nil.
func (o offers) with(by transition, key engine.Key) offers {
	var changed offers
	for _, op := range operations {
		kept := o[op.by]
		if op.by == by {
			kept = key
		}
		if kept != 0 {
			if changed == nil {
				changed = offers{}
			}
			changed[op.by] = kept
		}
	}
	return changed
}

// newChoiceWait returns an optional choice with a single option. For grant, see [engine.Wait].
func newChoiceWait(n *node, option engine.Option, grant bool) *engine.Wait {
	return &engine.Wait{Kind: engine.WaitChoice, ElementID: n.id, Text: option.Label, Lane: n.lane, Options: []engine.Option{option}, Optional: true, Grant: grant}
}

// applyChoice performs the operation, or plans the discretionary item, that the wait offers.
func (r *run) applyChoice(in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.ChoiceMade {
		return r.rejectWrongType(wait)
	}
	if picked := r.event.PickedOptions(); len(picked) != 1 || !wait.Offers(picked[0]) {
		return fmt.Errorf("%w: %s does not offer %.100q", engine.ErrRejected, wait.ElementID, strings.Join(picked, ","))
	}
	r.waits = r.waits.Without(wait)
	i := slices.IndexFunc(operations[:], func(op operation) bool { return in.Offers[op.by] == wait.Key })
	if i < 0 {
		r.plan(in, r.findDiscretionary(in, wait.ElementID))
		return nil
	}
	by := operations[i].by
	in.Offers = in.Offers.with(by, 0)
	switch by {
	case manualStart, reactivate:
		r.activate(in, by, nil)
	case resume:
		r.resumeInstance(in)
		r.queueAllReviews(in)
		if stage := r.instance(in.Parent); stage != nil {
			r.agenda.add(reviewEntry, stage, in.node.index)
		}
	case suspend:
		r.suspendInstance(in, false)
	case fault:
		r.fail(in, engine.Failure{Code: codeFailedByHand}, nil)
	case complete, terminate:
		r.endInstance(in, by)
	default:
		r.transition(in, by)
		if by == reenable {
			r.recheckRequired(in)
		}
	}
	return nil
}

// findDiscretionary returns the stage's discretionary item with that id, or nil.
func (r *run) findDiscretionary(stage *instance, id string) *node {
	for _, n := range r.model.nodesByID[id] {
		if n.parent == stage.node && n.planning != nil {
			return n
		}
	}
	return nil
}
