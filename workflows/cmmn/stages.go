package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// stage is the behaviour of a stage and of the case plan model.
type stage struct{}

func (stage) start(r *run, in *instance) { r.populate(in, r.clock) }

// populate creates an instance of each of a stage's plan items, and queues the stage's reviews.
func (r *run) populate(in *instance, since tick) {
	for _, n := range in.node.children {
		r.spawn(in, n, since, nil)
	}
	r.queueOfferReviews(in)
	r.agenda.add(reviewCompletion, in, 0)
	r.agenda.add(reviewExit, in, 0)
}

// reviewCompletion completes a stage if nothing in it is busy or required, and it either
// auto-completes or has nothing left to start or plan. Otherwise it queues the listeners that
// depend on whether it could complete.
func (r *run) reviewCompletion(in *instance) {
	if in.Phase != active {
		return
	}
	if t := in.tally; t.isCompletable() && !in.Reopened && (in.node.autoComplete || t.open == 0 && t.plannable == 0) {
		r.succeed(in)
		return
	}
	for _, n := range in.node.completionListeners {
		for listener := range r.liveChildren(in, n) {
			r.agenda.add(reviewListener, listener, 0)
		}
	}
}

// queueOfferReviews queues a review of each discretionary item of a stage.
func (r *run) queueOfferReviews(stage *instance) {
	for _, item := range stage.node.planningTable {
		r.agenda.add(reviewOffer, stage, item.index)
	}
}

// queuePlanningReviews queues a review of each discretionary item whose offer depends on the state
// of n's instances.
func (r *run) queuePlanningReviews(stage *instance, n *node) {
	if n.plannedBy != nil {
		r.agenda.add(reviewOffer, stage, n.plannedBy.index)
	}
	if !n.isStage() {
		for _, item := range n.planningTable {
			r.agenda.add(reviewOffer, stage, item.index)
		}
	}
}

// findUnfinished returns an unfinished instance that planning the item created, or nil.
func (r *run) findUnfinished(stage *instance, item *node) *instance {
	for _, member := range item.planning.members {
		for in := range r.liveChildren(stage, member) {
			if in.Phase != failed || in.Faulted {
				return in
			}
		}
	}
	return nil
}

// isTableOpen reports whether a planning table that holds the item is open. A stage's table always
// is, and a human task's is while the task is active.
func (r *run) isTableOpen(stage *instance, item *node) bool {
	return len(item.planning.planners) == 0 || slices.ContainsFunc(item.planning.planners, func(planner *node) bool {
		for in := range r.liveChildren(stage, planner) {
			if in.Phase == active {
				return true
			}
		}
		return false
	})
}

// reviewOffer offers a discretionary item while its applicability rules hold, and withdraws the
// offer otherwise. An item that is in progress is not offered, so that a call that is sent twice
// plans it only once.
func (r *run) reviewOffer(stage *instance, item *node) {
	unmet := 0
	offered := stage.Phase == active && r.isTableOpen(stage, item) && r.findUnfinished(stage, item) == nil
	for i, rule := range item.planning.rules {
		if !offered {
			break
		}
		r.watchCondition(rule, review{Kind: reviewOffer, Key: stage.Key, Index: item.index})
		if !r.holds(rule, r.variablesAt(stage)) {
			unmet = i + 1
			offered = false
		}
	}
	if !offered {
		r.withdrawOffer(stage, item)
	}
	slot := stage.slots.get(intKey(item.index))
	slot.Unmet = unmet
	if offered && slot.Offer == 0 {
		slot.Offer = r.await(stage, newChoiceWait(item, engine.Option{ID: item.id, Label: item.name}, true))
		stage.tally.plannable++
	}
	stage.slots.set(intKey(item.index), slot)
}

// withdrawOffer withdraws the offer of a discretionary item, if it is open.
func (r *run) withdrawOffer(stage *instance, item *node) {
	if slot := stage.slots.get(intKey(item.index)); slot.Offer != 0 {
		r.withdraw(slot.Offer)
		slot.Offer = 0
		stage.slots.set(intKey(item.index), slot)
		stage.tally.plannable--
		r.agenda.add(reviewCompletion, stage, 0)
	}
}

// plan adds a discretionary item, or the items of a plan fragment, to a stage. Events that happened
// before the planning count for their entry criteria.
func (r *run) plan(stage *instance, item *node) {
	r.withdrawOffer(stage, item)
	since := r.clock
	for _, member := range item.planning.members {
		for _, c := range member.entry {
			// The exception: what the fragment's items did when it was last planned must not count.
			if slices.ContainsFunc(c.parts, func(p *onPart) bool { return p.source != nil && p.source.plannedBy == item }) {
				stage.fired.set(intKey(c.index), since)
			} else {
				stage.fired.remove(intKey(c.index))
			}
		}
		r.spawn(stage, member, since, func(l *instanceData) { l.Planned = member == item })
	}
	if item.behaviour == nil { // a fragment has no life cycle of its own
		r.record(engine.StateTransition, item.id, engine.Attrs{}.WithString("state", "planned"))
	}
	r.agenda.add(reviewOffer, stage, item.index)
}
