package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// stage is a stage, or the case plan model.
type stage struct{}

func (stage) start(r *run, in *instance) { r.populate(in, r.clock) }

func (r *run) populate(in *instance, since tick) {
	for _, n := range in.node.children {
		r.spawn(in, n, since, nil)
	}
	r.reviewTable(in)
	r.agenda.add(reviewStage, in, 0)
	r.agenda.add(reviewExit, in, 0)
}

// reviewStage completes a stage that may complete by itself.
func (r *run) reviewStage(in *instance) {
	if in.Phase != active {
		return
	}
	if t := in.tally; t.completable() && !in.Reopened && (in.node.autoComplete || t.open == 0 && t.plannable == 0) {
		r.succeed(in)
		return
	}
	for _, n := range in.node.finishers {
		for listener := range r.inside(in, n) {
			r.agenda.add(reviewListener, listener, 0)
		}
	}
}

func (r *run) reviewTable(stage *instance) {
	for _, item := range stage.node.table {
		r.agenda.add(reviewOffer, stage, item.index)
	}
}

// reviewPlanning has the offers reviewed that depend on the state of a node's instances.
func (r *run) reviewPlanning(stage *instance, n *node) {
	if n.plannedBy != nil {
		r.agenda.add(reviewOffer, stage, n.plannedBy.index)
	}
	if !n.isStage() {
		for _, item := range n.table {
			r.agenda.add(reviewOffer, stage, item.index)
		}
	}
}

// underway returns an instance that the last planning of an item created, and that is not over.
func (r *run) underway(stage *instance, item *node) *instance {
	for _, member := range item.planning.members {
		for in := range r.inside(stage, member) {
			if in.Phase != failed || in.Faulted {
				return in
			}
		}
	}
	return nil
}

// plannerAtWork tells whether the table that holds an item is open: a human task's is while the task is active.
func (r *run) plannerAtWork(stage *instance, item *node) bool {
	return len(item.planning.planners) == 0 || slices.ContainsFunc(item.planning.planners, func(planner *node) bool {
		for in := range r.inside(stage, planner) {
			if in.Phase == active {
				return true
			}
		}
		return false
	})
}

// reviewOffer offers a discretionary item for as long as its rules hold. One that
// is under way is not offered, so that a call that is sent twice plans it once.
func (r *run) reviewOffer(stage *instance, item *node) {
	unmet := 0
	offered := stage.Phase == active && r.plannerAtWork(stage, item) && r.underway(stage, item) == nil
	for i, rule := range item.planning.rules {
		if !offered {
			break
		}
		r.watch(rule, review{reviewOffer, stage.Key, item.index})
		if !r.holds(rule, r.scope(stage)) {
			unmet = i + 1
			offered = false
		}
	}
	if !offered {
		r.retract(stage, item)
	}
	place := stage.slots.get(number(item.index))
	place.Unmet = unmet
	if offered && place.Offer == 0 {
		place.Offer = r.await(stage, choice(item, engine.Option{ID: item.id, Label: item.name}, true))
		stage.tally.plannable++
	}
	stage.slots.set(number(item.index), place)
}

func (r *run) retract(stage *instance, item *node) {
	if place := stage.slots.get(number(item.index)); place.Offer != 0 {
		r.withdraw(place.Offer)
		place.Offer = 0
		stage.slots.set(number(item.index), place)
		stage.tally.plannable--
		r.agenda.add(reviewStage, stage, 0)
	}
}

// plan adds a discretionary item to a stage. What its entry criteria listen for may have happened already.
func (r *run) plan(stage *instance, item *node) {
	r.retract(stage, item)
	since := r.clock
	for _, member := range item.planning.members {
		for _, c := range member.entry {
			// The items of a fragment must not hear what their fellows did in its last run.
			if slices.ContainsFunc(c.parts, func(p *onPart) bool { return p.source != nil && p.source.plannedBy == item }) {
				stage.fired.set(number(c.index), since)
			} else {
				stage.fired.remove(number(c.index))
			}
		}
		r.spawn(stage, member, since, func(l *life) { l.Wanted = member == item })
	}
	if item.behaviour == nil { // a fragment has no life cycle of its own
		r.record(engine.StateTransition, item.id, engine.Attrs{}.WithString("state", "planned"))
	}
	r.agenda.add(reviewOffer, stage, item.index)
}
