package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// markOnPart stores the mark of an on-part in scope, the instance of the on-part's scope, and
// queues reviews of its criterion. source is the instance that made the transition.
func (r *run) markOnPart(part *onPart, scope *instance, source engine.Key) {
	if scope == nil {
		return
	}
	scope.marks.set(intKey(part.index), mark{At: r.clock, Source: source})
	r.queueCriterionReviews(scope, part.criterion)
}

// queueCriterionReviews descends from in to each instance that evaluates the criterion, and queues
// a review there. It stops at a stage that has not started, which the criterion may be able to
// start.
func (r *run) queueCriterionReviews(in *instance, c *criterion) {
	owner := c.owner()
	switch {
	case in.node == owner && c.isExit:
		r.agenda.add(reviewExit, in, 0)
	case !in.Entered:
		if slices.Contains(in.node.startCriteria, c) {
			r.agenda.add(reviewStageStart, in, c.index)
		}
	case in.node == owner:
		r.agenda.add(reviewEntry, in, c.target.index)
	default:
		for inner := range r.liveChildren(in, owner.ancestorAt(in.node.depth+1)) {
			r.queueCriterionReviews(inner, c)
		}
	}
}

// findMark returns the on-part's latest mark as seen from an instance, and whether that is later
// than since.
func (r *run) findMark(part *onPart, from *instance, since tick) (mark, bool) {
	scope := r.enclosing(from, part.scope)
	if scope == nil {
		return mark{}, false
	}
	if part.criterion.sameEventOnly {
		since = max(since, r.startTick)
	}
	m := scope.marks.get(intKey(part.index))
	return m, m.At > since
}

// isSatisfied reports whether a sentry fires: all of its on-parts have occurred after since, and
// its if-part is true. If only the if-part is false, it arranges for the review retry to be queued
// when one of that condition's variables changes.
func (r *run) isSatisfied(c *criterion, scope visibleVariables, since tick, retry review) bool {
	for _, part := range c.parts {
		if _, ok := r.findMark(part, scope.at, since); !ok {
			return false
		}
	}
	if c.ifPart == nil {
		return len(c.parts) > 0
	}
	if !r.holds(c.ifPart, scope) {
		r.watchCondition(c.ifPart, retry)
		return false
	}
	return true
}

// fireCriterion marks any fault that the sentry listens for as handled, and returns the row
// attributes that name the sentry.
func (r *run) fireCriterion(c *criterion, from *instance) engine.Attrs {
	for _, part := range c.parts {
		if m, _ := r.findMark(part, from, 0); part.event == fault {
			r.markFaultHandled(r.instance(m.Source))
		}
	}
	return engine.Attrs{}.WithString("sentry", c.sentry.Attr("id")).WithString("criterion", c.id)
}

// reviewExit ends an instance if one of its exit criteria is satisfied.
func (r *run) reviewExit(in *instance) {
	if in.Detached {
		return
	}
	for _, c := range in.node.exit {
		if r.isSatisfied(c, r.variablesAt(in), in.ExitSince, review{Kind: reviewExit, Key: in.Key}) {
			attrs := r.fireCriterion(c, in)
			r.endInstance(in, in.node.lifecycle.firstOf(exit, terminate), attrs)
			return
		}
	}
}

// marksCountAfter returns the time after which marks count for an entry criterion in this stage, so
// that no mark fires it twice.
func (in *instance) marksCountAfter(c *criterion) tick {
	return max(in.EntrySince, in.fired.get(intKey(c.index)))
}

// reviewEntry enters the instance of n that waits in a stage, if an entry criterion is satisfied or
// it has none. If no instance waits, a satisfied criterion repeats the item instead, provided that
// its repetition rule is true.
func (r *run) reviewEntry(stage *instance, n *node) {
	slot := stage.slots.get(intKey(n.index))
	if stage.Phase != active || slot.Count == 0 {
		return
	}
	in := r.instance(slot.Latest)
	waiting := in != nil && in.Phase == available && !in.Entered
	switch {
	case waiting && (len(n.entry) == 0 || in.Cycle != ""):
		r.enter(in, nil)
		return
	case !waiting && n.repetition == nil:
		return
	case !waiting && in != nil && in.PhaseBeforeSuspend == available && !in.Entered: // it waits, but is suspended
		return
	}
	scope := visibleVariables{run: r, at: stage, counter: n.counter, count: slot.Count}
	var fired []*criterion
	for _, c := range n.entry {
		if !waiting && len(c.parts) == 0 { // only an on-part can repeat an item
			continue
		}
		retry := review{Kind: reviewEntry, Key: stage.Key, Index: n.index}
		if r.isSatisfied(c, scope, stage.marksCountAfter(c), retry) {
			stage.fired.set(intKey(c.index), r.clock)
			fired = append(fired, c)
		}
	}
	if len(fired) == 0 || !waiting && !r.holds(n.repetition, scope) {
		return
	}
	if !waiting {
		in = r.spawn(stage, n, r.clock, nil)
		r.reviewExit(in)
		if in.Phase != available {
			return
		}
	}
	var attrs engine.Attrs
	for _, c := range slices.Backward(fired) { // backwards, so that the row names the first
		attrs = r.fireCriterion(c, stage)
	}
	r.enter(in, attrs)
}

// reviewStageStart starts a stage if a sentry inside it, which listens outside it, is satisfied.
func (r *run) reviewStageStart(stage *instance, c *criterion) {
	if stage.Phase != available && stage.Phase != enabled {
		return
	}
	if r.instance(stage.Parent).Phase != active {
		return
	}
	if !r.isSatisfied(c, r.variablesAt(stage), stage.EntrySince, review{Kind: reviewStageStart, Key: stage.Key, Index: c.index}) {
		return
	}
	by := start
	if stage.Phase == enabled {
		by = manualStart
	}
	r.activate(stage, by, engine.Attrs{}.WithString("sentry", c.sentry.Attr("id")))
}
