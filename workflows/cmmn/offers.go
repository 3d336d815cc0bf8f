package cmmn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

// An operation is offered as "verb:id". Starting an item, trying it again and completing a stage take the bare id.
const verbSeparator = ":"

// operation is something that may be done to an instance by hand.
type operation struct {
	by    transition
	verb  string
	label string
}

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

func (op operation) option(n *node) engine.Option {
	if op.verb == "" {
		return engine.Option{ID: n.id, Label: op.label + n.name}
	}
	return engine.Option{ID: op.verb + verbSeparator + n.id, Label: op.label + n.name}
}

// granted tells whether an operation may be done now. None leads past required work or a checkpoint.
func (r *run) granted(in *instance, by transition) bool {
	n := in.node
	if stage := r.instance(in.Parent); stage != nil && stage.Phase != active || in.Detached {
		return false
	}
	if by == resume {
		return in.Phase == suspended && !in.ByParent
	}
	if _, possible := n.lifecycle.next(in.Phase, by); !possible {
		return false
	}
	switch by {
	case manualStart, reenable:
		return true
	case reactivate:
		return in.Phase == failed && in.Work == 0 // with an incident, that is for a person to do
	case complete:
		return n.isStage() && !in.autoCompletes() && in.tally.completable()
	case suspend:
		return n.allows(by)
	case disable:
		return n.allows(by) && !in.Required
	}
	return n.allows(by) && !in.Required && !n.binding && in.Key != rootKey
}

// publish brings the offers of each instance that the run has touched up to date. Completions come last.
func (r *run) publish() {
	if r.status != engine.Running {
		return
	}
	last := len(operations) - 1
	for _, ops := range [][]operation{operations[:last], operations[last:]} {
		for i := 0; i < len(r.touched); i++ {
			if in := r.touched[i]; !in.Phase.ended() {
				for _, op := range ops {
					r.offer(in, op)
				}
			}
		}
	}
}

func (r *run) offer(in *instance, op operation) {
	key := in.Offers[op.by]
	open := r.granted(in, op.by)
	switch {
	case open && key == 0:
		in.Offers = in.Offers.with(op.by, r.await(in, choice(in.node, op.option(in.node), op.by == manualStart)))
	case !open && key != 0:
		r.withdraw(key)
		in.Offers = in.Offers.with(op.by, 0)
	}
}

// offers are the waits of an instance's operations. The map is never changed once made.
type offers map[transition]engine.Key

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

func choice(n *node, option engine.Option, grant bool) *engine.Wait {
	return &engine.Wait{Kind: engine.WaitChoice, ElementID: n.id, Text: option.Label, Lane: n.lane, Options: []engine.Option{option}, Optional: true, Grant: grant}
}

// chosen carries out an offer.
func (r *run) chosen(in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.ChoiceMade {
		return r.misfit(wait)
	}
	if picked := r.event.Picked(); len(picked) != 1 || !wait.Offers(picked[0]) {
		return fmt.Errorf("%w: %s does not offer %.100q", engine.ErrRejected, wait.ElementID, strings.Join(picked, ","))
	}
	r.waits = r.waits.Without(wait)
	i := slices.IndexFunc(operations[:], func(op operation) bool { return in.Offers[op.by] == wait.Key })
	if i < 0 {
		r.plan(in, r.itemOf(in, wait.ElementID))
		return nil
	}
	by := operations[i].by
	in.Offers = in.Offers.with(by, 0)
	switch by {
	case manualStart, reactivate:
		r.activate(in, by, nil)
	case resume:
		r.unpause(in)
		r.reviewAll(in)
		if stage := r.instance(in.Parent); stage != nil {
			r.agenda.add(reviewEntry, stage, in.node.index)
		}
	case suspend:
		r.pause(in, false)
	case fault:
		r.fail(in, engine.Failure{Code: failedByHand}, nil)
	case complete, terminate:
		r.stop(in, by)
	default:
		r.move(in, by)
		if by == reenable {
			r.reconsiderRequired(in)
		}
	}
	return nil
}

// itemOf returns the discretionary item of that id that is planned into a stage, or nil.
func (r *run) itemOf(stage *instance, id string) *node {
	for _, n := range r.model.named[id] {
		if n.parent == stage.node && n.planning != nil {
			return n
		}
	}
	return nil
}
